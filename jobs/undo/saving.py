"""Which of the items that a batch replaces are originals, and saving those."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from connectors import sql, values
from connectors.enclosed import outer
from connectors.errors import ItemError
from connectors.item import Item
from connectors.text import escape
from jobs.models import FormerLink, JobItem, Original, Remnant, SideCreation
from jobs.run.batches import cut_by_size
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.rows import Row
from jobs.undo import packs, retention
from jobs.undo.packs import Entry, Location

Status = JobItem.Status
_FIELDS = (
    *("execution", "place", "target_id", "catalog_item_id", "type", "size", "stamp", "digest"),
    *("references", "claims", "heir", "moved", *Location._fields),
)


@dataclass(slots=True)
class Candidate:
    item: Item
    place: str
    # None for a side creation.
    row: Row | None
    full: Item | None = None
    digest: str = ""
    heir: str = ""
    moved: bool = False
    location: Location = Location()  # noqa: RUF009
    error: ItemError | None = None

    @property
    def catalog_item(self) -> int | None:
        """An item that is moved away was there under its earlier id."""
        if (row := self.row) is None:
            return None
        return row.partner if row.partner and self.heir and not row.removal else row.catalog_item


class Saver:
    def __init__(self, run: Run, lease: Lease, candidates: Sequence[Candidate]) -> None:
        self.run, self.lease, self.candidates = run, lease, candidates
        self.execution, self.keeps = run.execution, bool(run.job.keep_originals)
        self.earlier: dict[str, Original] = {}
        # By the place that has their attachments.
        self.moved: dict[str, Original] = {}
        self.links: dict[str, LinkState] = {}
        self.remnants: dict[str, Mapping[str, Any]] = {}
        # By place, the executions that made it on the side.
        self.makers: dict[str, list[int]] = defaultdict(list)
        for places in sql.chunked(each.place for each in candidates):
            self._look_up(places)

    def _look_up(self, places: list[str]) -> None:
        originals, pair = self.execution.originals, self.execution.pair
        self.earlier |= {each.place: each for each in originals.filter(place__in=places)}
        moved = originals.filter(heir__in=places, moved=True).exclude(pack="")
        self.moved |= {each.heir: each for each in moved}
        if pair:
            self.links |= Links(pair).at(places)
            remnants = Remnant.objects.filter(pair=pair, place__in=places).values()
            self.remnants |= {remnant["place"]: remnant for remnant in remnants}
            fields = ("place", "execution_id")
            for place, maker in sql.fetch(SideCreation, fields, "place", places, pair=pair.pk):
                self.makers[place].append(maker)

    def save(self) -> None:
        for each in self.candidates:
            if each.place in self.moved:
                self._fill_in(self.moved[each.place], each)
        due = [each for each in self.candidates if not each.error and self._is_due(each)]
        if not due:
            return
        self._fingerprint(due)
        self._name_heirs(due)
        if self.keeps:
            with self.lease.holding():
                retention.extend(self.execution)
            for batch in _by_size([each for each in due if not each.error]):
                self._pack(batch)
        self._record([each for each in due if not each.error])

    def _is_due(self, each: Candidate) -> bool:
        first = self.earlier.get(each.place)
        if first is None:
            return not self._is_own(each)
        if first.stamp == each.item.stamp:
            # A move that it was saved for has not happened.
            return first.moved or (self.keeps and not first.pack)
        # The first wins, unless it was never replaced and another's work has taken its place.
        link = self.links.get(each.place)
        relinked = link and link.execution_id != self.execution.pk
        theirs = relinked or (each.row and each.row.overwrites)
        return bool(theirs) and not self._has_replaced(each.place)

    def _is_own(self, each: Candidate) -> bool:
        """Whether this very execution put it there."""
        row, pk = each.row, self.execution.pk
        link, remnant = self.links.get(each.place), self.remnants.get(each.place)
        if link:
            return link.execution_id == pk and bool(link.action) and not (row and row.overwrites)
        if pk in self.makers[each.place]:
            return each.item.type in self.run.containers or not (row and row.overwrites)
        if remnant:
            former = FormerLink.objects.filter(execution=pk, place=each.place)
            ours = remnant["execution_id"] == pk and remnant["digest"]
            return bool(ours) and not (row and row.overwrites) and not former.exists()
        # The batch has made it, and not yet recorded that.
        return bool(row and row.side_created) and not self.makers[each.place]

    def _has_replaced(self, place: str) -> bool:
        link = self.links.get(place)
        if link and link.execution_id == self.execution.pk and link.action and not link.intended:
            return True
        return self.execution.items.filter(status=Status.DELETED, place=place).exists()

    def _fingerprint(self, due: list[Candidate]) -> None:
        for each in due:
            link = self.links.get(each.place)
            if link and link.target_stamp == each.item.stamp:
                each.digest = link.digest_before if link.intended else link.digest
        unknown = [each for each in due if each.row and not each.digest and self.keeps]
        digests = self.run.target.digest([each.item.id for each in unknown]) if unknown else {}
        for each in unknown:
            digest = digests.get(each.item.id) or ItemError("It has just left the target.")
            if isinstance(digest, ItemError):
                each.error = digest
            else:
                each.digest = digest

    def _name_heirs(self, due: list[Candidate]) -> None:
        rows = [(each, each.row) for each in due if each.row]
        partners = [row.partner for _, row in rows if row.removal and row.partner]
        links = Links(self.run.pair).of(partners) if partners else {}
        for each, row in rows:
            link = links.get(row.partner or 0) if row.removal else None
            heir = link.place if link else row.place
            each.heir = "" if heir == each.place else heir

    def _pack(self, batch: list[Candidate]) -> None:
        unread = [each for each in batch if each.full is None]
        originals = self.run.target.originals([each.item for each in unread]) if unread else []
        for each, full in zip(unread, originals, strict=True):
            if isinstance(full, ItemError):
                each.error = full
            else:
                each.full, each.moved = full, _only_moves(each, full)
        read = [(each, Entry(each.full, each.moved)) for each in batch if each.full]
        outcomes = packs.save(self.execution, [entry for _, entry in read]) if read else []
        for (each, _), outcome in zip(read, outcomes, strict=True):
            each.full = None
            if isinstance(outcome, ItemError):
                each.error = outcome
            else:
                each.location = outcome

    def _fill_in(self, original: Original, heir: Candidate) -> None:
        """The attachments of an item that this execution has moved are about to be replaced."""
        try:
            item, there = packs.load(location_of(original)), in_full(self.run, heir.item)
            if [a.sha256 for a in item.attachments] != [a.checksum() for a in there.attachments]:
                # The move never happened, or somebody has edited it since.
                return
        except ItemError as error:
            heir.error = error
            return
        [outcome] = packs.save(self.execution, [Entry(with_attachments(item, there))])
        if isinstance(outcome, ItemError):
            heir.error = outcome
            return
        with sql.flushing(always=True), self.lease.holding():
            Original.objects.filter(pk=original.pk).update(moved=False, **outcome._asdict())

    def _record(self, saved: list[Candidate]) -> None:
        rows = [
            (
                *(self.execution.pk, each.place, escape(each.item.id)),
                *(each.catalog_item, escape(each.item.type), each.item.size),
                *(each.item.stamp, each.digest, self._references(each.item), self._claims(each)),
                *(each.heir, each.moved, *each.location),
            )
            for each in saved
        ]
        superseded = [self.earlier[each.place].pk for each in saved if each.place in self.earlier]
        with sql.flushing(always=True), self.lease.holding():
            for chunk in sql.chunked(superseded):
                Original.objects.filter(pk__in=chunk).delete()
            sql.insert(Original, _FIELDS, rows)

    def _references(self, item: Item) -> str:
        return json.dumps([[kind, self.run.place_of(to)] for kind, to in item.references])

    def _claims(self, each: Candidate) -> str:
        remnant = self.remnants.get(each.place)
        if remnant and remnant["execution_id"] == self.execution.pk:
            remnant = None
        makers = [maker for maker in self.makers[each.place] if maker != self.execution.pk]
        return json.dumps([remnant, makers]) if remnant or makers else ""


def location_of(original: Original) -> Location:
    return Location(original.pack, original.start, original.length)


def in_full(run: Run, found: Item) -> Item:
    [full] = run.target.originals([found])
    if isinstance(full, ItemError):
        raise full
    return full


def with_attachments(moved: Item, heir: Item) -> Item:
    """They are checked against the saved checksums as they stream."""
    if len(heir.attachments) != len(moved.attachments):
        raise ItemError(f"{heir.id} no longer has its content.")
    pairs = zip(moved.attachments, heir.attachments, strict=True)
    return replace(moved, attachments=[replace(own, source=there.source) for own, there in pairs])


def _only_moves(each: Candidate, full: Item) -> bool:
    """Whether its attachments go to the new place as they are. They then have their checksums."""
    row = each.row
    if not (row and each.heir and not row.removal and full.attachments):
        return False
    link = row.former_link
    written = values.loads(link.checksums) if link and link.checksums else {}
    try:
        coming = [attachment.checksum() for attachment in outer(row.item)]
        held = [written.get(a.name) or a.checksum() for a in full.attachments]
    except ItemError:
        return False
    if coming != held:
        return False
    for attachment, checksum in zip(full.attachments, held, strict=True):
        attachment.sha256 = checksum
    return True


def _by_size(candidates: list[Candidate]) -> Iterator[list[Candidate]]:
    """A target may give bulky values in memory."""
    _, batches = cut_by_size(enumerate(each.item.size for each in candidates), None)
    return (candidates[first:end] for first, end in batches.ranges())
