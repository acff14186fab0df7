"""A sync of files that are in step already, and the bookkeeping for a few changes."""

import random
import sqlite3
from contextlib import closing

from tests.benchmarks.measuring import measure, report
from tests.benchmarks.workloads import MOTION, RCLONE, require_same

FILES, CHANGES = 100_000, 100
PROJECT = """
connectors:
  share: {adapter: filesystem, path: source}
  copy: {adapter: filesystem, path: motion}
jobs:
  keep: {type: sync, source: share, target: copy}
"""


def compare(folder, arguments):
    source = folder / "source"
    files = round(FILES * arguments.scale)
    paths = [source / f"{n // 10_000}/{n // 100}/{n}.txt" for n in range(files)]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(path.name)
    (folder / "project.yaml").write_text(PROJECT)
    environment = {"DATABASE_URL": "", "MOTION_HOME": str(folder / "home")}
    measure([MOTION, "apply", folder / "project.yaml"], environment)
    commands = {
        "motion": [MOTION, "run", "keep"],
        "rclone": [*RCLONE, "sync", source, folder / "rclone"],
    }
    first = {name: [measure(command, environment)] for name, command in commands.items()}
    report(f"The first sync of {files:,} tiny files, once", first, None)

    results = {name: [] for name in commands}
    for number in range(arguments.rounds):
        for name in reversed(commands) if number % 2 else commands:
            results[name].append(measure(commands[name], environment))
    report(f"A sync of {files:,} unchanged files", results, 2)

    before = _rows(folder / "home")
    for path in random.Random(3).sample(paths, CHANGES):
        path.write_text("changed")
    measure(commands["motion"], environment)
    require_same(source, folder / "motion")
    after = _rows(folder / "home")
    print(f"\nRows of Motion's database that a sync of {CHANGES} changes adds, alters or removes")
    for table, rows in after.items():
        if written := max(len(rows - before[table]), len(before[table] - rows)):
            print(f"  {written:>6,}  {table}")


def _rows(home):
    with closing(sqlite3.connect(home / "motion.sqlite3")) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            name: set(map(hash, database.execute(f"SELECT * FROM {name}"))) for (name,) in tables
        }
