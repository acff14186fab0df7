"""A version can only be added last, so a write that belongs further back is a conflict."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from connectors import sql, values
from connectors.documents.vocabulary import PREVIOUS_VERSION, content_of, referred
from connectors.errors import Conflict, ItemError
from connectors.item import Item
from connectors.models import CatalogItem, CatalogReference
from connectors.text import escape, index_key, unescape
from jobs.models import Job, JobItem
from jobs.run.context import Run
from jobs.run.links import Links
from jobs.run.resolutions import keeps_target
from jobs.run.rows import Row

_REMOVED = (
    "It was deleted on the target, and cannot be put back before later versions. To have it "
    "again, delete its document there."
)
_LATE = (
    "The target has a later version already, and cannot put this one before it. Remove it at the "
    "source, or delete its document on the target to have that written anew."
)
_WITHDRAWN = (
    "The source has gone back to an earlier version, and the target still has later ones. Delete "
    "those there, or add a version at the source."
)


def take_back_links(links: Links, rows: Sequence[Row]) -> None:
    """A version whose id returns is the one that the target still has under its tombstone."""
    new = {index_key(row.source.id): row for row in rows if row.source.version_of and not row.link}
    found = sql.fetch(
        CatalogItem, ("id", "key", "state"), "key", new, catalog=links.pair.catalog_id
    )
    gone = {pk: new[key] for pk, key, state in found if state == CatalogItem.State.DELETED}
    for pk, link in links.of(gone).items():
        if link.target_stamp:
            row, own = gone[pk], gone[pk].catalog_item + links.offset
            row.link = replace(link, id=own, revision=0, source_stamp="", stale=True, action="")
            row.borrowed = True


def keep_in_order(run: Run, links: Links, due: Sequence[Row]) -> None:
    """End the rows that would double a version, or put one out of order."""
    if PREVIOUS_VERSION not in run.strong_references:
        return
    for row in due:
        try:
            if not row.source.version_of:
                if row.link and row.change.existing and _has_gone_back(run, links, row):
                    _leave(run, row, _WITHDRAWN)
            elif not (row.change.existing or row.link):
                _require_last(run, links, row)
        except ItemError as error:
            row.fail("decide", error)


def _require_last(run: Run, links: Links, row: Row) -> None:
    document = links.arrived.get(row.source.version_of or "")
    if not document or not isinstance(held := run.target.find([document]).get(document), Item):
        return
    if row.former_link:
        # Where a version has a place of its own, it can go back there.
        if not row.target_id:
            links.arrived[row.item.id] = unescape(row.former_link.target_id)
            _leave(run, row, _REMOVED)
        return
    later = list(_successors(run, row.source))
    known = links.of(each.pk for each in later if each.item.version_of)
    if any(link.target_stamp for link in known.values()):
        raise Conflict(_LATE)
    previous = links.arrived.get(referred(row.source, PREVIOUS_VERSION) or "")
    if not row.target_id and referred(held, PREVIOUS_VERSION) == previous:
        # The target's newest has no link. It is one that the source has dropped, or a later one.
        newest = _checksum(run.target.versions(document)[-1])
        for full in run.source.read([each.item for each in later]):
            if isinstance(full, ItemError):
                raise full
            if _checksum(full) == newest:
                raise Conflict(_LATE)


def earlier(run: Run, item: Item) -> Iterator[Item]:
    """The versions before it, the newest first."""
    seen = set()
    while (id := referred(item, PREVIOUS_VERSION)) and id not in seen:
        seen.add(id)
        catalog = run.pair.catalog_id
        found = sql.fetch(CatalogItem, ("data", "state"), "key", [index_key(id)], catalog=catalog)
        for data, state in found:
            if state != CatalogItem.State.DELETED:
                yield (item := Item.from_record(values.loads(data)))


def copy_of(run: Run, links: Links, row: Row, document: str) -> str | None:
    """The target's first version of the row's content, after the copy of the version before it."""
    held = [each for each in run.target.versions(document) if each.id != document]
    ids = [each.id for each in held]
    if previous := referred(row.source, PREVIOUS_VERSION):
        before = links.arrived.get(previous)
        held = held[ids.index(before) + 1 :] if before in ids else []
    linked = links.at(run.place_of(each.id) for each in held)
    free = [each for each in held if run.place_of(each.id) not in linked]
    own = _checksum(row.item) if free else None
    return next((each.id for each in free if own and _checksum(each) == own), None)


def _successors(run: Run, item: Item) -> Iterator[CatalogItem]:
    """Up to its document."""
    edges = CatalogReference.objects.filter(
        item__catalog=run.pair.catalog_id, type=PREVIOUS_VERSION
    ).exclude(item__state=CatalogItem.State.DELETED)
    seen = set()
    while item.version_of and item.id not in seen:
        seen.add(item.id)
        if edge := edges.filter(to_key=index_key(item.id)).select_related("item").first():
            yield edge.item
            item = edge.item.item


def _has_gone_back(run: Run, links: Links, row: Row) -> bool:
    """Whether its content is that of a version which the source no longer lists as earlier."""
    dropped = _dropped_versions(run, row.source.id)
    if not (ids := {unescape(link.target_id) for link in links.of(dropped).values()}):
        return False
    held = run.target.versions(row.target_id)
    previous = links.arrived.get(referred(row.source, PREVIOUS_VERSION) or "")
    after = next((n for n, each in enumerate(held, 1) if each.id == previous), 0)
    suspects, own = [each for each in held[after:-1] if each.id in ids], _checksum(row.item)
    return own in map(_checksum, suspects) and own != _checksum(held[-1])


def _dropped_versions(run: Run, document: str) -> list[int]:
    start = f"{document}@"
    gone = CatalogItem.objects.filter(
        catalog=run.pair.catalog_id,
        state=CatalogItem.State.DELETED,
        systemid__startswith=escape(start),
    )
    # A range lets the index serve, unless the keys are hashes.
    if index_key(last := start + "9" * 20) == escape(last):
        gone = gone.filter(key__range=(escape(f"{start}0"), escape(last)))
    return list(gone.values_list("pk", flat=True))


def _checksum(item: Item) -> str | None:
    return content.checksum() if (content := content_of(item)) else None


def _leave(run: Run, row: Row, story: str) -> None:
    """What requires it can go on, since it has arrived before."""
    if run.job.conflict == Job.Conflict.IGNORE or keeps_target(row):
        row.end(JobItem.Status.SKIPPED, note=story)
    else:
        row.end(JobItem.Status.CONFLICT, error=story)
