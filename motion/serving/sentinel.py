"""django-q2's sentinel, which guards a cluster's processes, taught to notice a hang."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import traceback
import uuid
from contextlib import suppress
from types import FrameType
from typing import Any

from django.db import DatabaseError, transaction
from django_q.brokers.orm import ORM
from django_q.cluster import Sentinel
from django_q.signals import post_spawn

from jobs.run import background
from motion.serving.lifeline import Lifeline

logger = logging.getLogger(__name__)

# Thirty years. With no timeout at all, a worker's timer would not show that it is busy.
_NEVER = 10**9


class CountingBroker(ORM):
    """Counts the times that the pusher, in its own process, comes for a task."""

    def __init__(self) -> None:
        super().__init__()
        self.polls = multiprocessing.RawValue("Q")

    def dequeue(self) -> Any:
        self.polls.value += 1
        return super().dequeue()


class WatchfulSentinel(Sentinel):
    def __init__(self, workers: int, lifeline: Lifeline) -> None:
        stop, start = multiprocessing.Event(), multiprocessing.Event()
        super().__init__(stop, start, uuid.uuid4(), CountingBroker(), _NEVER, start=False)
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
            # If this fails, the next scheduled tick takes up its execution.
            with suppress(DatabaseError):
                background.wake_unattended()

    def _is_busy(self, process: Any) -> bool:
        return process in self.pool and process.timer.value > 0


def _unwind_on_sigterm(**signal_arguments: Any) -> None:
    """So that a worker's runner closes its connectors and gives up its lease."""
    signal.signal(signal.SIGTERM, _unwind)


def _unwind(number: int, frame: FrameType | None) -> None:
    modules = (caller.f_globals.get("__name__") for caller, _ in traceback.walk_stack(frame))
    if transaction.__name__ not in modules:
        sys.exit()
    # Interrupted while it opens or closes a transaction, Django could commit nothing afterwards.
    threading.Timer(0.01, signal.pthread_kill, (threading.get_ident(), number)).start()
