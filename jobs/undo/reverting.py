"""Take a batch back: decide, record the intent, restore or delete, commit, put the links back."""

import time
from collections.abc import Sequence
from itertools import groupby

from connectors import sql
from connectors.errors import Conflict, ItemError, Orphaned, Retry, Unsure
from connectors.item import Item
from connectors.sensitive import Sensitive
from connectors.writing import Change, Written
from jobs.models import JobItem, Reversal
from jobs.models.execution import JobItemQuerySet
from jobs.run import recording
from jobs.run import rows as job_rows
from jobs.run.blocking import Blockers
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links
from jobs.run.rows import Row, Work
from jobs.run.waiting import back_off
from jobs.run.writing import keep_to_rate, require_same_target
from jobs.undo import recreating, renaming
from jobs.undo.deciding import Decider, Place
from jobs.undo.relinking import Relinker
from jobs.undo.saving import in_full, with_attachments

Status, Action = JobItem.Status, JobItem.Action


def revert(run: Run, lease: Lease, batch: JobItemQuerySet, *, last: bool = False) -> Work:
    """Unless this is their `last` turn, items that the target refuses are postponed."""
    total = Work()
    if rows := job_rows.load(batch.filter(status__in=JobItem.WAITING)):
        require_same_target(run)
        if run.target.capabilities.chooses_ids:
            recreating.follow_clues(run, lease)
    # A level is recorded before the next is decided. Deletes need no such care.
    for _, level in groupby(rows, lambda row: None if row.removal else row.level):
        total += _Reverter(run, lease, list(level), last).revert()
    return total


