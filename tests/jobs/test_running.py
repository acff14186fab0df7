import json
from dataclasses import replace
from datetime import timedelta

import pytest
from django.utils import timezone

from audit.errors import Refused
from audit.models import ItemRecord
from connectors.errors import ItemError, Retry, Stop
from connectors.item import Unseen
from connectors.models import Connector
from jobs import operations
from jobs.models import Execution, Hold, Link, Runner
from jobs.run import batches, foreground, leases
from jobs.run.log import read_log
from jobs.run.runner import Observer
from tests.jobs.conftest import Crash, by_id
from tests.jobs.memory import MemoryAdapter


@pytest.fixture
def three(engine, monkeypatch):
    """Three items, in a batch each."""
    monkeypatch.setattr(batches, "MOST_ITEMS", 1)
    for id in "ABC":
        engine.source.put(id, id)


@pytest.mark.parametrize("assigns_ids", [False, True])
@pytest.mark.parametrize("moment", ["write", "commit", "committed"])
def test_a_crash_at_any_step_of_a_write_costs_no_item_and_repeats_none(
    engine, three, moment, assigns_ids
):
    engine.target.assigns_ids = assigns_ids
    engine.target.faults[moment] = [None, Crash()]
    with pytest.raises(Crash):
        engine.run()
    execution = engine.run()
    assert Execution.objects.count() == 1
    assert (execution.counts, execution.actions) == ({"imported": 3}, {"create": 3})
    assert engine.target.writes == ["A", "B", "C"]
    assert Link.objects.filter(created=True, intended=False).count() == 3
    assert ItemRecord.objects.count() == 3


@pytest.mark.parametrize("moment", ["commit", "committed"])
def test_an_update_cut_short_is_still_motions_own_when_the_source_has_changed_again(engine, moment):
    engine.source.put("A", "one")
    engine.run()
    engine.source.put("A", "two")
    engine.target.faults[moment] = [Crash()]
    with pytest.raises(Crash):
        engine.run()
    engine.source.put("A", "three")
    engine.source.put("B", "new")
    assert engine.run().counts == {"imported": 2}
    assert engine.target.values() == {"A": "three", "B": "new"}


def test_a_stranger_that_took_the_id_of_a_write_that_never_happened_is_left_alone(engine):
    engine.target.assigns_ids = True
    engine.source.put("A", "ours")
    engine.target.faults["commit"] = [Crash()]
    with pytest.raises(Crash):
        engine.run()
    engine.target.put("100", "theirs")
    assert engine.run().counts == {"imported": 1}
    assert engine.target.values() == {"100": "theirs", "101": "ours"}


def test_a_write_that_shows_at_once_counts_as_created_after_a_crash(engine, monkeypatch):
    engine.target.capabilities = replace(engine.target.capabilities, transactions=False)
    engine.source.put("A")
    write = MemoryAdapter.write

    def write_through_and_crash(self, changes):
        write(self, changes)
        self.commit()
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(MemoryAdapter, "write", write_through_and_crash)
        with pytest.raises(Crash):
            engine.run()
    assert engine.run().actions == {"create": 1}
    assert Link.objects.get().created


def test_an_interrupted_execution_of_an_older_revision_is_not_resumed(engine, three):
    engine.target.faults["commit"] = [Crash()]
    with pytest.raises(Crash):
        engine.run()
    assert engine.run(root_ids=["C"]).counts == {"imported": 1}
    assert list(Execution.objects.values_list("status", flat=True)) == ["completed", "aborted"]


@pytest.mark.parametrize("side", ["source", "target"])
def test_a_passing_fault_is_retried_a_bounded_number_of_times(engine, waits, side):
    engine.source.put("lucky")
    engine.source.put("unlucky")
    faults = getattr(engine, side).faults
    faults["lucky"] = [Retry("Busy.", after=1)] * 2
    faults["unlucky"] = [Retry("Busy.", after=86_400)] * 30
    assert by_id(engine.run()) == {"lucky": "imported", "unlucky": "failed"}
    assert waits == [60, 60, 60]
    assert engine.target.writes == ["lucky"]


