"""A document that is on the target without a link gets no version until somebody says so."""

from collections.abc import Sequence

from connectors.documents.vocabulary import PREVIOUS_VERSION, referred, split_version
from connectors.errors import ItemError
from connectors.item import Item
from connectors.text import escape, unescape
from jobs.models import Job, JobItem
from jobs.run import histories, verdicts
from jobs.run.context import Run
from jobs.run.links import Links, LinkState
from jobs.run.resolutions import KEPT
from jobs.run.rows import Row
from jobs.run.verdicts import Side

_FOREIGN = (
    "The target already has this document with fewer versions, and Motion has no record of "
    "creating it. Resolve {}: keeping the source adds the rest. Or rename or remove it there, or "
    "give `path` a rule."
)


def spare(run: Run, links: Links, rows: Sequence[Row]) -> None:
    """For creations whose document has no copy. Where they may go on, the stranger is adopted."""
    places = _unlinked_places(run, links, rows) | _adopted_histories(run, links, rows)
    found = run.target.find(list(set(places.values()))) if places else {}
    for row in rows:
        try:
            if isinstance(held := found.get(places.get(row.pk, "")), ItemError):
                raise held
            if held:
                _settle(run, links, row, held)
        except ItemError as error:
            row.fail("decide", error)


def _adopted_histories(run: Run, links: Links, rows: Sequence[Row]) -> dict[int, str]:
    """By row, the document that holds its last version to have a link, if that was adopted."""
    known = links.arrived_of(referred(row.source, PREVIOUS_VERSION) for row in rows)
    places = {}
    for row in rows:
        previous = referred(row.source, PREVIOUS_VERSION)
        link = known.get(previous or "")
        if previous and previous not in links.arrived:
            ids = (each.id for each in histories.earlier(run, row.source))
            link = next((each for id in ids for each in links.arrived_of([id]).values()), None)
        if link and not link.created:
            places[row.pk] = split_version(unescape(link.target_id))[0]
    return places


def _unlinked_places(run: Run, links: Links, rows: Sequence[Row]) -> dict[int, str]:
    """Where a version has a place of its own, its document may be there without any."""
    if run.job.conflict == Job.Conflict.OVERWRITE or run.job.mirror:
        return {}
    placed = (row for row in rows if row.source.version_of and row.target_id)
    places = {row.pk: split_version(row.target_id)[0] for row in placed}
    linked = links.at(map(run.place_of, places.values()))
    return {pk: id for pk, id in places.items() if run.place_of(id) not in linked}


def _settle(run: Run, links: Links, row: Row, held: Item) -> None:
    id, previous = row.source.version_of or row.source.id, referred(row.source, PREVIOUS_VERSION)
    document = links.catalog_items([id]).get(id, row.catalog_item)
    side = verdicts.on(run, row, document, held)
    if side == Side.TARGET:
        row.end(JobItem.Status.SKIPPED, note=KEPT)
    elif side == Side.SOURCE and not _awaits(run, links, previous):
        _adopt(run, links, row, document, held)
    else:
        # On a server the later ones go on, so that the document shows the conflict too.
        story = _FOREIGN.format(id if row.source.version_of else "it")
        verdicts.ask(row, held, story, blocks=not run.target.capabilities.chooses_ids)


def _awaits(run: Run, links: Links, previous: str | None) -> bool:
    """Whether the version before it is still in conflict, and could not be added later."""
    if previous is None or previous in links.arrived:
        return False
    items = links.catalog_items([previous]).values()
    return run.resolutions.filter(catalog_item__in=items, keep=Side.TARGET).count() < len(items)


def _adopt(run: Run, links: Links, row: Row, document: int, held: Item) -> None:
    """From here on it is an update, which an undo takes back, of what no sync deletes."""
    digest = run.target.digest([held.id]).get(held.id, ItemError("It has just left the target."))
    if isinstance(digest, ItemError):
        raise digest
    place = document + links.offset, escape(held.id), run.place_of(held.id)
    links.settled.append(link := LinkState(*place, False, 0, "", held.stamp, digest, stale=True))
    links.arrived[row.source.version_of or row.source.id] = held.id
    if not row.source.version_of:
        row.link, row.action = link, JobItem.Action.UPDATE
        row.target_id, row.place, row.target_stamp = held.id, link.place, held.stamp
        row.change.target_id, row.change.existing = held.id, held
