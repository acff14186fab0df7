"""An earlier version goes into its document's target item, so it is a write to that item too."""

from collections.abc import Mapping, Sequence

from connectors import sql
from connectors.errors import Conflict, ItemError
from connectors.item import Item
from connectors.models import CatalogItem
from connectors.text import index_key, unescape
from jobs.models import Job, Resolution
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.rows import Row
from jobs.undo import journal

_EDITED = "Its document, {}, was changed on the target. Resolve that one."


def announce(
    run: Run, lease: Lease, links: Links, due: list[Row], batch: Sequence[Row]
) -> list[Row]:
    """Where the document has arrived before, check that it is as Motion left it, save it, and
    record the intent to change it. Returns the rows that may be written."""
    versions = [row for row in due if row.source.version_of]
    documents = _documents(run, links, {row.source.version_of or "" for row in versions})
    if not documents:
        return due
    found = run.target.find([unescape(link.target_id) for link in documents.values()])
    touched: dict[str, journal.Replaced] = {}
    for row in versions:
        id = row.source.version_of or ""
        if (link := documents.get(id)) and (held := found.get(unescape(link.target_id))):
            if isinstance(held, ItemError):
                row.fail("decide", held)
            elif id in touched or _is_ours(run, link, held, links.offset):
                touched.setdefault(id, journal.Replaced(row, held))
            else:
                row.fail("decide", Conflict(_EDITED.format(id)))
    errors = journal.keep_originals(run, lease, list(touched.values())) if touched else {}
    for id, (first, _) in list(touched.items()):
        if first.pk in errors:
            del touched[id]
            for row in (row for row in versions if row.source.version_of == id):
                row.fail("save", errors[first.pk])
    _intend(run, lease, links, {id: documents[id] for id in touched}, batch)
    return [row for row in due if row.action]


def _documents(run: Run, links: Links, ids: set[str]) -> dict[str, LinkState]:
    keys = {index_key(id): id for id in ids}
    rows = sql.fetch(CatalogItem, ("id", "key", "state"), "key", keys, catalog=run.pair.catalog_id)
    living = {pk: keys[key] for pk, key, state in rows if state != CatalogItem.State.DELETED}
    return {living[pk]: link for pk, link in links.of(living).items() if link.target_stamp}


def _is_ours(run: Run, link: LinkState, held: Item, offset: int) -> bool:
    if held.stamp == link.target_stamp or (link.intended and run.target.wrote_last(held)):
        return True
    overruled = run.resolutions.filter(
        catalog_item=link.id - offset, keep=Resolution.Side.SOURCE, overruled_stamp=held.stamp
    )
    if run.job.conflict == Job.Conflict.OVERWRITE or run.job.mirror or overruled.exists():
        return True
    return run.target.digest([held.id]).get(held.id) == link.digest


def _intend(
    run: Run, lease: Lease, links: Links, documents: Mapping[str, LinkState], batch: Sequence[Row]
) -> None:
    for link in documents.values():
        if not link.intended:
            link.digest_before, link.digest = link.digest, ""
        link.intended = link.stale = True
    for row in batch:
        row.link = documents.get(row.item.id, row.link)
    with sql.flushing(always=True), lease.holding():
        links.store(list(documents.values()))
