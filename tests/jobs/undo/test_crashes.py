import shutil

import pytest

from connectors.adapters.filesystem import FilesystemAdapter
from jobs import operations
from jobs.models import Link
from tests.jobs.conftest import Crash
from tests.trees import contents, make_tree

MOMENTS = [("commit", 0, False), ("commit", 2, True), ("delete", 0, True)]


@pytest.fixture
def crash(monkeypatch):
    """Run something, and crash before or after a call of the target's, once some have passed."""

    def run(work, method, passed=0, after=False):
        real, calls = getattr(FilesystemAdapter, method), iter(range(passed, -1, -1))

        def call(*arguments):
            due = next(calls) == 0
            result = None if due and not after else real(*arguments)
            if due:
                raise Crash
            return result

        with monkeypatch.context() as patch:
            patch.setattr(FilesystemAdapter, method, call)
            with pytest.raises(Crash):
                work()

    return run


@pytest.fixture
def changed(synced):
    source, target = synced
    shutil.rmtree(source / "d")
    make_tree(source, {"a": "edited", "d": "now a file", "new/f": "new"})
    (source / "b").rename(source / "new/b")
    return source, target, contents(target)


@pytest.mark.parametrize("moment", MOMENTS, ids=str)
def test_an_execution_that_crashed_half_way_is_undone(engine, changed, sync, undo, crash, moment):
    source, target, before = changed
    crash(sync, *moment)
    crashed = engine.job().executions.first()
    assert undo(crashed).status == "completed"
    assert contents(target) == before
    crashed.refresh_from_db()
    assert crashed.status == "aborted"
    assert sync().status == "completed"
    assert contents(target) == contents(source)


@pytest.mark.parametrize("moment", [*MOMENTS, ("restore", 1, True)], ids=str)
def test_an_undo_that_crashed_goes_on(changed, sync, undo, crash, moment):
    _, target, before = changed
    execution = sync()
    crash(lambda: undo(execution), *moment)
    undoing = undo(execution)
    assert (undoing.status, execution.undos.count()) == ("completed", 1)
    assert contents(target) == before
    assert not Link.objects.filter(intended=True).exists()


def test_a_sync_after_an_undo_that_crashed_meets_no_conflict(changed, sync, undo, crash):
    source, target, _ = changed
    execution = sync()
    crash(lambda: undo(execution), "commit", 1, after=True)
    assert sync().status == "completed"
    assert contents(target) == contents(source)


def test_the_first_original_wins_over_the_executions_own_writes(synced, sync, undo, crash):
    source, target = synced
    before = contents(target)
    make_tree(source, {"a": "second", "new": "second"})
    (source / "b").rename(source / "moved")
    crash(sync, "commit", after=True)
    make_tree(source, {"a": "third", "new": "third", "moved": "third"})
    assert undo(sync()).status == "completed"
    assert contents(target) == before


def test_an_edit_made_before_the_first_write_is_the_original(engine, synced, undo, crash):
    source, target = synced
    make_tree(source, {"a": "second"})
    crash(lambda: engine.run(conflict="overwrite"), "write")
    make_tree(target, {"a": "theirs"})
    execution = engine.then(operations.resume, engine.job().executions.first())
    assert (target / "a").read_text() == "second"
    undo(execution)
    assert (target / "a").read_text() == "theirs"


def test_the_first_original_wins_when_its_own_write_is_in_the_way(synced, sync, undo, crash):
    source, target = synced
    before = contents(target)
    make_tree(source, {"a": "second"})
    crash(sync, "commit", after=True)
    (source / "a").unlink()
    make_tree(source, {"a/inner": "new"})
    assert undo(sync()).status == "completed"
    assert contents(target) == before
