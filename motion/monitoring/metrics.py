"""Metrics for Prometheus, from stored counts. No job item is read.

All are gauges of the database, so any machine gives the same. None is a counter, since pruning,
retries and undos make each go down. Prometheus keeps the label `job` for itself.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from importlib.metadata import version

from django.db.models import Count, Min, OuterRef, Q, Subquery
from django.db.models.functions import Now
from django.utils import timezone
from django_q.models import OrmQ
from prometheus_client.core import GaugeMetricFamily, InfoMetricFamily, Metric
from prometheus_client.registry import Collector

from connectors.models import Connector
from jobs.models import Cluster, Delivery, Execution, Job, JobItem, Runner, ScheduleState
from jobs.progress import needing_attention
from jobs.scheduling.states import runs_of
from jobs.sync.status import lags


class MotionCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        yield InfoMetricFamily("motion", "The version.", {"version": version("motion-migrate")})
        for part in (_executions, _jobs, _schedules, _workers, _connectors, _reports):
            yield from part()


def _executions() -> Iterator[Metric]:
    counts = dict(Execution.objects.order_by().values_list("status").annotate(Count("pk")))
    yield _labelled(
        "executions",
        "Executions that are kept.",
        ["status"],
        ((status, counts.get(status, 0)) for status in Execution.Status.values),
    )
    now = timezone.now()
    # One whose place in the queue lies ahead is waiting for its schedule's allowed hours.
    queued = Execution.objects.filter(status=Execution.Status.QUEUED, requested_at__lte=now)
    since = queued.aggregate(since=Min("requested_at"))["since"] or now
    yield _single(
        "queue_wait_seconds",
        "How long the first queued execution has waited.",
        (now - since).total_seconds(),
    )


def _jobs() -> Iterator[Metric]:
    runs = runs_of(OuterRef("pk"))
    successes = runs.filter(status=Execution.Status.COMPLETED, sample=None)
    jobs = Job.objects.only("name").annotate(
        status=Subquery(runs.values("status")[:1]),
        counts=Subquery(runs.values("counts")[:1]),
        succeeded_at=Subquery(successes.values("finished_at")[:1]),
    )
    have_run = [job for job in jobs if job.status]
    yield _labelled(
        "job_status",
        "1 for the status of the job's latest run.",
        ["job_name", "status"],
        ((job.name, s, job.status == s) for job in have_run for s in Execution.Status.values),
    )
    yield _labelled(
        "job_items",
        "Items of the job's latest run.",
        ["job_name", "status"],
        ((job.name, s, job.counts.get(s, 0)) for job in have_run for s in JobItem.Status.values),
    )
    yield _labelled(
        "job_last_success_timestamp_seconds",
        "When a run last completed without errors, or 0.",
        ["job_name"],
        ((job.name, _seconds(job.succeeded_at)) for job in jobs),
    )
    troubled = set(needing_attention().values_list("job", flat=True))
    yield _labelled(
        "job_needs_attention",
        "1 if the dashboard lists one of the job's executions as needing attention.",
        ["job_name"],
        ((job.name, job.pk in troubled) for job in jobs),
    )
    yield _labelled(
        "sync_lag_seconds",
        "How long the oldest change that is still due has been known.",
        ["job_name"],
        ((job.name, lag.total_seconds()) for job, lag in lags().items()),
    )


def _schedules() -> Iterator[Metric]:
    states = ScheduleState.objects.filter(due_at__isnull=False)
    rows = states.values_list("job__name", "due_at", "refused")
    yield _labelled(
        "schedule_due_timestamp_seconds",
        "When the schedule is next due.",
        ["job_name"],
        ((name, _seconds(due_at)) for name, due_at, _ in rows),
    )
    yield _labelled(
        "schedule_refused",
        "1 if its last launch was refused.",
        ["job_name"],
        ((name, refused) for name, _, refused in rows),
    )


def _workers() -> Iterator[Metric]:
    sizes = Cluster.objects.alive().values_list("workers", flat=True)
    yield _single("clusters", "Living `serve` and `worker` commands with workers.", len(sizes))
    yield _single("workers", "Their workers.", sum(sizes))
    runners = Runner.objects.filter(expires_at__gt=Now())
    yield _single("runners", "Processes at work on an execution.", runners.count())
    calls = OrmQ.objects.filter(lock__lte=timezone.now())
    yield _single("queue_tasks", "Tasks that no cluster has taken yet.", calls.count())


def _connectors() -> Iterator[Metric]:
    checked = Connector.objects.filter(checked_at__isnull=False)
    rows = checked.values_list("name", "healthy", "checked_at")
    yield _labelled(
        "connector_healthy",
        "0 if the connector's last check failed.",
        ["connector"],
        # A target that has yet to be created is neither, and no cause for alarm.
        ((name, healthy is not False) for name, healthy, _ in rows),
    )
    yield _labelled(
        "connector_checked_timestamp_seconds",
        "When it was last checked.",
        ["connector"],
        ((name, _seconds(checked_at)) for name, _, checked_at in rows),
    )


def _reports() -> Iterator[Metric]:
    states = Delivery.objects.aggregate(
        waiting=Count("pk", filter=Q(due_at__isnull=False)),
        given_up=Count("pk", filter=Q(due_at=None)),
    )
    yield _labelled(
        "reports_undelivered", "Reports that have not arrived.", ["state"], states.items()
    )


def _single(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"motion_{name}", meaning, value)


def _labelled(name: str, meaning: str, labels: list[str], rows: Iterable[tuple]) -> Metric:
    """Each row has the labels' values, and then the number."""
    gauge = GaugeMetricFamily(f"motion_{name}", meaning, labels=labels)
    for *values, number in rows:
        gauge.add_metric(values, number)
    return gauge


def _seconds(time: datetime | None) -> float:
    return time.timestamp() if time else 0
