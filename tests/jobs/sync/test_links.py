"""The rules for links, one after the other."""

import shutil
from functools import partial

import pytest

from audit.errors import Refused
from connectors.errors import ItemError
from connectors.item import Unseen
from jobs import operations, resolving
from jobs.models import Link, Orphan
from jobs.reset import prepare_reset
from tests.jobs.conftest import Crash, by_id
from tests.jobs.rulesets import rules
from tests.trees import contents, make_tree


@pytest.fixture
def engine(engine):
    """With an item that stays, so that no delete empties the target."""
    engine.source.put("stays")
    return engine


def test_a_source_that_now_is_another_store_deletes_nothing(engine, sync, folders, tmp_path):
    source, target = folders
    make_tree(source, {"a": "one", "b": "two"})
    sync(allow_deletes=100)
    engine.connect("source", "filesystem", path=make_tree(tmp_path / "other", {"b": "two"}))
    with pytest.raises(Refused, match="motion reset"):
        sync()
    assert contents(target) == {"a": "one", "b": "two"}


def test_a_wiped_target_stops_the_sync_until_a_reset_and_is_then_filled_again(sync, folders):
    source, target = folders
    make_tree(source, {"a": "one"})
    job = sync().job
    shutil.rmtree(target)
    with pytest.raises(Refused, match="motion reset"):
        sync()
    prepare_reset(job, forget=False).apply()
    assert sync().actions == {"create": 1}


def test_a_sync_deletes_only_what_it_selected_itself(engine, sync):
    engine.source.put("theirs")
    engine.run(name="other", root_ids=["theirs"])
    sync(root_ids=["stays"])
    del engine.source.items["theirs"]
    assert sync().counts == {}
    assert "theirs" in engine.target.items


def test_an_item_that_two_jobs_hold_leaves_with_the_last(engine, sync):
    engine.source.put("A")
    sync(name="one")
    sync(name="two")
    del engine.source.items["A"]
    assert by_id(sync(name="one"), "note") == {"A": "Job 'two' holds it too, so it stays."}
    assert sync(name="one").counts == {}
    assert "A" in engine.target.items
    assert by_id(sync(name="two")) == {"A": "deleted"}


def test_syncs_that_want_different_values_are_in_conflict(engine, sync):
    engine.source.put("stays", "low")
    sync(name="one")
    for _ in range(2):
        assert sync(name="two", rules=rules(value="ToUpperCase(value)")).counts == {"conflict": 1}
    assert engine.target.values() == {"stays": "low"}


@pytest.mark.parametrize("mirror", [False, True])
def test_an_adopted_item_is_only_unlinked_unless_the_job_is_a_mirror(sync, folders, mirror):
    source, target = folders
    for root in folders:
        make_tree(root, {"a": "same", "b": "same"})
    assert sync().counts == {"unchanged": 2}
    (source / "a").unlink()
    assert by_id(sync(mirror=mirror))["a"] == ("deleted" if mirror else "skipped")
    assert (target / "a").exists() != mirror
    assert Link.objects.count() == 1


def test_a_write_found_after_a_crash_counts_as_created(engine, sync):
    sync()
    engine.source.put("A")
    engine.target.faults["committed"] = [Crash()]
    with pytest.raises(Crash):
        sync()
    del engine.source.items["A"]
    assert by_id(sync()) == {"A": "deleted"}


def test_folders_made_on_the_side_leave_with_their_last_item(sync, folders):
    source, target = folders
    make_tree(source, {"a": "", "b": ""})
    make_tree(target, {"theirs/": ""})
    sync(rules=rules(path="Concatenate('/theirs/', name, '/made/', name)"))
    (source / "a").unlink()
    sync()
    assert list(contents(target)) == ["theirs", "theirs/b", "theirs/b/made", "theirs/b/made/b"]


def test_items_that_rules_swap_both_arrive(sync, folders):
    source, target = folders
    make_tree(source, {"a": "one", "b": "two"})
    sync(rules=rules(path="Concatenate('/', name)"))
    assert sync(rules=rules(path="If(name == 'a', '/b', '/a')")).status == "completed"
    assert contents(target) == {"a": "two", "b": "one"}


def test_a_new_item_takes_the_place_of_one_that_leaves(sync, folders):
    source, target = folders
    make_tree(source, {"v1/report": "old", "other": ""})
    sync(roots="objecttypename = 'file'", expand_strong=False, rules=rules(path="name"))
    shutil.rmtree(source / "v1")
    make_tree(source, {"v2/report": "new"})
    assert sync().status == "completed"
    assert contents(target) == {"other": "", "report": "new"}


def test_a_folder_with_a_foreign_file_is_orphaned_until_it_is_free(sync, folders):
    source, target = folders
    make_tree(source, {"d/ours": "", "other": ""})
    sync()
    make_tree(target, {"d/theirs": "kept"})
    shutil.rmtree(source / "d")
    assert by_id(sync()) == {"d/ours": "deleted", "d": "orphaned"}
    assert by_id(sync()) == {"d": "orphaned"}
    assert list(Orphan.objects.values_list("target_id", "referrers")) == [("d", ["d/theirs"])]
    (target / "d/theirs").unlink()
    assert by_id(sync()) == {"d": "deleted"}
    assert not Orphan.objects.exists()


