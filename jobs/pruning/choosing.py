"""Which executions and scans are old, and needed by nothing."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta

from django.db.models import Exists, Max, OuterRef, Q, QuerySet

from connectors import clock
from connectors.models import CatalogItem, Scan
from jobs.chains.outcomes import last_clean_run
from jobs.models import Execution, Job, JobItem, Link, ScheduleState

Status, Type = Execution.Status, Execution.Type
# A sync that found nothing to do.
IDLE = Q(type=Type.SYNC, status=Status.COMPLETED, total=0)


def cutoff(days: int) -> datetime:
    """At midnight, so that there is something to prune only once a day."""
    return clock.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=days)


def old_executions(days: int) -> QuerySet[Execution]:
    old = Q(finished_at__lt=cutoff(days)) | (IDLE & Q(finished_at__lt=cutoff(1)))
    return Execution.objects.filter(old).exclude(status__in=Execution.ACTIVE)


def executions(days: int) -> set[int]:
    # A reconciliation's report may have been signed.
    old = old_executions(days).filter(runners=None).exclude(proof__sealed_at__isnull=False)
    old = old.filter(deliveries=None).exclude(journal__kept_until__gte=clock.now())
    due = set(old.values_list("pk", flat=True).iterator())
    due.difference_update(_latest(), _undoable(old), _last_successes())
    due.difference_update(ScheduleState.objects.values_list("suspended", flat=True))
    due.difference_update(list(_unsettled(old, due)))
    _keep_relatives(due)
    return due


def _latest() -> Iterator[int]:
    """Schedules, tokens, the dashboard, deletions and the check for a wiped target go by these."""
    whole = Q(until="")
    ended, wrote = whole & Q(status__in=Execution.ENDED), ~Q(actions={})
    clean = whole & Q(status=Status.COMPLETED, sample=None)
    for kind in (Q(), whole, ended, clean, wrote, Q(actions__has_key="create")):
        # Each snapshot has a pair of its own.
        groups = (
            Execution.objects.filter(kind).order_by().values("job", "type", "catalog", "target")
        )
        yield from groups.annotate(last=Max("pk")).values_list("last", flat=True)


def _undoable(old: QuerySet[Execution]) -> Iterator[int]:
    """One that only created has no originals, and can be undone for as long as one that has."""
    writers = old.filter(type__in=Execution.CHANGING).exclude(actions={})
    rows = writers.values_list("pk", "finished_at", "frozen__job__keep_originals").iterator()
    return (pk for pk, at, days in rows if at and at >= cutoff(int(days)))


def _last_successes() -> Iterator[int]:
    for job in Job.objects.exclude(type=Job.Type.SYNC).select_related("source"):
        if run := last_clean_run(job):
            yield run.pk
        if job.names_last_success:
            # They are why later runs do not count as clean.
            yield from job.executions.filter(type=Type.UNDO).values_list("pk", flat=True)


def _unsettled(old: QuerySet[Execution], due: set[int]) -> Iterator[int]:
    """Those with failures that no later run has taken up. A sync's next run always does."""
    troubled = old.filter(type=Type.MIGRATION, counts__has_any_keys=JobItem.UNSETTLED)
    for execution in troubled.filter(pair__isnull=False).select_related("pair").iterator(100):
        if execution.pk not in due or not (pair := execution.pair):
            continue
        later = pair.executions.filter(pk__gt=execution.pk, status__in=Execution.ENDED)
        again = later.filter(job=execution.job_id, type=execution.type, sample=None).first()
        alike = again and again.frozen["job"] == execution.frozen["job"]
        if again and alike and "handed_on" not in again.frozen:
            continue
        arrived = Link.objects.filter(
            pk=OuterRef("catalog_item") + pair.link_offset, execution_id__gt=execution.pk
        )
        items = execution.items.filter(~Exists(arrived), status__in=JobItem.UNSETTLED)
        if items.exclude(catalog_item__state=CatalogItem.State.DELETED).exists():
            yield execution.pk


def _keep_relatives(due: set[int]) -> None:
    """A chain stays whole, an undo stays with what it undid, and a verification needs its run."""
    needs = defaultdict(list)
    for field in ("triggered_by", "undoes", "verifies"):
        related = Execution.objects.filter(**{f"{field}__isnull": False})
        for pk, other in related.values_list("pk", field).iterator():
            needs[pk].append(other)
            if field != "verifies":
                needs[other].append(pk)
    kept = [pk for pk in needs if pk not in due]
    for pk in kept:
        kept += due.intersection(needs[pk])
        due.difference_update(needs[pk])


def scans(days: int) -> QuerySet[Scan]:
    idle = Q(added=0, changed=0, deleted=0)
    old = Q(finished_at__lt=cutoff(days)) | (idle & Q(finished_at__lt=cutoff(1)))
    # An interrupted one has no end.
    due = Scan.objects.filter(old | Q(status=Scan.Status.FAILED, started_at__lt=cutoff(days)))
    for kind in (Q(), Q(error="", finished_at__isnull=False), ~idle):
        groups = Scan.objects.filter(kind).order_by().values("catalog")
        due = due.exclude(pk__in=groups.annotate(last=Max("pk")).values("last"))
    return due.exclude(pk__in=list(_behind_last_successes()))


def _behind_last_successes() -> Iterator[int]:
    """A run that did not scan counts from the scan before it."""
    for job in Job.objects.select_related("source"):
        if job.names_last_success and (run := last_clean_run(job)) and not run.scans:
            before = run.catalog.scans.filter(finished_at__lte=run.created_at, error="")
            yield from before.values_list("pk", flat=True)[:1]