def test_a_system_that_stays_away_stops_the_execution_and_fails_no_item(engine, three, waits):
    engine.target.faults["commit"] = [None] + [Retry("The connection was lost.")] * 4
    execution = engine.run()
    assert (execution.status, execution.counts) == ("failed", {"imported": 1, "validated": 2})
    assert f"motion resume {execution.pk}" in execution.error
    assert engine.then(operations.resume, execution).counts == {"imported": 3}
    assert engine.target.writes == ["A", "B", "C"]


def test_an_unexpected_error_fails_the_execution_and_its_log_has_the_traceback(engine, three):
    engine.target.faults["write"] = [ZeroDivisionError("oops")]
    execution = engine.run()
    assert (execution.status, execution.refused) == ("failed", False)
    assert "Traceback" in "".join(read_log(execution))


def test_an_aborted_execution_stops_after_its_batch_and_resumes(engine, three):
    class Aborting(Observer):
        def starting(self, execution, phase):
            if phase == "write":
                operations.abort(Execution.objects.get())

    execution = foreground.run(operations.launch(engine.job()), Aborting())
    assert (execution.status, execution.actions) == ("aborted", {"create": 1})
    assert engine.then(operations.resume, execution).counts == {"imported": 3}
    with pytest.raises(Refused, match="nothing to stop"):
        operations.abort(execution)


def test_a_computed_execution_resumes_with_the_job_as_it_was(engine, three):
    computed = engine.run(until=operations.COMPUTE_ONLY, root_ids=["A"])
    assert (computed.status, engine.target.writes) == ("computed", [])
    engine.job(root_ids=["B"])
    assert engine.then(operations.resume, computed).status == "completed"
    assert engine.target.writes == ["A"]


def test_a_run_without_a_scan_uses_the_catalog_as_it_is(engine, three):
    with pytest.raises(Refused, match="no catalog yet"):
        engine.run(scan=False)
    engine.compute()
    engine.source.put("D")
    assert set(by_id(engine.run(scan=False, type="migration"))) == set("ABC")


def test_what_a_scan_could_not_see_needs_attention_and_a_retry_takes_it_in(engine, three):
    engine.source.unseen = [Unseen("D", "Cannot list D.", prefix=True)]
    execution = engine.run()
    assert (execution.status, execution.counts) == ("completed_with_errors", {"imported": 3})
    engine.source.unseen = []
    engine.source.put("D/1")
    retried = engine.then(operations.retry, execution)
    assert (retried.status, retried.counts) == ("completed", {"imported": 4})
    assert engine.target.writes == ["A", "B", "C", "D/1"]


def test_a_retry_settles_a_failed_item_that_has_been_deleted_since(engine, three):
    engine.source.faults["B"] = [ItemError("Gone.")]
    execution = engine.run()
    del engine.source.items["B"]
    assert engine.then(operations.retry, execution).counts == {"imported": 2, "not_present": 1}


def test_reading_back_finds_a_target_that_stored_something_else(engine, monkeypatch):
    engine.source.put("A")
    with monkeypatch.context() as patch:
        patch.setattr(MemoryAdapter, "digest", lambda self, ids: dict.fromkeys(ids, "garbled"))
        execution = engine.run(read_back=True)
    assert (by_id(execution), by_id(execution, "step")) == ({"A": "failed"}, {"A": "verify"})
    assert engine.run().actions == {"update": 1}


def test_verifying_is_a_new_execution_that_names_each_difference(engine, three):
    written = engine.run()
    assert engine.then(operations.verify, written).counts == {"equal": 3}
    engine.target.put("B", "edited")
    del engine.target.items["C"]
    verified = engine.then(operations.verify, written)
    assert by_id(verified) == {"A": "equal", "B": "different", "C": "missing"}
    assert (verified.verifies, verified.needs_attention) == (written, True)


@pytest.mark.parametrize("lock", [{"read_only": True}, {"read_only_tags": ["default"]}])
def test_a_read_only_target_is_never_written(engine, three, lock):
    planned = engine.run(until=operations.PLAN_ONLY)
    Connector.objects.filter(name="target").update(**lock)
    for attempt in (engine.run, lambda: engine.then(operations.resume, planned)):
        with pytest.raises(Refused, match="read-only"):
            attempt()
    assert engine.target.writes == []


