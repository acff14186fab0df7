from collections import Counter

import pytest

from connectors.adapters.remote.line import Line
from connectors.errors import Away
from jobs import operations
from jobs.models import Execution
from jobs.proving.operations import reconcile
from jobs.run import foreground
from jobs.undo.operations import undo
from tests.trees import contents, make_tree, snapshot

FILES = {"d/a": "one", "d/b": "two", "large": "x" * 5_000_000, "z": "three"}
SCHEMA = "CREATE TABLE node (id INTEGER PRIMARY KEY, label TEXT, parent INTEGER REFERENCES node);"
NODES = "SELECT * FROM node ORDER BY id"


@pytest.fixture
def ends(engine, serve, tmp_path):
    """The servers of the folders `source` and `target`."""
    servers = {}
    for name in ("source", "target"):
        servers[name] = serve("filesystem", {"path": str(tmp_path / name)})
        engine.connect(name, "remote", **servers[name].settings)
    return servers


def before(monkeypatch, is_due, action):
    """Once, ahead of the first request that `is_due`."""
    send, waiting = Line.send, [action]

    def interrupted(self, method, path, data=b"", media_type=""):
        if waiting and is_due(path, data):
            waiting.pop()()
        return send(self, method, path, data, media_type)

    monkeypatch.setattr(Line, "send", interrupted)


def amid_the_large_file(path, data):
    return path.endswith("/content") and b'"offset":0' not in data


def test_folders_are_synced_in_batches_and_undone(engine, ends, tmp_path, traffic):
    many = {f"many/{n}": str(n) for n in range(60)}
    files = many | {"a": "one", "b": "two", "c": "three"}
    source, target = make_tree(tmp_path / "source", files), tmp_path / "target"
    assert engine.run(type="sync").counts == {"imported": 64}
    assert snapshot(target) == snapshot(source)
    for name in many:
        (source / name).write_text("edited")
    (source / "b").unlink()
    (source / "c").rename(source / "moved")
    second = engine.run(type="sync", allow_deletes=9)
    assert contents(target) == contents(source)
    assert foreground.run(reconcile(second.job)).counts == {"equal": 63}
    assert engine.then(undo, second).status == "completed"
    assert contents(target) == files | {"many": None}
    calls = Counter(path.split("/")[-1] for _, path, _, _ in traffic if path.count("/") == 3)
    assert [name for name, count in calls.items() if count >= len(many)] == []


def test_rows_are_synced_in_one_transaction_and_undone(engine, serve, database):
    source = database(SCHEMA + "INSERT INTO node VALUES (1, 'a', 2), (2, 'b', 1), (3, 'c', 2);")
    target = database(SCHEMA)
    for name, end in {"source": source, "target": target}.items():
        engine.connect(name, "remote", **serve("database", {"url": end.url}).settings)
    engine.run(type="sync", transactional=True, allow_deletes=9)
    first = target.rows(NODES)
    assert first == source.rows(NODES)
    source.run("DELETE FROM node WHERE id = 3; UPDATE node SET label = 'edited' WHERE id = 1")
    second = engine.run(type="sync")
    assert second.actions == {"update": 1, "delete": 1}
    assert engine.then(undo, second).status == "completed"
    assert target.rows(NODES) == first


@pytest.mark.parametrize("end", ["source", "target"])
def test_a_restart_in_mid_transfer_costs_nothing(end, engine, ends, tmp_path, monkeypatch):
    source, restarts = make_tree(tmp_path / "source", FILES), []

    def restart():
        ends[end].stop()
        restarts.append(ends[end].start())

    before(monkeypatch, amid_the_large_file, restart)
    assert engine.run().counts == {"imported": 5}
    assert restarts
    assert snapshot(tmp_path / "target") == snapshot(source)


def test_a_connector_that_stays_away_stops_the_execution(engine, ends, tmp_path, monkeypatch):
    source = make_tree(tmp_path / "source", FILES)
    before(monkeypatch, amid_the_large_file, ends["target"].stop)
    stopped = engine.run(patience=0)
    assert stopped.status == Execution.Status.FAILED
    assert f"Cannot reach {ends['target'].url}" in stopped.error
    assert "failed" not in stopped.counts
    assert contents(tmp_path / "target") == {}
    ends["target"].start()
    assert engine.then(operations.resume, stopped).counts == {"imported": 5}
    assert snapshot(tmp_path / "target") == snapshot(source)


def test_a_commit_whose_reply_is_lost_makes_no_duplicate(engine, serve, sqlite, monkeypatch):
    source, target = sqlite(SCHEMA + "INSERT INTO node VALUES (7, 'a', NULL);"), sqlite(SCHEMA)
    server = serve("database", {"url": target.url, "keys": "new"})
    engine.connect("source", "database", url=source.url)
    engine.connect("target", "remote", **server.settings)
    send, lost = Line.send, []

    def losing(self, method, path, *rest):
        reply = send(self, method, path, *rest)
        if path.endswith("/commit") and not lost:
            lost.append(reply)
            raise Away("No complete answer came.")
        return reply

    monkeypatch.setattr(Line, "send", losing)
    assert engine.run().status == "completed"
    assert lost
    assert target.rows("SELECT label FROM node") == [("a",)]
