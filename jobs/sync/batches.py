"""The history of syncs, batch by batch. A batch is a task that writes or deletes."""

from datetime import datetime

from django.db import models
from django.db.models import Case, Exists, F, OuterRef, Q, QuerySet, Subquery, Value, When

from connectors import sql
from connectors.models.catalog import BLOCK
from jobs import housekeeping
from jobs.models import Execution, Job, JobItem, Task
from jobs.models.execution import JobItemQuerySet
from jobs.models.task import CHANGES_TARGET

Status = JobItem.Status


class State(models.TextChoices):
    SUBMITTED = "submitted"
    RUNNING = "running"
    FINISHED = "finished"
    ERROR = "error"
    CANCELLED = "cancelled"


def batches(job: Job | None = None) -> QuerySet[Task]:
    """Newest first, with `launched_by`, `state`, `size`, `updated`, `no_rule` and `errors`."""
    syncs = (job.executions if job else Execution.objects).filter(type=Execution.Type.SYNC)
    # Not a join, for which SQLite would sort all of their tasks.
    tasks = Task.objects.filter(CHANGES_TARGET, Exists(syncs.filter(pk=OuterRef("execution"))))
    # A plan's batches are only what it would do.
    tasks = tasks.filter(Q(execution__until="") | Q(done=True), end__gt=0)
    return tasks.annotate(
        launched_by=F("execution__launched_by"),
        size=F("end") - F("first"),
        updated=_count(~Q(action="") & ~Q(status__in=JobItem.WAITING)),
        no_rule=_count(Q(status=Status.NOT_MATCHED)),
        errors=_count(Q(status__in=JobItem.ATTENTION)),
        state=Case(
            When(done=True, errors=0, then=Value(State.FINISHED)),
            When(done=True, then=Value(State.ERROR)),
            When(runner__isnull=False, then=Value(State.RUNNING)),
            When(execution__status=Execution.Status.ABORTED, then=Value(State.CANCELLED)),
            When(execution__status=Execution.Status.FAILED, then=Value(State.ERROR)),
            default=Value(State.SUBMITTED),
        ),
    ).order_by("-pk")


def _count(condition: Q) -> Subquery:
    base = OuterRef("execution") * BLOCK
    items = JobItem.objects.filter(pk__gte=base + OuterRef("first"), pk__lt=base + OuterRef("end"))
    return sql.count_of(items.filter(condition))


def items_of(batch: Task) -> JobItemQuerySet:
    return batch.execution.items_between(batch.first, batch.end)


def runs_before(job: Job, moment: datetime) -> QuerySet[Execution]:
    """Batches go with their whole execution, whose counts would otherwise not add up."""
    stopped = (*Execution.ENDED, Execution.Status.ABORTED, Execution.Status.FAILED)
    return job.executions.filter(
        type=Execution.Type.SYNC, status__in=stopped, finished_at__lt=moment
    )


def delete_before(job: Job, moment: datetime) -> int:
    """Returns the number of executions. The token, the links and the audit trail stay."""
    return housekeeping.delete_executions(runs_before(job, moment))
