"""Which runner may do which task.

A lease lasts while its runner's heartbeat does. Results are recorded only inside `holding`, which
checks the fencing number, so a runner that lost its lease and comes back records nothing. On
PostgreSQL its session is ended too, before anybody else gets the task.
"""

import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cache
from typing import Any
from uuid import UUID

import psutil
from django.conf import settings
from django.db import transaction
from django.db.models import Exists, F, Q, QuerySet
from django.db.models.functions import Now

from audit import prepared
from connectors import fencing, sessions
from connectors.errors import Refused
from connectors.fencing import LeaseLost
from connectors.models import Connector
from jobs.models import Cluster, Execution, Pair, Phase, Runner, Task

MOST_RUNNERS = 64
# How long a queued execution keeps its place before foreground runs, with no sign of workers.
_WORKER_SILENCE = timedelta(seconds=150)
_EXPIRED = Q(expires_at__lt=Now())
WRITING = (Phase.STAGE, Phase.WRITE, Phase.DELETE, Phase.CATCH_UP, Phase.FINISH)


@dataclass
class Lease:
    task: Task

    @contextmanager
    def holding(self) -> Iterator[None]:
        """A transaction that happens only if the task is still this runner's."""
        task = self.task
        with transaction.atomic():
            if not _lock_task(task.pk, task.fence, task.runner_id):
                raise LeaseLost
            yield


@prepared.rows
def _lock_task(pk: int, fence: int, runner: UUID) -> QuerySet[Task, Any]:
    ours = Task.objects.filter(pk=pk, fence=fence, runner=runner)
    return ours.select_for_update().order_by().values_list("pk")


@cache
def this_machine() -> str:
    """Containers may share a host name while each has process ids of its own."""
    with suppress(OSError):
        return f"{socket.gethostname()} {os.readlink('/proc/self/ns/pid')}"
    return socket.gethostname()


def join(execution: Execution) -> Runner:
    return Runner.objects.create(
        execution=execution, machine=this_machine(), pid=os.getpid(), expires_at=Now() + _term()
    )


def beat(runner: Runner) -> bool:
    return bool(_renew(runner.pk, term=_term()))


@prepared.update
def _renew(runner: UUID, *, term: timedelta) -> prepared.Changes:
    return Runner.objects.filter(pk=runner), {"expires_at": Now() + term}


def _term() -> timedelta:
    return timedelta(seconds=settings.MOTION_LEASE_SECONDS)


class _Pulse:
    """Knows without asking the database that a lease has at least half its time left."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner
        self.renewed = (float("-inf"), float("-inf"))

    def renew(self) -> bool:
        # The first clock can be set back, and the second stands still while the machine sleeps.
        asked = time.time(), time.monotonic()
        if alive := beat(self.runner):
            self.renewed = asked
        return alive

    def require(self) -> None:
        age = max(time.time() - self.renewed[0], time.monotonic() - self.renewed[1])
        if age > settings.MOTION_LEASE_SECONDS / 2 and not self.renew():
            raise LeaseLost


@contextmanager
def heartbeat(runner: Runner) -> Iterator[None]:
    pulse = _Pulse(runner)
    with (
        sessions.attended(pulse.renew),
        sessions.named(f"runner {runner.pk}"),
        fencing.guarded_by(pulse.require),
    ):
        yield


def leave(runner_id: Any) -> None:
    """Give up a runner's leases."""
    with transaction.atomic():
        break_off(runner_id)
        Runner.objects.filter(pk=runner_id).delete()


@prepared.update
def break_off(runner_id: Any) -> prepared.Changes:
    """What the runner may have staged is swept later."""
    writing = Task.objects.filter(runner=runner_id, phase__in=WRITING)
    return Pair.objects.filter(executions__tasks__in=writing), {"unswept": True}


def reap() -> None:
    """End the leases of runners that fell silent, or whose process on this machine has gone."""
    for pk, machine, pid, silent in _runners():
        gone = machine == this_machine() and not _is_running(pid)
        if (gone or silent) and sessions.end(f"runner {pk}"):
            with sessions.attended(), transaction.atomic():
                # Unless it has just woken up, and been told that its lease stands.
                if Runner.objects.filter(Q() if gone else _EXPIRED, pk=pk).select_for_update():
                    leave(pk)


