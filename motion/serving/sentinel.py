"""django-q2's sentinel, which guards a cluster's processes, taught to notice a hang."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import traceback
import uuid
from types import FrameType
from typing import Any

from django.db import transaction
from django_q.cluster import Sentinel
from django_q.signals import post_spawn

from jobs.run.broker import Broker
from motion.serving.lifeline import Lifeline

logger = logging.getLogger(__name__)

# Thirty years. With no timeout at all, a worker's timer would not show that it is busy.
_NEVER = 10**9


class CountingBroker(Broker):
    """Counts across the cluster's processes. Only one of them writes each number."""

    def __init__(self, workers: int) -> None:
        super().__init__()
        self.workers = workers
        # The times that the pusher could take a task, and those that it did.
        self.polls, self.taken = multiprocessing.RawValue("Q"), multiprocessing.RawValue("Q")
        # The tasks whose end the monitor has seen, and those that died with their worker.
        self.ended, self.lost = multiprocessing.RawValue("Q"), multiprocessing.RawValue("Q")

    def has_free_worker(self) -> bool:
        return bool(self.taken.value - self.ended.value - self.lost.value < self.workers)

    def dequeue(self) -> Any:
        self.polls.value += self.has_free_worker()
        tasks = super().dequeue()
        self.taken.value += len(tasks)
        return tasks

    def fail(self, task_id: Any) -> None:
        self.taken.value -= 1
        super().fail(task_id)

    def acknowledge(self, task_id: Any) -> None:
        self.ended.value += 1
        super().acknowledge(task_id)


class WatchfulSentinel(Sentinel):
    def __init__(self, workers: int, lifeline: Lifeline) -> None:
        stop, start = multiprocessing.Event(), multiprocessing.Event()
        super().__init__(stop, start, uuid.uuid4(), CountingBroker(workers), _NEVER, start=False)
        self.pool_size = workers
        self.lifeline = lifeline
        self.polls_seen = 0
        post_spawn.connect(_unwind_on_sigterm)

    def status(self) -> str:
        """Asked on each round of the guard. Beats while tasks flow, or wait for a good reason."""
        polls = self.broker.polls.value
        all_busy = sum(map(self._is_busy, self.pool)) == self.pool_size
        if all_busy or polls != self.polls_seen:
            self.lifeline.beat()
        self.polls_seen = polls
        return super().status()

    def reincarnate(self, process: Any) -> None:
        was_busy = self._is_busy(process)
        by_signal = (process.exitcode or 0) < 0
        if by_signal and not was_busy:
            # It may have died with a queue's lock, for which all others would wait for ever.
            logger.error("Process %s of the workers was killed.", process.pid)
            os._exit(1)
        super().reincarnate(process)
        if was_busy:
            self.broker.lost.value += 1

    def _is_busy(self, process: Any) -> bool:
        return process in self.pool and process.timer.value > 0


def _unwind_on_sigterm(**signal_arguments: Any) -> None:
    """So that a worker's runner closes its connectors and gives up its lease."""
    signal.signal(signal.SIGTERM, _unwind)


def _unwind(number: int, frame: FrameType | None) -> None:
    if _is_delicate(frame):
        threading.Timer(0.01, signal.pthread_kill, (threading.get_ident(), number)).start()
        return
    # A service manager and the supervisor both send it. The second would break off the tidying.
    signal.signal(number, signal.SIG_IGN)
    sys.exit()


def _is_delicate(frame: FrameType | None) -> bool:
    """Whether an exception here would leave the session unfit to give up the lease."""
    modules = [caller.f_globals.get("__name__", "") for caller, _ in traceback.walk_stack(frame)]
    if transaction.__name__ in modules:
        return True
    # Only while it waits for the server does the driver cancel its query and read the reply.
    waits = frame and (modules[0], frame.f_code.co_name) == ("psycopg.connection", "wait")
    return not waits and any(module.startswith("psycopg.") for module in modules)
