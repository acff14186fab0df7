"""Each console page and API list with a million job items, beside its time with 1,000."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
import zipfile
from statistics import median

from tests.benchmarks.measuring import peak_of
from tests.benchmarks.workloads import MOTION
from tests.scale import WHOLE

GOAL, SHOWN = 3, 20
VISITOR = [sys.executable, "-m", "tests.benchmarks.visitor"]


def compare(folder, arguments):
    many = 1000 * max(round(1000 * arguments.scale), 2)
    with _visitor(folder, 1000) as first, _visitor(folder, many) as second:
        (names, sync), _ = (json.loads(each.stdout.readline()) for each in (first, second))
        print(f"\nPages and lists with {many:,} job items, beside 1,000")
        _pages([first, second], names, arguments.rounds)
    # A million rows would take the slower formats many minutes.
    if (some := min(many, 100_000)) != many:
        with _visitor(folder, some) as third:
            third.communicate()
    print("  Exports, each a whole process: seconds to the first rows and to the end, and memory")
    for name, command in _exports(sync).items():
        sizes = (many if name in ("console csv", "API csv") else some, 1000)
        print(f"  {name:14}", "; ".join(_export(command, folder, n) for n in sizes), flush=True)


def _home(folder, size):
    return os.environ | {"DATABASE_URL": "", "MOTION_HOME": str(folder / str(size))}


def _visitor(folder, size):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [*VISITOR, "serve", str(size // 1000)]
    return subprocess.Popen(command, env=_home(folder, size), **pipes)


def _pages(visitors, names, rounds):
    results, whole = [], []
    for name in names:
        # The first visit loads code and templates, and finds the pages that take no GET.
        (status, rows, few, _), (other, more, many, waits) = (_visit(v, name) for v in visitors)
        if status >= 500 or status != other or (more < rows and not waits):
            sys.exit(f"{name} gave {status} with {rows} rows, and then {other} with {more}.")
        if status == 200 and re.search(WHOLE, name):
            whole.append(f"  {many:7.2f} s, beside {few:.2f}  {name}")
        elif status == 200:
            pairs = [[_visit(each, name)[2] for each in visitors] for _ in range(rounds)]
            few, many = map(median, zip(*pairs, strict=True))
            ratios = [second / first for first, second in pairs]
            results.append((many / few, min(ratios), max(ratios), many, name))
    results.sort(reverse=True)
    missed, middle = sum(r[0] > GOAL for r in results), median(r[0] for r in results)
    print(f"  {len(results)} timed, median ratio {middle:.2f}, {missed} above the goal of {GOAL}")
    for ratio, least, most, seconds, name in results[: max(SHOWN, missed)]:
        print(f"  {ratio:5.2f} ({least:.2f} to {most:.2f}) {1000 * seconds:5.0f} ms  {name}")
    print(
        "  Answers that come later, timed once",
        *whole,
        sep="\n",
        flush=True,
    )


def _visit(visitor, name):
    print(name, file=visitor.stdin, flush=True)
    return json.loads(visitor.stdout.readline())


def _exports(sync):
    console, api = f"/admin/jobs/execution/{sync}/items/", f"/api/v1/executions/{sync}/items/"
    return {
        "console csv": [*VISITOR, "download", f"{console}?export=csv"],
        "console xlsx": [*VISITOR, "download", f"{console}?export=xlsx&columns=id"],
        "API csv": [*VISITOR, "download", f"{api}?export=csv"],
        "API xlsx": [*VISITOR, "download", f"{api}?export=xlsx&columns=id"],
        **{
            f"command {format}": [MOTION, "items", str(sync), "--format", format]
            for format in ("csv", "jsonl", "xlsx")
        },
    }


def _export(command, folder, size):
    path, started = folder / "export", time.perf_counter()
    process = subprocess.Popen(command, env=_home(folder, size), stdout=subprocess.PIPE)
    with process.stdout, open(path, "wb") as file:
        file.write(process.stdout.read(2000))
        first = time.perf_counter() - started
        shutil.copyfileobj(process.stdout, file)
    _, process.returncode, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    if process.returncode or _rows_in(path) != size + (command[-1] != "jsonl"):
        sys.exit(f"{command} did not give {size} items.")
    return f"{size:,} items {first:.1f} s, {seconds:.1f} s, {peak_of(usage):.0f} MB"


def _rows_in(path):
    if not zipfile.is_zipfile(path):
        with open(path, "rb") as file:
            return sum(1 for _ in file)
    rows, rest = 0, b""
    with zipfile.ZipFile(path) as book, book.open("xl/worksheets/sheet1.xml") as sheet:
        while chunk := sheet.read(2**20):
            rows, rest = rows + (rest + chunk).count(b"</row>"), chunk[-5:]
    return rows
