"""What is timed. Each workload gives, for a round, the two commands and a check of their work."""

import random
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.measuring import measure

MOTION = Path(sys.executable).with_name("motion")
RCLONE = ["rclone", "--config", "/dev/null"]


class Side(NamedTuple):
    name: str
    command: list
    # The folder that must then be the same as the source.
    result: Path


class Workload(NamedTuple):
    title: str
    # Takes the folder and `--scale`.
    make_source: Callable
    # Takes the source, the round's folder and its environment. The ratio is first to second.
    prepare: Callable
    highest_ratio: float


def small_files(root, count=30_000):
    chance = random.Random(1)
    for number in range(count):
        path = root / f"{number // 3000}/{number // 100}/{number}.bin"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(chance.randbytes(chance.randint(4096, 16384)))


def _small(count):
    return lambda root, scale: small_files(root, round(count * scale))


def large_files(root, scale):
    chance = random.Random(2)
    root.mkdir()
    for number in range(4):
        with open(root / f"{number}.bin", "wb") as file:
            for _ in range(round(256 * scale)):
                file.write(chance.randbytes(2**20))


def beside_rclone(source, folder, environment):
    # The first command in a home creates its schema, which happens once per installation.
    measure([MOTION, "dump"], environment)
    programs = {"motion": [MOTION], "rclone": RCLONE}
    return [
        Side(name, [*program, "copy", source, folder / name], folder / name)
        for name, program in programs.items()
    ]


def with_and_without_rules(source, folder, environment):
    environment |= {"SOURCE": str(source), "TARGETS": str(folder)}
    measure([MOTION, "apply", Path(__file__).with_name("rules.yaml")], environment)
    return [
        Side("with rules", [MOTION, "run", "ruled"], folder / "ruled/Data"),
        Side("without", [MOTION, "run", "plain"], folder / "plain"),
    ]


def install_servers():
    subprocess.run([Path(__file__).parents[1] / "servers/install"], check=True)


def require_same(source, target):
    subprocess.run(["diff", "-rq", source, target], check=True)


WORKLOADS = {
    "small": Workload("100,000 files of 4 to 16 KB", _small(100_000), beside_rclone, 1),
    "large": Workload("Four files of 256 MB", large_files, beside_rclone, 0.75),
    "rules": Workload(
        "Ten rules and validation, on 30,000 files",
        _small(30_000),
        with_and_without_rules,
        1.5,
    ),
}
