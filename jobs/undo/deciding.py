"""Decide what an undo does at each place, by looking at the target. Nothing here writes to it."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from connectors import sql
from connectors.documents import narrowing
from connectors.errors import Conflict, ItemError
from connectors.item import Item
from connectors.models.catalog import BLOCK
from connectors.text import unescape
from jobs.models import Execution, FormerLink, JobItem, Original, Reversal
from jobs.run import rows as job_rows
from jobs.run.context import Run, open_target
from jobs.run.extras import pairs_on_target
from jobs.run.links import LinkState
from jobs.run.rows import Row
from jobs.undo import saved_links
from jobs.undo.checking import undone_by
from jobs.undo.saved_links import SavedLink

Status, Action = JobItem.Status, JobItem.Action
STEP = "undo"
EDITED = "It has been changed on the target since, so it stays as it is."


@dataclass(slots=True)
class Place:
    """One place on the target: as it was, as the undone execution left it, and as it is."""

    left: Reversal
    original: Original | None = None
    former_links: list[SavedLink] = field(default_factory=list)
    links: list[LinkState] = field(default_factory=list)
    existing: Item | None = None
    # Of `existing`, where its stamp does not tell whose it is.
    digest: str = ""
    error: ItemError | None = None
    # The execution that has taken it over since.
    later: int | None = None

    @property
    def target_id(self) -> str:
        return unescape(self.left.target_id)

    @property
    def is_original(self) -> bool:
        if not (self.original and self.existing):
            return False
        same = self.digest and self.digest == self.original.digest
        return bool(same) or self.existing.stamp == self.original.stamp


class Decider:
    """Leaves each row with a final status, or postponed, or `validated` with an action.

    Rows in `settled` have ended with the target as it was, so only their links are left to do.
    """

    def __init__(self, run: Run, rows: Sequence[Row], *, last: bool) -> None:
        self.run, self.rows, self.last = run, rows, last
        self.undone = undone_by(run.execution)
        self.settled: list[Row] = []
        reversals = list(Reversal.objects.filter(job_item_id__in=[row.pk for row in rows]))
        self.places = {left.place: Place(left) for left in reversals}
        # A retry clears a job item's place.
        by_row = {left.job_item_id: left.place for left in reversals}
        for row in rows:
            row.place = by_row[row.pk]
            if run.target.capabilities.chooses_ids:
                row.target_id = self.places[row.place].target_id
        self._look_up_originals()
        self._look_up_links()
        self._look()

    def _look_up_originals(self) -> None:
        originals, reversals = self.undone.originals, self.run.execution.reversals
        # By place, the originals of which there is no other copy than the one that is there.
        self.dependents: dict[str, list[Original]] = defaultdict(list)
        for places in sql.chunked(list(self.places)):
            found = list(originals.filter(place__in=places))
            for original in found:
                self.places[original.place].original = original
            heirs = [original.heir for original in found if original.moved]
            for left in reversals.filter(place__in=heirs):
                self.places.setdefault(left.place, Place(left))
            for original in originals.filter(heir__in=places):
                if original.moved or not original.pack:
                    self.dependents[original.heir].append(original)

    def _look_up_links(self) -> None:
        undone, places = self.undone.pk, self.places
        former = sql.fetch(FormerLink, ("id", "place", "state"), "place", places, execution=undone)
        seen = set()
        for _, name, state in sorted(former):
            saved = SavedLink.loads(state)
            key = (name, saved.link.id // BLOCK)
            # One that the undone execution adopted had no link before.
            if key not in seen and saved.link.execution_id != undone:
                places[name].former_links.append(saved)
            seen.add(key)
        for link in saved_links.at(places, pairs_on_target(self.run)):
            places[link.place].links.append(link)
        ids = (saved.link.id for place in places.values() for saved in place.former_links)
        self.links = {link.id: link for link in saved_links.by_id(ids)}
        for place in places.values():
            before = {saved.link.execution_id for saved in place.former_links}
            moved_on = filter(None, (self.links.get(each.link.id) for each in place.former_links))
            since = {link.execution_id for link in (*place.links, *moved_on)} - before
            place.later = max((pk for pk in since if pk > undone), default=None)

    def _look(self) -> None:
        target = self.run.target
        found = target.find([place.target_id for place in self.places.values()])
        doubtful = []
        for place in self.places.values():
            item = found.get(place.target_id)
            if isinstance(item, ItemError):
                place.error = item
            elif item:
                place.existing = item
                matters = (place.left.written or place.original) and not place.later
                if matters and item.stamp != place.left.stamp and not place.is_original:
                    doubtful.append(place)
        digests = target.digest([place.target_id for place in doubtful]) if doubtful else {}
        for place in doubtful:
            digest = digests.get(place.target_id) or ItemError("It has just left the target.")
            if isinstance(digest, ItemError):
                place.error = digest
            else:
                place.digest = digest
        if self.run.transfer.unshaped:
            self._look_past_rules([p for p in doubtful if p.left.expected and not p.original])

    def _look_past_rules(self, places: list[Place]) -> None:
        """A digest may cover only what the rules write, and a delete takes the rest along."""
        run, connector = self.run, self.run.execution.target
        if connector and places:
            # A script may write anything, so then all of an item counts.
            whole = replace(run.transfer, scripted=True)
            with open_target(connector, run.execution.target_pin, run.job, whole) as target:
                digests = target.digest([place.target_id for place in places])
            for place in places:
                if digests.get(place.target_id) != place.digest:
                    place.error = place.error or Conflict(EDITED)

    def decide(self) -> None:
        for row in self.rows:
            place = self.places[row.place]
            row.status = Status.VALIDATED
            try:
                if place.error:
                    raise place.error
                if place.later:
                    raise _changed_by(place.later)
                if place.original:
                    self._decide_restore(row, place, place.original)
                else:
                    self._decide_removal(row, place)
            except ItemError as error:
                self.fail(row, error)
        self._spare_only_copies()
        if self.run.target.capabilities.versions:
            self._spare_versions()

    def fail(self, row: Row, error: ItemError) -> None:
        original, existing = self.places[row.place].original, self.places[row.place].existing
        row.fail(STEP, error)
        # What requires it can do with it as it is.
        row.blocks = not (original and existing and existing.type == unescape(original.type))

    def _decide_restore(self, row: Row, place: Place, original: Original) -> None:
        # An action that the row has already is the intent of an earlier attempt.
        if place.is_original and row.action:
            row.status = Status.IMPORTED
            self.settled.append(row)
        elif place.is_original:
            self._settle(row, Status.UNCHANGED, "It is as it was before.")
        elif self._is_untouched(place):
            row.end(Status.UNCHANGED, note=f"Execution {self.undone.pk} did not get to change it.")
        else:
            self._require_as_left(row, place)
            self._require_content(original)
            moves_back = original.moved and not place.existing
            row.action = Action.UPDATE if place.existing or moves_back else Action.CREATE

    def _is_untouched(self, place: Place) -> bool:
        """A write replaces the link, and a delete or a move marks it first."""
        pair = self.undone.pair_id
        older = (link for link in place.links if link.id // BLOCK == pair and not link.intended)
        return not place.left.written and any(e.execution_id != self.undone.pk for e in older)

    def _require_as_left(self, row: Row, place: Place) -> None:
        if place.existing:
            target = self.run.target
            in_steps = target.capabilities.versions and target.wrote_last(place.existing)
            half_restored = row.action and (in_steps or self._is_container(place))
            if not (self._is_as_left(place) or half_restored):
                taken = "Something else has taken its place on the target since, and stays."
                raise Conflict(EDITED if place.left.written else taken)
        elif later := self._later_originals.get(place.left.place):
            raise _changed_by(later)
        elif place.left.expected:
            raise Conflict("It has been deleted from the target since, so it is not restored.")

    def _is_as_left(self, place: Place) -> bool:
        left = place.left
        if place.existing is None or place.later or place.error:
            return False
        digests = filter(None, (left.digest, left.other_digest))
        if place.existing.stamp == left.stamp or place.digest in digests:
            return True
        if not left.written or left.digest:
            return False
        target = self.run.target
        narrower = place.digest and target.same_but_for_access(left.other_digest, place.digest)
        if narrower and self._may_have_narrowed(left):
            return True
        # A container shows before its digest is known, and so does a document's new version.
        gained = target.capabilities.versions and target.wrote_last(place.existing)
        return gained or self._is_container(place)

    def _may_have_narrowed(self, left: Reversal) -> bool:
        """If the undone execution had no reason to take access away, somebody else has."""
        rows = job_rows.load(self.undone.items.filter(catalog_item=left.catalog_item_id))
        return any(
            narrowing.may_have_narrowed(r.item, r.source, self.run.description) for r in rows
        )

    def _is_container(self, place: Place) -> bool:
        return place.existing is not None and place.existing.type in self._containers

    @cached_property
    def _containers(self) -> set[str]:
        return {kind.name for kind in self.run.target.describe().item_types if kind.container}

    @cached_property
    def _later_originals(self) -> dict[str, int]:
        """By place, an execution that has deleted or moved what was there, and stands."""
        later = Execution.objects.filter(
            pk__gt=self.undone.pk, target=self.undone.target_id, target_pin=self.undone.target_pin
        ).exclude(journal__undone=True)
        stored = Original.objects.filter(execution__in=later).values_list("place", "execution")
        chunks = sql.chunked(self.places)
        return {place: pk for chunk in chunks for place, pk in stored.filter(place__in=chunk)}

    def _require_content(self, original: Original) -> None:
        if not original.pack:
            why = (
                "has expired"
                if self.run.job.keep_originals
                else "was not saved (keep_originals was 0)"
            )
            raise ItemError(f"It cannot be restored: its original {why}.")
        if original.moved:
            heir = self.places.get(original.heir)
            if heir and heir.error:
                raise heir.error
            if not (heir and self._is_as_left(heir)):
                where = heir.target_id if heir else "another place"
                raise Conflict(f"It was moved to {where}, and has been changed or deleted there.")

    def _decide_removal(self, row: Row, place: Place) -> None:
        if place.existing is None and row.action:
            row.status = Status.DELETED
            self.settled.append(row)
        elif place.existing is None:
            moved = row.place in self.dependents
            note = "It has moved back." if moved else "It is not on the target."
            self._settle(row, Status.NOT_PRESENT, note)
        elif not place.left.written:
            note = "Its link is as it was before."
            if not place.former_links:
                note = "Motion did not create it, so only its link is dropped."
            self._settle(row, Status.SKIPPED, note)
        elif self._is_as_left(place):
            row.action = Action.DELETE
        else:
            raise Conflict(EDITED)

    def _settle(self, row: Row, status: str, note: str) -> None:
        row.end(status, note=note)
        self.settled.append(row)

    def _spare_only_copies(self) -> None:
        """What was moved here stays until it is back at its earlier place."""
        taken = (row for row in self.rows if self.places[row.place].existing)
        due = [row for row in taken if row.status == Status.VALIDATED]
        origins = [each.place for row in due for each in self.dependents.get(row.place, ())]
        statuses = self._statuses(origins)
        for row in due:
            for original in self.dependents.get(row.place, ()):
                status = statuses[original.place]
                if status in JobItem.WAITING and not self.last:
                    row.postpone()
                elif status not in JobItem.ARRIVED:
                    origin = unescape(original.target_id)
                    error = f"It stays, since it was moved from {origin}, which is not restored."
                    row.end(Status.FAILED_BY_REFERENCE, error=error)
                    break

    def _spare_versions(self) -> None:
        """They wait for their document, which may take them along, and stay if it stays."""
        documents = {
            row.pk: self.run.place_of(held.version_of)
            for row in self.rows
            if row.action == Action.DELETE and (held := self.places[row.place].existing)
            if held.version_of
        }
        statuses = self._statuses(documents.values()) | {row.place: row.status for row in self.rows}
        for row in self.rows:
            status = statuses.get(documents.get(row.pk, ""))
            if status in JobItem.WAITING and not self.last:
                row.postpone()
            elif status in JobItem.UNSETTLED:
                row.end(Status.FAILED_BY_REFERENCE, error="It stays with its document.")

    def _statuses(self, places: Iterable[str]) -> dict[str, str]:
        fields = ("job_item_id", "place")
        items = dict(sql.fetch(Reversal, fields, "place", places, undo=self.run.execution.pk))
        return {items[pk]: s for pk, s in sql.fetch(JobItem, ("id", "status"), "id", items)}


def _changed_by(execution: int) -> Conflict:
    return Conflict(f"Execution {execution} has changed it since. Undo that one first, and retry.")
