import os
import signal
import sqlite3
import time
from contextlib import closing, suppress

import psutil
import pytest
from django.db import connection, transaction
from django.utils.module_loading import import_string
from django_q.models import OrmQ, Schedule

from connectors.models import Connector
from jobs import operations
from jobs.models import Execution, Job
from jobs.run import background
from motion.serving import sentinel, supervisor

FILES = {f"{number}.txt": f"text {number}" for number in range(30)}
PROJECT = """
connectors:
  source: {adapter: filesystem, path: source}
  target: {adapter: filesystem, path: target, rate_limit: %s}
jobs:
  copy: {source: source, target: target}
"""
WRITERS = "SELECT pid FROM jobs_runner r JOIN jobs_task ON runner_id = r.id AND phase = 'write'"


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.05)
    return result


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def cluster_of(command, workers=1):
    """The sentinel, the workers, the monitor and the pusher, in that order."""
    parent = psutil.Process(command.pid)
    eventually(lambda: len(parent.children(recursive=True)) == workers + 3)
    return by_age(parent.children(recursive=True))


def by_age(processes):
    return sorted(processes, key=lambda process: (process.create_time(), process.pid))


def query(motion, sql):
    with closing(sqlite3.connect(motion.home / "motion.sqlite3", timeout=60)) as database:
        return [value for (value,) in database.execute(sql)]


def assert_all_arrives(motion):
    statuses = "SELECT status FROM jobs_execution WHERE status NOT IN ('queued', 'running')"
    assert eventually(lambda: query(motion, statuses)) == ["completed"]
    assert {file.name: file.read_text() for file in (motion.cwd / "target").iterdir()} == FILES


@pytest.fixture
def source(tmp_path):
    (tmp_path / "source").mkdir()
    for name, text in FILES.items():
        (tmp_path / "source" / name).write_text(text)
    return tmp_path / "source"


@pytest.fixture
def slow_execution(motion, source):
    motion.apply(PROJECT % 1)
    motion("run", "copy", "--queue")


@pytest.fixture
def busy(motion, slow_execution):
    """`motion worker`, and the id of its worker, which is writing too slowly to finish."""
    command = motion.start("worker", "--workers", 1)
    [pid] = eventually(lambda: query(motion, WRITERS))
    # Only a runner that starts later sees that the limit is gone.
    with closing(sqlite3.connect(motion.home / "motion.sqlite3", timeout=60)) as database, database:
        database.execute("UPDATE connectors_connector SET rate_limit = NULL")
    return command, pid


def test_workers_finish_a_queued_execution(motion, source):
    motion.apply(PROJECT % '""')
    assert motion.json("run", "copy", "--queue")["status"] == "queued"
    motion.start("worker")
    assert_all_arrives(motion)
    assert "jobs.run.background.tick" in query(motion, "SELECT func FROM django_q_schedule")


def test_a_cluster_is_listed_while_it_lives(motion):
    command = motion.start("worker", "--workers", 1)
    eventually(lambda: query(motion, "SELECT workers FROM jobs_cluster") == [1])
    command.terminate()
    command.wait()
    assert query(motion, "SELECT workers FROM jobs_cluster") == []


@pytest.mark.parametrize("victim", [0, 1], ids=["sentinel", "idle worker"])
def test_work_goes_on_after_an_idle_process_is_killed(motion, source, victim):
    motion.apply(PROJECT % '""')
    processes = cluster_of(motion.start("worker", "--workers", 1))
    processes[victim].kill()
    eventually(lambda: not any(map(is_alive, processes)))

    motion("run", "copy", "--queue")
    assert_all_arrives(motion)


def test_only_a_busy_worker_that_is_killed_is_replaced(motion, busy):
    command, pid = busy
    others = [process for process in cluster_of(command) if process.pid != pid]
    os.kill(pid, signal.SIGKILL)
    assert_all_arrives(motion)
    assert all(map(is_alive, others))


def test_a_worker_stopped_as_a_transaction_begins_can_still_write(transactional_db, monkeypatch):
    begin = connection.set_autocommit

    def begin_and_be_stopped(autocommit, **options):
        begin(autocommit, **options)
        if not autocommit:
            signal.raise_signal(signal.SIGTERM)

    before = signal.getsignal(signal.SIGTERM)
    sentinel._unwind_on_sigterm()
    try:
        with monkeypatch.context() as patch:
            patch.setattr(connection, "set_autocommit", begin_and_be_stopped)
            with pytest.raises(SystemExit), transaction.atomic():
                time.sleep(60)
    finally:
        signal.signal(signal.SIGTERM, before)
    assert transaction.get_autocommit()


