"""Which runner may do which task.

A lease lasts while its runner's heartbeat does. Results are recorded only inside `holding`, which
checks the fencing number, so a runner that lost its lease and comes back records nothing.
"""

import os
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any

import psutil
from django.db import DatabaseError, connection, transaction
from django.db.models import F, Q
from django.db.models.functions import Now

from connectors.models import Connector
from jobs.models import Execution, Pair, Phase, Runner, Task

LEASE = timedelta(seconds=60)
HEARTBEAT_SECONDS = 10
# How long a queued execution keeps its place before foreground runs, if no worker looks at it.
_WORKER_SILENCE = timedelta(seconds=150)
WRITING = (Phase.STAGE, Phase.WRITE, Phase.DELETE, Phase.CATCH_UP, Phase.FINISH)


class LeaseLost(Exception):
    pass


@dataclass
class Lease:
    task: Task

    @contextmanager
    def holding(self) -> Iterator[None]:
        """A transaction that happens only if the task is still this runner's."""
        task = self.task
        with transaction.atomic():
            ours = Task.objects.filter(pk=task.pk, fence=task.fence, runner=task.runner_id)
            if not ours.select_for_update().exists():
                raise LeaseLost
            yield


@cache
def this_machine() -> str:
    """Containers may share a host name while each has process ids of its own."""
    with suppress(OSError):
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()


def join(execution: Execution) -> Runner:
    return Runner.objects.create(
        execution=execution, machine=this_machine(), pid=os.getpid(), expires_at=Now() + LEASE
    )


def beat(runner: Runner) -> bool:
    return bool(Runner.objects.filter(pk=runner.pk).update(expires_at=Now() + LEASE))


@contextmanager
def heartbeat(runner: Runner) -> Iterator[None]:
    stopped = threading.Event()

    def keep_beating() -> None:
        while not stopped.wait(HEARTBEAT_SECONDS):
            with suppress(DatabaseError):
                beat(runner)
            connection.close()

    thread = threading.Thread(target=keep_beating, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


def leave(runner_id: Any) -> None:
    """Give up a runner's leases."""
    with transaction.atomic():
        break_off(runner_id)
        Runner.objects.filter(pk=runner_id).delete()


def break_off(runner_id: Any) -> None:
    """What the runner may have staged is swept later."""
    writing = Task.objects.filter(runner=runner_id, phase__in=WRITING)
    Pair.objects.filter(executions__tasks__in=writing).update(unswept=True)


def reap() -> None:
    """End the leases of runners that fell silent, or whose process on this machine has gone."""
    runners = Runner.objects.annotate(expired=Q(expires_at__lt=Now()))
    for pk, machine, pid, expired in runners.values_list("pk", "machine", "pid", "expired"):
        if expired or (machine == this_machine() and not _is_running(pid)):
            leave(pk)


def is_interrupted(execution: Execution) -> bool:
    """Whether its command was killed. Workers take up their own executions again."""
    if execution.background or execution.status not in Execution.ACTIVE:
        return False
    reap()
    return not execution.runners.exists()


def _is_running(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def open_tasks(execution: Execution) -> list[Task]:
    """The next tasks that are not done, as far as the execution is to go."""
    tasks = Task.objects.filter(execution=execution, done=False)
    if execution.until:
        tasks = tasks.filter(phase__in=Phase.values[: Phase.values.index(execution.until) + 1])
    return list(tasks[:16])


def first_ready(tasks: list[Task]) -> Task | None:
    return next((t for t in tasks if t.runner_id is None and t.after < tasks[0].number), None)


def ahead_of(execution: Execution) -> Execution | None:
    """An execution that has the target first. They take turns, in order of request."""
    if execution.target_id is None:
        return None
    others = Execution.objects.filter(target=execution.target_id).exclude(pk=execution.pk)
    awake = Q() if execution.background else Q(woken_at__gt=Now() - _WORKER_SILENCE)
    earlier = Q(status__in=Execution.ACTIVE, requested_at__lt=execution.requested_at)
    attended = Q(runners__isnull=False) | Q(awake, background=True)
    working = Q(pk__in=Task.objects.filter(runner__isnull=False).values("execution"))
    return others.filter(working | (earlier & attended)).only("pk").order_by("requested_at").first()


def claim(execution: Execution, runner: Runner, task: Task) -> Lease | None:
    """Take a task that was free, if it is the execution's turn and its connectors have room."""
    ends = Connector.objects.filter(pk__in=[execution.source_id, execution.target_id or 0])
    with transaction.atomic():
        # Locked, so that claims on one connector are made one after another.
        for connector in ends.select_for_update().only("max_connections", "rate_limit"):
            if limit := connector.runner_limit:
                uses = Q(execution__source=connector) | Q(execution__target=connector)
                if Task.objects.filter(uses, runner__isnull=False).count() >= limit:
                    return None
        if ahead_of(execution):
            return None
        if not beat(runner):
            raise LeaseLost
        free = Task.objects.filter(pk=task.pk, fence=task.fence, runner=None, done=False)
        active = free.filter(execution__status__in=Execution.ACTIVE)
        if not active.update(runner=runner, fence=F("fence") + 1):
            return None
    task.runner, task.fence = runner, task.fence + 1
    return Lease(task)
