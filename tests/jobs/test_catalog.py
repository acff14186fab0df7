import pytest

from audit.errors import Refused
from connectors import operations
from connectors.errors import Stop
from connectors.item import Unseen
from connectors.models import CatalogItem, Connector, Scan


def scan(**options):
    return operations.scan(Connector.objects.get(name="source"), **options)


def states():
    return dict(CatalogItem.objects.order_by("pk").values_list("systemid", "state"))


@pytest.fixture
def source(engine):
    for id in ("a", "b/1", "b/2"):
        engine.source.put(id)
    scan()
    return engine.source


def test_each_change_gets_the_next_update_number(source):
    source.put("a", "edited")
    source.put("c")
    del source.items["b/1"]
    delta = scan()
    assert (delta.seen, delta.added, delta.changed, delta.deleted) == (3, 1, 1, 1)
    numbers = dict(CatalogItem.objects.values_list("systemid", "update_number"))
    assert numbers == {"b/2": 3, "a": 4, "c": 5, "b/1": 6}
    assert list(Scan.objects.values_list("kind", "update_number")) == [("delta", 6), ("full", 3)]


def test_an_unchanged_item_costs_no_catalog_write(source, django_assert_max_num_queries):
    with django_assert_max_num_queries(30) as queries:
        scan()
    about_items = [q["sql"] for q in queries if "catalogitem" in q["sql"]]
    assert about_items
    assert all(sql.startswith("SELECT") for sql in about_items)


def test_a_listing_in_another_order_changes_nothing(source):
    source.items = dict(reversed(source.items.items()))
    delta = scan()
    assert (delta.seen, delta.added, delta.changed, delta.deleted) == (3, 0, 0, 0)


def test_a_full_scan_finds_a_change_that_the_stamp_hides(source):
    source.items["a"].attributes = {"value": "hidden"}
    assert scan().changed == 0
    assert scan(full=True).changed == 1
    assert CatalogItem.objects.get(systemid="a").item.attributes == {"value": "hidden"}


def test_a_scan_that_breaks_off_leaves_no_tombstone(source):
    source.faults["scan"] = [None, Stop("The listing failed.")]
    with pytest.raises(Stop):
        scan()
    assert set(states().values()) == {"present"}
    assert Scan.objects.first().error == "The listing failed."


def test_what_a_scan_could_not_see_is_not_deleted_and_comes_back_as_itself(source):
    hidden = {id: source.items.pop(id) for id in ("b/1", "b/2")}
    source.unseen = [Unseen("b/", "Denied.", prefix=True)]
    assert scan().status == "completed_with_errors"
    assert states() == {"a": "present", "b/1": "unseen", "b/2": "unseen"}
    source.unseen = []
    source.items["b/1"] = hidden["b/1"]
    assert scan().added == 0
    assert states() == {"a": "present", "b/1": "present", "b/2": "deleted"}


def test_what_left_the_scope_gets_no_tombstone_then_or_later(source):
    source.scope = "narrower"
    del source.items["a"]
    assert (scan().deleted, scan().deleted) == (0, 0)
    assert states()["a"] == "out_of_scope"


def test_any_id_is_kept_exactly(engine):
    ids = ["nul\0", "\udce9", "\ufffddce9", "x" * 20_000, "x" * 20_001]
    for id in ids:
        engine.source.put(id)
    assert (scan().added, scan().added) == (5, 0)
    assert [row.item.id for row in CatalogItem.objects.order_by("pk")] == ids
    assert engine.run().counts == {"imported": 5}
    assert list(engine.target.items) == ids


def test_an_id_given_twice_is_refused(source):
    source.items["again"] = source.items["a"]
    with pytest.raises(Refused, match="'a' twice"):
        scan()
