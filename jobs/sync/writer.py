"""Write a sync's batch. The job holds what it writes, and remembers the copies left behind."""

from collections.abc import Sequence
from enum import Enum, auto

from connectors import sql
from connectors.errors import Conflict, ItemError, Retry, Unsupported
from connectors.text import escape
from jobs.models import Hold, JobItem, Link, Remnant
from jobs.run import links as stored_links
from jobs.run.context import Run
from jobs.run.intents import JournaledLinks
from jobs.run.leases import Lease
from jobs.run.links import LinkState
from jobs.run.rows import Row
from jobs.run.writer import Writer
from jobs.sync import tokens
from jobs.sync.deciding import SyncDecider
from jobs.undo import journal

Status = JobItem.Status


class Turn(Enum):
    FIRST = auto()
    # For postponed items, after the deletes. On the last, nothing is postponed again.
    AGAIN = auto()
    LAST = auto()
    # For items whose references can now be filled in.
    LATE = auto()


class _HeldLinks(JournaledLinks):
    def __init__(self, writer: "SyncWriter") -> None:
        super().__init__(writer.run)
        self.writer = writer

    def store(self, links: Sequence[LinkState] = ()) -> None:
        """With the hold, or an item that left after a crash would stay on the target for good."""
        ids = [link.id for link in (*self.settled, *links)]
        super().store(links)
        if not self.writer.late:
            job = self.run.execution.job_id
            sql.insert(Hold, ("link", "job"), [(id, job) for id in ids], if_new=True)

    def storing(self, links: Sequence[LinkState], holders: Sequence[int]) -> None:
        super().storing(links, holders)
        stored, leaving = {link.id - self.offset for link in links}, self.writer.decider.leaving
        moves = [r for r in self.writer.rows if r.pk in leaving and r.catalog_item in stored]
        # The old id of a moved item has a job item of its own, which deletes what is left.
        stored_links.mark_leaving(row.partner + self.offset for row in moves if row.partner)
        left = [(row.catalog_item, leaving[row.pk]) for row in moves if not row.partner]
        if self.run.staged is not None:
            # Should the transaction not commit, what it deleted to make way is there again.
            ousted = self.at(link.place for link in links if not link.target_stamp).values()
            left += [(o.id - self.offset, o) for o in ousted if o.target_stamp and o.created]
        _leave(self.run, [_remnant(self.run, *each) for each in left])


class SyncWriter(Writer):
    decider: SyncDecider

    def __init__(
        self, run: Run, lease: Lease, rows: Sequence[Row], turn: Turn = Turn.FIRST
    ) -> None:
        tokens.require_current(run.execution)
        self.turn = turn
        super().__init__(run, lease, rows, late=turn == Turn.LATE)

    def _decider(self) -> SyncDecider:
        last = self.turn in (Turn.LAST, Turn.LATE)
        return SyncDecider(self.run, self.valid, self._links(), late=self.late, last=last)

    def _links(self) -> JournaledLinks:
        return _HeldLinks(self)

    def _strays(self, row: Row) -> bool:
        # How a postponed item gets its place depends on what has left it by then.
        waited = row.blocks or self.turn != Turn.FIRST
        return (row.overwrites or not waited) and super()._strays(row)

    def _rejected(self, row: Row, error: ItemError) -> None:
        # A unique value may belong to an item that is about to change or leave.
        may_pass = self.target.capabilities.references and self.turn == Turn.FIRST
        if may_pass and not isinstance(error, Retry | Conflict | Unsupported):
            row.postpone()
        else:
            super()._rejected(row, error)

    def _commit(self) -> list[tuple[Row, LinkState]]:
        if self.run.staged is None:
            return super()._commit()
        for row, _, _ in self.staged:
            self.run.staged.add(row.catalog_item)
        return []

    def _store(self, written: Sequence[LinkState]) -> None:
        super()._store(written)
        replacing = [row for row in self.decider.replacing if row.status == Status.VALIDATED]
        if not replacing:
            return
        remnants = []
        for row in replacing:
            digest = row.link.digest if row.link and not row.overwrites else ""
            link = LinkState(
                0, escape(row.target_id), row.place, True, 0, "", row.target_stamp, digest
            )
            remnants.append(_remnant(self.run, row.catalog_item, link, in_the_way=True))
        ids = [link.id for link in self.links.at(row.place for row in replacing).values()]
        journal.keep_links(self.run, ids)
        stored_links.forget(Link.objects.filter(pk__in=ids))
        _leave(self.run, remnants)


def _remnant(run: Run, catalog_item: int, link: LinkState, *, in_the_way: bool = False) -> Remnant:
    return Remnant(
        pair=run.pair,
        catalog_item_id=catalog_item,
        target_id=link.target_id,
        place=link.place,
        target_stamp=link.target_stamp,
        digest=link.digest,
        in_the_way=in_the_way,
        job_id=run.execution.job_id,
        execution_id=run.execution.pk,
    )


def _leave(run: Run, remnants: Sequence[Remnant]) -> None:
    by_place = {remnant.place: remnant for remnant in remnants}
    for places in sql.chunked(by_place):
        run.pair.remnants.filter(place__in=places).delete()
    Remnant.objects.bulk_create(by_place.values(), batch_size=500)
