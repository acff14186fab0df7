"""Executions on django-q2 workers. A task only wakes a runner, so repeats are harmless."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.db.models.functions import Now

from jobs.models import Execution
from jobs.run import leases
from jobs.run.runner import Runner

TURN_SECONDS = 20
_FORGOTTEN = timedelta(seconds=50)


def enqueue(execution_id: int) -> None:
    # Imported here, since most commands never queue anything.
    from django_q.tasks import async_task

    transaction.on_commit(lambda: async_task(f"{__name__}.wake", execution_id))


def wake(execution_id: int) -> None:
    """Work for one turn, then go to the back of the queue, so that other executions get theirs."""
    waiting = Execution.objects.filter(
        pk=execution_id, status__in=Execution.ACTIVE, background=True
    )
    if not waiting.update(woken_at=Now()):
        return
    leases.reap()
    execution = waiting.get()
    # It has a runner already, which will queue it again.
    if execution.runners.exists():
        return
    if Runner(execution_id).work(seconds=1 if leases.ahead_of(execution) else TURN_SECONDS):
        waiting.update(woken_at=Now())
        enqueue(execution_id)


def tick() -> None:
    """Runs each minute, and wakes executions whose worker or wake-up call was lost."""
    leases.reap()
    unattended = Execution.objects.filter(
        Q(woken_at=None) | Q(woken_at__lt=Now() - _FORGOTTEN),
        status__in=Execution.ACTIVE,
        background=True,
        runners=None,
    )
    for execution_id in unattended.order_by("requested_at").values_list("pk", flat=True):
        enqueue(execution_id)
