"""Two machines: each has a cluster, a home and a line to PostgreSQL of its own."""

import json
import os
import signal
import threading
import uuid
from contextlib import ExitStack, closing, contextmanager
from urllib.parse import urlsplit

import psutil
import pytest

from tests.command import Motion
from tests.forking import Forker
from tests.motion.test_worker import eventually
from tests.servers.proxy import Proxy
from tests.servers.relay import Relay
from tests.trees import contents, make_tree

# Two batches.
FILES = {f"{number:02}.txt": f"text {number}" for number in range(30)}
WRITERS = """
    SELECT pid FROM jobs_runner r JOIN jobs_task t ON runner_id = r.id
    WHERE phase = 'write' AND t.execution_id = %s ORDER BY number
"""


class Site:
    """The machines `a` and `b`, a third for commands, and a WebDAV server behind a gate."""

    def __init__(self, stack, folder, apache, database, url):
        self.stack, self.folder, self.apache, self.database = stack, folder, apache, database
        self.gate, self.held = threading.Event(), []
        self.proxy = stack.enter_context(Proxy(f"http://127.0.0.1:{apache.port}", self._hold))
        self.machines = [self._machine(name, url) for name in "ab"]
        self.motion = self._machine("commands", url)
        self.motion._forker = stack.enter_context(closing(Forker(self.motion.env, folder)))
        self.motion("dump")
        for machine in self.machines:
            log = stack.enter_context((folder / f"{machine.home.name}.log").open("w"))
            machine.command = machine.start("worker", "--workers", 1, stderr=log)

    def _machine(self, name, url):
        machine, port = Motion(self.folder / name, self.folder), urlsplit(url).port
        machine.line = self.stack.enter_context(Relay(port))
        machine.env |= {
            "DATABASE_URL": url.replace(f":{port}/", f":{machine.line.port}/"),
            "MOTION_SECRET_KEY": "the same on all machines",
            "MOTION_LEASE_SECONDS": "2",
        }
        self.stack.callback(machine.end_processes)
        return machine

    def _hold(self, request):
        if request.method == "PUT" and request.body.startswith(b"text"):
            self.held.append(request)
            self.gate.wait(120)
            self.held.remove(request)

    def job(self, name, **limits):
        """Returns its source and target folders."""
        source, share = self.folder / name, self.stack.enter_context(self.apache.share())
        make_tree(source, FILES)
        url = self.proxy.url + urlsplit(share.url).path
        connectors = {
            f"{name}-from": {"adapter": "filesystem", "path": str(source)},
            f"{name}-to": {"adapter": "webdav", **share.settings, "url": url, **limits},
        }
        job = {"source": f"{name}-from", "target": f"{name}-to", "permissions": "target"}
        self.motion.apply(json.dumps({"connectors": connectors, "jobs": {name: job}}))
        return source, share.folder

    def queue(self, job):
        return self.motion.json("run", job, "--queue")["execution"]

    def ask(self, query, *parameters):
        return [value for (value,) in self.database.execute(query, parameters)]

    def writers(self, execution, count):
        """Wait until so many processes hold a batch."""
        return eventually(lambda: len(pids := self.ask(WRITERS, execution)) == count and pids)

    def machine_of(self, pid):
        above = {parent.pid for parent in psutil.Process(pid).parents()}
        return next(machine for machine in self.machines if machine.command.pid in above)

    def outcome(self, execution):
        query = "SELECT ARRAY[to_jsonb(status), counts] FROM jobs_execution"
        query += " WHERE id = %s AND status NOT IN ('queued', 'running')"
        return eventually(lambda: self.ask(query, execution))[0]

    def assert_arrived_once(self, execution, source, target):
        assert self.outcome(execution) == ["completed", {"imported": len(FILES)}]
        assert contents(target) == contents(source)
        audited = "SELECT source_id FROM audit_itemrecord WHERE execution_id = %s ORDER BY 1"
        assert self.ask(audited, execution) == list(FILES)

    def await_return(self, execution, pid):
        told = "SELECT 1 FROM jobs_storedchunk WHERE folder LIKE %s AND data LIKE %s"
        eventually(lambda: self.ask(told, f"logs/{execution}-%", f"%Process {pid} %lost%".encode()))


