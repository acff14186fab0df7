"""Delete a batch: decide again, save the originals, delete, and drop the links."""

import time
from collections.abc import Sequence

from connectors import sql
from connectors.errors import ItemError, Orphaned, Retry
from connectors.models import CatalogItem
from connectors.text import escape
from jobs.models import Hold, JobItem, Link, Orphan, Remnant
from jobs.models.execution import JobItemQuerySet
from jobs.removing import versions
from jobs.removing.deciding import Ending, RemovalDecider
from jobs.run import links, recording
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.extras import pairs_on_target
from jobs.run.leases import Lease
from jobs.run.rows import Row, Work
from jobs.run.waiting import back_off
from jobs.run.writing import keep_to_rate, require_same_target
from jobs.undo import journal

Status, Removal = JobItem.Status, JobItem.Removal


def delete_batch(run: Run, lease: Lease) -> Work:
    return delete_items(run, lease, run.execution.items_between(lease.task.first, lease.task.end))


def delete_items(run: Run, lease: Lease, batch: JobItemQuerySet, *, last: bool = False) -> Work:
    """Unless this is their `last` turn, items that others still refer to are postponed."""
    rows = job_rows.load(batch.filter(status__in=JobItem.WAITING))
    work = _Remover(run, lease, rows, last).remove() if rows else Work()
    if run.error_handler and rows:
        from jobs.run.repairing import repair

        failed = batch.filter(pk__in=[row.pk for row in rows if row.error])
        work += repair(run, lease, failed, lambda again: _Remover(run, lease, again, last).remove())
    return work