def test_an_id_that_returns_inherits_no_link(engine, sync):
    engine.target.assigns_ids = True
    engine.source.put("A", "first")
    job = sync().job
    del engine.source.items["A"]
    engine.run(name="looking", type="computation")
    engine.source.put("A", "second")
    assert sync(name=job.name).actions == {"create": 1, "delete": 1}
    assert engine.target.values() == {"100": "", "102": "second"}


def test_a_changed_link_updates_its_referrers_unless_they_were_edited(engine, sync):
    engine.target.assigns_ids = True
    engine.source.put("A")
    engine.source.put("B", needs="A")
    engine.source.put("C", needs="A")
    ids = by_id(sync(), "target_id")
    del engine.target.items[ids["A"]]
    engine.target.put(ids["C"], "edited")
    engine.source.put("A", "again")
    execution = sync()
    assert by_id(execution) == {"A": "imported", "B": "imported", "C": "conflict"}
    assert engine.target.items[ids["B"]].references == [
        ("needs", by_id(execution, "target_id")["A"])
    ]
    assert by_id(sync()) == {"C": "conflict"}


def test_a_failed_item_comes_up_in_every_run_until_it_arrives(engine, sync):
    engine.source.put("A")
    engine.source.put("B", needs="A")
    engine.source.faults["A"] = [ItemError("No."), ItemError("No.")]
    sync()
    assert by_id(sync()) == {"A": "failed", "B": "failed_by_reference"}
    assert sync().counts == {"imported": 2}
    assert sync().counts == {}


@pytest.mark.parametrize(("keep", "value"), [("source", "ours"), ("target", "theirs")])
def test_a_conflict_comes_up_until_it_is_resolved_and_that_is_remembered(engine, sync, keep, value):
    sync()
    engine.target.put("stays", "theirs")
    engine.source.put("stays", "ours")
    sync()
    execution = sync()
    assert execution.counts == {"conflict": 1}
    assert resolving.resolve(execution, keep) == 1
    assert engine.then(operations.retry, execution).status == "completed"
    assert sync().counts == {}
    assert engine.target.values() == {"stays": value}


@pytest.mark.parametrize("keep", ["source", "target"])
def test_an_edited_item_is_deleted_only_once_that_is_resolved(engine, sync, keep):
    engine.source.put("A")
    sync()
    engine.target.put("A", "edited")
    del engine.source.items["A"]
    sync()
    resolving.resolve(execution := sync(), keep, resolving.named(execution, ["A"]))
    assert sync().status == "completed"
    assert sync().counts == {}
    assert ("A" in engine.target.items) == (keep == "target")


def test_a_failure_that_was_settled_stays_away_until_the_item_changes(engine, sync):
    engine.source.faults["stays"] = [ItemError("No.")]
    execution = sync()
    with pytest.raises(Refused, match="not in conflict"):
        resolving.resolve(execution, "source", execution.items.all())
    resolving.resolve(execution, "target", execution.items.all())
    assert sync().counts == {"skipped": 1}
    assert sync().counts == {}
    engine.source.put("stays", "mended")
    assert sync().counts == {"imported": 1}


def test_an_item_that_the_scan_could_not_see_is_not_deleted(engine, sync):
    engine.source.put("A")
    sync()
    del engine.source.items["A"]
    engine.source.unseen = [Unseen("A", "No access.")]
    assert sync().counts == {}
    engine.source.unseen, engine.source.scope = [], "narrower"
    assert sync().counts == sync().counts == {}
    assert "A" in engine.target.items


@pytest.mark.parametrize("foreign", [False, True])
def test_a_row_that_returns_replaces_its_old_copy_unless_a_stranger_refers_to_that(
    engine, sync, sqlite, foreign
):
    schema = "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT, parent INTEGER REFERENCES t);"
    source = sqlite(schema + "INSERT INTO t VALUES (1, 'old', NULL), (2, 'child', 1);")
    target = sqlite(schema)
    for name, end in (("source", source), ("target", target)):
        engine.connect(name, "database", url=end.url)
    sync()
    if foreign:
        target.run("INSERT INTO t VALUES (9, 'theirs', 1)")
    source.run("DELETE FROM t")
    assert sync().status == "held"
    source.run("INSERT INTO t VALUES (1, 'new', NULL), (2, 'child', 1)")
    assert sync().status == ("completed_with_errors" if foreign else "completed")
    assert target.rows("SELECT v FROM t WHERE id = 1") == [("old" if foreign else "new",)]


def test_a_folder_that_two_sources_share_leaves_with_the_last(engine, sync, folders, tmp_path):
    source, target = folders
    more = make_tree(tmp_path / "more", {"shared/": "", "b": ""})
    make_tree(source, {"shared/": "", "a": ""})
    engine.connect("more", "filesystem", path=more)
    runs = {source: sync, more: partial(sync, name="other", source="more")}
    for run in runs.values():
        run()
    for root, run in runs.items():
        assert (target / "shared").exists()
        (root / "shared").rmdir()
        run()
    assert list(contents(target)) == ["a", "b"]
