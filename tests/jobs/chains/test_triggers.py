import pytest
from django_q.models import OrmQ

from connectors.errors import ItemError, Stop
from jobs import operations
from jobs.models import Execution, Job
from jobs.run import background, foreground
from tests.jobs.chains.conftest import counts
from tests.jobs.conftest import Crash, by_id
from tests.jobs.memory import SYSTEMS

BOTH = "source: source, target: target"
FIND = "type: computation, source: source, trigger: {job: next, statuses: [computed]}"


@pytest.fixture(autouse=True)
def items(engine):
    for id in "abc":
        engine.source.put(id, id)


def test_handed_items_take_the_place_of_the_next_jobs_roots(project, engine):
    engine.source.put("a", needs="b")
    warning = project.jobs(
        find=f"{FIND}, root_ids: a, expand_strong: no", next=f"{BOTH}, root_ids: c"
    )
    assert "take the place of these" in warning[-1]
    assert counts(project.run("find")) == [{"computed": 1}, {"imported": 2}]
    assert set(engine.target.items) == {"a", "b"}


@pytest.mark.parametrize("keys", [BOTH, "type: deletion, source: source"])
def test_nothing_to_hand_on_is_not_everything_and_the_chain_goes_on(project, engine, keys):
    project.jobs(
        find=f"{FIND}, roots: name = 'z'",
        next=f"{keys}, trigger: {{job: last}}",
        last="type: computation, source: source",
    )
    assert counts(project.run("find")) == [{}, {}, {"computed": 3}]


@pytest.mark.parametrize("until", [operations.COMPUTE_ONLY, operations.PLAN_ONLY])
def test_a_pause_triggers_nothing_until_it_is_resumed(project, until):
    project.jobs(move=f"{BOTH}, trigger: {{job: next}}", next="type: computation, source: target")
    [paused] = project.run("move", until=until)
    assert counts(project.finish(operations.resume(paused))) == [{"imported": 3}, {"computed": 3}]


def test_a_failure_triggers_once_it_is_mended_and_later_endings_do_not(project, engine):
    project.jobs(move=f"{BOTH}, trigger: {{job: next}}", next="type: computation, source: target")
    engine.target.faults["b"].append(ItemError("No."))
    [moved] = project.run("move")
    moved, _ = project.finish(operations.retry(moved))
    project.finish(operations.checksum(moved))
    project.finish(operations.verify(moved))
    assert Execution.objects.filter(job__name="next").count() == 1


def test_failures_are_handed_on_where_the_trigger_asks_for_them(project, engine):
    project.jobs(
        move=f"{BOTH}, trigger: {{job: next, statuses: [failed]}}",
        next="type: computation, source: source",
    )
    engine.target.faults["a"].append(ItemError("No."))
    engine.target.faults["b"] += [ItemError("No."), ItemError("Still no.")]
    moved, _ = project.run("move")
    project.finish(operations.retry(moved))
    _, first, second = project.finish(operations.retry(Execution.objects.get(pk=moved.pk)))
    assert (set(by_id(first)), set(by_id(second))) == ({"a", "b"}, {"b"})


def test_a_kill_between_two_executions_leaves_the_second_to_run_once(project, engine):
    project.jobs(find=FIND, next=BOTH)
    foreground.run(project.launch("find"))
    assert counts(project.run("find")) == [{"computed": 3}, {"imported": 3}]
    assert Execution.objects.count() == 2


def test_a_kill_while_triggering_leaves_the_first_execution_unended(project, monkeypatch):
    project.jobs(find=FIND, next=BOTH)
    found = project.launch("find")

    def crash(execution):
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(operations, "_wake", crash)
        with pytest.raises(Crash):
            foreground.run(found)
    assert Execution.objects.get().status == "running"
    assert counts(project.run("find")) == [{"computed": 3}, {"imported": 3}]