class _Remover:
    def __init__(self, run: Run, lease: Lease, rows: Sequence[Row], last: bool) -> None:
        self.run, self.lease, self.rows, self.last = run, lease, rows, last
        self.decider = RemovalDecider(run, rows)
        self.doomed, self.endings = self.decider.doomed, self.decider.endings
        self.orphans: list[Orphan] = []

    def remove(self) -> Work:
        run, started = self.run, time.monotonic()
        require_same_target(run)
        shown = {
            r.pk: (r.action, r.target_stamp) for r in self.rows if r.status == Status.VALIDATED
        }
        self.decider.decide()
        due = [row for row in self.rows if row.pk in self.doomed and self._is_as_shown(row, shown)]
        due, ahead = self._with_heirs_arrived(due), []
        if run.target.capabilities.versions:
            later = versions.of_later_batches(run, due, self.rows)
            ahead = [row for row in later.rows if row.pk in later.doomed]
            self.doomed |= later.doomed
        due = self._keep_originals(due, ahead)
        marked = _link_ids(due)
        if due:
            with sql.flushing(always=True), self.lease.holding():
                journal.keep_links(run, [*marked, *_link_ids(ahead)])
                links.mark_leaving([*marked, *_link_ids(ahead)])
        deleted = self._delete_in_turn(due)
        # In a transactional sync the items end in the pass that follows its commit.
        ending = [row for row in self.rows if row.pk in self.endings and run.staged is None]
        for row in ending:
            row.status, row.note, _ = self.endings[row.pk]
        with recording.recorded(run, self.lease, self.rows):
            links.mark_leaving({*marked} - {*_link_ids(deleted)}, leaving=False)
            self._drop_links(ending)
            self._record_orphans()
        keep_to_rate(run, len(due), started)
        return Work.on(self.rows, len(deleted))

    def _is_as_shown(self, row: Row, shown: dict[int, tuple[str, str]]) -> bool:
        """The guard counted the deletes that were decided, and a plan showed no others."""
        if row.pk not in shown or row.removal == Removal.COPY:
            return True
        action, stamp = shown[row.pk]
        edited = row.overwrites and stamp != row.target_stamp
        if edited and self.run.execution.from_plan:
            row.hold_back("on the target")
        elif not (action or row.partner):
            row.end(Status.SKIPPED, note="Its delete was not foreseen. The next run decides.")
        return bool(row.action)

    def _with_heirs_arrived(self, rows: list[Row]) -> list[Row]:
        """What is left behind by a move goes only when the item is at its new place."""
        heirs = {row.pk: row.partner for row in rows if row.partner}
        if not heirs:
            return rows
        found = links.Links(self.run.pair).of(heirs.values())
        arrived = {pk for pk, link in found.items() if not link.intended}
        names = dict(sql.fetch(CatalogItem, ("id", "systemid"), "id", heirs.values()))
        for row in rows:
            heir = heirs.get(row.pk)
            if heir is None or heir in arrived or heir in (self.run.staged or ()):
                continue
            if self.last:
                error = f"It stays until {names[heir]} has arrived at its new place."
                row.end(Status.FAILED_BY_REFERENCE, error=error)
            else:
                row.postpone()
        return [row for row in rows if row.action and not row.blocks]

    def _keep_originals(self, rows: list[Row], ahead: list[Row]) -> list[Row]:
        """`ahead` has versions of later batches, which their documents may take along."""
        replaced = [journal.Replaced(row, self.doomed[row.pk]) for row in (*rows, *ahead)]
        errors = journal.keep_originals(self.run, self.lease, replaced) if rows else {}
        unsaved = {r.source.version_of: errors[r.pk] for r, _ in replaced if r.pk in errors}
        for row in rows:
            if error := errors.get(row.pk) or unsaved.get(row.source.id):
                row.fail("save", error)
        return [row for row in rows if row.action]

    def _delete_in_turn(self, rows: list[Row]) -> list[Row]:
        if not self.run.target.capabilities.versions:
            return self._delete(rows) if rows else []
        earlier = [row for row in rows if row.source.version_of]
        self._delete([row for row in rows if not row.source.version_of])
        self._delete(versions.free_to_go(self.run, earlier, self.decider, self.last))
        return [row for row in rows if row.action and row.pk in self.endings]

    def _delete(self, rows: list[Row]) -> list[Row]:
        target, retries, done = self.run.target, self.run.job.retries, []
        for attempt in range(retries + 1):
            outcomes = zip(rows, target.delete([self.doomed[r.pk] for r in rows]), strict=True)
            rows, passing = [], []
            for row, error in outcomes:
                if error is None:
                    done.append(row)
                elif isinstance(error, Retry) and attempt < retries:
                    rows.append(row)
                    passing.append(error)
                else:
                    self._refused(row, error)
            if not rows:
                break
            back_off(attempt, passing)
        errors = target.commit() if self.run.staged is None else {}
        for row in done:
            if row.target_id in errors:
                row.fail("delete", errors[row.target_id])
            else:
                self.endings[row.pk] = Ending(Status.DELETED, "")
        return [row for row in done if row.action]

    def _refused(self, row: Row, error: ItemError) -> None:
        if not isinstance(error, Orphaned):
            row.fail("delete", error)
        elif not self.last:
            self.run.referrers[row.place] = error.referrers
            row.postpone()
        else:
            row.end(Status.ORPHANED, error=str(error))
            orphan = Orphan(
                job_id=self.run.execution.job_id,
                source_id=escape(row.source.id),
                target_id=escape(row.target_id),
                place=row.place,
                referrers=list(map(escape, error.referrers)),
                remark=escape(row.error),
                update_number=self.run.execution.update_number or 0,
            )
            self.orphans.append(orphan)

    def _drop_links(self, rows: list[Row]) -> None:
        run = self.run
        released = _link_ids([row for row in rows if self.endings[row.pk].releases])
        dropped = {*_link_ids(rows)} - {*released}
        gone = [row.place for row in rows if row.status == Status.DELETED]
        for pair in pairs_on_target(run) if run.execution.is_in_place else ():
            dropped.update(pk for (pk,) in sql.fetch(Link, ("id",), "place", gone, pair=pair.pk))
        heirs = self.decider.heirs if rows else set()
        journal.keep_links(run, [*released, *dropped, *heirs])
        for chunk in sql.chunked(heirs):
            Link.objects.filter(pk__in=chunk).update(created=True)
        for chunk in sql.chunked(released):
            Hold.objects.filter(link__in=chunk, job=run.execution.job_id).delete()
        for chunk in sql.chunked(dropped):
            links.forget(Link.objects.filter(pk__in=chunk))
        left = (self.decider.remnants.get(row.place) for row in rows if row.removal == Removal.COPY)
        for chunk in sql.chunked(remnant.pk for remnant in left if remnant):
            Remnant.objects.filter(pk__in=chunk).delete()

    def _record_orphans(self) -> None:
        Orphan.objects.bulk_create(
            self.orphans,
            update_conflicts=True,
            unique_fields=["job", "place"],
            update_fields=["referrers", "remark"],
        )


def _link_ids(rows: Sequence[Row]) -> list[int]:
    return [row.link.id for row in rows if row.link and row.removal == Removal.LINKED]
