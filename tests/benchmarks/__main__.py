"""Time Motion beside rclone, a plain loop or itself: whole process against whole process."""

import argparse
import platform
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import psutil

from tests.benchmarks import (
    clusters,
    computing,
    databases,
    exports,
    huge,
    pages,
    posting,
    storage,
    syncing,
)
from tests.benchmarks.measuring import measure, report
from tests.benchmarks.workloads import WORKLOADS, require_same


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=BENCHMARKS)
    parser.add_argument("--folder", help="where to work; by default the temporary folder")
    parser.add_argument(
        "--scale",
        type=float,
        default=1,
        help="the share of the work to do",
    )
    arguments = parser.parse_args()
    print(f"{platform.machine()}, {psutil.cpu_count()} cores, Python {platform.python_version()}")
    if arguments.only not in ("clusters", "huge", "pages", *WEBSITES, *DATABASES):
        if not shutil.which("rclone"):
            sys.exit("The benchmark needs rclone. On Debian: apt-get install rclone")
        print(subprocess.check_output(["rclone", "version"], text=True).splitlines()[0])
    print(f"Medians of {arguments.rounds} rounds. The range is that of the rounds' own ratios.")
    for name in [arguments.only] if arguments.only else BENCHMARKS:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            BENCHMARKS[name](Path(folder), arguments)


def compare(workload, folder, arguments):
    source = folder / "source"
    workload.make_source(source, arguments.scale)
    results = {}
    for number in range(arguments.rounds):
        # Everything stays until the end, since ext4 is slow to reuse inodes that were just freed.
        place = folder / str(number)
        place.mkdir()
        environment = {"DATABASE_URL": ""}
        sides = []
        # Each side has a home of its own, so that neither finds the other's catalog.
        for index in range(2):
            own = environment | {"MOTION_HOME": str(place / f"home{index}")}
            sides.append((workload.prepare(source, place, own)[index], own))
            results.setdefault(sides[-1][0].name, [])
        for side, own in reversed(sides) if number % 2 else sides:
            results[side.name].append(measure(side.command, own))
            require_same(source, side.result)

    report(workload.title, results, workload.highest_ratio)


BENCHMARKS = {name: partial(compare, workload) for name, workload in WORKLOADS.items()}
WEBSITES = {"export": exports.scan, "wordpress": posting.compare}
BENCHMARKS |= {"sync": syncing.compare, "s3": storage.s3, "sftp": storage.sftp}
BENCHMARKS |= {"huge": huge.cross, **WEBSITES}
DATABASES = {"graph": computing.compare, "chain": databases.chain}
DATABASES |= {"database": databases.beside_loop, "growth": databases.growth}
BENCHMARKS |= DATABASES
BENCHMARKS["pages"] = pages.compare
BENCHMARKS["clusters"] = clusters.compare
main()
