"""How far an execution has come, how fast it goes, and what all executions moved."""

from datetime import datetime, timedelta
from typing import NamedTuple

from django.db.models import F, Max, Min, QuerySet, Sum
from django.utils import timezone

from connectors.models import Scan
from jobs.models import Execution, JobItem, Phase, Task
from jobs.models.task import STEPS

_RECENT_BATCHES = 20


class Progress(NamedTuple):
    # Empty unless the execution is running.
    phase: str
    done: int
    total: int | None
    # Items a second, over the latest batches.
    rate: float | None = None
    seconds_left: int | None = None


class Day(NamedTuple):
    start: datetime
    items: int
    bytes: int


def done_in(execution: Execution, phase: str) -> int:
    """How many items are past the phase."""
    if phase in (*STEPS, Phase.DECIDE):
        batches = execution.tasks.filter(phase=phase, done=True)
        return batches.aggregate(items=Sum(F("end") - F("first")))["items"] or 0
    return execution.total - sum(execution.counts.get(status, 0) for status in JobItem.WAITING)


def progress(execution: Execution) -> Progress:
    running = execution.status == Execution.Status.RUNNING
    task = execution.tasks.filter(done=False).first() if running else None
    if task is None:
        return Progress("", done_in(execution, ""), execution.total)
    if task.phase == Phase.SCAN:
        scan = Scan.objects.filter(catalog=execution.catalog_id, status=Scan.Status.RUNNING).first()
        return Progress(task.phase, scan.seen if scan else 0, None)
    if not task.end:
        return Progress(task.phase, 0, None)

    done = done_in(execution, task.phase)
    finished = execution.tasks.filter(phase=task.phase, started_at__gte=execution.requested_at)
    near = finished.filter(done=True, number__gte=task.number - _RECENT_BATCHES)
    latest = near.order_by("-started_at")[:_RECENT_BATCHES]
    recent = latest.aggregate(items=Sum("items"), since=Min("started_at"))
    if not recent["items"]:
        return Progress(task.phase, done, execution.total)
    rate = recent["items"] / (timezone.now() - recent["since"]).total_seconds()
    return Progress(task.phase, done, execution.total, rate, round((execution.total - done) / rate))


def throughput(days: int = 14) -> list[Day]:
    """Items and bytes written on each of the last days, by the executions that are still kept."""
    today = timezone.localtime().replace(hour=0, minute=0, second=0, microsecond=0)
    starts = [today - timedelta(days=back) for back in reversed(range(days))]
    return [_day(start) for start in starts]


def _day(start: datetime) -> Day:
    """A query for each, since SQLite would call Python to find each task's day."""
    tasks = Task.objects.filter(
        started_at__gte=start, started_at__lt=start + timedelta(days=1), written__gt=0
    )
    sums = tasks.aggregate(Sum("written"), Sum("bytes"))
    return Day(start, *(int(number or 0) for number in sums.values()))


def needing_attention() -> QuerySet[Execution]:
    """Those that stopped or left something unsettled, and that nothing has made good or undone."""
    status = Execution.Status
    troubled = [status.COMPLETED_WITH_ERRORS, status.FAILED, status.ABORTED, status.HELD]
    # By type, since verifying what did arrive says nothing about what did not.
    ended = Execution.objects.filter(status__in=[status.COMPLETED, *troubled]).order_by()
    latest = ended.values("job", "type").annotate(last=Max("pk")).values("last")
    open = Execution.objects.exclude(journal__undone=True)
    return open.filter(pk__in=latest, status__in=troubled)
