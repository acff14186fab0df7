"""Whole migrations from one SQLite database to another."""

import shutil
import sys
from functools import partial

from tests.benchmarks import tables
from tests.benchmarks.measuring import measure, report
from tests.benchmarks.workloads import MOTION

ROWS, DEPTH, MANY = 100_000, 100_000, 1_000_000
COPY = [MOTION, "copy"]
LOOP = [sys.executable, "-m", "tests.benchmarks.insert_loop"]


def beside_loop(folder, arguments):
    count = round(ROWS * arguments.scale)
    tables.shop(source := folder / "shop.db", count)
    sides = {"motion": (COPY, source), "loop": (LOOP, source)}
    report(f"{count:,} rows from database to database", _rounds(sides, arguments.rounds), 3)


def chain(folder, arguments):
    count, sides = round(DEPTH * arguments.scale), {}
    for name in ("chain", "unconnected"):
        tables.notes(source := folder / f"{name}.db", count, chained=name == "chain")
        sides[name] = COPY, source
    report(f"A chain of {count:,} rows", _rounds(sides, arguments.rounds), 2)


def growth(folder, arguments):
    """The large migration takes minutes, so is timed once, between rounds of the small one."""
    many = round(MANY * arguments.scale)
    few = many // 10
    for count in (few, many):
        tables.shop(folder / f"{count}.db", count)
    small, large = (partial(_copy, COPY, folder / f"{count}.db") for count in (few, many))
    before = [small() for _ in range(arguments.rounds // 2)]
    run = large()
    runs = before + [small() for _ in range(arguments.rounds - len(before))]
    results = {
        f"{many:,} rows": [_for(run, few / many)] * len(runs),
        f"{few:,} rows": runs,
    }
    report(f"Growth from {few:,} rows to {many:,}, in time for each {few:,}", results, 1.3)


def _for(run, share):
    return run._replace(seconds=run.seconds * share, cpu_seconds=run.cpu_seconds * share)


def _rounds(sides, rounds):
    results = {name: [] for name in sides}
    for number in range(rounds):
        for name in reversed(sides) if number % 2 else sides:
            results[name].append(_copy(*sides[name]))
    return results


def _copy(program, source):
    (place := source.with_name("round")).mkdir()
    environment = {"DATABASE_URL": "", "MOTION_HOME": str(place / "home")}
    if program is COPY:
        # The first command in a home creates its schema, which happens once per installation.
        measure([MOTION, "dump"], environment)
    run = measure([*program, f"sqlite:///{source}", f"sqlite:///{place}/copy.db"], environment)
    tables.require_same_rows(source, place / "copy.db")
    shutil.rmtree(place)
    return run