class _Reverter:
    def __init__(self, run: Run, lease: Lease, rows: list[Row], last: bool) -> None:
        self.run, self.lease, self.rows, self.last = run, lease, rows, last
        self.target, self.chooses_ids = run.target, run.target.capabilities.chooses_ids
        self.decider = Decider(run, rows, last=last)
        self.places = self.decider.places
        self.relinker = Relinker(run, self.decider)
        self.changes: dict[int, Change] = {}
        self.written: dict[int, Written] = {}

    def revert(self) -> Work:
        run, started = self.run, time.monotonic()
        self.decider.decide()
        due = Blockers(run, self.rows).hold_back([row for row in self.rows if _is_due(row)])
        due = [row for row in due if row.action == Action.DELETE or self._prepare(row)]
        if self.chooses_ids:
            renaming.bring_up_to_date(run, list(self.changes.values()))
        if due:
            self._record_intent(due)
            self._carry_out(due)
        done = [row for row in due if row.status in (Status.IMPORTED, Status.DELETED)]
        renamed = self._rename(done)
        settled = [*self.decider.settled, *(row for row in done if row.pk not in renamed)]
        made = [id for written in self.written.values() for id in written.also_created]
        with recording.recorded(run, self.lease, self.rows):
            undone = {row.pk for row in done}
            self.relinker.withdraw([p for r in due if r.pk not in undone for p in self._touched(r)])
            self.relinker.settle([(self.places[row.place], self._held(row)) for row in settled])
            for relinker, place, written in renamed.values():
                relinker.settle([(place, written)])
            if made and run.execution.pair:
                places = {id: run.place_of(id) for id in made}
                Links(run.pair).record_side_creations(places, run.execution.pk)
        keep_to_rate(run, len(due), started)
        size = sum(self.changes[row.pk].item.size for row in done if row.pk in self.changes)
        return Work.on(self.rows, len(done), size)

    def _rename(self, done: list[Row]) -> dict[int, tuple[Relinker, Place, Written]]:
        """By row, for those that have come back under a new id, what settles their links."""
        if not self.chooses_ids:
            return {}
        written = self.written
        rows = [r for r in done if r.pk in written and written[r.pk].id != r.target_id]
        with sql.flushing(always=True), self.lease.holding():
            recreating.store_clues([("", self.places[row.place].left.pk) for row in done])
            for row in rows:
                renaming.rename(self.run, self.changes[row.pk].item, written[row.pk])
                row.note += f" It was {row.target_id}, and the target has given it a new id."
        decider = Decider(self.run, rows, last=self.last)
        relinker = Relinker(self.run, decider)
        return {row.pk: (relinker, decider.places[row.place], written[row.pk]) for row in rows}

    def _prepare(self, row: Row) -> bool:
        place = self.places[row.place]
        assert place.original is not None
        try:
            item, former = recreating.load(place.original), None
            if place.original.moved and (heir := self.places[place.original.heir].existing):
                item = with_attachments(item, in_full(self.run, heir))
                former = heir if self.target.capabilities.moves and not place.existing else None
        except ItemError as error:
            self.decider.fail(row, error)
            return False
        self.changes[row.pk] = Change(item, item.id, place.existing, former=former)
        return True

    def _touched(self, row: Row) -> list[Place]:
        """Its own place, and the one that it moves back from."""
        place, change = self.places[row.place], self.changes.get(row.pk)
        if change and change.former and place.original:
            return [place, self.places[place.original.heir]]
        return [place]

    def _is_in_the_way(self, row: Row) -> bool:
        change = self.changes.get(row.pk)
        return bool(change and change.existing and not self.target.can_update(change))

    def _record_intent(self, rows: list[Row]) -> None:
        updates = (self.changes.get(row.pk) for row in rows)
        self.target.foresee("can_update", ((c,) for c in updates if c and c.existing))
        vacated = [place for row in rows for place in self._touched(row)[1:]]
        vacated += [self.places[row.place] for row in rows if self._is_in_the_way(row)]
        made = []
        if self.chooses_ids:
            restoring = (row for row in rows if row.pk in self.changes)
            changes = {self.places[row.place].left.pk: self.changes[row.pk] for row in restoring}
            made = recreating.make_clues(self.run, changes)
            pks = {self.places[row.place].left.pk: row.pk for row in rows}
            self.run.creating = [(pks[reversal], text) for text, reversal in made]
        with sql.flushing(always=True), self.lease.holding():
            recreating.store_clues(made)
            self.relinker.intend([self.places[row.place] for row in rows], vacated)
            job_rows.save(self.run, rows)
        for row in rows:
            row.counted = (row.status, row.action)

    def _carry_out(self, rows: list[Row]) -> None:
        restoring = [row for row in rows if row.pk in self.changes]
        in_the_way = [row for row in restoring if self._is_in_the_way(row)]
        if in_the_way:
            for row in self._committed(self._attempt(in_the_way, deleting=True)):
                self.changes[row.pk].existing = self.places[row.place].existing = None
        if not restoring:
            for row in self._committed(self._attempt(rows, deleting=True)):
                row.status = Status.DELETED
            return
        staged = self._attempt([row for row in restoring if _is_due(row)], deleting=False)
        self._own_up_to_differences(staged)
        for row in self._committed(staged):
            written, row.status = self.written[row.pk], Status.IMPORTED
            row.digest, row.target_stamp = written.digest, written.stamp
            row.checksums = job_rows.checksums_of(self.changes[row.pk].item)
            remarks = ["Its original is restored.", *written.altered, written.note]
            row.note = self._scrubbed(row, " ".join(filter(None, remarks)))

    def _attempt(self, rows: list[Row], *, deleting: bool) -> list[Row]:
        """Returns those that the target has taken."""
        retries, taken = self.run.job.retries, []
        for attempt in range(retries + 1):
            outcomes = zip(rows, self._ask(rows, deleting) if rows else (), strict=True)
            rows, passing = [], []
            for row, outcome in outcomes:
                repeatable = attempt < retries and not isinstance(outcome, Unsure)
                if isinstance(outcome, Retry) and repeatable:
                    rows.append(row)
                    passing.append(outcome)
                elif isinstance(outcome, ItemError):
                    self._refused(row, outcome)
                else:
                    taken.append(row)
                    if outcome:
                        self.written[row.pk] = outcome
            if not rows:
                break
            back_off(attempt, passing)
        return taken

    def _ask(self, rows: list[Row], deleting: bool) -> Sequence[Written | ItemError | None]:
        if deleting:
            return self.target.delete([self._existing(row) for row in rows])
        return self.target.restore([self.changes[row.pk] for row in rows])

    def _existing(self, row: Row) -> Item:
        item = self.places[row.place].existing
        assert item is not None
        return item

    def _own_up_to_differences(self, rows: list[Row]) -> None:
        """After a crash, an original that did not come back exactly must not pass for an edit."""
        inexact = [
            (self.written[row.pk].digest, place.left.pk)
            for row in rows
            if (place := self.places[row.place]).original
            and place.original.digest != self.written[row.pk].digest
        ]
        if inexact:
            with sql.flushing(always=True), self.lease.holding():
                sql.update(Reversal, ["other_digest"], inexact)

    def _committed(self, rows: list[Row]) -> list[Row]:
        errors = self.target.commit()
        for row in rows:
            written = self.written.get(row.pk)
            if error := errors.get(written.id if written else self._existing(row).id):
                self._refused(row, error)
        return [row for row in rows if _is_due(row)]

    def _refused(self, row: Row, error: ItemError) -> None:
        # What it needs, or what is in its way, may be among the items that are still to come.
        may_pass = isinstance(error, Orphaned | Unsure) or not isinstance(error, Conflict | Retry)
        if may_pass and not self.last:
            row.postpone()
            return
        self.decider.fail(row, error)
        row.error = self._scrubbed(row, row.error)
        if isinstance(error, Orphaned):
            row.status = Status.ORPHANED

    def _scrubbed(self, row: Row, text: str) -> str:
        """A target may quote a value, and rules may have made any from a sensitive one."""
        change, connector = self.changes.get(row.pk), self.run.execution.target
        if change and connector and (self.run.sensitive or connector.sensitive):
            return Sensitive(change.item.attributes).scrub(text, change.item)
        return text

    def _held(self, row: Row) -> Written | None:
        """What is at its place, now that it has ended."""
        place = self.places[row.place]
        if row.pk in self.written or row.status == Status.DELETED or place.existing is None:
            return self.written.get(row.pk)
        digest = place.original.digest if place.original else ""
        return Written(place.existing.id, digest, place.existing.stamp)


def _is_due(row: Row) -> bool:
    return row.status == Status.VALIDATED and not row.blocks
