from datetime import UTC, datetime

import pytest

from jobs import operations
from jobs.models import Link
from tests.jobs.conftest import by_id

OLD, NEW = datetime(2020, 1, 1, tzinfo=UTC), datetime(2021, 1, 1, tzinfo=UTC)


def test_only_changes_are_written_again(engine):
    engine.source.put("A", ["up", "up", "down"])
    engine.source.put("B", "one")
    assert engine.run().actions == {"create": 2}
    assert engine.run().counts == {"unchanged": 2}
    engine.source.put("B", "two")
    assert engine.run().actions == {"update": 1}
    assert engine.target.writes == ["A", "B", "B"]
    assert engine.target.values() == {"A": ["up", "up", "down"], "B": "two"}


@pytest.mark.parametrize("written_by_motion", [False, True])
@pytest.mark.parametrize(
    ("policy", "ours", "theirs", "status"),
    [
        ("protect", NEW, OLD, "conflict"),
        ("ignore", NEW, OLD, "skipped"),
        ("overwrite", OLD, NEW, "imported"),
        ("overwrite_if_newer", NEW, OLD, "imported"),
        ("overwrite_if_newer", OLD, NEW, "skipped"),
        ("overwrite_if_newer", OLD, OLD, "skipped"),
        ("overwrite_if_newer", None, None, "conflict"),
        ("overwrite_if_differs", OLD, NEW, "imported"),
        ("overwrite_if_differs", OLD, OLD, "skipped"),
        ("overwrite_if_differs", None, None, "imported"),
    ],
)
def test_the_policy_settles_what_somebody_else_wrote(
    engine, written_by_motion, policy, ours, theirs, status
):
    engine.source.put("A", "ours", modified=ours)
    if written_by_motion:
        engine.run()
    engine.target.put("A", "theirs", modified=theirs)
    execution = engine.run(conflict=policy)
    assert by_id(execution) == {"A": status}
    assert execution.needs_attention == (status == "conflict")
    assert engine.target.values() == {"A": "ours" if status == "imported" else "theirs"}


def test_a_conflict_comes_up_in_every_run_until_it_is_settled(engine):
    engine.source.put("A", "ours")
    engine.target.put("A", "theirs")
    engine.run()
    execution = engine.run()
    assert execution.status == "completed_with_errors"
    del engine.target.items["A"]
    assert engine.then(operations.retry, execution).counts == {"imported": 1}


def test_an_identical_item_is_adopted_and_then_kept_in_step(engine):
    engine.source.put("A", "same")
    engine.target.put("A", "same")
    assert engine.run().counts == {"unchanged": 1}
    engine.source.put("A", "newer")
    assert engine.run().actions == {"update": 1}
    assert Link.objects.get().created is False


def test_an_edit_between_the_decision_and_the_write_is_safe(engine):
    engine.source.put("A", "ours")
    planned = engine.run(until=operations.PLAN_ONLY)
    engine.target.put("A", "theirs")
    assert by_id(engine.then(operations.resume, planned)) == {"A": "conflict"}
    assert engine.target.values() == {"A": "theirs"}


@pytest.mark.parametrize(("allowed", "value"), [(False, "built in"), (True, "ours")])
def test_a_system_item_is_overwritten_only_where_that_is_allowed(engine, allowed, value):
    engine.source.put("A", "ours")
    engine.target.put("A", "built in", system=True)
    engine.run(conflict="overwrite", system_item_overwrite_allowed=allowed)
    assert engine.target.values() == {"A": value}


def test_two_items_for_one_place_are_both_reported_whatever_the_policy(engine):
    engine.target.folds_case = True
    for id in ("Smile", "smile", "other"):
        engine.source.put(id)
    execution = engine.run(conflict="overwrite")
    assert by_id(execution) == {"Smile": "conflict", "smile": "conflict", "other": "imported"}
    assert "Smile, smile" in by_id(execution, "error")["smile"]


def test_nothing_is_attached_to_a_stranger_at_the_place_of_what_it_requires(engine):
    engine.source.put("customer", "Ann")
    engine.source.put("invoice", needs="customer")
    engine.target.put("customer", "Bob")
    assert by_id(engine.run()) == {"customer": "conflict", "invoice": "failed_by_reference"}


def test_an_id_that_returns_after_its_tombstone_inherits_no_link(engine):
    engine.source.put("A", "first")
    engine.source.put("B")
    engine.run()
    del engine.source.items["A"]
    engine.run()
    engine.source.put("A", "second")
    assert by_id(engine.run())["A"] == "conflict"
    assert engine.target.values()["A"] == "first"


def test_a_plan_shows_the_actions_and_makes_no_write_or_link(engine):
    engine.source.put("new")
    engine.source.put("same")
    engine.target.put("same")
    engine.target.faults["write"] = engine.target.faults["commit"] = [AssertionError()]
    planned = engine.run(until=operations.PLAN_ONLY)
    assert (planned.status, planned.due, planned.actions) == ("planned", {"create": 1}, {})
    assert not Link.objects.exists()


def test_an_older_execution_does_not_write_over_what_a_later_one_moved(engine):
    engine.source.put("A", "old")
    engine.source.items["A"].whole = True
    older = engine.run(until=operations.VALIDATE_ONLY)
    engine.source.put("A", "new")
    engine.run()
    assert engine.then(operations.resume, older).counts == {"skipped": 1}
    assert engine.target.values() == {"A": "new"}
