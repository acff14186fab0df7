"""Catch a runner at work. Motion's tables tell when to strike, and play no part in the verdict."""

import sqlite3
import time
from contextlib import suppress
from dataclasses import dataclass

import psutil
import psycopg

from tests.chaos.databases import connected
from tests.chaos.faults import thaw
from tests.chaos.site import until

UNREADABLE = (sqlite3.OperationalError, psycopg.OperationalError)
_HELD = """
    SELECT pid, phase, EXISTS (SELECT 1 FROM jobs_link WHERE intended), (
        SELECT avg(CASE WHEN number <= task.number THEN 1.0 ELSE 0 END) FROM jobs_task
        WHERE execution_id = task.execution_id AND phase IN ('stage', 'write', 'delete')
    )
    FROM jobs_task task JOIN jobs_runner runner ON runner.id = runner_id
    WHERE NOT done ORDER BY number DESC
"""


@dataclass
class Moment:
    # Of the batches that write or delete. Below zero, even the scan will do.
    share: float
    # Whether to wait for an intent that is not confirmed yet.
    in_doubt: bool
    # How much further to let the runner go then, in milliseconds of its CPU.
    further: int

    @classmethod
    def draw(cls, dice):
        return cls(dice.uniform(-0.1, 0.9), dice.random() < 0.4, dice.choice([0, 1, 2, 4, 8, 16]))

    def has_come(self, phase, intended, reached):
        waits = self.in_doubt and phase == "write" and not intended
        return self.share < 0 or ((reached or 0) > self.share and not waits)


def catch(round, moment):
    """Returns a frozen runner and the phase of the task that it holds, or None if all has ended."""
    with connected(round.own_url) as ask:
        if round.own == "sqlite":
            # A frozen runner may hold the lock.
            ask("PRAGMA busy_timeout = 20")

        def look():
            with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError, *UNREADABLE):
                for pid, *progress in ask(_HELD):
                    if moment.has_come(*progress) and round.owns(runner := psutil.Process(pid)):
                        return _freeze(runner, moment, ask)
            return None if round.at_work(ask) else "ended"

        caught = until(look, "progress", 0.002)
    return None if caught == "ended" else caught


def _freeze(runner, moment, ask):
    goal = _cpu(runner) + moment.further * 1_000_000
    for _ in range(moment.further * 4):
        if _cpu(runner) < goal:
            time.sleep(0.0005)
    moment.further, phase = 0, None
    runner.suspend()
    try:
        phase = next((phase for pid, phase, *_ in ask(_HELD) if pid == runner.pid), None)
    finally:
        if not phase:
            thaw(runner)
    return phase and (runner, phase)


def _cpu(process):
    with open(f"/proc/{process.pid}/schedstat") as file:
        return int(file.read().split()[0])
