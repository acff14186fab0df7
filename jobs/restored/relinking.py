"""Between computing and writing: link the items that lost executions have created.

Where an item's place follows from the item, the usual decision finds it there. Where the target
assigns ids, its copy has to be found by content. This writes nothing to the target.
"""

import logging
import shlex
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import groupby, islice
from operator import attrgetter, itemgetter

from connectors.errors import ItemError
from connectors.item import Item
from connectors.models import CatalogItem
from connectors.writing import Change
from jobs.models import JobItem, Restore
from jobs.restored.doubts import creates_anew, unheard_restore
from jobs.restored.finding import Finder
from jobs.restored.histories import Histories
from jobs.restored.strays import Stray, Strays
from jobs.run import rows as job_rows
from jobs.run.batches import cut_by_size
from jobs.run.completing import complete
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import Row
from jobs.run.transforming import transform

Status = JobItem.Status
_MOST_TURNS, _MOST_NOTED, _MOST_LOGGED = 10, 10, 10_000


def relink(run: Run, lease: Lease) -> None:
    if restore := unheard_restore(run.execution):
        _cast_doubt(run, lease, restore)
    if not run.pair.doubts:
        return
    for rows in _doubted(run) if run.target.capabilities.versions else ():
        Histories(run, rows).link(lease)
    if _assigns_ids(run):
        with closing(Strays(run)) as strays:
            _search(run, lease, strays)
    with lease.holding():
        run.pair.save_doubts()


def _cast_doubt(run: Run, lease: Lease, restore: Restore) -> None:
    """On all that the source has now. No lost execution can have seen what it gets later."""
    pair, catalog = run.pair, run.execution.catalog
    if run.target.capabilities.snapshots:
        return
    if not pair.doubts:
        pair.trusted_until = restore.last_execution
    # Until a scan has seen it all, what turns up later may have been there before.
    if catalog.scanned_at and catalog.scanned_at > restore.restored_at and not run.execution.unseen:
        pair.restore_id = restore.pk
    pair.doubted = bytearray(catalog.length)
    living = catalog.all_items().filter(pk__lt=catalog.base + catalog.length)
    living = living.exclude(state=CatalogItem.State.DELETED)
    for pk in living.values_list("pk", flat=True).iterator():
        pair.doubted[pk - catalog.base] = True
    with lease.holding():
        pair.save_doubts()
        run.note(
            f"Motion was restored from {restore}. What it has written since, and the source no "
            "longer has, stays on the target. To list that: "
            f"motion verify --job {shlex.quote(run.job.name)}"
        )


def _doubted(run: Run) -> Iterator[list[Row]]:
    """Batches in dependency order. Nothing that is done to these rows is recorded."""
    waiting = run.execution.items_between().filter(removal="", status__in=JobItem.WAITING)
    listed = waiting.values_list("pk", "size", "catalog_item").iterator()
    sized = ((pk, size) for pk, size, item in listed if run.pair.is_doubted(item))
    pks, batches = cut_by_size(sized, None)
    for first, end in batches.ranges():
        yield transform(run, job_rows.load(JobItem.objects.filter(pk__in=pks[first:end])))
        run.scanned(end)


def _clear(run: Run, rows: Sequence[Row]) -> None:
    for row in rows:
        run.pair.doubted[row.catalog_item - run.execution.catalog.base] = False


def _assigns_ids(run: Run) -> bool:
    """To any item in doubt. If not, that clears them all."""
    target, cleared = run.target, bytearray(run.pair.doubted)
    for rows in _doubted(run):
        if target.capabilities.only_offers:
            return True
        for row in () if target.capabilities.chooses_ids else rows:
            with suppress(ItemError):
                unshaped = row.source if row.result else None
                if target.place(Change(row.item, unshaped=unshaped)) is None:
                    return True
        for row in rows:
            cleared[row.catalog_item - run.execution.catalog.base] = False
    run.pair.doubted = cleared
    return False


def _search(run: Run, lease: Lease, strays: Strays) -> None:
    total = 0
    # An item is like its copy only once all that it refers to is linked.
    for _ in range(_MOST_TURNS):
        found = sum(_Search(run, rows, strays).link(lease) for rows in _doubted(run))
        total += found
        if not found:
            break
    notes = [f"Items that were found on the target, and linked again: {total:,}."] * bool(total)
    if left := [each.id for each in islice(strays.unclaimed(), _MOST_LOGGED)]:
        lead = "No link accounts for these on the target, and Motion may have written them"
        more = f" The log has more: motion log {run.execution.pk}" * (len(left) > _MOST_NOTED)
        notes.append(f"{lead}: {', '.join(left[:_MOST_NOTED])}.{more}")
        run.log.write(logging.WARNING, f"{lead}: {', '.join(left)}", always=True)
    if strays.unseen:
        notes.append("Part of the target could not be listed, and may hold earlier copies.")
    with lease.holding():
        run.note(*notes)


