"""Run an execution from this process, with further runner processes where they can help."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from multiprocessing.process import BaseProcess

from django.db import connections

from connectors.adapter import Target
from jobs import operations
from jobs.models import Execution, Task
from jobs.run.runner import Observer, Runner

_DEFAULT_MOST_RUNNERS = 4


def run(execution: Execution, observer: Observer | None = None) -> Execution:
    """Return when the execution has ended or paused. Ctrl-C and SIGTERM abort it."""
    runner = Runner(execution.pk, observer)
    others: list[BaseProcess] = []
    try:
        with _interrupted_by_sigterm():
            # Only the first batch tells how many there are.
            if runner.work(until=_is_batch):
                others = _start_others(execution)
                runner.work()
    except KeyboardInterrupt:
        for process in others:
            process.terminate()
        _join(others)
        operations.stop(execution)
    _join(others)
    execution.refresh_from_db()
    return execution


def _is_batch(task: Task) -> bool:
    return task.end > 0


def _start_others(execution: Execution) -> list[BaseProcess]:
    ends = [end for end in (execution.source, execution.target) if end]
    kind = ends[-1].adapter_class
    if not (issubclass(kind, Target) and kind.capabilities.parallel_writes):
        return []
    batches = execution.tasks.filter(done=False, end__gt=0).values("first").distinct().count()
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    wanted = execution.spec.runners or min(cores or 1, _DEFAULT_MOST_RUNNERS)
    count = min(wanted, batches, *(end.runner_limit or wanted for end in ends))
    if count < 2:
        return []
    # A fork spares each runner Django's start-up. No connection or thread may cross it.
    connections.close_all()
    fork = multiprocessing.get_context("fork")
    others: list[BaseProcess] = [
        fork.Process(target=_assist, args=(execution.pk,), daemon=True) for _ in range(count - 1)
    ]
    for process in others:
        process.start()
    return others


def _assist(execution_id: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with suppress(KeyboardInterrupt):
        Runner(execution_id).work()


def _die_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)


def _join(processes: list[BaseProcess]) -> None:
    for process in processes:
        process.join()


@contextmanager
def _interrupted_by_sigterm() -> Iterator[None]:
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)
