"""Run an execution from this process, with further runner processes where they can help."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess

from django.db import OperationalError, connections

from connectors.errors import Refused
from jobs.models import Execution, Task
from jobs.pruning.operations import prune_if_due
from jobs.run.leases import most_runners
from jobs.run.runner import Observer, Runner

# Even on two cores, since a runner often waits for the disk or the database.
_DEFAULT_RUNNERS = 4
_SIGNALS = (signal.SIGINT, signal.SIGTERM)


def run(execution: Execution, observer: Observer | None = None) -> Execution:
    """Return when the execution has ended or paused. Ctrl-C and SIGTERM abort it."""
    prune_if_due()
    runner = Runner(execution.pk, observer)
    others: list[BaseProcess] = []
    with _aborted_by_signals(runner):
        try:
            # Only the first batch tells how many there are.
            if runner.work(until=None if execution.spec.runners == 1 else _is_batch):
                others = _start_others(runner.run.execution)
                runner.work()
        except BaseException:
            for process in others:
                process.kill()
            raise
        finally:
            for process in others:
                process.join()
    execution.refresh_from_db()
    return execution


def _is_batch(task: Task) -> bool:
    return task.end > 0


def _start_others(execution: Execution) -> list[BaseProcess]:
    batches = execution.tasks.filter(done=False, end__gt=0).values("first").distinct().count()
    count = min(execution.spec.runners or _DEFAULT_RUNNERS, batches, most_runners(execution))
    if count < 2:
        return []
    # A fork spares each runner Django's start-up. No connection or thread may cross it.
    connections.close_all()
    fork = multiprocessing.get_context("fork")
    others: list[BaseProcess] = [
        fork.Process(target=_assist, args=(execution.pk,)) for _ in range(count - 1)
    ]
    for process in others:
        process.start()
    return others


def _assist(execution_id: int) -> None:
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    # If the database stays away, or the execution has gone, the first runner says so.
    with suppress(OperationalError, Refused):
        Runner(execution_id).work()


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


@contextmanager
def _aborted_by_signals(runner: Runner) -> Iterator[None]:
    """The first signal aborts after the batch. Ctrl-C then ends the process, as a crash would."""

    def abort(*signalled: object) -> None:
        runner.aborting = True
        runner.observer.stopping()
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # It comes twice where a wrapper, such as `timeout`, passes on what its group was sent.
        signal.signal(signal.SIGTERM, signal.SIG_IGN)

    before = {number: signal.signal(number, abort) for number in _SIGNALS}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