def test_an_unhealthy_connector_is_refused_by_name(engine):
    engine.target.faults["check"] = [Stop("No answer.")]
    with pytest.raises(Refused, match="Connector 'target': No answer"):
        engine.run()


def test_a_rate_limit_paces_the_writes(engine, waits, monkeypatch):
    monkeypatch.setattr("time.monotonic", lambda: 0)
    Connector.objects.filter(name="target").update(rate_limit=2)
    for id in "ABCDE":
        engine.source.put(id)
    engine.run()
    assert waits == [1, 1, 0.5]


def test_each_phase_has_statistics_and_the_log_has_version_and_parameters(engine, three):
    engine.target.faults["B"] = [ItemError("Too\nlong.")]
    execution = engine.run(log_level="error")
    assert {"scan", "compute", "decide", "write"} <= execution.phases.keys()
    assert (execution.phases["write"]["items"], execution.phases["write"]["errors"]) == (3, 1)
    log = "".join(read_log(execution))
    assert "Motion 0." in log
    assert '"conflict": "protect"' in log
    assert "B: failed Too\\nlong." in log
    assert "scan:" not in log


@pytest.mark.parametrize(("mode", "rows"), [("none", 0), ("audit", 3), ("trace", 6)])
def test_audit_rows_follow_the_mode_and_outlive_their_execution(engine, three, mode, rows):
    engine.run(audit=mode)
    engine.run(audit=mode)
    Execution.objects.all().delete()
    assert ItemRecord.objects.filter(job_name="job").count() == rows
    if mode == "trace":
        assert json.loads(ItemRecord.objects.last().trace.item)["attributes"] == {"value": "A"}


def test_each_job_holds_the_links_that_it_selected(engine, three):
    engine.run(root_ids=["A", "B"])
    engine.run(name="other", root_ids=["B"])
    holds = Hold.objects.values_list("job__name", "link__target_id")
    assert set(holds) == {("job", "A"), ("job", "B"), ("other", "B")}


def claim(execution):
    runner = leases.join(execution)
    return leases.claim(execution, runner, leases.open_tasks(execution)[0])


def test_a_runner_that_lost_its_lease_can_record_nothing(engine):
    execution = operations.launch(engine.job())
    frozen = claim(execution)
    assert claim(execution) is None
    Runner.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    leases.reap()
    with claim(execution).holding():
        pass
    with pytest.raises(leases.LeaseLost), frozen.holding():
        pass


def test_executions_take_turns_at_a_target_in_order_of_request(engine):
    first = operations.launch(engine.job("first"))
    leases.join(first)
    second = operations.launch(engine.job("second"))
    assert claim(second) is None
    assert claim(first) is not None


def test_an_interrupted_execution_does_not_hold_up_its_target(engine, three):
    operations.launch(engine.job("abandoned"))
    assert engine.run().status == "completed"


def test_the_connection_limit_holds_over_all_executions(engine):
    Connector.objects.filter(name="source").update(max_connections=1)
    engine.connect("elsewhere", "memory", system="elsewhere")
    assert claim(operations.launch(engine.job("first"))) is not None
    assert claim(operations.launch(engine.job("second", target="elsewhere"))) is None


def test_an_execution_keeps_its_items_as_it_saw_them(engine):
    executions = []
    for value in ("first", "second", "third"):
        engine.source.put("A", value)
        executions.append(engine.compute())
    seen = [json.loads(each.items_between().with_data().get().data) for each in executions]
    assert [record["attributes"]["value"] for record in seen] == ["first", "second", "third"]


def test_running_again_after_a_crash_takes_in_what_the_source_has_gained(engine, three):
    planned = engine.run(until=operations.PLAN_ONLY)
    engine.target.faults["commit"] = [None, Crash()]
    with pytest.raises(Crash):
        engine.then(operations.resume, planned)
    engine.source.put("D")
    assert (engine.run().pk, engine.target.writes) == (planned.pk, list("ABCD"))
