"""Whole migrations from one database to another."""

import os
import subprocess
import sys
import tempfile
import uuid
from pathlib import Path

from tests.benchmarks import tables
from tests.benchmarks.clusters import WITH_SERVERS
from tests.benchmarks.measuring import measure, report
from tests.benchmarks.workloads import MOTION

ROWS, DEPTH, MANY = 100_000, 100_000, 1_000_000
COPY = [MOTION, "copy"]
LOOP = [sys.executable, "-m", "tests.benchmarks.insert_loop"]


def beside_loop(folder, arguments):
    count = round(ROWS * arguments.scale)
    tables.shop(folder / "shop.db", count)
    source = f"sqlite:///{folder}/shop.db"
    results = _rounds({"motion": (COPY, source), "loop": (LOOP, source)}, folder, arguments.rounds)
    report(f"{count:,} rows from SQLite to SQLite", results, 3)
    sys.stdout.flush()
    command = [WITH_SERVERS, sys.executable, "-m", __name__, folder, str(arguments.rounds)]
    subprocess.run(command, check=True)


def _on_postgresql(folder, rounds):
    """In a process that has PostgreSQL beside it."""
    measure([*LOOP, f"sqlite:///{folder}/shop.db", source := _new_postgresql()], {})
    results = _rounds({"motion": (COPY, source), "loop": (LOOP, source)}, folder, rounds)
    report("The same rows from PostgreSQL to PostgreSQL", results, 3)


def chain(folder, arguments):
    count, sides = round(DEPTH * arguments.scale), {}
    for name in ("chain", "unconnected"):
        tables.notes(folder / f"{name}.db", count, chained=name == "chain")
        sides[name] = COPY, f"sqlite:///{folder}/{name}.db"
    report(f"A chain of {count:,} rows", _rounds(sides, folder, arguments.rounds), None)


def growth(folder, arguments):
    """The large migration takes minutes, so is timed once, amid the rounds of the small one."""
    many = round(MANY * arguments.scale)
    few = many // 10
    for count in (few, many):
        tables.shop(folder / f"{count}.db", count)
    counts = [few] * arguments.rounds
    counts.insert(middle := len(counts) // 2, many)
    runs = [_copy(COPY, f"sqlite:///{folder}/{count}.db", folder) for count in counts]
    large = runs.pop(middle)
    tenth = large._replace(seconds=large.seconds / 10, cpu_seconds=large.cpu_seconds / 10)
    results = {f"a tenth of {many:,} rows": [tenth] * len(runs), f"{few:,} rows": runs}
    report(f"Growth from {few:,} rows to {many:,}", results, 1.3)


def _rounds(sides, folder, rounds):
    results = {name: [] for name in sides}
    for number in range(rounds):
        for name in reversed(sides) if number % 2 else sides:
            results[name].append(_copy(*sides[name], folder))
    return results


def _copy(program, source, folder):
    """To a new database of the source's kind."""
    with tempfile.TemporaryDirectory(dir=folder) as place:
        target = f"sqlite:///{place}/copy.db" if source.startswith("sqlite") else _new_postgresql()
        environment = {"DATABASE_URL": "", "MOTION_HOME": f"{place}/home"}
        if program is COPY:
            # The first command in a home creates its schema, which happens once per installation.
            measure([MOTION, "dump"], environment)
        run = measure([*program, source, target], environment)
        tables.require_same_rows(source, target)
    return run


def _new_postgresql():
    import psycopg

    server, name = os.environ["MOTION_TEST_POSTGRES"], f"shop_{uuid.uuid4().hex}"
    with psycopg.connect(f"{server}/postgres", autocommit=True) as database:
        database.execute(f"CREATE DATABASE {name}")
    return f"{server}/{name}"


if __name__ == "__main__":
    _on_postgresql(Path(sys.argv[1]), int(sys.argv[2]))
