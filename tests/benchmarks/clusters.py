"""One queued execution on one cluster and on four, to a target whose replies take 50 ms."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack, contextmanager
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from tests.benchmarks.workloads import MOTION, require_same, small_files
from tests.servers.relay import Relay
from tests.servers.webdav import Apache

FILES, LATENCY, GOAL = 1200, 0.05, 3
WITH_SERVERS = Path(__file__).parents[1] / "servers" / "with-servers"
OUTCOME = """
    SELECT status, extract(epoch FROM finished_at - requested_at) FROM jobs_execution
    WHERE id = %s AND finished_at IS NOT NULL
"""


def compare(folder, arguments):
    """In a process that has PostgreSQL beside it."""
    sizes = [str(round(FILES * arguments.scale)), str(arguments.rounds)]
    sys.stdout.flush()
    subprocess.run([WITH_SERVERS, sys.executable, "-m", __name__, folder, *sizes], check=True)


def _compare(folder, count, rounds):
    small_files(source := folder / "source", count)
    rates = {1: [], 4: []}
    with Apache() as apache, Relay(apache.port, LATENCY) as relay, _database() as (url, database):
        shared = {"DATABASE_URL": url, "MOTION_SECRET_KEY": uuid.uuid4().hex}
        homes = [shared | {"MOTION_HOME": str(folder / f"home{n}")} for n in range(5)]
        for number in range(rounds):
            for clusters in reversed(rates) if number % 2 else rates:
                with apache.share() as share:
                    slow = f"http://127.0.0.1:{relay.port}{urlsplit(share.url).path}"
                    target = {"adapter": "webdav", **share.settings, "url": slow}
                    job = _apply(folder, source, target, homes[0])
                    with _running(homes[1 : 1 + clusters], database):
                        rates[clusters].append(count / _seconds(job, homes[0], database))
                    require_same(source, share.folder)

    one, four = map(median, rates.values())
    ratios = [more / fewer for fewer, more in zip(*rates.values(), strict=True)]
    print(f"\n{count:,} files of 4 to 16 KB to WebDAV with {LATENCY * 1000:g} ms of latency")
    print(f"  rate    four clusters {four:.1f} items a second, one cluster {one:.1f}")
    spread = f"{min(ratios):.2f} to {max(ratios):.2f}"
    print(f"  ratio   {four / one:.2f} ({spread}); goal {GOAL} or more")


@contextmanager
def _database():
    import psycopg

    url = f"{os.environ['MOTION_TEST_POSTGRES']}/postgres"
    with psycopg.connect(url, autocommit=True) as database:
        yield url, database


def _apply(folder, source, target, environment):
    """A job with connectors of its own, and so with no catalog and no links yet."""
    name = uuid.uuid4().hex
    ends = {f"from-{name}": {"adapter": "filesystem", "path": str(source)}, f"to-{name}": target}
    job = {"source": f"from-{name}", "target": f"to-{name}", "permissions": "target"}
    (project := folder / "project.yaml").write_text(
        json.dumps({"connectors": ends, "jobs": {name: job}})
    )
    _motion(environment, "apply", project)
    return name


@contextmanager
def _running(homes, database):
    with ExitStack() as stack:
        for home in homes:
            process = stack.enter_context(
                subprocess.Popen(
                    [MOTION, "worker", "--workers", "1"],
                    env=os.environ | home,
                    stderr=subprocess.DEVNULL,
                )
            )
            stack.callback(process.terminate)
        _await(database, "SELECT 1 FROM jobs_cluster HAVING count(*) = %s", len(homes))
        yield


def _seconds(job, environment, database):
    execution = json.loads(_motion(environment, "run", job, "--queue", "--json"))["execution"]
    status, seconds = _await(database, OUTCOME, execution)
    if status != "completed":
        sys.exit(f"Execution {execution} ended as {status}.")
    return float(seconds)


def _motion(environment, *arguments):
    return subprocess.check_output([MOTION, *arguments], env=os.environ | environment)


def _await(database, query, parameter):
    deadline = time.monotonic() + 1800
    while not (row := database.execute(query, [parameter]).fetchone()):
        if time.monotonic() > deadline:
            sys.exit("The clusters have stalled.")
        time.sleep(0.25)
    return row


if __name__ == "__main__":
    _compare(Path(sys.argv[1]), int(sys.argv[2]), int(sys.argv[3]))
