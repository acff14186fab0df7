"""Workers that share an execution, in one process: who is called, who leaves, who is fenced."""

import socket
import sqlite3
import time
from dataclasses import replace

import pytest
from django.db import OperationalError
from django_q.models import OrmQ

from connectors.errors import Retry, Stop
from connectors.models import Connector
from jobs import operations
from jobs.models import Execution, Runner
from jobs.run import background, leases, runner
from tests.jobs.memory import CAPABILITIES, MemoryAdapter
from tests.trees import contents, make_tree


@pytest.fixture
def queue(transactional_db, engine, monkeypatch):
    """Queues a job of a hundred items, and does its tasks up to the first write."""
    engine.target.capabilities = replace(CAPABILITIES, parallel_writes=True)
    monkeypatch.setattr(MemoryAdapter, "capabilities", engine.target.capabilities)
    for number in range(100):
        engine.source.put(f"{number:02}")

    def queue(name="job", runners=None, **fields):
        execution = operations.launch(engine.job(name, runners=runners, **fields), background=True)
        runner.Runner(execution.pk).work(until=lambda task: task.phase == "write")
        OrmQ.objects.all().delete()
        return execution

    return queue


def take(execution):
    """As a worker on another machine would."""
    task = leases.ready(leases.open_tasks(execution))[0]
    presence = leases.join(execution)
    if not (lease := leases.claim(execution, presence, task)):
        leases.leave(presence.pk)
    return lease


def called():
    OrmQ.objects.all().delete()
    for _ in range(3):
        background.call_workers()
    return [row.task["args"][0] for row in OrmQ.objects.order_by("pk")]


def answer():
    background.wake(*OrmQ.objects.earliest("pk").task["args"])


def test_one_worker_at_a_time_is_called_while_batches_are_ready(queue):
    execution = queue()
    for _ in range(4):
        assert called() == [execution.pk]
        assert take(execution)
    assert called() == []


def test_the_next_level_calls_nobody_until_it_is_ready(engine, queue):
    for number in range(25, 100):
        engine.source.put(f"{number:02}", needs="00")
    execution = queue()
    first = take(execution)
    assert called() == []
    execution.tasks.filter(pk=first.task.pk).update(done=True)
    leases.leave(first.task.runner_id)
    assert called() == [execution.pk]


@pytest.mark.parametrize(
    ("end", "limit", "most"),
    [("source", {"max_connections": 2}, 2), ("target", {"rate_limit": 10}, 1), ("job", {}, 3)],
)
def test_no_worker_is_called_or_let_in_beyond_a_limit(queue, end, limit, most):
    Connector.objects.filter(name=end).update(**limit)
    execution = queue(runners=3)
    assert [bool(take(execution)) for _ in range(most + 1)] == [True] * most + [False]
    assert called() == []


def test_a_target_without_parallel_writes_has_one_worker(engine, queue, monkeypatch):
    engine.target.capabilities = CAPABILITIES
    monkeypatch.setattr(MemoryAdapter, "capabilities", CAPABILITIES)
    execution = queue()
    assert take(execution)
    assert called() == []


def test_an_execution_that_waits_for_its_target_takes_no_worker(engine, queue):
    first = queue(runners=1)
    assert take(first)
    operations.launch(engine.job("second"), background=True)
    answer()
    assert (Runner.objects.count(), called()) == (1, [])
    assert Execution.objects.first().status == "queued"


def test_a_worker_does_what_is_ready_and_does_not_wait_for_the_rest(engine, queue, waits):
    execution = queue()
    take(execution)
    called()
    answer()
    assert (len(engine.target.writes), Runner.objects.count()) == (75, 1)
    assert sum(waits) < 1


def test_a_second_worker_gives_way_to_an_execution_that_has_none(engine, queue):
    execution = queue()
    presence = Runner.objects.create(
        pk=0, execution=execution, machine="other", pid=1, expires_at="2999-01-01T00:00Z"
    )
    leases.claim(execution, presence, leases.open_tasks(execution)[0])
    called()
    engine.connect("elsewhere", "memory", system="elsewhere")
    operations.launch(engine.job("second", target="elsewhere"), background=True)
    answer()
    assert engine.target.writes == []


def test_a_runner_that_lost_its_lease_while_it_waited_sends_nothing_more(engine, monkeypatch):
    engine.source.put("A")
    engine.target.faults["A"] = [Retry("Busy.")]
    write, attended = MemoryAdapter.write, []

    def observed(adapter, changes):
        attended.append(Runner.objects.exists())
        return write(adapter, changes)

    def oversleep(*arguments):
        leases.leave(Runner.objects.get().pk)
        later = time.time() + 86_400
        monkeypatch.setattr(time, "time", lambda: later)

    monkeypatch.setattr(MemoryAdapter, "write", observed)
    monkeypatch.setattr("jobs.run.writer.back_off", oversleep)
    assert engine.run().counts == {"imported": 1}
    assert attended == [True, True]


def test_a_runner_that_lost_its_lease_cannot_fail_the_execution(engine, monkeypatch):
    engine.source.put("A")
    write, due = MemoryAdapter.write, [True]

    def stale(adapter, changes):
        if due and due.pop():
            leases.leave(Runner.objects.get().pk)
            raise Stop("Its successor has been here.")
        return write(adapter, changes)

    monkeypatch.setattr(MemoryAdapter, "write", stale)
    assert engine.run().status == "completed"


def test_a_worker_with_other_files_under_the_sources_path_reads_none(engine, folders):
    source, target = folders
    make_tree(source, {"a": "scanned"})
    execution = operations.launch(engine.job(), background=True)
    runner.Runner(execution.pk).work(until=lambda task: task.phase == "write")
    source.rename(source.with_name("elsewhere"))
    make_tree(source, {"a": "another machine's"})
    runner.Runner(execution.pk).work()
    assert "is not the store that was scanned" in Execution.objects.get().error
    assert contents(target) == {}


def test_an_adapter_that_a_machine_lacks_fails_the_execution_and_not_the_queue(queue):
    queue()
    Connector.objects.filter(name="target").update(adapter="missing")
    called()
    answer()
    assert "Unknown adapter" in Execution.objects.get().error


def test_the_console_names_the_machines_at_work(queue, admin_client):
    execution = queue()
    take(execution), take(execution)
    page = admin_client.get(f"/admin/jobs/execution/{execution.pk}/change/", follow=True)
    assert f"Runners: 2 on {socket.gethostname()}" in page.text


def test_a_worker_gives_up_its_lease_once_a_full_disk_has_room(queue, monkeypatch):
    execution, leave = queue(), leases.leave
    full = OperationalError("database or disk is full")
    full.sqlite_errorcode = sqlite3.SQLITE_FULL
    faults = [full, full]

    def leave_if_there_is_room(runner_id):
        if faults:
            raise faults.pop()
        leave(runner_id)

    monkeypatch.setattr(leases, "leave", leave_if_there_is_room)
    assert called() == [execution.pk]
    answer()
    assert not faults
    operations.require_idle(execution)
