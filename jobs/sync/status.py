"""How far each sync is behind its source, as of the last scan."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import compress, count

from django.db.models import Max, Min
from django.utils import timezone

from connectors import sql
from connectors.models import Catalog, CatalogItem
from jobs.models import Execution, Job, SyncState
from jobs.sync.standings import DUE, Standings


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


def statuses() -> list[SyncStatus]:
    jobs = Job.objects.filter(type=Job.Type.SYNC).select_related("source", "target")
    return list(map(status_of, jobs))


def status_of(job: Job) -> SyncStatus:
    runs = job.executions.filter(type=Execution.Type.SYNC, until="")
    status = SyncStatus(job, runs.defer("selection").first(), orphans=job.orphans.count())
    tag = job.source.tag_or_default(job.source_tag)
    catalog = job.source.catalogs.filter(tag=tag, scanned_at__isnull=False).first()
    if catalog is None:
        return status
    state = SyncState.objects.filter(job=job, pair__catalog=catalog).first()
    position = state.position if state else 0
    standings = Standings.unpack(state.standings if state else b"").of
    due = compress(count(catalog.base), map(DUE.__eq__, standings))
    unsettled = [number for (number,) in sql.fetch(CatalogItem, ("update_number",), "id", due)]
    changed = catalog.items.filter(update_number__gt=position)

    status.token, status.scanned_at = state and state.token, catalog.scanned_at
    status.changes, status.unsettled = changed.count(), len(unsettled)
    status.source_changed_at = _last_change(catalog, catalog.update_number)
    status.synchronised_to = _last_change(catalog, position)
    oldest = min([*unsettled, position + 1])
    finders = catalog.scans.filter(update_number__gte=oldest)
    known_since = finders.aggregate(at=Min("started_at"))["at"]
    status.lag = timezone.now() - known_since if known_since else timedelta()
    return status


def _last_change(catalog: Catalog, position: int) -> datetime | None:
    """The items' own time where it is plausible, and else that of the scan that found it."""
    scan = catalog.scans.filter(update_number__gte=position).last() if position else None
    if scan is None:
        return None
    before = catalog.scans.filter(pk__lt=scan.pk, finished_at__isnull=False).first()
    first = before.update_number + 1 if before else 0
    found = catalog.items.filter(update_number__range=(first, position))
    latest = found.aggregate(at=Max("lastmodificationtime"))["at"]
    plausible = latest and latest <= scan.started_at and not (before and latest < before.started_at)
    return latest if plausible and not scan.deleted else scan.started_at
