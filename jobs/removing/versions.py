"""A document leaves before its earlier versions, and may take them along."""

from collections.abc import Iterable, Sequence

from connectors import sql
from connectors.documents.vocabulary import PREVIOUS_VERSION, referred
from connectors.text import index_key, unescape
from jobs.models import JobItem
from jobs.models.execution import JobItemQuerySet
from jobs.removing.deciding import Ending, RemovalDecider
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.rows import Row

Status = JobItem.Status
_GONE = (Status.DELETED, Status.NOT_PRESENT)


def of_later_batches(run: Run, due: Sequence[Row], batch: Sequence[Row]) -> RemovalDecider:
    """The versions of these documents that have their turn later, decided now, to be saved."""
    here, seen = {row.source.id: row for row in batch}, set[str]()
    newer, later = [row for row in due if not row.source.version_of], []
    while ids := {id for row in newer if (id := referred(row.source, PREVIOUS_VERSION))} - seen:
        seen |= ids
        loaded = [
            row
            for items in _leaving(run, ids - here.keys())
            for row in job_rows.load(items.filter(status__in=JobItem.WAITING))
        ]
        newer = [*loaded, *(here[id] for id in ids & here.keys())]
        later += loaded
    decider = RemovalDecider(run, later)
    if later:
        decider.decide()
    return decider


def free_to_go(run: Run, versions: Sequence[Row], decider: RemovalDecider, last: bool) -> list[Row]:
    """Once the batch's documents have had their turn. A document that stays keeps its versions."""
    statuses = {
        unescape(id): status
        for items in _leaving(run, (row.source.version_of or "" for row in versions))
        for id, status in items.values_list("source_id", "status")
    }
    for row in decider.rows:
        ending = decider.endings.get(row.pk)
        statuses[row.source.id] = ending.status if ending else row.status
    found = run.target.find([row.target_id for row in versions])
    for row in versions:
        status = statuses.get(row.source.version_of or "", Status.NOT_PRESENT)
        story = f"It stays with its document, {row.source.version_of}."
        if row.target_id not in found:
            decider.endings[row.pk] = Ending(Status.DELETED, "")
        elif status == Status.SKIPPED:
            row.action, decider.endings[row.pk] = "", Ending(Status.SKIPPED, story)
        elif status in JobItem.WAITING and not last:
            row.postpone()
        elif status not in _GONE:
            row.end(Status.FAILED_BY_REFERENCE, error=story)
    return [row for row in versions if row.action and not (row.blocks or row.pk in decider.endings)]


def _leaving(run: Run, ids: Iterable[str]) -> Iterable[JobItemQuerySet]:
    items = run.execution.items.exclude(removal="")
    for keys in sql.chunked(set(map(index_key, ids))):
        yield items.filter(catalog_item__in=run.execution.catalog.items.filter(key__in=keys))