@prepared.rows
def _runners() -> QuerySet[Runner, Any]:
    return Runner.objects.annotate(expired=_EXPIRED).values_list("pk", "machine", "pid", "expired")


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
    return _open_tasks(execution.pk, until=execution.until)


@prepared.rows
def _open_tasks(execution: int, *, until: str) -> QuerySet[Task]:
    tasks = Task.objects.filter(execution=execution, done=False)
    if until:
        tasks = tasks.filter(phase__in=Phase.values[: Phase.values.index(until) + 1])
    return tasks[:MOST_RUNNERS]


def ready(tasks: list[Task]) -> list[Task]:
    """Those of the open tasks that are free, and wait for no other."""
    return [task for task in tasks if task.runner_id is None and task.after < tasks[0].number]


def most_runners(execution: Execution) -> int:
    """How many can share it, as far as its job and its connectors say."""
    ends = [end for end in (execution.source, execution.target) if end]
    can = None
    # Where its adapter is missing, one runner is enough to say so.
    with suppress(Refused):
        can = ends[-1].traits.capabilities
    if not (can and can.parallel_writes):
        return 1
    limits = [execution.spec.runners, *(end.runner_limit for end in ends)]
    return min([MOST_RUNNERS, *filter(None, limits)])


def ahead_of(execution: Execution) -> Execution | None:
    """An execution that has the target first. They take turns, in order of request."""
    if execution.target_id is None:
        return None
    place = execution.pk, execution.target_id, execution.requested_at
    return next(iter(_ahead(*place, background=execution.background)), None)


@prepared.rows
def _ahead(pk: int, target: int, requested: datetime, *, background: bool) -> QuerySet[Execution]:
    others = Execution.objects.filter(target=target).exclude(pk=pk)
    workers = Q(woken_at__gt=Now() - _WORKER_SILENCE) | Q(Exists(Cluster.objects.alive()))
    awake = Q() if background else workers
    earlier = Q(status__in=Execution.ACTIVE, requested_at__lt=requested)
    attended = Q(runners__isnull=False) | Q(awake, background=True)
    working = Q(pk__in=Task.objects.filter(runner__isnull=False).values("execution"))
    return others.filter(working | (earlier & attended)).only("pk").order_by("requested_at")[:1]


def has_room(execution: Execution) -> bool:
    """Whether it is the execution's turn, and its connectors can take one more runner."""
    return _fits(execution, _ends(execution.source_id, execution.target_id or 0, locked=False))


def _fits(execution: Execution, ends: list[Connector]) -> bool:
    for connector in ends:
        if (limit := connector.runner_limit) and len(_leased_on(connector.pk)) >= limit:
            return False
    if execution.background and len(_leased_in(execution.pk)) >= most_runners(execution):
        return False
    return not ahead_of(execution)


@prepared.rows
def _ends(source: int, target: int, *, locked: bool) -> QuerySet[Connector]:
    ends = Connector.objects.filter(pk__in=[source, target]).only("max_connections", "rate_limit")
    return ends.order_by("pk").select_for_update(no_key=True) if locked else ends


@prepared.rows
def _leased_on(connector: int) -> QuerySet[Task, Any]:
    uses = Q(execution__source=connector) | Q(execution__target=connector)
    return Task.objects.filter(uses, runner__isnull=False).order_by().values_list("pk")


@prepared.rows
def _leased_in(execution: int) -> QuerySet[Task, Any]:
    leased = Task.objects.filter(execution=execution, runner__isnull=False)
    return leased.order_by().values_list("pk")


def claim(execution: Execution, runner: Runner, task: Task) -> Lease | None:
    """Take a task that was free, if there is room."""
    with transaction.atomic():
        # Locked, so that claims on one connector are made one after another.
        if not _fits(execution, _ends(execution.source_id, execution.target_id or 0, locked=True)):
            return None
        if not beat(runner):
            raise LeaseLost
        if not _take(task.pk, task.fence, runner.pk):
            return None
    task.runner, task.fence = runner, task.fence + 1
    return Lease(task)


@prepared.update
def _take(pk: int, fence: int, runner: UUID) -> prepared.Changes:
    free = Task.objects.filter(pk=pk, fence=fence, runner=None, done=False)
    active = free.filter(execution__status__in=Execution.ACTIVE)
    return active, {"runner": runner, "fence": F("fence") + 1}
