"""What a sync moves, and what it leaves alone."""

import os
from datetime import timedelta

import pytest
from django.utils import timezone

from audit.errors import Refused
from audit.models import ItemRecord
from connectors.errors import ItemError
from connectors.models import CatalogRevision
from jobs import operations
from jobs.models import Exclusion, Job, JobItem, Link
from jobs.run import foreground
from jobs.run.runner import Observer
from jobs.sync import batches, tokens
from jobs.sync.operations import scan_sources
from jobs.sync.serializers import BatchSerializer
from jobs.sync.status import status_of
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set, rules
from tests.trees import contents, make_tree, snapshot, traces


def test_it_keeps_books_only_for_what_has_changed(engine, sync):
    for number in range(30):
        engine.source.put(str(number), "old")
    sync()
    before = [model.objects.count() for model in (JobItem, ItemRecord, CatalogRevision)]
    assert sync().counts == {}
    engine.source.put("1", "new")
    engine.source.put("new")
    del engine.source.items["2"]
    assert by_id(sync(), "action") == {"1": "update", "new": "create", "2": "delete"}
    after = [model.objects.count() for model in (JobItem, ItemRecord, CatalogRevision)]
    assert [now - then for now, then in zip(after, before, strict=True)] == [3, 3, 1]
    assert engine.target.values() == engine.source.values()


@pytest.mark.pitfall("Missed changes")
def test_a_change_with_an_old_time_and_the_same_size_is_moved(sync, folders):
    source, target = folders
    make_tree(source, {"d/a": "one"})
    sync()
    was = (source / "d/a").stat()
    (source / "d/a").write_text("two")
    os.utime(source / "d/a", ns=(was.st_atime_ns, was.st_mtime_ns))
    assert sync().actions == {"update": 1}
    assert snapshot(target) == snapshot(source)


def test_a_moved_file_keeps_its_target_item(sync, folders):
    source, target = folders
    make_tree(source, {"old/a": "one", "old/b": "two"})
    sync()
    inode = (target / "old/a").stat().st_ino
    (source / "old").rename(source / "new")
    assert sync().status == "completed"
    assert snapshot(target) == snapshot(source)
    assert (target / "new/a").stat().st_ino == inode


def test_an_item_that_stops_matching_the_roots_leaves_and_can_return(engine, sync):
    for id in "AB":
        engine.source.put(id, "on")
    sync(roots="value = 'on'")
    engine.source.put("A", "off")
    assert by_id(sync()) == {"A": "deleted"}
    engine.source.put("A", "on")
    assert by_id(sync(), "action") == {"A": "create"}


def test_an_item_leaves_when_it_expires_though_it_has_not_changed(engine, sync, monkeypatch):
    now = timezone.now()
    engine.source.put("A", modified=now + timedelta(days=1))
    engine.source.put("B", modified=now + timedelta(days=9))
    assert sync(roots="lastmodificationtime > CURRENT_TIMESTAMP").actions == {"create": 2}
    monkeypatch.setattr(timezone, "now", lambda: now + timedelta(days=2))
    assert by_id(sync()) == {"A": "deleted"}


def test_disabling_or_deleting_a_route_removes_nothing(engine, sync):
    engine.source.put("A", "a")
    engine.source.put("B", "b")
    routes = [route(id, when=f"name = '{id}'", unmapped="copy") for id in "AB"]
    sync(rules=rule_set(*routes))
    for kept in ([routes[0] | {"enabled": False}, routes[1]], routes[1:]):
        assert by_id(sync(rules=rule_set(*kept))).get("A", "not_matched") == "not_matched"
        assert engine.target.values() == {"A": "a", "B": "b"}
    del engine.source.items["A"]
    assert by_id(sync()) == {"A": "deleted"}


def test_changed_rules_rewrite_only_the_items_that_they_affect(engine, sync):
    engine.source.put("A", "low")
    engine.source.put("B", "HIGH")
    sync(rules=rules(value="Trim(value)"))
    assert sync(rules=rules(value="ToUpperCase(value)")).actions == {"update": 1}
    assert engine.target.values() == {"A": "LOW", "B": "HIGH"}
    assert sync().counts == {}


def test_rules_that_refile_an_item_leave_no_copy_and_no_empty_folder(sync, folders):
    source, target = folders
    make_tree(source, {"a": "one"})
    sync(rules=rules(path="Concatenate('/x/y/', name)"))
    assert sync(rules=rules(path="Concatenate('/z/', name)")).status == "completed"
    assert contents(target) == {"z": None, "z/a": "one"}


