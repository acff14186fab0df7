import os
import signal
import threading
import time
from contextlib import contextmanager
from unittest.mock import Mock

import pytest

from audit.errors import Refused
from jobs.progress import throughput
from jobs.sync.phases import PHASES
from tests.jobs.conftest import Crash, by_id

SCHEMA = "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT {});"
ROWS = "SELECT * FROM t ORDER BY id"


def test_a_target_without_transactions_is_refused(sync, folders):
    with pytest.raises(Refused, match="one transaction"):
        sync(transactional=True)


def test_one_failure_takes_all_of_it_back(engine, sync, sqlite, database):
    source = sqlite(SCHEMA.format("") + "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');")
    target = database(SCHEMA.format("CHECK (v <> 'bad')"))
    engine.connect("source", "database", url=source.url)
    engine.connect("target", "database", url=target.url)
    assert sync(transactional=True, batch_size=1).actions == {"create": 3}
    before = target.rows(ROWS)
    source.run("UPDATE t SET v = 'new' WHERE id = 1; DELETE FROM t WHERE id = 2")
    source.run("INSERT INTO t VALUES (4, 'd'), (5, 'bad')")
    statuses = by_id(sync())
    assert (statuses.pop("t:5"), set(statuses.values())) == ("failed", {"failed_by_reference"})
    assert target.rows(ROWS) == before
    source.run("UPDATE t SET v = 'good' WHERE id = 5")
    assert sync().actions == {"create": 2, "update": 1, "delete": 1}
    assert target.rows(ROWS) == source.rows(ROWS)
    assert sum(day.items for day in throughput()) == 3 + 4


@contextmanager
def reading(database):
    """Gives all the states that a reader sees meanwhile."""
    states, done = set(), threading.Event()

    def read():
        while not done.wait(0.01):
            states.add(tuple(database.rows(ROWS)))

    reader = threading.Thread(target=read)
    reader.start()
    try:
        yield states
    finally:
        done.set()
        reader.join()
        states.add(tuple(database.rows(ROWS)))


def test_a_reader_never_sees_half_of_it_even_when_it_is_killed(motion, sqlite, postgres):
    rows = ", ".join(f"({number}, 'old')" for number in range(60))
    source = sqlite(SCHEMA.format("") + f"INSERT INTO t VALUES {rows};")
    target = postgres(SCHEMA.format(""))
    motion.apply(f"""
        connectors:
          from: {{adapter: database, url: "{source.url}"}}
          to: {{adapter: database, url: "{target.url}"}}
        jobs:
          all: {{type: sync, source: from, target: to, transactional: true, batch_size: 5}}
    """)
    motion("run", "all")
    old = tuple(target.rows(ROWS))
    source.run("UPDATE t SET v = 'new'; DELETE FROM t WHERE id > 55; INSERT INTO t VALUES (99, '')")

    with reading(target) as states:
        # The lock stops the sync among its deletes, with all of its writes made.
        with target.connect() as other:
            other.execute("BEGIN; SELECT * FROM t WHERE id = 57 FOR UPDATE")
            process = motion.start("run", "all")
            while not target.rows(
                "SELECT 1 FROM pg_stat_activity WHERE wait_event = 'transactionid'"
                " AND datname = current_database() AND backend_xid IS NOT NULL"
            ):
                assert process.poll() is None
                time.sleep(0.02)
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        assert tuple(target.rows(ROWS)) == old
        result = motion.json("run", "all")
    assert states == {old, tuple(source.rows(ROWS))}
    assert result["actions"] == {"create": 1, "update": 56, "delete": 4}


def test_a_row_that_changes_again_after_a_crash_past_the_commit_is_written_again(
    engine, sync, sqlite, monkeypatch
):
    source = sqlite(SCHEMA.format("") + "INSERT INTO t VALUES (1, 'first');")
    target = sqlite(SCHEMA.format(""))
    engine.connect("source", "database", url=source.url)
    engine.connect("target", "database", url=target.url)
    with monkeypatch.context() as patch:
        patch.setitem(PHASES, "write", Mock(side_effect=Crash))
        with pytest.raises(Crash):
            sync(transactional=True)
    assert target.rows(ROWS) == [(1, "first")]
    source.run("UPDATE t SET v = 'second'")
    assert sync().status == "completed"
    assert target.rows(ROWS) == [(1, "second")]
