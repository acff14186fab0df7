"""Strong references to items that neither a plan brings nor the target has."""

from collections.abc import Collection, Sequence

from connectors import sql
from connectors.errors import ItemError
from connectors.item import Item, Reference
from connectors.models import CatalogItem
from connectors.text import index_key, unescape
from connectors.writing import Change
from jobs.models import JobItem
from jobs.models.execution import JobItemQuerySet
from jobs.run.context import Run
from jobs.run.links import Links
from jobs.run.rows import Row

Status = JobItem.Status
_LEFT_OUT = (Status.EXCLUDED, Status.NOT_MATCHED, Status.NOT_PRESENT)


def missing(run: Run, rows: Sequence[Row]) -> dict[int, list[Reference]]:
    """By row, for those that have any."""
    required = {row.pk: _required(run, row) for row in rows}
    ids = {to for references in required.values() for _, to in references}
    # Nearly all are among those that the rows wait for, which are found by key.
    positions = {int(position) for row in rows for position in row.requires.split()}
    for chunk in sql.chunked(run.execution.base + position for position in positions):
        ids -= _planned(run, JobItem.objects.filter(pk__in=chunk))
    for some in sql.chunked(list(ids)):
        ids -= _elsewhere(run, some)
    lacking = {pk: [r for r in references if r.to in ids] for pk, references in required.items()}
    return {pk: references for pk, references in lacking.items() if references}


def _required(run: Run, row: Row) -> list[Reference]:
    folders = {(item.path or "").rpartition("/")[0] for item in (row.item, row.source)}
    if len(folders) > 1 and not run.target.capabilities.references:
        # Rules have taken it out of the folder that it required.
        return []
    strong = run.binding_references
    return [r for r in row.item.references if r.type in strong and r.to != row.item.id]


def _planned(run: Run, items: JobItemQuerySet) -> set[str]:
    items = items.filter(removal="").exclude(status__in=_LEFT_OUT)
    if run.job.rules_id and run.book.unmatched == "skip":
        # Their batch may not have had its turn.
        items = items.exclude(route=None)
    return set(map(unescape, items.values_list("source_id", flat=True)))


def _elsewhere(run: Run, ids: Collection[str]) -> set[str]:
    """Those that are on the target, or that come without being waited for."""
    keys = {index_key(id): id for id in ids}
    known = run.execution.catalog.items.filter(key__in=keys)
    living = {keys[each.key]: each for each in known.exclude(state=CatalogItem.State.DELETED)}
    links = Links(run.pair).of(each.pk for each in living.values())
    places = {}
    for id in ids:
        each = living.get(id)
        link = links.get(each.pk) if each else None
        if link and link.target_stamp:
            places[id] = unescape(link.target_id)
        elif place := _place(run, each.item) if each else id:
            places[id] = place
    found = run.target.find(list(places.values()))
    there = {id for id, place in places.items() if isinstance(found.get(place), Item)}
    if others := [each.pk for id, each in living.items() if id not in there]:
        there |= _planned(run, run.execution.items_between().filter(catalog_item__in=others))
    return there


def _place(run: Run, item: Item) -> str | None:
    try:
        return run.target.place(Change(item))
    except ItemError:
        # Its type is not one that this transfer brings.
        return item.id
