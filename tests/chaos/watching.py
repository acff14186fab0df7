"""Catch a runner at work. Motion's tables tell when to strike, and play no part in the verdict."""

import sqlite3
import time
from contextlib import ExitStack, suppress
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
        in_doubt = dice.random() < 0.5
        return cls(dice.uniform(-0.1, 0.9), in_doubt, dice.randrange(6 if in_doubt else 30))

    def has_come(self, phase, intended, reached):
        waits = self.in_doubt and phase == "write" and not intended
        return self.share < 0 or ((reached or 0) > self.share and not waits)


class Records(ExitStack):
    """Motion's own database. It connects when asked, and again after `close`."""

    def __init__(self, url):
        super().__init__()
        self._url, self._ask = url, None

    def ask(self, *query):
        if not self._ask:
            self._ask = self.enter_context(connected(self._url))
            self.callback(setattr, self, "_ask", None)
        return self._ask(*query)


def catch(round, moment):
    """Returns a frozen runner and the phase of the task that it holds, or None if all has ended."""
    ask = round.records.ask

    def look():
        with suppress(psutil.NoSuchProcess, FileNotFoundError, ProcessLookupError, *UNREADABLE):
            for pid, *progress in (held := ask(_HELD)):
                if moment.has_come(*progress) and round.owns(runner := psutil.Process(pid)):
                    return _freeze(runner, moment, ask)
            if not held:
                time.sleep(0.005)
        return None if round.at_work() else "ended"

    caught = until(look, "progress", 0.004)
    return None if caught == "ended" else caught


def _freeze(runner, moment, ask):
    goal = _cpu(runner) + moment.further * 1_000_000
    for _ in range(moment.further * 4):
        if _cpu(runner) < goal:
            time.sleep(0.0005)
    moment.further, phase = 0, None
    runner.suspend()
    try:
        for pid, held, intended, _ in ask(_HELD):
            if pid == runner.pid:
                phase = f"{held}, in doubt" if intended else held
    finally:
        if not phase:
            thaw(runner)
    return phase and (runner, phase)


def _cpu(process):
    with open(f"/proc/{process.pid}/schedstat") as file:
        return int(file.read().split()[0])
