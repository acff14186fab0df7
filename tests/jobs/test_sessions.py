"""Locks in PostgreSQL, beside another session that stands for another machine's process."""

import threading
import time
import zlib
from contextlib import closing
from datetime import timedelta

import pytest
from django.db import OperationalError, connection, connections
from django.utils import timezone
from django_q.brokers import get_broker

from connectors import clock, sessions
from connectors.locks import exclusive
from jobs import operations
from jobs.models import Execution, Runner
from jobs.run import leases
from tests.jobs.memory import MemoryAdapter

pytestmark = pytest.mark.skipif(connection.vendor != "postgresql", reason="It needs PostgreSQL.")


@pytest.fixture(autouse=True)
def short_lease(transactional_db, engine, settings):
    settings.MOTION_LEASE_SECONDS = 0.3


@pytest.fixture
def other(transactional_db):
    with closing(connections.create_connection("default")) as session:
        yield lambda *query: session.cursor().execute(*query)


def test_a_silent_holder_loses_a_named_lock(other):
    other("SELECT pg_advisory_lock(%s)", [zlib.crc32(b"motion:catalog-1")])
    with exclusive("catalog-1"), pytest.raises(OperationalError):
        other("SELECT 1")


def test_a_living_holder_keeps_a_named_lock_for_longer_than_a_lease(settings):
    settings.MOTION_LEASE_SECONDS = 1
    events = []

    def wait():
        with closing(connection), exclusive("catalog-1"):
            events.append("taken")

    with exclusive("catalog-1"):
        (waiter := threading.Thread(target=wait)).start()
        time.sleep(1.5)
        assert not Execution.objects.exists()
        events.append("released")
    waiter.join()
    assert events == ["released", "taken"]


def test_a_silent_transaction_does_not_hold_up_an_abort(engine, other):
    execution = operations.launch(engine.job())
    other("BEGIN; SELECT FROM jobs_execution FOR UPDATE")
    operations.abort(execution)
    assert execution.status == "aborted"


def test_a_runners_open_transaction_ends_before_its_lease_does(engine, other):
    runner = leases.join(operations.launch(engine.job()))
    other("SELECT set_config('application_name', %s, false)", [f"motion runner {runner.pk}"])
    other("BEGIN; UPDATE jobs_execution SET error = 'stale'")
    Runner.objects.update(expires_at=timezone.now() - timedelta(hours=1))
    leases.reap()
    with pytest.raises(OperationalError):
        other("COMMIT")
    assert (Runner.objects.count(), Execution.objects.get().error) == (0, "")


def test_who_has_lost_a_lock_with_its_session_does_not_go_on_in_a_new_one():
    with pytest.raises(sessions.Broken), exclusive("catalog-1"):  # noqa: PT012
        connection.close()
        Execution.objects.update(error="unlocked")


@pytest.mark.parametrize("moment", ["scan", "write", "commit"])
def test_a_runner_whose_session_ends_goes_on_in_a_new_one(engine, other, monkeypatch, moment):
    method, due = getattr(MemoryAdapter, moment), [True]

    def end_session_first(*arguments):
        if due and due.pop():
            other("SELECT pg_terminate_backend(%s, 5000)", [connection.connection.info.backend_pid])
        return method(*arguments)

    monkeypatch.setattr(MemoryAdapter, moment, end_session_first)
    engine.source.put("A")
    execution = engine.run()
    assert (due, execution.counts, engine.target.writes) == ([], {"imported": 1}, ["A"])


def test_a_database_that_stays_away_is_given_up_with_a_remedy(monkeypatch, settings):
    settings.MOTION_LEASE_SECONDS = 0.01
    connection.close()
    with monkeypatch.context() as patch:
        patch.setitem(connection.settings_dict, "NAME", "no_such_database")
        with pytest.raises(OperationalError, match="run the job again"):
            sessions.patiently(Execution.objects.count)


def test_a_machine_whose_clock_is_wrong_goes_by_the_databases(engine, monkeypatch):
    true_now, true_time = timezone.now, time.time
    with monkeypatch.context() as patch:
        patch.setattr(timezone, "now", lambda: true_now() + timedelta(hours=1))
        patch.setattr(time, "time", lambda: true_time() + 3600)
        execution = operations.launch(engine.job(), background=True)
    assert execution.requested_at < clock.now() + timedelta(seconds=1)
    broker = get_broker()
    broker.looked = time.monotonic()
    assert any(broker.dequeue() for _ in range(5))