def test_a_worker_queues_the_next_job(project, django_capture_on_commit_callbacks):
    project.jobs(find=FIND, next=BOTH)
    found = project.launch("find", background=True)
    with django_capture_on_commit_callbacks(execute=True):
        background.wake(found.pk, None)
    follower = found.triggered.get()
    assert (follower.pk, None) in [row.task["args"] for row in OrmQ.objects.all()]


def test_findings_go_on_only_to_a_job_that_is_handed_items(project, engine):
    engine.run(root_ids=["a", "b"])
    engine.source.put("b", "new")
    compare = f"type: comparison, {BOTH}, trigger: "
    project.jobs(
        gate=compare + "{job: next}",
        mend=compare + "{job: next, statuses: [different, missing]}",
        next=BOTH,
    )
    assert len(project.run("gate")) == 1
    assert by_id(project.run("mend")[1], "action") == {"b": "update", "c": "create"}
    assert len(project.run("gate")) == 2


def test_extras_are_deleted_from_the_target_itself(project, engine):
    engine.run()
    engine.target.put("stray")
    project.jobs(
        compare=f"type: comparison, {BOTH}, trigger: {{job: next, statuses: extra}}",
        next="type: deletion, target: target",
    )
    assert by_id(project.run("compare")[1]) == {"stray": "deleted"}
    assert set(engine.target.items) == set(engine.source.items) == {"a", "b", "c"}


def test_a_job_that_reads_the_target_is_handed_the_copies(project, engine):
    engine.target.assigns_ids = True
    engine.target.put("a")
    project.jobs(
        move=f"{BOTH}, root_ids: a, trigger: {{job: next, statuses: imported}}",
        next="type: computation, source: target",
    )
    assert list(by_id(project.run("move")[1])) == ["100"]


def test_another_source_is_handed_ids_and_says_which_it_lacks(project, engine):
    engine.connect("third", "memory", system="third")
    SYSTEMS["third"].put("b")
    SYSTEMS["third"].put("z")
    project.jobs(find=FIND, next="type: computation, source: third")
    _, follower = project.run("find")
    assert list(by_id(follower)) == ["b"]
    assert "2 are not in 'third'" in follower.notes[0]


def test_a_source_item_that_changed_after_its_copy_was_made_is_not_deleted(project, engine):
    project.jobs(
        move=f"{BOTH}, trigger: {{job: next, statuses: imported}}",
        next="type: deletion, source: source",
    )
    moved = foreground.run(project.launch("move"))
    engine.source.put("b", "edited")
    project.finish(moved.triggered.get())
    assert engine.source.values() == {"b": "edited"}


def test_an_allowance_of_deletes_is_shared_by_the_chain(project, engine):
    engine.run()
    project.jobs(
        find=FIND,
        next="type: deletion, target: target, trigger: {job: last, statuses: deleted}",
        last="type: deletion, source: source",
    )
    _, copies, originals = project.run("find", allow_deletes=5)
    assert (copies.counts, originals.status) == ({"deleted": 3}, "held")


def test_roots_whose_execution_is_gone_are_not_everything(project, engine):
    project.jobs(find=f"{FIND}, root_ids: a", next=BOTH)
    engine.target.faults["check"].append(Stop("Down."))
    found, failed = project.run("find")
    found.delete()
    failed.refresh_from_db()
    [again] = project.finish(operations.resume(failed))
    assert "has been deleted" in again.error
    assert not engine.target.items


def test_a_trigger_that_cannot_start_its_job_says_so(project):
    project.jobs(find=FIND, next=BOTH)
    Job.objects.filter(name="next").update(type="sync")
    [found] = project.run("find")
    assert "could not start the next job. Sync 'next'" in found.error


def test_a_loop_that_was_saved_all_the_same_runs_once(project):
    project.jobs(a=f"{BOTH}, trigger: {{job: b}}", b=BOTH)
    Job.objects.filter(name="b").update(trigger_job=Job.objects.get(name="a"))
    _, last = project.run("a")
    assert "loop: a → b → a" in last.error
