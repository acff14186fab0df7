"""Executions on django-q2 workers. A task only wakes a runner, so repeats are harmless.

An execution that could use one more worker has one call in the queue. Whoever answers it, and finds
work for yet another, sends the next. A call names the `woken_at` that its sender saw, and answering
changes that, so of any number of equal calls only the first is answered.
"""

import logging
import time
from contextlib import suppress
from datetime import datetime
from typing import Any

from django.conf import settings
from django.db import OperationalError, transaction
from django.db.models import F, QuerySet
from django.db.models.functions import Now
from django_q.models import OrmQ, Schedule

from connectors import clock
from connectors.errors import Refused
from connectors.locks import exclusive
from connectors.operations import inspect
from jobs.models import Execution
from jobs.reporting import outbox
from jobs.run import leases, room
from jobs.run.leases import Lease
from jobs.run.runner import Runner

logger = logging.getLogger(__name__)

TURN_SECONDS = 20
# For the next level. That is cheaper than to leave, be called back and connect again.
_LINGER_SECONDS = 0.5
_WAKE = f"{__name__}.wake"
_ROUTINES = {
    "tick": (f"{__name__}.tick", 1),
    "health": ("connectors.operations.refresh_all", 10),
    "retention": ("jobs.pruning.operations.prune_if_due", 60),
}


class Worker(Runner):
    """A runner that calls others to share the work, and leaves when it is of more use elsewhere."""

    def claimed(self, lease: Lease) -> None:
        if _has_use_for_worker(self.run.execution):
            _call(self.execution_id)

    def stays(self, waited: float) -> bool:
        execution = self.run.execution
        if waited:
            # Its open connections would count against a limit that it has no lease under.
            limited = any(end and end.runner_limit for end in (execution.source, execution.target))
            under_way = execution.tasks.filter(runner__isnull=False)
            if waited > _LINGER_SECONDS or limited or not under_way.exists():
                return False
        elif not execution.runners.filter(pk__lt=self.presence.pk).exists():
            # One of an execution's workers has its full turn.
            return True
        return not _is_wanted_elsewhere()

    def _sign_off(self) -> None:
        """Its process lives on, so others would take a lease that it left behind for a live one."""
        try:
            super()._sign_off()
        except OperationalError as fault:
            if not room.is_lacking(fault):
                raise
            logger.warning("A worker waits to leave execution %s: %s", self.execution_id, fault)
            deadline = time.monotonic() + settings.MOTION_LEASE_SECONDS
            while time.monotonic() < deadline:
                time.sleep(0.1)
                with suppress(OperationalError):
                    return leases.leave(self.presence.pk)
        return None


def enqueue(execution_id: int) -> None:
    transaction.on_commit(lambda: _call(execution_id))


def wake(execution_id: int, woken_at: datetime | None) -> None:
    """Work for one turn, then go to the back of the queue, so that other executions get theirs."""
    try:
        _answer(execution_id, woken_at)
    except (OperationalError, Refused) as fault:
        # A cluster calls again once the database is back, unless the execution has been deleted.
        cause = " ".join(str(fault).split())
        logger.warning("A worker leaves execution %s: %s", execution_id, cause)


def _answer(execution_id: int, woken_at: datetime | None) -> None:
    # Imported here, since schedules use the operations, which use this module.
    from jobs.scheduling.suspending import admit

    leases.reap()
    this = _waiting().filter(pk=execution_id)
    with transaction.atomic():
        execution = _in_full(this).select_for_update(of=["self"], no_key=True).first()
        if not execution or execution.woken_at != woken_at:
            return
        this.update(woken_at=Now())
    if not (admit(execution) and _has_use_for_worker(execution)):
        return
    if Worker(execution_id).work(seconds=TURN_SECONDS):
        # So a call that was sent during the turn gives up its place.
        this.update(woken_at=Now())
    elif execution.target and not execution.runners.exists():
        # It may have been created just now, or have gained a tag.
        with suppress(Refused):
            inspect(execution.target)
    call_workers()


def tick() -> None:
    """Launch what is due, wake what needs a worker, and try again with reports that failed."""
    # Imported here for the same reason as in `_answer`.
    from jobs.scheduling.firing import fire_all

    fire_all()
    call_workers()
    outbox.enqueue()


def call_workers() -> None:
    """Send a call for each execution that could go on, first for the one that waited longest."""
    leases.reap()
    # One whose place in the queue lies ahead is waiting for its schedule's allowed hours.
    due = _waiting().filter(requested_at__lte=clock.now()).order_by("-requested_at")
    firsts = {target or -pk: pk for pk, target in due.values_list("pk", "target")}
    longest_first = F("woken_at").asc(nulls_first=True), "requested_at"
    for execution in _in_full(due.filter(pk__in=firsts.values())).order_by(*longest_first):
        if _has_use_for_worker(execution):
            enqueue(execution.pk)


def schedule_routines() -> None:
    """Have each routine run once in its minutes, however many clusters ask for that."""
    # On the full minute, as cron lines are.
    start = {"next_run": clock.now().replace(second=0, microsecond=0), "repeats": -1}
    with exclusive("schedule"):
        for name, (function, minutes) in _ROUTINES.items():
            fields = {"func": function, "schedule_type": Schedule.MINUTES, "minutes": minutes}
            Schedule.objects.update_or_create(name=name, defaults=fields | start)


def _waiting() -> QuerySet[Execution]:
    return Execution.objects.filter(status__in=Execution.ACTIVE, background=True)


def _in_full(executions: QuerySet[Execution]) -> QuerySet[Execution]:
    bulky = ("selection", "encoded_source", "encoded_shape")
    return executions.select_related("source", "target").defer(*bulky)


def _has_use_for_worker(execution: Execution) -> bool:
    runners, tasks = execution.runners.count(), leases.open_tasks(execution)
    if not tasks:
        # Somebody has to conclude it.
        return not runners
    idle = runners - sum(task.runner_id is not None for task in tasks)
    needed = len(leases.ready(tasks)) > idle and runners < leases.most_runners(execution)
    return needed and leases.has_room(execution)


def _is_wanted_elsewhere() -> bool:
    """Whether the queue holds more than calls for executions that have a worker already."""
    queued = _queued()
    called = {arguments[0] for function, arguments in queued if function == _WAKE}
    others = any(function != _WAKE for function, _ in queued)
    return others or _waiting().filter(pk__in=called, runners=None).exists()


def _queued() -> list[tuple[str, tuple[Any, ...]]]:
    """What a cluster has taken may have died with it, so only the rest counts."""
    tasks = (row.task for row in OrmQ.objects.filter(lock__lte=clock.now()))
    return [(task.get("func"), task.get("args")) for task in tasks]


def _call(execution_id: int) -> None:
    # Imported here, since most commands never queue anything.
    from django_q.tasks import async_task

    call = _waiting().filter(pk=execution_id).values_list("pk", "woken_at").first()
    if call and (_WAKE, call) not in _queued():
        async_task(_WAKE, *call)
