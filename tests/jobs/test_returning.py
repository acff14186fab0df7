"""A runner freezes in the middle of a write, and comes back when another has done its work."""

# ruff: noqa: F811 (`sites` and `sqlite` are fixtures)

import threading
import time

import pytest

from connectors import fencing
from connectors.adapters.database.destination import Destination
from connectors.adapters.database.dialects.session import Session
from connectors.adapters.filesystem.target import FilesystemAdapter
from connectors.adapters.storage.workers import Workers, attempt
from connectors.errors import Away, Refused
from jobs.housekeeping import delete_execution
from jobs.models import Execution, LateClue, Link, Runner
from jobs.progress import needing_attention
from jobs.run import leases, links, runner, twins
from jobs.run.log import read_log
from jobs.undo.operations import undo
from tests.connectors.adapters.database.conftest import sqlite  # noqa: F401
from tests.jobs.conftest import by_id
from tests.jobs.websites import SiteAdapter, sites  # noqa: F401
from tests.trees import contents


@pytest.fixture
def freeze(monkeypatch):
    """At the next call of a method, a successor runs until the end or until `phase`."""

    def freeze(kind, name, *, after=False, phase=None, then=lambda: None):
        method = getattr(kind, name)

        def frozen(*arguments):
            monkeypatch.setattr(kind, name, method)
            result = method(*arguments) if after else None
            presence, later = Runner.objects.get(), time.time() + 86_400
            leases.leave(presence.pk)
            monkeypatch.setattr(time, "time", lambda: later)
            runner.Runner(presence.execution_id).work(until=lambda task: task.phase == phase)
            then()
            return result if after else method(*arguments)

        monkeypatch.setattr(kind, name, frozen)

    return freeze


def test_it_leaves_the_empty_folder_that_its_successor_has_recorded(engine, folders, freeze):
    (folders[0] / "empty").mkdir()
    freeze(FilesystemAdapter, "write", after=True)
    assert engine.run().counts == {"imported": 1}
    assert contents(folders[1]) == {"empty": None}


@pytest.mark.parametrize(("key", "keys"), [("PRIMARY KEY", "new"), ("", "keep")])
def test_its_commit_between_the_successors_look_and_write_doubles_no_row(
    engine, sqlite, freeze, monkeypatch, waits, key, keys
):
    table = f"CREATE TABLE t (id INTEGER {key}, name TEXT);"
    source, target = sqlite(f"{table} INSERT INTO t VALUES (7, 'a')"), sqlite(table)
    engine.connect("source", "database", url=source.url)
    engine.connect("target", "database", url=target.url, keys=keys)
    write, sessions = Destination.write, []

    def after_the_late_commit(destination, changes):
        if sessions:
            Session.commit(sessions[0])
        sessions.append(destination.database)
        return write(destination, changes)

    monkeypatch.setattr(Destination, "write", after_the_late_commit)
    freeze(Destination, "commit")
    execution = engine.run()
    assert target.rows("SELECT name FROM t") == [("a",)]
    assert (execution.counts, execution.actions) == ({"imported": 1}, {"create": 1})


def test_its_threads_start_no_further_transfer():
    sent, lost, gate = [], [], threading.Event()

    def guard():
        if lost:
            raise fencing.LeaseLost

    def send(name):
        return attempt("write", name, lambda: (sent.append(name), lost.append(True)))

    def all_queued():
        yield from "abc"
        gate.set()

    with Workers(1) as workers, fencing.guarded_by(guard):
        workers.submit(gate.wait)
        with pytest.raises(fencing.LeaseLost):
            list(workers.each(send, all_queued()))
    assert sent == ["a"]


@pytest.mark.parametrize("phase", [None, "finish"], ids=["after the end", "before it"])
def test_the_second_copy_that_its_request_makes_is_reported(engine, sites, freeze, phase):
    old, new = sites
    late = old.add("late")
    freeze(SiteAdapter, "_write", phase=phase)
    execution = engine.run()
    assert new.slugs() == ["late", "late"]
    assert list(needing_attention()) == [execution]
    assert (execution.counts, execution.actions) == ({"partially_imported": 1}, {"create": 1})
    assert "second copy, page:102" in by_id(execution, "error")[late]
    assert execution.notes[-1].endswith(": page:102.")
    assert not LateClue.objects.exists()


def test_a_request_that_came_in_time_raises_no_alarm(engine, sites, freeze):
    old, new = sites
    old.add("page")
    freeze(SiteAdapter, "_write", after=True)
    assert engine.run().status == "completed"
    assert (new.slugs(), LateClue.objects.exists()) == (["page"], False)


def test_a_first_copy_that_has_lost_its_link_is_no_second(engine, sites, freeze):
    sites[0].add("page")
    freeze(SiteAdapter, "_write", after=True, then=lambda: links.forget(Link.objects.all()))
    assert engine.run().counts == {"imported": 1}


def test_a_late_request_is_reported_though_it_ends_in_an_outage(engine, sites, freeze, monkeypatch):
    old, new = sites
    old.add("late")
    write = SiteAdapter.write

    def cut_off(adapter, changes):
        results = write(adapter, changes)
        if len(new.slugs()) == 2:
            raise Away("It hung up.")
        return results

    monkeypatch.setattr(SiteAdapter, "write", cut_off)
    freeze(SiteAdapter, "_write")
    assert engine.run().counts == {"partially_imported": 1}


def test_it_is_told_that_its_execution_has_been_deleted(engine, sites, freeze):
    sites[0].add("late")
    freeze(SiteAdapter, "_write", then=lambda: delete_execution(Execution.objects.get()))
    with pytest.raises(Refused, match="was deleted"):
        engine.run()
    assert not LateClue.objects.exists()


def test_a_run_ends_though_the_execution_with_the_clues_has_just_gone(engine, sites, monkeypatch):
    monkeypatch.setattr(twins, "_with_late_clues", lambda target: [(99,)])
    assert engine.run().status == "completed"


def test_the_next_run_looks_if_the_target_is_away(engine, sites, freeze, monkeypatch):
    sites[0].add("late")
    recognise = SiteAdapter.recognise

    def away(adapter, clues):
        if LateClue.objects.exists():
            raise Away("It is down.")
        return recognise(adapter, clues)

    freeze(SiteAdapter, "_write")
    monkeypatch.setattr(SiteAdapter, "recognise", away)
    first = engine.run()
    assert "looks for second copies. It is down." in "".join(read_log(first))
    monkeypatch.setattr(SiteAdapter, "recognise", recognise)
    engine.run()
    assert Execution.objects.get(pk=first.pk).status == "completed_with_errors"


@pytest.mark.parametrize(("after", "copies"), [(False, 2), (True, 1)])
def test_an_undo_reports_a_second_copy_too(engine, sites, freeze, after, copies):
    old, new = sites
    old.add("kept")
    gone = old.add("gone")
    engine.run(type="sync")
    del old.items[gone]
    deletion = engine.run(type="sync", allow_deletes=9)
    freeze(SiteAdapter, "_write", after=after)
    undone = engine.then(undo, deletion)
    assert new.slugs().count("gone") == copies
    assert undone.counts == {"imported" if after else "partially_imported": 1}
