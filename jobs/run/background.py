"""Executions on django-q2 workers. A task only wakes a runner, so repeats are harmless.

A wake-up call names the `woken_at` that its sender saw, and answering it changes that. Of any
number of equal calls only the first is answered, so an execution has one chain of calls.
"""

from datetime import datetime

from django.db import transaction
from django.db.models import QuerySet
from django.db.models.functions import Now
from django.utils import timezone
from django_q.models import OrmQ, Schedule

from connectors.locks import exclusive
from connectors.operations import inspect
from jobs.models import Execution
from jobs.reporting import outbox
from jobs.run import leases
from jobs.run.runner import Runner

TURN_SECONDS = 20
_ROUTINES = {
    "tick": (f"{__name__}.tick", 1),
    "health": ("connectors.operations.refresh_all", 10),
    "retention": ("jobs.undo.retention.purge_expired", 60),
}


def enqueue(execution_id: int) -> None:
    transaction.on_commit(lambda: _call(execution_id))


def wake(execution_id: int, woken_at: datetime | None) -> None:
    """Work for one turn, then go to the back of the queue, so that other executions get theirs."""
    # Imported here, since schedules use the operations, which use this module.
    from jobs.scheduling.suspending import admit

    leases.reap()
    this = _waiting().filter(pk=execution_id)
    with transaction.atomic():
        execution = this.select_for_update().first()
        # A runner that is at work on it will queue it again.
        if not execution or execution.woken_at != woken_at or execution.runners.exists():
            return
        this.update(woken_at=Now())
    if not admit(execution):
        return
    if Runner(execution_id).work(seconds=1 if leases.ahead_of(execution) else TURN_SECONDS):
        this.update(woken_at=Now())
        enqueue(execution_id)
    elif execution.target:
        # It may have been created just now, or have gained a tag.
        inspect(execution.target)


def tick() -> None:
    """Launch what is due, wake what has no worker, and try again with reports that failed."""
    # Imported here for the same reason as in `wake`.
    from jobs.scheduling.firing import fire_all

    fire_all()
    wake_unattended()
    outbox.enqueue()


def wake_unattended() -> None:
    """Wake the executions whose worker or wake-up call may have been lost."""
    leases.reap()
    # A call that a cluster has taken may have died with it, so only the others count.
    queued = {row.task.get("args") for row in OrmQ.objects.filter(lock__lte=timezone.now())}
    # One whose place in the queue lies ahead is waiting for its schedule's allowed hours.
    due = _waiting().filter(requested_at__lte=timezone.now())
    unattended = due.filter(runners=None).order_by("requested_at")
    for call in unattended.values_list("pk", "woken_at"):
        if call not in queued:
            enqueue(call[0])


def schedule_routines() -> None:
    """Have each routine run once in its minutes, however many clusters ask for that."""
    # On the full minute, as cron lines are.
    start = {"next_run": timezone.now().replace(second=0, microsecond=0), "repeats": -1}
    with exclusive("schedule"):
        for name, (function, minutes) in _ROUTINES.items():
            fields = {"func": function, "schedule_type": Schedule.MINUTES, "minutes": minutes}
            Schedule.objects.update_or_create(name=name, defaults=fields | start)


def _waiting() -> QuerySet[Execution]:
    return Execution.objects.filter(status__in=Execution.ACTIVE, background=True)


def _call(execution_id: int) -> None:
    # Imported here, since most commands never queue anything.
    from django_q.tasks import async_task

    if call := _waiting().filter(pk=execution_id).values_list("pk", "woken_at").first():
        async_task(f"{__name__}.wake", *call)
