"""How far each sync is behind its source, as of the last scan."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from django.db.models import BigIntegerField, Case, F, OuterRef, QuerySet, Subquery, When
from django.utils import timezone

from connectors import sql
from connectors.models import Catalog, CatalogItem, Scan
from jobs.models import Execution, Job, Orphan, SyncState


@dataclass
class SyncStatus:
    job: Job
    execution: Execution | None
    token: str | None = None
    scanned_at: datetime | None = None
    source_changed_at: datetime | None = None
    synchronised_to: datetime | None = None
    # For how long the oldest change that is still due has been known.
    lag: timedelta | None = None
    changes: int = 0
    unsettled: int = 0
    orphans: int = 0

    @property
    def lag_seconds(self) -> int | None:
        return None if self.lag is None else round(self.lag.total_seconds())


def status_of(job: Job) -> SyncStatus:
    return statuses(Job.objects.filter(pk=job.pk))[0]


def statuses(jobs: QuerySet[Job] | None = None) -> list[SyncStatus]:
    """Of all syncs by default. More jobs take no more queries."""
    jobs = Job.objects.filter(type=Job.Type.SYNC) if jobs is None else jobs
    runs = Execution.objects.filter(job=OuterRef("pk"), type=Execution.Type.SYNC, until="")
    rows = jobs.select_related("source", "target").annotate(
        last_run=_first(runs, "pk"),
        orphaned=sql.count_of(Orphan.objects.filter(job=OuterRef("pk"))),
    )
    executions = Execution.objects.defer("selection").in_bulk(job.last_run for job in rows)
    items = CatalogItem.objects.filter(catalog=OuterRef("pair__catalog"))
    counted = _with_last_change(_states(jobs), "pair__catalog", "position").annotate(
        changes=Case(
            # During a first sync they are all changes, and too many to count for each page.
            When(position=0, then="pair__catalog__length"),
            default=sql.count_of(items.filter(update_number__gt=OuterRef("position"))),
            output_field=BigIntegerField(),
        )
    )
    catalogs = _by_end(_with_last_change(_catalogs(jobs), "pk", "update_number"))
    states = {state.job_id: state for state in counted}
    found = []
    for job in rows:
        found.append(status := SyncStatus(job, executions.get(job.last_run), orphans=job.orphaned))
        catalog = catalogs.get((job.source_id, job.source.tag_or_default(job.source_tag)))
        if catalog is None:
            continue
        status.scanned_at, status.source_changed_at = catalog.scanned_at, _last_change(catalog)
        status.changes, status.lag = catalog.length, _lag(catalog, states.get(job.pk))
        if (state := states.get(job.pk)) and state.pair.catalog_id == catalog.pk:
            status.token, status.synchronised_to = state.token, _last_change(state)
            status.changes, status.unsettled = state.changes, state.unsettled
    return found


def lags() -> dict[Job, timedelta]:
    """Of the syncs whose source has been scanned. Unlike `statuses`, it counts no items."""
    jobs = Job.objects.filter(type=Job.Type.SYNC)
    catalogs, states = _by_end(_catalogs(jobs)), {state.job_id: state for state in _states(jobs)}
    return {
        job: _lag(catalog, states.get(job.pk))
        for job in jobs.select_related("source")
        if (catalog := catalogs.get((job.source_id, job.source.tag_or_default(job.source_tag))))
    }


def _lag(catalog: Any, state: Any) -> timedelta:
    known = [catalog.first_found]
    if state and state.pair.catalog_id == catalog.pk:
        known = [state.next_found, state.due_found]
    since = min(filter(None, known), default=None)
    return timezone.now() - since if since else timedelta()


def _catalogs(jobs: QuerySet[Job]) -> QuerySet[Any]:
    scanned = Catalog.objects.filter(connector__in=jobs.values("source"), scanned_at__isnull=False)
    first_found = _first(_finders("pk", 1), "started_at")
    return scanned.defer("encoded_description").annotate(first_found=first_found)


def _by_end(catalogs: QuerySet[Any]) -> dict[tuple[int, str], Any]:
    return {(catalog.connector_id, catalog.tag): catalog for catalog in catalogs}


def _states(jobs: QuerySet[Job]) -> QuerySet[Any]:
    states = SyncState.objects.filter(job__in=jobs).select_related("pair__catalog")
    next_found = _first(_finders("pair__catalog", OuterRef("position") + 1), "started_at")
    due_found = _first(_finders("pair__catalog", OuterRef("oldest_due")), "started_at")
    return states.defer("standings", "pair__doubts").annotate(
        next_found=next_found, due_found=due_found
    )


def _with_last_change(rows: QuerySet[Any], catalog: str, position: str) -> QuerySet[Any]:
    """For `_last_change`: the scan that found that update, the one before, and the items' time."""
    finders = _finders(catalog, OuterRef(position))
    earlier = Scan.objects.filter(
        catalog=OuterRef(catalog), pk__lt=OuterRef("finder"), finished_at__isnull=False
    )
    return rows.annotate(
        reached=F(position),
        finder=_first(finders, "pk"),
        found_at=_first(finders, "started_at"),
        found_deleted=_first(finders, "deleted"),
        scanned_before=_first(earlier, "started_at"),
        latest=_first(finders, "latest_change"),
    )


def _last_change(row: Any) -> datetime | None:
    """The items' own time where it is plausible, and else that of the scan that found it."""
    if not (row.reached and row.finder):
        return None
    plausible = row.latest and (row.scanned_before or row.latest) <= row.latest <= row.found_at
    return row.latest if plausible and not row.found_deleted else row.found_at


def _finders(catalog: str, update: Any) -> QuerySet[Scan]:
    """The first is the scan that found the update."""
    return Scan.objects.filter(catalog=OuterRef(catalog), update_number__gte=update).order_by("pk")


def _first(rows: QuerySet[Any], field: str) -> Subquery:
    return Subquery(rows.values(field)[:1])
