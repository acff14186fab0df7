"""A deletion job's phases. A sync shares the deciding and the guard."""

from collections.abc import Container, Iterable
from dataclasses import replace

from connectors import sql
from jobs.models import Execution, JobItem, Phase
from jobs.removing import clearing, guard, listing
from jobs.removing.deciding import RemovalDecider
from jobs.removing.deleting import delete_batch
from jobs.run import recording, routing
from jobs.run import rows as job_rows
from jobs.run.batches import TaskList
from jobs.run.computing import Computation
from jobs.run.context import Held, Run
from jobs.run.leases import Lease
from jobs.run.rows import Work
from jobs.run.selecting import select

Status, Removal = JobItem.Status, JobItem.Removal


class _Computation(Computation):
    def list_items(self) -> None:
        selection = select(self.run)
        removal = Removal.OWN if self.execution.is_in_place else Removal.LINKED
        leaving = selection.expansion.selected
        listing.add(self.run, self.lease, self.catalog, leaving, removal, selection)

    def route(self, also: Iterable[routing.Taken] = ()) -> None:
        """The target knows its items again only in the shape in which they were written."""
        execution = self.execution
        writers = Execution.objects.filter(pair=execution.pair_id, type__in=Execution.MOVING)
        if execution.pair_id and (writer := writers.exclude(actions={}).first()):
            frozen = execution.frozen | {"scripted": bool(writer.spec.script_id)}
            with self.lease.holding():
                self.run.update(encoded_shape=writer.encoded_shape, frozen=frozen)
            self.run.forget_target()

    def lay_out(self, tasks: TaskList) -> None:
        tasks.add(Phase.CHECK)
        tasks.add(Phase.BEGIN)
        tasks.add_closing()


def decide_removals(run: Run, lease: Lease, adopted: Container[str] = ()) -> Work:
    """`adopted` has the places whose items stay, since other source items take them over."""
    undecided = run.execution.items.filter(status=Status.COMPUTED)
    pks = undecided.filter(removal__in=[Removal.LINKED, Removal.OWN]).values_list("pk", flat=True)
    total = Work()
    for chunk in sql.chunked(list(pks)):
        rows = job_rows.load(JobItem.objects.filter(pk__in=chunk))
        RemovalDecider(run, rows).decide()
        for row in rows:
            if row.place in adopted and row.status != Status.FAILED:
                row.end(Status.VALIDATED, note="Another item takes its target item over.")
        recording.record(run, lease, rows)
        total += replace(Work.on(rows), items=0)
    return total


def warn_of_hold(run: Run) -> None:
    if run.execution.until and (objection := guard.objection(run.execution)):
        run.note(objection)


def require_allowed(run: Run, lease: Lease) -> Work:
    if objection := guard.objection(run.execution):
        raise Held(objection)
    return Work()


def _check(run: Run, lease: Lease) -> Work:
    work = decide_removals(run, lease)
    listing.add_tasks(run, lease)
    warn_of_hold(run)
    return replace(work, items=run.execution.total)


def _catch_up(run: Run, lease: Lease) -> Work:
    return clearing.clear(run, lease, last=True)


def _finish(run: Run, lease: Lease) -> Work:
    remarks = run.target.end(())
    with lease.holding():
        clearing.forget_freed_orphans(run)
        run.update(closing_notes=remarks)
    return Work()


PHASES = {
    Phase.COMPUTE: _Computation.phase,
    Phase.CHECK: _check,
    Phase.BEGIN: require_allowed,
    Phase.DELETE: delete_batch,
    Phase.CATCH_UP: _catch_up,
    Phase.FINISH: _finish,
}