def test_a_token_has_a_history_and_rolls_back_to_any_update(engine, sync):
    engine.source.put("A")
    sync()
    engine.source.put("B")
    sync()
    job = Job.objects.get()
    second, first = job.tokens.values_list("value", flat=True)
    client, store, number = second.split(":")
    assert (first, number) == (f"{client}:{store}:1", "2")
    del engine.target.items["B"]
    assert tokens.roll_back(job, first).token == first
    assert by_id(sync(), "action") == {"B": "create"}
    tokens.roll_back(job, "start")
    assert sync().counts == {"unchanged": 2}
    assert list(job.tokens.values_list("reason", "position"))[:2] == [
        ("synced", 2),
        ("rolled_back", 0),
    ]


@pytest.mark.parametrize(
    ("token", "message"),
    [("9", "only go back"), ("c1:other:1", "another source"), ("²", "not a token")],
)
def test_a_token_that_cannot_be_is_refused(engine, sync, token, message):
    engine.source.put("A")
    with pytest.raises(Refused, match=message):
        tokens.roll_back(sync().job, token)


def test_a_plan_writes_nothing_and_leaves_the_token(sync, folders):
    source, target = folders
    make_tree(source, {"a": "", "b": "", "c": ""})
    job = sync().job
    (source / "a").unlink()
    make_tree(source, {"b": "new", "d": "new"})
    before = traces(target), job.tokens.count(), list(Link.objects.values())
    assert sync(until=operations.PLAN_ONLY).due == {"create": 1, "update": 1, "delete": 1}
    assert (traces(target), job.tokens.count(), list(Link.objects.values())) == before


def test_an_execution_cannot_go_on_after_a_later_one(engine, sync):
    engine.source.put("A")
    planned = sync(until=operations.PLAN_ONLY)
    sync()
    with pytest.raises(Refused, match="has synced since"):
        engine.then(operations.resume, planned)


def history(*fields):
    rows = BatchSerializer(batches.batches().reverse(), many=True).data
    return [tuple(row[name] for name in fields) for row in rows]


def test_each_batch_says_how_it_went(engine, sync):
    for id in "ABCDE":
        engine.source.put(id)
    engine.source.faults["C"] = [ItemError("No.")]
    execution = sync(batch_size=2, rules=rule_set(route(when="name <> 'B'", unmapped="copy")))
    assert history("state", "size", "updated", "no_rule", "errors") == [
        ("finished", 2, 1, 1, 0),
        ("error", 2, 1, 0, 1),
        ("finished", 1, 1, 0, 0),
    ]
    assert [item.error for item in batches.items_of(batches.batches()[1])] == ["No.", ""]
    assert batches.delete_before(execution.job, execution.created_at) == 0
    assert batches.delete_before(execution.job, timezone.now()) == 1
    assert history() == []
    assert by_id(sync()) == {"C": "imported"}


def test_cancelling_ends_after_the_batch_and_the_next_run_does_the_rest(engine, sync):
    class Cancelling(Observer):
        def starting(self, execution, phase):
            if phase == "write":
                operations.abort(execution)

    for id in "ABCDE":
        engine.source.put(id)
    foreground.run(operations.launch(engine.job(type="sync", batch_size=2)), Cancelling())
    assert history("state", "updated") == [("finished", 2), ("cancelled", 0), ("cancelled", 0)]
    assert sync().actions == {"create": 3}


def test_the_status_tells_how_far_it_is_behind(engine, sync):
    long_ago = timezone.now() - timedelta(days=9)
    engine.source.put("A", modified=long_ago)
    job = engine.job(type="sync")
    assert status_of(job).lag is None
    sync()
    now = status_of(job)
    assert (now.source_changed_at, now.synchronised_to, now.lag) == (
        long_ago,
        long_ago,
        timedelta(),
    )

    engine.source.put("B", modified=(edited := timezone.now()))
    assert scan_sources([job]) == []
    now = status_of(job)
    assert (now.source_changed_at, now.synchronised_to, now.changes) == (edited, long_ago, 1)
    engine.source.faults["B"] = [ItemError("No.")]
    sync()
    later = status_of(job)
    assert (later.changes, later.unsettled) == (0, 1)
    assert later.lag > now.lag > timedelta()


def test_an_excluded_item_still_leaves_once_it_is_deleted(engine, sync):
    engine.source.put("A", "private")
    engine.source.put("B")
    Exclusion.objects.create(job=sync().job, attribute="value", value="private")
    assert by_id(sync())["A"] == "excluded"
    del engine.source.items["A"]
    assert by_id(sync()) == {"A": "deleted"}
