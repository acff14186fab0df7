"""What each network storage must do on its real server.

A back end joins with a subclass of `StorageSuite`, and the fixtures `site` and `engine`.
"""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass

import pytest

from connectors import selftest
from connectors.adapters.filesystem.source import FilesystemSource
from connectors.adapters.storage import writer
from connectors.adapters.storage.backend import Content, Wanted
from connectors.conformance import CHECKS, Status, Subject
from connectors.errors import Refused
from connectors.item import CHUNK_SIZE
from connectors.registry import adapter_class
from jobs import operations
from jobs.run import waiting
from jobs.undo.operations import undo
from tests.jobs.conftest import Crash, by_id
from tests.trees import contents, make_tree, snapshot

FILES = {"a.txt": "one", "d/b.txt": "two", "d/e/café #1 50%.txt": "three", "d/nothing": ""}
# Too large to be held in memory, so it is under way while its source is read.
LARGE = "0123456789abcdef" * ((writer.SMALL + 2 * CHUNK_SIZE) // 16)
LONG_AGO = 1_500_000_000
_UNDECLARED = {"transactions", "atomic", "moves", "cycles", "references", "snapshots"}
_UNDECLARED |= {"chains", "versions", "chooses_ids", "unique_names"}


@dataclass
class Site:
    adapter: str
    # Gives the settings of a new, empty root, as a user would type them.
    new_root: Callable[[], dict]
    # With `stop` and `start`.
    server: object


class Remote:
    """One root, as somebody else than the job reads and writes it."""

    def __init__(self, site):
        self.kind, self.settings = adapter_class(site.adapter), site.new_root()

    def open(self):
        return self.kind(self.kind.Settings.read(self.settings))

    def files(self):
        """Text by path, temporary files included."""
        with self.open() as adapter:
            found = [entry for entry in adapter.tree.below("") if entry.type == "file"]
            found = map(adapter.tree.completed, found)
            return {e.id: b"".join(adapter.backend.stream(e)).decode() for e in found}

    def names(self):
        with self.open() as adapter:
            return [entry.id for entry in adapter.tree.below("")]

    def put(self, id, text):
        """A file that is there keeps its time and mode, where the server lets it."""
        with self.open() as adapter:
            backend, old = adapter.backend, adapter.tree.entry(id)
            wanted = Wanted(old.mtime_ns, mode=old.attributes.get("mode")) if old else Wanted()
            content = Content([text.encode()], len(text))
            if backend.limits.atomic_put:
                return backend.put(id, content, wanted, old)
            backend.put(f"{id}.new", content, wanted, old)
            return backend.rename(f"{id}.new", id, replace=old)

    def wipe(self):
        with self.open() as adapter:
            for entry in reversed(list(adapter.tree.below(""))):
                adapter.backend.remove(entry)


def old_tree(root, files):
    make_tree(root, files)
    for name in files:
        os.utime(root / name, (LONG_AGO, LONG_AGO))
    return root


def files_in(root):
    return {name: text for name, text in contents(root).items() if text is not None}


def changes(execution):
    actions, types = by_id(execution, "action"), by_id(execution, "type")
    return {id: action for id, action in actions.items() if action and types[id] == "file"}


class StorageSuite:
    @pytest.fixture
    def remote(self, site, engine, tmp_path):
        """The connectors `source` and `back` are folders, and `target` is on the server."""
        remote = Remote(site)
        engine.connect("target", site.adapter, **remote.settings)
        engine.connect("source", "filesystem", path=old_tree(tmp_path / "source", FILES))
        engine.connect("back", "filesystem", path=tmp_path / "back")
        return remote

    @pytest.fixture
    def midway(self, tmp_path, monkeypatch):
        """Add a large file to the source, and call something once when most of it has been read."""
        real, hooks = FilesystemSource._stream, []

        def stream(*arguments):
            for number, chunk in enumerate(real(*arguments)):
                if hooks and number * CHUNK_SIZE > writer.SMALL:
                    hooks.pop()()
                yield chunk

        old_tree(tmp_path / "source", {"d/large": LARGE})
        monkeypatch.setattr(FilesystemSource, "_stream", stream)
        return hooks.append

    @pytest.fixture
    def outage(self, site):
        """The server is running again after the test, whatever became of that."""
        outage = _Outage(site.server)
        yield outage
        outage.end()

    def samples(self, adapter):
        return adapter.samples()

    def test_it_conforms_and_skips_only_what_it_does_not_declare(self, site):
        with Remote(site).open() as adapter:
            samples = self.samples(adapter)
        subject = Subject(type(adapter), lambda: nullcontext(site.new_root()), samples)
        results = {check: check.run(subject) for check in CHECKS}
        assert {r.check: r.message for r in results.values() if r.status == Status.FAILED} == {}
        skipped = [check for check, result in results.items() if result.status == Status.SKIPPED]
        assert {check.needs or check.given for check in skipped} <= {*_UNDECLARED, "lists"}

    def test_a_selftest_leaves_the_root_as_it_was(self, engine, remote, monkeypatch):
        monkeypatch.setattr(selftest, "CHECKS", CHECKS[:1])
        remote.put("theirs", "kept")
        assert selftest.run(engine.job().target).counts == {"passed": 1}
        with remote.open() as adapter:
            assert [entry.id for entry in adapter.tree.below("")] == ["theirs"]

    def test_a_tree_goes_there_and_back_and_each_edit_is_found(
        self, engine, site, remote, tmp_path
    ):
        source, back = tmp_path / "source", tmp_path / "back"
        first = engine.run()
        assert (first.status, remote.files()) == ("completed", FILES)
        assert set(engine.then(operations.verify, first).counts) == {"equal"}
        assert changes(engine.run()) == {}

        fetch = {"name": "fetch", "source": "target", "target": "back"}
        assert engine.run(**fetch).status == "completed"
        assert files_in(back) == FILES
        with remote.open() as adapter:
            if site.adapter in ("s3", "webdav"):
                assert back.stat().st_mode & 0o777 == 0o700
            if adapter.backend.limits.tick_ns:
                assert {snapshot(back)[name][1] for name in FILES} == {LONG_AGO * 10**9}
        assert changes(engine.run(**fetch)) == {}

        # Of the same size, and with the same time.
        remote.put("d/b.txt", "TWO")
        assert changes(engine.run(**fetch)) == {"d/b.txt": "update"}
        assert (back / "d/b.txt").read_text() == "TWO"

        old_tree(source, {"a.txt": "ONE", "d/b.txt": "2wo"})
        statuses = by_id(engine.run())
        assert (statuses["a.txt"], statuses["d/b.txt"]) == ("imported", "conflict")
        assert remote.files() == FILES | {"a.txt": "ONE", "d/b.txt": "TWO"}

    def test_a_sync_deletes_only_its_own_and_can_be_undone(self, engine, remote, tmp_path):
        source, job = tmp_path / "source", {"type": "sync", "allow_deletes": 100}
        assert engine.run(**job).status == "completed"
        remote.put("d/theirs", "kept")
        shutil.rmtree(source / "d")
        old_tree(source, {"a.txt": "edited", "new/c.txt": "four"})
        second = engine.run(**job)
        assert remote.files() == {"a.txt": "edited", "new/c.txt": "four", "d/theirs": "kept"}
        assert engine.then(undo, second).status == "completed"
        assert remote.files() == FILES | {"d/theirs": "kept"}

    def test_a_wiped_root_is_neither_filled_again_nor_mirrored(self, engine, remote, tmp_path):
        fetch = {"name": "fetch", "type": "sync", "source": "target", "target": "back"}
        engine.run()
        engine.run(**fetch)
        remote.wipe()
        with pytest.raises(Refused, match="motion reset"):
            engine.run()
        assert "Check that the source is complete" in engine.run(**fetch).error
        assert (remote.names(), files_in(tmp_path / "back")) == ([], FILES)

    def test_a_file_that_has_become_a_folder_verifies(self, engine, remote, tmp_path):
        engine.run(type="sync")
        (tmp_path / "source/a.txt").unlink()
        old_tree(tmp_path / "source", {"a.txt/inside": "one"})
        second = engine.run(type="sync")
        assert remote.files()["a.txt/inside"] == "one"
        assert engine.then(operations.verify, second).status == "completed"

    def test_a_file_that_changes_on_its_way_never_shows_torn(
        self, engine, remote, midway, tmp_path
    ):
        def edit():
            assert "d/large" not in remote.names()
            make_tree(tmp_path / "source", {"d/large": LARGE[::-1]})

        midway(edit)
        assert engine.run().status == "completed"
        assert remote.files() == FILES | {"d/large": LARGE[::-1]}

    def test_a_file_that_appears_meanwhile_is_not_overwritten(self, engine, remote, midway):
        midway(lambda: remote.put("d/large", "theirs"))
        assert by_id(engine.run())["d/large"] == "conflict"
        assert remote.files() == FILES | {"d/large": "theirs"}

    def test_a_run_that_is_killed_is_finished_by_the_next(self, engine, remote, midway):
        midway(_crash)
        with pytest.raises(Crash):
            engine.run()
        assert "d/large" not in remote.names()
        resumed = engine.then(operations.resume, engine.job().executions.get())
        assert (resumed.status, remote.files()) == ("completed", FILES | {"d/large": LARGE})
        assert set(changes(resumed).values()) == {"create"}

    def test_a_server_that_comes_back_costs_no_item(
        self, engine, remote, midway, outage, monkeypatch
    ):
        midway(outage.begin)
        monkeypatch.setattr(waiting, "time", _Clock(outage.end))
        execution = engine.run()
        assert (execution.status, outage.count) == ("completed", 1)
        assert remote.files() == FILES | {"d/large": LARGE}

    def test_a_server_that_stays_away_stops_the_run_until_it_is_resumed(
        self, engine, remote, midway, outage
    ):
        midway(outage.begin)
        execution = engine.run(patience=0, retries=1)
        assert execution.status == "failed"
        assert "127.0.0.1" in execution.error
        assert f"motion resume {execution.pk}" in execution.error
        assert not [error for error in by_id(execution, "error").values() if error]
        outage.end()
        assert engine.then(operations.resume, execution).status == "completed"
        assert remote.files() == FILES | {"d/large": LARGE}


def _crash():
    raise Crash


class _Outage:
    def __init__(self, server):
        self.server, self.is_on, self.count = server, False, 0

    def begin(self):
        self.server.stop()
        self.is_on, self.count = True, self.count + 1

    def end(self):
        if self.is_on:
            self.server.start()
        self.is_on = False


class _Clock:
    """In place of `time`, for the runner's waits alone."""

    monotonic = staticmethod(time.monotonic)

    def __init__(self, instead):
        self.sleep = lambda seconds: instead()
