import json
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import pytest

from connectors.adapters.remote import session as client
from connectors.adapters.remote.line import Line
from connectors.conformance import file_samples
from connectors.errors import Away
from connectors.remote.records import Opening
from connectors.remote.sessions import Busy
from connectors.writing import Change
from tests.connectors.remote.conftest import transfer
from tests.jobs.memory import MemoryAdapter
from tests.servers.connector import TOKEN

LONG = 30


def staging(engine, server, **settings):
    """A target that has written an item and not committed it, and its session on the server."""
    engine.source.put("a", "one")
    target = server.open(transfer=transfer(), **settings)
    target.write([Change(engine.source.items["a"], "a")])
    return target, server.service.sessions.get(target.session._id)


def send(server, session, operation):
    """As an engine does that will never read the reply."""
    connection = HTTPConnection("127.0.0.1", server.port)
    path = f"/v1/sessions/{session.id}/{operation}"
    connection.request("POST", path, json.dumps({}), {"Authorization": f"Bearer {TOKEN}"})
    return connection


class Gate:
    """Holds a method of the served adapter up."""

    def __init__(self, monkeypatch, name):
        self.reached, self.open = threading.Event(), threading.Event()
        method = getattr(MemoryAdapter, name)

        def held(adapter):
            self.reached.set()
            assert self.open.wait(LONG)
            return method(adapter)

        monkeypatch.setattr(MemoryAdapter, name, held)


def test_an_adapter_is_used_from_one_thread_of_its_own(memory, monkeypatch):
    threads = {}

    def note(self, *_):
        threads.setdefault(self, set()).add(threading.current_thread())
        return ""

    server = memory()
    for name in ("check", "close"):
        monkeypatch.setattr(MemoryAdapter, name, note)
    with server.open() as one, server.open() as other:
        for source in (one, other) * 3:
            source.check()
    [first], [second] = threads.values()
    assert first is not second


def test_a_session_waits_for_a_free_place(memory, monkeypatch):
    server, turned_away = memory(limits={"sessions": 1}), threading.Event()
    monkeypatch.setattr("connectors.http.ATTEMPTS", 1)
    with server.open() as first, server.open() as second, ThreadPoolExecutor() as pool:
        first.check()
        with pytest.raises(Away, match="All 1 sessions are in use"):
            server.open(timeout=1).check()
        monkeypatch.setattr("time.sleep", lambda seconds: turned_away.set())
        waiting = pool.submit(second.check)
        assert turned_away.wait(LONG)
        first.close()
        assert waiting.result(LONG) == "In memory"
        monkeypatch.undo()


def test_a_silent_engines_session_expires_and_a_busy_ones_does_not(engine, memory, monkeypatch):
    server = memory(limits={"time_to_live": 2})
    busy, kept = staging(engine, server)
    monkeypatch.setattr(client, "_hold", lambda *_: None)
    silent, expiring = staging(engine, server)
    assert expiring.closed.wait(LONG)
    # A new session would report success for what it never staged.
    for _ in range(2):
        with pytest.raises(Away, match="rolled back"):
            silent.commit()
    silent.rollback()
    silent.close()
    assert not kept.ended.wait(0.5)
    assert not engine.target.items
    with busy:
        busy.commit()
    assert engine.target.values() == {"a": "one"}


@pytest.mark.parametrize("successor", [False, True])
def test_a_rollback_leaves_folders_that_another_session_may_count_on(serve, tmp_path, successor):
    server, folder = serve("filesystem", {"path": str(tmp_path)}), file_samples().items[0]
    with server.open(transfer=transfer()) as former, server.open(transfer=transfer()) as other:
        former.write([Change(folder, folder.id)])
        if successor:
            assert other.find([folder.id])
    assert (tmp_path / folder.id).exists() == successor


def test_a_call_may_take_longer_than_the_timeout(memory, monkeypatch):
    gate = Gate(monkeypatch, "check")
    with memory().open(timeout=2) as source, ThreadPoolExecutor() as pool:
        waiting = pool.submit(source.check)
        assert gate.reached.wait(LONG)
        with pytest.raises(TimeoutError):
            waiting.result(2.5)
        gate.open.set()
        assert waiting.result(LONG) == "In memory"


def test_a_killed_engines_session_ends_at_once(engine, memory):
    server = memory(limits={"time_to_live": 3600})
    target, session = staging(engine, server)
    holding = send(server, session, "hold")
    holding.getresponse().close()
    holding.close()
    assert session.closed.wait(LONG)
    assert len(server.service.sessions) == 0
    target.close()


def test_a_commit_whose_client_has_gone_does_not_start(engine, memory, monkeypatch):
    server, gate = memory(), Gate(monkeypatch, "check")
    target, session = staging(engine, server)
    slow = send(server, session, "check")
    assert gate.reached.wait(LONG)
    commit = send(server, session, "commit")
    commit.getresponse().close()
    commit.close()
    gate.open.set()
    assert session.closed.wait(LONG)
    assert not engine.target.items
    slow.close()
    target.close()


@pytest.mark.parametrize("is_noticed", [True, False])
def test_a_repeated_task_waits_for_the_commit_that_is_under_way(
    is_noticed, engine, memory, monkeypatch
):
    server, gate = memory(), Gate(monkeypatch, "commit")
    lost, session = staging(engine, server)
    commit = send(server, session, "commit")
    assert gate.reached.wait(LONG)
    if is_noticed:
        commit.close()
    with pytest.raises(Busy, match="still finishing"):
        server.service.sessions.open(Opening(transfer=transfer()))
    with server.open(transfer=transfer(mark="other")) as stranger:
        assert stranger.find(["a"]) == {}
    gate.open.set()
    with server.open(transfer=transfer()) as again:
        assert again.find(["a"]).keys() == {"a"}
    commit.close()
    lost.close()


def test_a_session_that_could_not_be_closed_is_replaced(engine, memory):
    server = memory()
    lost, session = staging(engine, server)
    # Its DELETE is turned away, as if the network had lost it.
    lost.session._line = Line(lost.settings | {"token": "wrong"})
    lost.close()
    assert session.is_alive()
    with server.open() as again:
        again.check()
        assert session.ended.is_set()
