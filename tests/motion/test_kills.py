"""Real processes, killed at random moments of their work."""

import json
import os
import random
import signal
import sqlite3
import time
from collections import Counter
from contextlib import closing

import pytest

from tests.trees import make_tree, snapshot

FILES, ROWS = 2500, 6000


def start_and_wait_for(motion, phase, *arguments):
    """Returns the process, and whether it reached the phase."""
    process = motion.start(*arguments)
    return process, any(line.startswith(phase) for line in process.stderr)


def kill_repeatedly(motion, seed, *arguments):
    """Each run gets a little further. Returns the result of the run that is left alone."""
    chance, kills = random.Random(seed), 0
    for phase in ("Scanning", "Computing", "Writing", "Writing", "Writing", "Writing"):
        process, reached = start_and_wait_for(motion, phase, *arguments)
        if reached:
            # The first two phases are short, and a fast machine must not be done by then.
            time.sleep(chance.uniform(0, 0.3 if phase == "Writing" else 0.03))
            # All of its processes at once, or only the one that started the others.
            chance.choice([os.killpg, os.kill])(process.pid, signal.SIGKILL)
        if process.wait() == 0:
            break
        kills += process.returncode == -signal.SIGKILL
    assert kills >= 2
    return motion.json(*arguments)


@pytest.fixture
def tree(tmp_path):
    chance = random.Random(1)
    files = {
        f"{n % 7}/{n % 31}/{n}": chance.randbytes(chance.randrange(4000)) for n in range(FILES)
    }
    return make_tree(tmp_path / "source", files)


def test_each_file_arrives_once_and_whole(motion, tree, tmp_path):
    kill_repeatedly(motion, 1, "copy", "source", "target")
    assert snapshot(tmp_path / "target") == snapshot(tree)
    items = motion.items(1)
    assert len(items) == len(snapshot(tree))
    assert {(row["status"], row["action"]) for row in items.values()} == {("imported", "create")}


def test_each_file_is_in_the_archive_once(motion, tree, tmp_path):
    kill_repeatedly(motion, 3, "copy", "source", "offline:archive")
    motion("copy", "offline:archive", "target")
    assert snapshot(tmp_path / "target") == snapshot(tree)


@pytest.mark.parametrize("keys", ["keep", "new"])
def test_each_row_arrives_once_even_where_rows_are_alike(motion, tmp_path, keys):
    schema = """
        CREATE TABLE node (id INTEGER PRIMARY KEY, label TEXT, parent INTEGER REFERENCES node);
        CREATE TABLE event (kind TEXT);
    """
    nodes = [(n, f"n{n % 500}", n % 500 if n >= 500 else None) for n in range(ROWS)]
    for name in ("source", "target"):
        with closing(sqlite3.connect(tmp_path / f"{name}.db")) as connection, connection:
            connection.executescript(schema)
            if name == "source":
                connection.executemany("INSERT INTO node VALUES (?, ?, ?)", nodes)
                connection.executemany("INSERT INTO event VALUES (?)", [("a",), ("b",)] * 300)
    motion.apply(f"""
        connectors:
          source: {{adapter: database, url: "sqlite:///source.db"}}
          target: {{adapter: database, url: "sqlite:///target.db", keys: {keys}}}
        jobs:
          move: {{source: source, target: target}}
    """)
    kill_repeatedly(motion, 4, "run", "move")

    def content(name):
        with closing(sqlite3.connect(tmp_path / f"{name}.db")) as connection:
            return Counter(
                connection.execute("""
                    SELECT a.label, b.label FROM node a LEFT JOIN node b ON b.id = a.parent
                    UNION ALL SELECT kind, NULL FROM event
                """)
            )

    assert content("target") == content("source")


@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_aborts_cleanly_and_the_execution_resumes(motion, tree, tmp_path, interrupt):
    make_tree(tree, {f"8/8/{number}": "" for number in range(2 * FILES)})
    # With fewer runners than batches, so that some have not begun.
    motion.apply("""
        connectors:
          source: {adapter: filesystem, path: source}
          target: {adapter: filesystem, path: target}
        jobs:
          move: {source: source, target: target, runners: 2}
    """)
    process, _ = start_and_wait_for(motion, "Writing", "run", "move", "--json")
    os.killpg(process.pid, interrupt)
    assert any(line.startswith("Stopping") for line in process.stderr)
    # A wrapper passes on what the whole group was sent.
    process.terminate()
    result = json.loads(process.stdout.read())
    assert (process.wait(), result["status"]) == (1, "aborted")
    assert snapshot(tmp_path / "target").keys() < snapshot(tree).keys()
    assert motion.json("resume", 1)["status"] == "completed"
    assert snapshot(tmp_path / "target") == snapshot(tree)


def test_abort_stops_a_run_in_another_process(motion, tree, tmp_path):
    motion.apply("""
        connectors:
          source: {adapter: filesystem, path: source}
          target: {adapter: filesystem, path: target, rate_limit: 5}
        jobs:
          slow: {source: source, target: target, roots: "path LIKE '/0/%'"}
    """)
    process, _ = start_and_wait_for(motion, "Writing", "run", "slow")
    assert "is running" in motion("resume", 1, status=2).stderr
    result = motion.json("abort", 1)
    assert (result["status"], process.wait()) == ("aborted", 1)
    assert result["counts"]["imported"] == len(snapshot(tmp_path / "target")) < result["total"]


def test_two_runs_at_once_from_a_new_home_write_each_file_once(motion, tree, tmp_path):
    motion.env["MOTION_HOME"] = str(tmp_path / "new home")
    processes = [motion.start("copy", "source", "target", "--json") for _ in range(2)]
    outputs = [process.communicate() for process in processes]
    assert [process.returncode for process in processes] == [0, 0], outputs
    results = {result["execution"]: result for result in (json.loads(out) for out, _ in outputs)}
    assert sum(r["actions"].get("create", 0) for r in results.values()) == len(snapshot(tree))
    assert snapshot(tmp_path / "target") == snapshot(tree)
