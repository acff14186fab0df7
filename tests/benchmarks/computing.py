"""The computation of a large graph, by Motion from its catalog and by networkx in memory."""

import shutil
import sqlite3
import sys
from array import array
from contextlib import closing

from tests.benchmarks import tables
from tests.benchmarks.measuring import measure, report
from tests.benchmarks.storage import write_project
from tests.benchmarks.workloads import MOTION

ITEMS, MEGABYTES = 1_000_000, 400


def compare(folder, arguments):
    count = round(ITEMS * arguments.scale)
    prepare(folder, count)
    home, files = folder / "home", [folder / "edges", folder / "levels"]
    commands = {
        "motion": [MOTION, "run", "move", "--no-scan", "--compute-only"],
        "networkx": [sys.executable, "-m", "tests.benchmarks.networkx_alone", *files],
    }
    results = {name: [] for name in commands}
    for number in range(arguments.rounds):
        shutil.copytree(folder / "scanned", home)
        for name in reversed(commands) if number % 2 else commands:
            results[name].append(measure(commands[name], _environment(home)))
        if _levels(home) != array("i", files[1].read_bytes()):
            sys.exit("The job items do not have the levels that networkx gives.")
        shutil.rmtree(home)
    report(f"Computing {count:,} items with {3 * count:,} references", results, 1)
    peak = max(run.largest_process for run in results["motion"])
    print(f"  peak    motion {peak:.0f} MB; goal {MEGABYTES}")


def prepare(folder, count):
    """A home with the graph in its catalog, and a file of the same edges."""
    tables.nodes(source := folder / "source.db", count)
    ends = [
        {"adapter": "database", "url": f"sqlite:///{path}", "create_tables": True}
        for path in (source, folder / "target.db")
    ]
    write_project(folder / "project.yaml", *ends, _environment(folder / "scanned"))
    measure([MOTION, "scan", "source"], _environment(folder / "scanned"))
    edges = array("i")
    with closing(sqlite3.connect(source)) as database:
        for id, *required in database.execute("SELECT * FROM node"):
            edges.extend(end for each in required if each != id for end in (each, id))
    (folder / "edges").write_bytes(edges)


def _environment(home):
    return {"DATABASE_URL": "", "MOTION_HOME": str(home)}


def _levels(home):
    by_id = "SELECT level FROM jobs_jobitem ORDER BY CAST(replace(source_id, 'node:', '') AS INT)"
    with closing(sqlite3.connect(home / "motion.sqlite3")) as database:
        return array("i", (level for (level,) in database.execute(by_id)))
