from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

from django.db import connection, transaction
from django.db.models import F
from django.test.utils import CaptureQueriesContext

from audit import prepared
from connectors.models import Catalog, Connector

NOON = datetime(2024, 5, 1, 12, tzinfo=UTC)


def catalog(name, **fields):
    return Catalog.objects.create(connector=Connector.objects.create(name=name), **fields)


def test_a_query_is_built_once_for_each_shape_and_takes_new_values(db):
    first, second, built = catalog("a", scanned_at=NOON), catalog("b"), []

    @prepared.rows
    def find(uid, *, field):
        built.append(field)
        return Catalog.objects.filter(uid=uid).values_list(field)

    assert find(first.uid, field="scanned_at") == [(NOON,)]
    assert find(second.uid, field="scanned_at") == [(None,)]
    assert find(second.uid, field="uid") == [(second.uid,)]
    assert built == ["scanned_at", "uid"]


def test_instances_come_with_their_related_ones(db, django_assert_num_queries):
    stored = catalog("a", scanned_at=NOON)
    find = prepared.rows(lambda pk: Catalog.objects.filter(pk=pk).select_related("connector"))
    with django_assert_num_queries(1):
        [found] = find(stored.pk)
        assert (found, found.scanned_at, found.connector.settings) == (stored, NOON, {})
    assert find(0) == []


def test_an_update_stores_values_as_the_orm_does_and_counts_its_rows(db):
    @prepared.update
    def change(name, metadata, moment, more):
        values = {"metadata": metadata, "checked_at": moment}
        values["secrets_version"] = F("secrets_version") + more
        return Connector.objects.filter(name=name), values

    Connector.objects.create(name="a", secrets_version=1)
    assert [change(name, {name: "é"}, NOON, 2) for name in "ba"] == [0, 1]
    stored = Connector.objects.filter(checked_at=NOON).values_list("metadata", "secrets_version")
    assert stored.get() == ({"a": "é"}, 3)


def test_a_lock_is_taken_in_the_callers_transaction_whichever_thread_built_it(transactional_db):
    lock = prepared.rows(lambda name: Connector.objects.filter(name=name).select_for_update())

    def first_call():
        with closing(connection), transaction.atomic():
            return lock("a")

    with ThreadPoolExecutor() as threads:
        assert threads.submit(first_call).result() == []
    with transaction.atomic(), CaptureQueriesContext(connection) as queries:
        uncommitted = Connector.objects.create(name="a")
        assert lock("a") == [uncommitted]
    assert queries[-1]["sql"].endswith("FOR UPDATE") == connection.features.has_select_for_update