class _Search(Finder):
    def __init__(self, run: Run, rows: Sequence[Row], strays: Strays) -> None:
        super().__init__(run, rows)
        self.strays = strays
        # Rows whose copy may be under another item's link.
        self.displaced: set[int] = set()

    def link(self, lease: Lease) -> int:
        """Returns how many it has found."""
        lost = []
        for _, level in groupby(self.rows, attrgetter("level")):
            lost += self._find(list(level))
        lost = self._find_together(lost)
        _clear(self.run, [row for row in lost if not self._may_have_copy(row)])
        _clear(self.run, linked := self._store(lease))
        return len(linked)

    def _find(self, rows: list[Row]) -> list[Row]:
        """Returns, in full, those that would be created and may have a copy."""
        self.decide(rows)
        if self.target.capabilities.chooses_ids:
            updates = [row for row in rows if row.link and row.action and row.item.size]
            self.reconsider(complete(self.run, updates))
        anew = [row for row in rows if creates_anew(row)]
        for row in rows:
            adopted = row.status == Status.VALIDATED and not (row.action or row.link)
            if adopted and row.change.existing and row.target_id not in self.found:
                self._take(row, row.change.existing)
            elif adopted and self.target.capabilities.only_offers:
                # Another item has taken what it was offered.
                anew.append(row)
            elif row.status in (Status.VALIDATED, *JobItem.ARRIVED) and not creates_anew(row):
                _clear(self.run, [row])
        _clear(self.run, [r for r in anew if not (self._candidates(r) or self.strays.unseen)])
        hopeful = complete(self.run, [row for row in anew if self._candidates(row)])
        return [row for row in hopeful if not self._find_copy(row)]

    def _find_copy(self, row: Row) -> bool:
        for stray in self._candidates(row):
            if copy := self._as_copy(row, stray.id):
                if not stray.claimed:
                    self._take(row, copy)
                    return True
                self.displaced.add(row.pk)
        return False

    def _find_together(self, rows: list[Row]) -> list[Row]:
        """For items that refer to each other: guess for all, and drop guesses until all fit."""
        guesses = self._guess(rows)
        while True:
            if guesses and self.run.translator:
                self.run.translator.translate(list(guesses.values()))
            copies = {id: self._as_copy(row, id) for id, row in guesses.items()}
            if all(copies.values()):
                break
            for id in [id for id, copy in copies.items() if not copy]:
                del self.links.arrived[guesses.pop(id).item.id]
        for copy in filter(None, copies.values()):
            self._take(guesses[copy.id], copy)
        linked = {row.pk for row in guesses.values()}
        return [row for row in rows if row.pk not in linked]

    def _guess(self, rows: list[Row]) -> dict[str, Row]:
        """By target id. The best matches choose first."""
        matches = [(n, e, row) for row in rows for e, n in self._candidates(row).items()]
        guesses: dict[str, Row] = {}
        for _, stray, row in sorted(matches, key=itemgetter(0), reverse=True):
            if not (stray.claimed or stray.id in guesses or row.item.id in self.links.arrived):
                guesses[stray.id], self.links.arrived[row.item.id] = row, stray.id
        return guesses

    def _candidates(self, row: Row) -> dict[Stray, float]:
        strays = self.strays.likely(row.item, self.links.arrived)
        strays |= {stray: 0 for stray in self.strays.oldest() if stray not in strays}
        return {stray: n for stray, n in strays.items() if self._is_of_its_kind(row, stray)}

    def _is_of_its_kind(self, row: Row, stray: Stray) -> bool:
        with suppress(ItemError):
            return stray.type == row.item.type or self.target.could_place(row.change, stray.id)
        return True

    def _may_have_copy(self, row: Row) -> bool:
        unclaimed = any(not stray.claimed for stray in self._candidates(row))
        return unclaimed or self.strays.unseen or row.pk in self.displaced

    def _take(self, row: Row, copy: Item) -> None:
        super()._take(row, copy)
        self.strays.take(copy.id)
