"""The memory and time of a first scan of a large WordPress export."""

import shutil
import sqlite3
from contextlib import closing

from tests.benchmarks import blog
from tests.benchmarks.measuring import measure
from tests.benchmarks.workloads import MOTION

MEGABYTES, GOAL = 600, 250
PROJECT = "connectors: {export: {adapter: wxr, path: export.xml}}"


def scan(folder, arguments):
    size = MEGABYTES * arguments.scale
    (folder / "project.yaml").write_text(PROJECT)
    home = folder / "home"
    environment = {"DATABASE_URL": "", "MOTION_HOME": str(home)}
    for title, records in [("articles", blog.Blog().articles()), ("notes", blog.Blog().notes())]:
        blog.write(folder / "export.xml", records, size * 1e6)
        measure([MOTION, "apply", folder / "project.yaml"], environment)
        seconds, megabytes, *_ = measure([MOTION, "scan", "export"], environment)
        with closing(sqlite3.connect(home / "motion.sqlite3")) as database:
            [(items,)] = database.execute("SELECT seen FROM connectors_scan")
        print(f"\nThe first scan of a {size:.0f} MB export of {title}, {items:,} items, once")
        print(f"  time    {seconds:.1f} s\n  memory  {megabytes:.0f} MB; goal {GOAL}", flush=True)
        shutil.rmtree(home)
