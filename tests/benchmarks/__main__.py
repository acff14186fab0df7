"""Time `motion copy` beside `rclone copy`, whole process against whole process, in one run."""

import argparse
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import psutil

from tests.benchmarks.measuring import measure
from tests.benchmarks.workloads import WORKLOADS, require_same


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=WORKLOADS)
    parser.add_argument("--folder", help="where to work; by default the temporary folder")
    arguments = parser.parse_args()
    if not shutil.which("rclone"):
        sys.exit("The benchmark needs rclone. On Debian: apt-get install rclone")
    rclone = subprocess.check_output(["rclone", "version"], text=True).splitlines()[0]
    print(
        f"{platform.machine()}, {psutil.cpu_count()} cores, "
        f"Python {platform.python_version()}, {rclone}"
    )
    print(f"Medians of {arguments.rounds} rounds. The range is that of the rounds' own ratios.")
    for name in [arguments.only] if arguments.only else WORKLOADS:
        with tempfile.TemporaryDirectory(dir=arguments.folder) as folder:
            compare(*WORKLOADS[name], Path(folder), arguments.rounds)


def compare(title, make, goal, folder, rounds):
    source = folder / "source"
    make(source)
    results = {"motion": [], "rclone": []}
    for number in range(rounds):
        # Everything stays until the end, since ext4 is slow to reuse inodes that were just freed.
        home = {"MOTION_HOME": str(folder / f"home{number}"), "DATABASE_URL": ""}
        motion = [Path(sys.executable).with_name("motion")]
        # The first command in a home creates its schema, which happens once per installation.
        measure([*motion, "dump"], home)
        programs = {"motion": motion, "rclone": ["rclone", "--config", "/dev/null"]}
        for name in sorted(programs, reverse=number % 2):
            target = folder / f"{name}{number}"
            results[name].append(measure([*programs[name], "copy", source, target], home))
            require_same(source, target)

    ours, theirs = (median(run.seconds for run in runs) for runs in results.values())
    ratios = [a.seconds / b.seconds for a, b in zip(*results.values(), strict=True)]
    memory = {name: max(run.megabytes for run in runs) for name, runs in results.items()}
    print(f"\n{title}")
    print(f"  time    motion {ours:.2f} s, rclone {theirs:.2f} s")
    print(f"  ratio   {ours / theirs:.2f} ({min(ratios):.2f} to {max(ratios):.2f}); goal {goal}")
    print(f"  memory  motion {memory['motion']:.0f} MB, rclone {memory['rclone']:.0f} MB; goal 250")


main()
