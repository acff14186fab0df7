"""Give a sync its state for a target that is already filled. Nothing is written there.

What matches is adopted. With an uploaded state, the target is known to be a copy of the source at
that token, so items that have changed or gone since then count as Motion's own too.
"""

from functools import cached_property, partial

from connectors import sql
from connectors.models import CatalogItem
from jobs.models import JobItem, Phase, Token
from jobs.run import finishing, writing
from jobs.run.batches import TaskList
from jobs.run.blocking import Blockers
from jobs.run.computing import Computation
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import LinkState
from jobs.run.rows import Row, Work
from jobs.run.selecting import select
from jobs.sync import choosing, phases, tokens
from jobs.sync.deciding import SyncDecider
from jobs.sync.standings import DUE, Standings
from jobs.sync.state_files import StateFile
from jobs.sync.writer import SyncWriter

Status = JobItem.Status


def _uploaded(run: Run) -> StateFile | None:
    record = run.execution.frozen.get("state")
    return StateFile(**record) if record else None


class _Computation(Computation):
    def list_items(self) -> None:
        run, uploaded = self.run, _uploaded(self.run)
        narrow = (lambda _: uploaded.flags(self.catalog.length)) if uploaded else None
        selection = select(run, narrow)
        self.insert(selection)
        standings = Standings(
            bytearray(DUE * bool(flag) for flag in selection.expansion.selected),
            choosing.fingerprint(run),
            tokens.state_of(self.execution.job_id, run.pair).version,
        )
        with self.lease.holding():
            run.update(selection=standings.pack())

    def lay_out(self, tasks: TaskList) -> None:
        tasks.add(Phase.BEGIN)
        tasks.add_writes(self.batches, parallel=self.run.target.capabilities.parallel_writes)
        tasks.add(Phase.FINISH)


class _Decider(SyncDecider):
    # The rows whose target item is taken on trust.
    trusted: set[int]

    def _examine(self, rows: list[Row]) -> list[Row]:
        trusted = {row.pk: row for row in rows if row.pk in self.trusted and not row.link}
        claimants = self.links.claimants(row.place for row in trusted.values())
        for row in list(trusted.values()):
            if row.place in claimants or row.change.existing is None:
                del trusted[row.pk]
            else:
                row.status, row.target_stamp = Status.VALIDATED, row.change.existing.stamp
        return super()._examine([row for row in rows if row.pk not in trusted])

    def _conflict(self, row: Row, differences: list[str]) -> None:
        row.end(Status.DIFFERENT, error=f"The target has a different {', '.join(differences)}.")

    def _update(self, row: Row) -> None:
        row.end(Status.DIFFERENT, error="It has changed since Motion wrote it.")


class _Adopter(SyncWriter):
    def _decider(self) -> SyncDecider:
        decider = _Decider(self.run, self.valid, self._links(), last=True)
        decider.trusted = self._changed_since_upload
        return decider

    @cached_property
    def _changed_since_upload(self) -> set[int]:
        if not (uploaded := _uploaded(self.run)):
            return set()
        rows = {row.catalog_item: row.pk for row in self.rows}
        found = sql.fetch(CatalogItem, ("id", "update_number"), "id", rows)
        return {rows[pk] for pk, number in found if number > uploaded.position}

    def _write_level(self, rows: list[Row], blockers: Blockers) -> None:
        self.decider.decide(rows)
        self._adopt([row for row in rows if row.status == Status.VALIDATED and not row.action])
        for row in rows:
            if row.status == Status.VALIDATED:
                row.end(Status.MISSING, error="The target does not have it.")

    def _adopted(self, row: Row, link: LinkState) -> None:
        link.created |= bool(_uploaded(self.run))
        if row.pk in self._changed_since_upload:
            link.source_stamp, link.stale = "", True
        super()._adopted(row, link)
        if link.stale:
            row.note = (
                "Adopted as it was at the uploaded token. The next sync brings it up to date."
            )

    def _commit(self) -> list[tuple[Row, LinkState]]:
        return []


def _begin(run: Run, lease: Lease) -> Work:
    with lease.holding():
        tokens.claim(run.execution)
    writing.bind(run, lease)
    return Work()


def _finish(run: Run, lease: Lease) -> Work:
    uploaded = _uploaded(run)
    with lease.holding():
        finishing.hold_arrived(run)
        if uploaded:
            phases.advance(run, uploaded.position, Token.Reason.UPLOADED)
        else:
            phases.advance(run, run.execution.update_number or 0, Token.Reason.ADOPTED)
    return Work()


PHASES = {
    Phase.COMPUTE: _Computation.phase,
    Phase.BEGIN: _begin,
    Phase.WRITE: partial(writing.write_batch, writer=_Adopter),
    Phase.FINISH: _finish,
}
