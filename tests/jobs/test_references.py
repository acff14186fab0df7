from dataclasses import replace

import pytest

from connectors.errors import ItemError
from connectors.item import Body
from jobs import operations, progress
from jobs.run import batches
from jobs.workbench import corrections
from tests.jobs.conftest import by_id


@pytest.fixture(params=[1, 1000], ids=["a batch each", "one batch"], autouse=True)
def batch_size(request, monkeypatch):
    monkeypatch.setattr(batches, "MOST_ITEMS", request.param)


def edges(system):
    """The references on the target, by the items' names."""
    items = system.items
    return {(i.name, kind, items[to].name) for i in items.values() for kind, to in i.references}


@pytest.fixture
def chain(engine):
    """The manual's example: B, on level 1, fails."""
    engine.source.put("A")
    engine.source.put("B", needs="A")
    engine.source.put("C", needs="B")
    engine.source.put("D", needs="C")
    engine.target.faults["B"] = [ItemError("Too long.")]


def test_what_requires_a_failed_item_fails_by_reference(engine, chain):
    execution = engine.run()
    assert by_id(execution) == {
        "A": "imported",
        "B": "failed",
        "C": "failed_by_reference",
        "D": "failed_by_reference",
    }
    assert by_id(execution, "step")["B"] == "write"
    assert "requires B" in by_id(execution, "error")["C"]
    assert engine.target.writes == ["A"]


def test_a_retry_repeats_only_the_failed_items_in_the_same_execution(engine, chain):
    execution = engine.run()
    engine.source.put("A", "edited since")
    engine.source.put("B", "corrected", needs="A")
    retried = engine.then(operations.retry, execution)
    assert (retried.pk, retried.status, retried.counts) == (
        execution.pk,
        "completed",
        {"imported": 4},
    )
    assert engine.target.writes == ["A", "B", "C", "D"]
    assert engine.target.values()["B"] == "corrected"


def test_failing_by_reference_can_be_switched_off(engine, chain):
    execution = engine.run(mark_failed_by_reference=False)
    assert by_id(execution) == {
        "A": "imported",
        "B": "failed",
        "C": "partially_imported",
        "D": "imported",
    }
    assert engine.then(operations.retry, execution).counts == {"imported": 4}
    assert ("C", "needs", "B") in edges(engine.target)


def test_a_broken_cycle_is_completed_once_both_ends_have_arrived(engine):
    engine.target.assigns_ids = True
    engine.source.put("A", prefers="B")
    engine.source.put("B", needs="A")
    execution = engine.run()
    assert (execution.counts, execution.actions) == ({"imported": 2}, {"create": 2})
    assert edges(engine.target) == {("A", "prefers", "B"), ("B", "needs", "A")}
    assert engine.run().counts == {"unchanged": 2}


@pytest.fixture
def unbreakable(engine):
    engine.source.put("X", needs="Y")
    engine.source.put("Y", needs="Z")
    engine.source.put("Z", needs="X")
    engine.source.put("behind", needs="X")
    engine.source.put("W")


@pytest.mark.pitfall("Unbreakable cycle")
def test_a_cycle_that_stays_fails_spelt_out_and_the_rest_goes_on(engine, unbreakable):
    execution = engine.run()
    assert execution.counts == {"failed": 3, "failed_by_reference": 1, "imported": 1}
    assert "X → Y (needs), Y → Z (needs), Z → X (needs)" in by_id(execution, "error")["Y"]
    assert engine.target.writes == ["W"]


def test_a_cycle_that_stays_is_one_unit_where_the_target_can_do_that(engine, unbreakable):
    engine.target.capabilities = replace(engine.target.capabilities, cycles=True)
    assert engine.run().counts == {"imported": 5}
    assert len(edges(engine.target)) == 4


def test_a_cycle_is_held_back_whole_when_one_member_cannot_be_read(engine, unbreakable):
    engine.target.capabilities = replace(engine.target.capabilities, cycles=True)
    engine.source.faults["Y"] = [ItemError("Gone.")]
    assert engine.run().counts == {"failed": 1, "failed_by_reference": 3, "imported": 1}


@pytest.mark.pitfall("Forgotten id map")
def test_a_later_execution_resolves_a_reference_to_what_an_earlier_one_moved(engine):
    engine.target.assigns_ids = True
    engine.source.put("page")
    engine.source.put("post", mentions="page")
    engine.run(root_ids=["page"])
    engine.run(name="another job", root_ids=["post"])
    assert edges(engine.target) == {("post", "mentions", "page")}


def test_a_reference_is_reported_and_then_filled_in_when_another_job_brings_its_item(engine):
    engine.target.assigns_ids = True
    engine.source.put("page")
    engine.source.put("post", mentions="page")
    assert "mentions to page is left out" in by_id(engine.run(root_ids=["post"]), "note")["post"]
    later = engine.run(name="another job", root_ids=["page"])
    assert by_id(later, "action") == {"page": "create", "post": "update"}
    assert edges(engine.target) == {("post", "mentions", "page")}


def test_an_item_that_is_written_again_for_a_reference_counts_as_one(engine):
    engine.target.assigns_ids = True
    engine.source.put("A", prefers="B")
    engine.source.put("B", needs="A")
    engine.run()
    assert (len(engine.target.writes), sum(day.items for day in progress.throughput())) == (3, 2)


@pytest.mark.parametrize("part", ["attribute", "body"])
def test_an_item_that_came_only_for_a_reference_is_not_left_waiting_by_an_edit(engine, part):
    engine.source.put("page")
    engine.source.put("post", mentions="page")
    engine.source.items["post"].body = Body("json", "[1, 2]")
    engine.run(root_ids=["post"])
    engine.target.faults["post"] = [ItemError("Too long.")]
    later = engine.run(root_ids=["page"])
    failed = later.items.get(status="failed")
    if part == "body":
        corrections.edit_body(failed, "[]")
    else:
        corrections.edit_attributes(later, {failed.pk: {"value": "[]"}})
    assert engine.then(operations.resume, later).counts == {"imported": 1, "skipped": 1}
    engine.run(root_ids=["post"])
    post = engine.target.items["post"]
    assert "[]" in (post.attributes["value"], post.body.text)


def test_filling_in_a_reference_does_not_overwrite_an_edit(engine):
    engine.source.put("page")
    engine.source.put("post", mentions="page")
    engine.run(root_ids=["post"])
    engine.target.put("post", "edited")
    assert by_id(engine.run(root_ids=["page"], conflict="overwrite")) == {
        "page": "imported",
        "post": "conflict",
    }
    assert engine.target.values()["post"] == "edited"


def test_referrers_follow_an_item_that_gets_a_new_id(engine):
    engine.target.assigns_ids = True
    engine.source.put("page")
    engine.source.put("post", needs="page")
    del engine.target.items[by_id(engine.run(), "target_id")["page"]]
    assert engine.run().actions == {"create": 1, "update": 1}
    assert edges(engine.target) == {("post", "needs", "page")}


def test_a_strong_reference_that_never_arrives_is_reported_in_every_run(engine):
    engine.source.put("orphan", needs="nobody")
    engine.run()
    again = engine.run()
    assert (again.counts, again.actions) == ({"partially_imported": 1}, {})
