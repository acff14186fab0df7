import errno
import sqlite3
from contextlib import closing

import pytest

from connectors.errors import Away
from jobs import operations
from jobs.run import batches
from jobs.run.log import read_log

AWAY = Away("Cannot reach the shelf.")


@pytest.fixture(autouse=True)
def three(engine, monkeypatch):
    """Three items, in a batch each."""
    monkeypatch.setattr(batches, "MOST_ITEMS", 1)
    for id in "ABC":
        engine.source.put(id)


@pytest.mark.parametrize("call", ["write", "commit", "committed"])
def test_a_target_that_comes_back_gets_each_item_once(engine, waits, call):
    engine.target.faults[call] = [None] + [AWAY] * 8
    execution = engine.run(retries=0)
    assert (execution.status, execution.counts) == ("completed", {"imported": 3})
    assert engine.target.writes == ["A", "B", "C"]


def test_a_scan_that_is_cut_short_starts_again(engine, waits):
    engine.source.faults["scan"] = [None, AWAY]
    assert engine.run().counts == {"imported": 3}


def test_a_target_that_stays_away_stops_the_execution_with_one_message(engine, waits):
    engine.target.faults["write"] = [None] + [AWAY] * 100
    execution = engine.run(patience=20)
    assert (execution.status, execution.counts) == ("failed", {"imported": 1, "validated": 2})
    assert execution.error.startswith("Cannot reach the shelf. Motion waited 2")
    assert f"motion resume {execution.pk}" in execution.error
    assert max(waits) == 4
    engine.target.faults.clear()
    assert engine.then(operations.resume, execution).counts == {"imported": 3}
    assert engine.target.writes == ["A", "B", "C"]


def test_an_execution_whose_source_left_during_the_scan_can_be_resumed(engine):
    engine.source.faults["scan"] = [None, AWAY]
    execution = engine.run(patience=0)
    assert (execution.status, execution.refused) == ("failed", False)
    assert engine.then(operations.resume, execution).counts == {"imported": 3}


def test_an_abort_ends_the_wait(engine, monkeypatch):
    engine.target.faults["write"] = [AWAY] * 100
    abort = lambda seconds: operations.abort(engine.job().executions.get())  # noqa: E731
    monkeypatch.setattr("time.sleep", abort)
    assert engine.run().status == "aborted"
    assert len(engine.target.faults["write"]) == 98


def _fill_sqlite():
    with closing(sqlite3.connect(":memory:")) as full, pytest.raises(sqlite3.Error) as raised:
        full.executescript("PRAGMA max_page_count = 1; CREATE TABLE t (c)")
    return raised.value


@pytest.mark.parametrize("fault", [OSError(errno.ENOSPC, "No space left"), _fill_sqlite()])
def test_a_full_disk_stops_the_execution_with_a_remedy_and_no_traceback(engine, fault):
    engine.target.faults["commit"] = [None, fault]
    execution = engine.run()
    assert f"Make room, then run `motion resume {execution.pk}`" in execution.error
    assert "Traceback" not in "".join(read_log(execution))
    assert engine.then(operations.resume, execution).counts == {"imported": 3}
