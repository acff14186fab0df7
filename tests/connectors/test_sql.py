import pytest
from django.db.models import F
from django.db.models.functions import Length, NullIf

from connectors import sql
from connectors.models import Catalog, CatalogRevision, Connector


@pytest.fixture
def catalog(db):
    return Catalog.objects.create(connector=Connector.objects.create(name="c", adapter="offline"))


def store(catalog, texts, **options):
    rows = [(id, catalog.pk, text) for id, text in texts]
    sql.insert(CatalogRevision, ("id", "catalog", "data"), rows, **options)
    return dict(CatalogRevision.objects.values_list("pk", "data"))


@pytest.mark.parametrize("count", [0, 1, 50, 123])
def test_every_row_is_inserted(catalog, count):
    texts = {2**40 + number: f"{number} %s ?" for number in range(count)}
    assert store(catalog, texts.items()) == texts


def test_a_column_that_only_starts_empty_keeps_its_values(catalog):
    assert store(catalog, [(1, ""), (2, "two")]) == {1: "", 2: "two"}
    sql.update(CatalogRevision, ["data"], [("", 2), ("one", 1)])
    assert store(catalog, [(3, "")]) == {1: "one", 2: "", 3: ""}


def test_the_last_of_several_rows_with_one_id_replaces_the_others(catalog):
    texts = [(number % 60, str(number)) for number in range(30, 100)]
    assert store(catalog, texts, replace=True) == dict(texts)
    assert store(catalog, [(1, "late"), (60, "new")], if_new=True) == dict(texts) | {60: "new"}


@pytest.mark.django_db(transaction=True)
def test_integers_of_several_queries_come_in_their_order_without_rows_that_have_null(catalog):
    store(catalog, [(2**40 + number, "x" * number) for number in range(4)])
    rows = CatalogRevision.objects.order_by("pk").values(
        number=F("pk") - 2**40, length=NullIf(Length("data") - 1, 1)
    )
    parts = [rows.filter(number__gte=2), rows.filter(number=9), rows.filter(number__lt=2)]
    assert list(map(list, sql.integers(parts))) == [[3, 2], [], [0, -1, 1, 0]]
