import os
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from statistics import median
from typing import NamedTuple

import psutil


class Measurement(NamedTuple):
    seconds: float
    # The highest sum of resident memory over the process and its children, sampled ten times a
    # second. Pages that they share count once for each.
    megabytes: float
    # Of the process and its children, but not of a server.
    cpu_seconds: float
    # The true peak of the one that took most.
    largest_process: float


def measure(command, environment):
    # Nobody pays for flushing what the one before left in the cache.
    os.sync()
    peak, ended = 0, threading.Event()

    def sample(parent):
        nonlocal peak
        while not ended.wait(0.1):
            with suppress(psutil.Error):
                family = [parent, *parent.children()]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    with tempfile.TemporaryFile("w+") as output:
        started = time.perf_counter()
        process = psutil.Popen(
            command, env=os.environ | environment, stdout=output, stderr=subprocess.STDOUT
        )
        threading.Thread(target=sample, args=(process,)).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        ended.set()
        if status:
            output.seek(0)
            raise SystemExit(f"{command} failed:\n{output.read()}")
    return Measurement(seconds, peak / 1e6, usage.ru_utime + usage.ru_stime, peak_of(usage))


def peak_of(usage):
    """In megabytes."""
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6


def report(title, results, goal):
    """`results` has the measurements of two sides, by name."""
    times = {name: median(run.seconds for run in runs) for name, runs in results.items()}
    ratios = [a.seconds / b.seconds for a, b in zip(*results.values(), strict=True)]
    memory = {name: max(run.megabytes for run in runs) for name, runs in results.items()}
    first, second = times.values()
    print(f"\n{title}")
    print("  time   ", ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items()))
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"  ratio   {first / second:.2f} ({spread})" + f"; goal {goal}" * bool(goal))
    cpu = {name: median(run.cpu_seconds for run in runs) for name, runs in results.items()}
    print("  CPU    ", ", ".join(f"{name} {seconds:.2f} s" for name, seconds in cpu.items()))
    print("  memory ", ", ".join(f"{name} {size:.0f} MB" for name, size in memory.items()))