def test_a_worker_stopped_as_it_sends_a_query_reads_the_reply_first(new_postgres, monkeypatch):
    import psycopg

    send = psycopg.Cursor._execute_send

    def send_and_be_stopped(*arguments, **options):
        send(*arguments, **options)
        signal.raise_signal(signal.SIGTERM)

    before = signal.getsignal(signal.SIGTERM)
    with psycopg.connect(new_postgres(), autocommit=True) as session:
        sentinel._unwind_on_sigterm()
        try:
            with monkeypatch.context() as patch:
                patch.setattr(psycopg.Cursor, "_execute_send", send_and_be_stopped)
                with pytest.raises(SystemExit):
                    session.execute("SELECT pg_sleep(60)")
        finally:
            signal.signal(signal.SIGTERM, before)
        assert session.execute("SELECT 1").fetchone() == (1,)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=["systemd", "Ctrl-C"])
def test_stopped_workers_leave_their_execution_to_the_next(motion, busy, number):
    command, _ = busy
    processes = cluster_of(command)
    with closing(sqlite3.connect(motion.home / "motion.sqlite3", timeout=60)) as database:
        # So that the worker is still giving up its lease when further signals come.
        database.execute("BEGIN IMMEDIATE")
        os.killpg(command.pid, number)
        for _ in range(3 if number == signal.SIGTERM else 0):
            for process in (command, *processes):
                with suppress(psutil.NoSuchProcess):
                    process.terminate()
            time.sleep(0.1)
    assert "Traceback" not in command.communicate(timeout=120)[1]
    assert command.returncode == 0
    eventually(lambda: not any(map(is_alive, processes)))
    assert query(motion, "SELECT pid FROM jobs_runner") == []
    assert query(motion, "SELECT status FROM jobs_execution") == ["running"]

    motion.start("worker", "--workers", 1)
    assert_all_arrives(motion)


def test_no_process_outlives_a_killed_command(busy):
    command, _ = busy
    sentinel, *others = cluster_of(command)
    # Held still, so that it cannot end the others when their sentinel dies.
    psutil.Process(command.pid).suspend()
    sentinel.kill()
    command.kill()
    eventually(lambda: not any(map(is_alive, others)))


@pytest.fixture
def cluster(motion, monkeypatch):
    """One that this process supervises."""
    for name in ("MOTION_HOME", "DATABASE_URL"):
        monkeypatch.setenv(name, motion.env[name])
    monkeypatch.setenv("DJANGO_SETTINGS_MODULE", "motion.settings")
    monkeypatch.setattr(supervisor, "GRACE_SECONDS", 0)
    with supervisor.Cluster(1) as cluster:
        cluster.line.settimeout(120)
        assert cluster.line.recv(1), "A healthy cluster has a heartbeat."
        processes = by_age(psutil.Process(cluster.process.pid).children())
        cluster.pusher = processes[-1]
        yield cluster
    eventually(lambda: not any(map(is_alive, processes)))


def test_an_idle_cluster_that_takes_no_tasks_counts_as_hung(cluster, monkeypatch):
    monkeypatch.setattr(supervisor, "SILENCE_SECONDS", 1)
    cluster.pusher.suspend()
    assert cluster.watch() == "have hung"


def test_a_busy_cluster_that_takes_no_tasks_keeps_its_heartbeat(motion, slow_execution, cluster):
    eventually(lambda: query(motion, WRITERS))
    cluster.pusher.suspend()
    cluster.line.recv(4096)
    assert [cluster.line.recv(1) for _ in range(3)] == [b"."] * 3


def test_a_worker_needs_at_least_one_process(motion):
    assert "from 1 to 64" in motion("worker", "--workers", 0, status=2).stderr


@pytest.fixture
def queued(transactional_db, source, tmp_path):
    ends = {
        name: Connector.objects.create(
            name=name, adapter="filesystem", settings={"path": str(tmp_path / name)}
        )
        for name in ("source", "target")
    }
    return operations.launch(Job.objects.create(name="copy", **ends), background=True)


def take_calls():
    calls = [row.task["args"] for row in OrmQ.objects.all()]
    OrmQ.objects.all().delete()
    return calls


def test_repeated_wake_up_calls_leave_one_chain(queued, monkeypatch):
    # A turn that is over at once, so that each answered call makes another.
    monkeypatch.setattr(background, "TURN_SECONDS", -1)
    for _ in range(3):
        background.enqueue(queued.pk)
        [call] = take_calls()
        for _ in range(3):
            background.wake(*call)
    assert OrmQ.objects.count() == 1


def test_the_tick_repeats_only_a_call_that_was_lost(queued):
    background.tick()
    assert len(take_calls()) == 1

    background.tick()
    background.tick()
    [call] = take_calls()
    background.wake(*call)
    assert Execution.objects.get().status == "completed"

    take_calls()
    background.tick()
    assert take_calls() == []


def test_an_aborted_execution_is_not_woken(queued):
    operations.abort(queued)
    [call] = take_calls()
    background.wake(*call)
    assert Execution.objects.get().woken_at is None


def test_clusters_share_one_schedule(db):
    background.schedule_routines()
    background.schedule_routines()
    routines = Schedule.objects.filter(schedule_type=Schedule.MINUTES)
    assert sorted(routines.values_list("minutes", flat=True)) == [1, 10, 60]
    assert all(callable(import_string(routine.func)) for routine in routines)
