"""One file of 2 GB, crossing S3 and a remote connector in both directions."""

import filecmp
import random
import shutil
import sys

from tests.benchmarks.measuring import measure
from tests.benchmarks.storage import write_project
from tests.benchmarks.workloads import MOTION, install_servers
from tests.servers.ceph import Ceph

MEGABYTES, GOAL = 2048, 250


def cross(folder, arguments):
    install_servers()
    source, count = folder / "source", round(MEGABYTES * arguments.scale)
    source.mkdir()
    chance = random.Random(4)
    with open(source / "huge.bin", "wb") as file:
        file.writelines(chance.randbytes(2**20) for _ in range(count))
    print(f"\nOne file of {count:,} MB, once. The goal is {GOAL} MB for each process.")
    copy = folder / "copy"

    def move(title, source, target):
        environment = {"DATABASE_URL": "", "MOTION_HOME": str(folder / title)}
        write_project(folder / "project.yaml", source, target, environment)
        run = measure([MOTION, "run", "move"], environment)
        print(f"  {title:<12}{run.seconds:6.1f} s, largest process {run.largest_process:.0f} MB")

    def check():
        if not filecmp.cmp(source / "huge.bin", copy / "huge.bin", shallow=False):
            sys.exit("The copy is not the same as the file.")
        shutil.rmtree(copy)

    with Ceph() as ceph:
        bucket = ceph.settings | {"adapter": "s3", "url": "s3://huge"}
        move("to S3", _files(source), bucket)
        move("from S3", bucket, _files(copy))
    check()


def _files(path):
    return {"adapter": "filesystem", "path": path}
