from datetime import UTC, datetime

import pytest
from django.utils import timezone

from connectors import browsing, operations
from connectors.errors import Refused
from connectors.item import Unseen
from connectors.models import Connector
from tests.jobs.conftest import by_id

OLD = datetime(2016, 1, 1, tzinfo=UTC)


@pytest.fixture
def source(engine):
    """Moved to the target, and then `a` and `b` were deleted."""
    engine.source.put("a", "one", modified=OLD, needs="b")
    for id in "bcd":
        engine.source.put(id, "two", modified=OLD)
    engine.run()
    del engine.source.items["a"], engine.source.items["b"]
    return Connector.objects.get(name="source")


def deleted(engine, **fields):
    return set(by_id(engine.compute(name="find", source_tag="default-deleted", **fields)))


def test_the_tag_is_listed_as_read_only_and_can_be_browsed(source):
    assert {"name": "default-deleted", "read_only": True} in operations.inspect(source)["tags"]
    operations.scan(source, "default-deleted")
    view, live = (browsing.scanned_catalog(source, tag) for tag in ("-deleted", ""))
    assert [row.systemid for row in view.all_items()] == ["a", "b"]
    assert [browsing.count_matches("value = 'two'", each) for each in (view, live, view)] == [
        1,
        2,
        1,
    ]
    assert source.catalogs.get().tag == "default"


def test_clauses_see_the_time_of_the_scan_that_found_an_item_gone(source, engine):
    now = timezone.now().isoformat()
    assert deleted(engine, roots=f"lastmodificationtime >= '{now}'") == {"a", "b"}
    assert deleted(engine, roots="lastmodificationtime IN ('2016-01-01', '2017-01-01')") == set()


def test_tombstones_keep_their_references(source, engine):
    assert deleted(engine, root_ids=["a", "c"]) == {"a", "b"}


def test_what_a_scan_could_not_see_is_not_deleted(source, engine):
    engine.source.unseen = [Unseen("b", "Locked.")]
    assert deleted(engine) == {"a"}


def test_an_id_that_has_returned_keeps_its_target_item(source, engine):
    assert deleted(engine) == {"a", "b"}
    engine.source.put("b", "back")
    purged = engine.run(name="purge", type="deletion", source_tag="-deleted", expand_strong=False)
    assert by_id(purged) == {"a": "deleted"}
    assert set(engine.target.items) == {"b", "c", "d"}


def test_an_id_that_was_deleted_twice_has_two_tombstones(source, engine):
    deleted(engine)
    engine.source.put("b", "back")
    deleted(engine)
    del engine.source.items["b"]
    assert engine.compute(name="find", source_tag="-deleted").total == 3


@pytest.mark.parametrize("end", ["source_tag", "target_tag"])
def test_a_migration_neither_reads_nor_writes_the_tag(source, engine, end):
    with pytest.raises(Refused, match="lists what was deleted"):
        engine.run(**{end: "default-deleted"})
