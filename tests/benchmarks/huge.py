"""One file of 2 GB, crossing S3 and a remote connector in both directions."""

import filecmp
import os
import random
import secrets
import shutil
import sys
from contextlib import contextmanager

from tests.benchmarks.measuring import measure, peak_of
from tests.benchmarks.storage import write_project
from tests.benchmarks.workloads import MOTION, install_servers
from tests.servers.ceph import Ceph
from tests.servers.processes import free_port, running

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
    for title, served, other in (("from remote", source, copy), ("to remote", copy, source)):
        with _serving(folder, served) as remote:
            ends = (remote, _files(other)) if served == source else (_files(other), remote)
            move(title, *ends)
        check()


@contextmanager
def _serving(folder, path):
    """Yields the engine's settings for a served folder, and then prints what serving it took."""
    port, token, log = free_port(), secrets.token_hex(), folder / "connector.log"
    environment = {"DATABASE_URL": "", "MOTION_HOME": str(folder / f"home of {path.name}")}
    write_project(folder / "project.yaml", _files(path), _files(folder / "unused"), environment)
    environment = os.environ | environment | {"MOTION_CONNECTOR_TOKEN": token}
    command = [MOTION, "connector", "source", "--port", str(port)]
    with running(command, log, lambda: "is served" in log.read_text(), env=environment) as server:
        yield {"adapter": "remote", "url": f"http://127.0.0.1:{port}", "token": token}
        server.terminate()
        *_, usage = os.wait4(server.pid, 0)
    print(f"  {'':<22}the connector's {peak_of(usage):.0f} MB")


def _files(path):
    return {"adapter": "filesystem", "path": path}
