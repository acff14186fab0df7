"""A document leaves before its earlier versions, and may take them along."""

from collections.abc import Iterable, Sequence

from connectors import sql
from connectors.documents.vocabulary import PREVIOUS_VERSION, referred
from connectors.errors import ItemError
from connectors.text import index_key, unescape
from jobs.models import JobItem
from jobs.models.execution import JobItemQuerySet
from jobs.removing.deciding import Ending, RemovalDecider
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.links import Links
from jobs.run.rows import Row

Status = JobItem.Status
_SETTLED = (Status.DELETED, Status.NOT_PRESENT, *JobItem.ARRIVED)
_NEWEST = "It has become its document's newest version, so only its link is dropped."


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
    """Once the batch's documents have had their turn. A document that fails to leave, or to be
    brought in step, keeps its versions."""
    documents = {row.source.version_of or "" for row in versions}
    statuses = {
        unescape(id): status
        for items in _job_items(run, documents)
        for id, status in items.values_list("source_id", "status")
    }
    for row in decider.rows:
        ending = decider.endings.get(row.pk)
        statuses[row.source.id] = ending.status if ending else row.status
    found = run.target.find([row.target_id for row in versions])
    newest = _newest_of(run, documents)
    for row in versions:
        status = statuses.get(row.source.version_of or "", Status.NOT_PRESENT)
        story = f"It stays with its document, {row.source.version_of}."
        if row.target_id not in found:
            decider.endings[row.pk] = Ending(Status.DELETED, "")
        elif status == Status.SKIPPED:
            row.action, decider.endings[row.pk] = "", Ending(Status.SKIPPED, story)
        elif status in JobItem.WAITING and not last:
            row.postpone()
        elif status not in _SETTLED:
            row.end(Status.FAILED_BY_REFERENCE, error=story)
        elif isinstance(id := newest.get(row.source.version_of or ""), ItemError):
            row.fail("decide", id)
        elif id == row.target_id:
            row.action, decider.endings[row.pk] = "", Ending(Status.SKIPPED, _NEWEST)
    return [row for row in versions if row.action and not (row.blocks or row.pk in decider.endings)]


def _newest_of(run: Run, documents: Iterable[str]) -> dict[str, str | ItemError]:
    """The target's id of the newest version, for those that the source still has."""
    if run.execution.is_in_place:
        return {}
    links, newest = Links(run.pair), dict[str, str | ItemError]()
    links.look_up(documents)
    found = run.target.find(list(links.arrived.values()))
    for id, target_id in links.arrived.items():
        try:
            if target_id in found:
                newest[id] = run.target.versions(target_id)[-1].id
        except ItemError as error:
            newest[id] = error
    return newest


def _leaving(run: Run, ids: Iterable[str]) -> Iterable[JobItemQuerySet]:
    return (items.exclude(removal="") for items in _job_items(run, ids))


def _job_items(run: Run, ids: Iterable[str]) -> Iterable[JobItemQuerySet]:
    items = run.execution.items
    for keys in sql.chunked(set(map(index_key, ids))):
        yield items.filter(catalog_item__in=run.execution.catalog.items.filter(key__in=keys))
