"""Documents whose versions share one target item."""

from itertools import count

import pytest

from jobs import operations
from jobs.models import Clue, Execution, Link
from jobs.resolving import named, resolve
from jobs.run import batches
from jobs.undo.operations import undo
from tests.jobs.conftest import Crash, by_id
from tests.jobs.repositories import repositories

__all__ = ["repositories"]

SYNC = {"type": "sync", "allow_deletes": 9}


@pytest.fixture
def report(repositories):
    """The source has /a/report, which is n2, in three versions."""
    old, _ = repositories
    old.add("/a")
    old.add("/a/report", b"1", b"2", b"3")
    return repositories


def crash_at(repository, step):
    steps = count()

    def strike():
        if next(steps) == step:
            raise Crash

    repository.step = strike


def expect_in_step(old, new):
    assert new.histories() == old.histories()
    assert not Link.objects.filter(stale=True) | Link.objects.filter(intended=True)
    assert not Clue.objects.exists()


def test_deltas_add_their_versions_and_undos_take_them_back(engine, report):
    old, new = report
    old.add("/a/note", b"x")
    runs, states = [], []
    for more in ([], [b"4"], [b"4", b"5"]):
        states.append(new.histories())
        old.check_in("/a/report", *more)
        old.check_in("/a/note", *more[::-1])
        runs.append(engine.run(**SYNC))
        expect_in_step(old, new)
    assert [run.actions for run in runs] == [
        {"create": 5},
        {"update": 2},
        {"create": 2, "update": 2},
    ]
    assert engine.run(name="again").counts == {"unchanged": 11}
    for run, state in zip(runs[::-1], states[::-1], strict=True):
        assert engine.then(undo, run).status == "completed"
        assert new.histories() == state
    assert not new.nodes


@pytest.mark.parametrize("step", [3, 5, 7])
def test_a_crash_in_the_first_run_adds_no_version_twice(engine, report, step):
    old, new = report
    crash_at(new, step)
    with pytest.raises(Crash):
        engine.run()
    assert engine.run().counts == {"imported": 4}
    expect_in_step(old, new)


@pytest.mark.parametrize(
    ("step", "resumed"), [(0, True), (1, True), (3, True), (1, False), (3, False)]
)
def test_a_delta_that_crashes_can_be_resumed_or_undone(engine, report, step, resumed):
    old, new = report
    engine.run()
    before = new.histories()
    old.check_in("/a/report", b"4", b"5")
    crash_at(new, step)
    with pytest.raises(Crash):
        engine.run()
    if resumed:
        assert engine.run().status == "completed"
        expect_in_step(old, new)
    else:
        operations.abort(Execution.objects.latest("pk"))
    assert engine.then(undo, Execution.objects.latest("pk")).status == "completed"
    assert new.histories() == before


def test_a_document_that_somebody_has_edited_gets_no_version(engine, report):
    old, new = report
    engine.run()
    new.check_in("/a/report", b"theirs")
    old.check_in("/a/report", b"4", b"5")
    statuses = by_id(engine.run())
    assert (statuses["n2"], statuses["n2@4"]) == ("conflict", "conflict")
    assert engine.run(conflict="ignore").status == "completed"
    assert new.histories() == {"/a/report": [b"1", b"2", b"3", b"theirs"]}

    overwriting = engine.run(conflict="overwrite")
    assert overwriting.status == "completed"
    assert new.histories() == {"/a/report": [b"1", b"2", b"3", b"theirs", b"4", b"5"]}
    engine.then(undo, overwriting)
    assert new.histories() == {"/a/report": [b"1", b"2", b"3", b"theirs"]}


@pytest.mark.parametrize("theirs", [[b"1"], [b"1", b"2"]])
def test_a_strangers_document_gets_no_version(engine, report, theirs):
    _, new = report
    new.add("/a")
    new.add("/a/report", *theirs)
    assert by_id(engine.run())["n2"] == "conflict"
    assert new.histories() == {"/a/report": theirs}


def test_a_document_that_has_moved_gets_its_first_earlier_version(engine, repositories):
    old, new = repositories
    note = old.add("/note", b"1")
    engine.run(**SYNC)
    old.nodes[note].path = "/renamed"
    old.check_in("/renamed", b"2", b"3")
    assert engine.run(**SYNC).status == "completed"
    expect_in_step(old, new)


@pytest.mark.parametrize("batch", [1, 100])
def test_a_sync_deletes_a_document_and_an_undo_brings_back_every_version(
    engine, report, monkeypatch, batch
):
    old, new = report
    monkeypatch.setattr(batches, "MOST_ITEMS", batch)
    engine.run(**SYNC)
    old.check_in("/a/report", b"4")
    engine.run(**SYNC)
    before, _ = new.histories(), old.nodes.pop("n2")
    crash_at(new, 1)
    with pytest.raises(Crash):
        engine.run(**SYNC)
    deletion = engine.run(**SYNC)
    assert (deletion.counts, new.histories()) == ({"deleted": 4}, {})
    assert engine.then(undo, deletion).counts == {"imported": 4}
    assert new.histories() == before


def test_a_document_that_stays_keeps_its_versions(engine, report):
    old, new = report
    engine.run(**SYNC)
    del old.nodes["n2"]
    new.check_in("/a/report", b"theirs")
    assert by_id(engine.run(**SYNC))["n2"] == "conflict"
    assert engine.run(**SYNC, conflict="ignore").counts["skipped"] == 3
    assert new.histories() == {"/a/report": [b"1", b"2", b"3", b"theirs"]}


def test_an_undo_leaves_the_versions_of_a_document_that_was_edited(engine, report):
    _, new = report
    first = engine.run()
    new.check_in("/a/report", b"theirs")
    engine.then(undo, first)
    assert new.histories() == {"/a/report": [b"1", b"2", b"3", b"theirs"]}


@pytest.mark.parametrize(("keep", "added"), [("source", [b"4", b"5"]), ("target", [])])
def test_resolving_the_document_settles_its_versions(engine, report, keep, added):
    old, new = report
    engine.run(**SYNC)
    new.check_in("/a/report", b"theirs")
    old.check_in("/a/report", b"4", b"5")
    conflicting = engine.run(**SYNC)
    resolve(conflicting, keep, named(conflicting, ["n2"]))
    assert engine.run(**SYNC).status == "completed"
    assert new.histories() == {"/a/report": [b"1", b"2", b"3", b"theirs", *added]}