@pytest.fixture(scope="module")
def shared_site(apache, tmp_path_factory):
    import psycopg

    server, name = os.environ["MOTION_TEST_POSTGRES"], f"test_{uuid.uuid4().hex}"
    with ExitStack() as stack:
        postgres = stack.enter_context(psycopg.connect(f"{server}/postgres", autocommit=True))
        postgres.execute(f"CREATE DATABASE {name}")
        stack.callback(postgres.execute, f"DROP DATABASE {name} WITH (FORCE)")
        url = f"{server}/{name}"
        database = stack.enter_context(psycopg.connect(url, autocommit=True))
        yield Site(stack, tmp_path_factory.mktemp("site"), apache, database, url)


@pytest.fixture
def site(shared_site):
    shared_site.gate.clear()
    yield shared_site
    shared_site.gate.set()
    for machine in (*shared_site.machines, shared_site.motion):
        machine.line.mend()
    for log in shared_site.folder.glob("*.log"):
        assert "background.wake" not in log.read_text(), log.read_text()


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_clusters_share_an_execution_and_a_third_machine_undoes_it(site):
    source, target = site.job("shared")
    execution = site.queue("shared")
    pids = site.writers(execution, 2)
    assert {site.machine_of(pid) for pid in pids} == set(site.machines)
    site.gate.set()
    site.assert_arrived_once(execution, source, target)

    make_tree(source, {name: f"{text}, edited" for name, text in FILES.items()})
    site.gate.clear()
    execution = site.queue("shared")
    site.writers(execution, 2)
    site.gate.set()
    site.assert_arrived_once(execution, source, target)
    assert "finish:" in site.motion("log", execution).stdout
    site.motion("undo", execution)
    assert contents(target) == FILES


def test_a_worker_that_a_limit_keeps_out_serves_another_execution(site):
    folders = {"narrow": site.job("narrow", max_connections=1), "wide": site.job("wide")}
    executions = {"narrow": site.queue("narrow")}
    site.writers(executions["narrow"], 1)
    executions["wide"] = site.queue("wide")
    site.writers(executions["wide"], 1)
    assert len(site.ask(WRITERS, executions["narrow"])) == 1
    site.gate.set()
    for name, execution in executions.items():
        site.assert_arrived_once(execution, *folders[name])


def test_the_batch_of_a_killed_worker_goes_to_another(site):
    folders = site.job("killed")
    execution = site.queue("killed")
    os.kill(site.writers(execution, 2)[0], signal.SIGKILL)
    site.gate.set()
    site.assert_arrived_once(execution, *folders)


def test_a_frozen_worker_that_returns_changes_nothing(site):
    source, target = site.job("frozen")
    execution = site.queue("frozen")
    pid = site.writers(execution, 2)[0]
    # Each sends four files at a time.
    eventually(lambda: len(site.held) == 8)
    with frozen(pid):
        site.gate.set()
        site.assert_arrived_once(execution, source, target)
        # What it has read by now is stale.
        make_tree(source, {name: f"newer {text}" for name, text in FILES.items()})
        later = site.queue("frozen")
        site.assert_arrived_once(later, source, target)
    site.await_return(execution, pid)
    site.assert_arrived_once(execution, source, target)
    assert site.motion.json("run", "frozen")["counts"] == {"unchanged": len(FILES)}


def test_a_worker_that_is_cut_off_loses_its_batch_and_comes_back(site):
    folders = site.job("cut")
    execution = site.queue("cut")
    pid = site.writers(execution, 2)[0]
    line = site.machine_of(pid).line
    line.cut()
    site.gate.set()
    site.assert_arrived_once(execution, *folders)
    line.mend()
    site.await_return(execution, pid)
    site.assert_arrived_once(execution, *folders)


def test_workers_and_a_foreground_run_outlast_a_restart_of_the_database(site):
    queued, foreground = site.job("queued"), site.job("foreground", max_connections=1)
    execution = site.queue("queued")
    site.writers(execution, 2)
    command = site.motion.start("run", "foreground")
    site.writers(execution + 1, 1)
    lines = [machine.line for machine in (*site.machines, site.motion)]
    for line in lines:
        line.hang_up()
    site.gate.set()
    assert any("own database was lost" in line for line in command.stderr)
    for line in lines:
        line.mend()
    assert "Traceback" not in command.communicate(timeout=120)[1]
    assert command.returncode == 0
    site.assert_arrived_once(execution, *queued)
    site.assert_arrived_once(execution + 1, *foreground)
