"""What a batch records before its writes can show on the target, so that a crash hides none."""

from collections.abc import Sequence

from connectors import sql
from connectors.text import escape
from connectors.writing import Written
from jobs.run import clues, outcomes, readdressing
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.rows import Row
from jobs.undo import journal

Staged = tuple[Row, Written, LinkState]


class JournaledLinks(Links):
    def __init__(self, run: Run) -> None:
        super().__init__(run.pair, () if run.staged is None else run.staged)
        self.run = run

    def storing(self, links: Sequence[LinkState], holders: Sequence[int]) -> None:
        if replaced := {*holders, *(link.id for link in links if link.id in self.known)}:
            journal.keep_links(self.run, replaced)

    def ousted(self, ids: Sequence[int]) -> None:
        """What referred to those items now refers to others."""
        if self.run.target.capabilities.references:
            self.mark_referrers_of((pk - self.offset for pk in ids), living=True)


class Intents:
    def __init__(self, run: Run, lease: Lease, links: Links) -> None:
        self.run, self.lease, self.links = run, lease, links

    def link_for(self, row: Row, digest: str) -> LinkState:
        old, execution = row.link, self.run.execution.pk
        creating = row.change.existing is None
        # To the user, completing what this execution created is still that creation.
        completing = old and old.execution_id == execution and old.action
        return LinkState(
            row.catalog_item + self.links.offset,
            escape(row.target_id),
            row.place,
            creating or row.side_created or bool(old and old.created),
            row.revision,
            row.item.stamp,
            old.target_stamp if old else "",
            digest,
            execution_id=execution,
            action=str(completing or row.action),
            intended=True,
            digest_before=(old.digest_before if old.intended else old.digest) if old else "",
            addresses=old.addresses if old else "",
        )

    def announce(self, rows: list[Row], made: Sequence[clues.Stored] = ()) -> None:
        """Record the intent first for writes that will show at once, with no commit to wait for."""
        placed = [row for row in rows if row.target_id]
        if placed or made:
            with sql.flushing(always=True), self.lease.holding():
                self.links.store([self.link_for(row, "") for row in placed])
                clues.store(made)

    def record(self, staged: Sequence[Staged], settled_clues: Sequence[int] = ()) -> None:
        links, place_of = self.links, self.run.place_of
        made = {id: place_of(id) for _, written, _ in staged for id in written.also_created}
        for _, written, _ in staged if made else ():
            # Each is recorded once.
            written.also_created = ()
        moved = {
            row.item.id: row
            for row, _, link in staged
            if row.former_link and row.former_link.target_id != link.target_id
        }
        for row, _, link in staged if moved and self.run.target.capabilities.references else ():
            later = (moved[to] for _, to in row.item.references if to in moved)
            # It was written before the other's new id was known.
            link.stale = any(_may_precede(row, other) for other in later)
        with sql.flushing(always=True), self.lease.holding():
            links.store([link for _, _, link in staged])
            links.record_side_creations(made, self.run.execution.pk)
            if self.run.target.capabilities.references:
                links.await_references({link.id: outcomes.awaited(link) for _, _, link in staged})
                links.mark_referrers_stale(moved)
            if self.run.translator:
                readdressing.announce_changes(self.run, staged)
            clues.drop(settled_clues)


def _may_precede(row: Row, other: Row) -> bool:
    together = row is other or (row.cycle is not None and row.cycle == other.cycle)
    return not together and (row.level or 0) <= (other.level or 0)
