"""A transactional sync: all its writes and deletes, and then one commit.

This phase records only intents. The ordinary phases follow, find each intended result on the
target, and record it, just as they would after a crash.
"""

from connectors.errors import Refused
from connectors.text import escape
from jobs.models import Execution, JobItem, Phase
from jobs.removing.deleting import delete_items
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import Work
from jobs.run.writing import write_items
from jobs.sync.catching_up import catch_up
from jobs.sync.writer import SyncWriter

Status = JobItem.Status


def stage(run: Run, lease: Lease) -> Work:
    run.staged = set()
    try:
        reason = _stage_all(run, lease)
        if not reason:
            with lease.holding():
                _require_active(run)
            errors = run.target.commit()
            reason = str(next(iter(errors.values()), ""))
    finally:
        run.staged = None
        run.target.rollback()
    if reason:
        _give_up(run, lease, reason)
    return Work(run.execution.total)


def _stage_all(run: Run, lease: Lease) -> str:
    """Returns why it cannot be committed, if so."""
    execution = run.execution
    tasks = execution.tasks.filter(phase__in=[Phase.WRITE, Phase.DELETE])
    for phase, first, end in list(tasks.values_list("phase", "first", "end")):
        if reason := _failure(run):
            return reason
        _require_active(run)
        batch = execution.items_between(first, end)
        if phase == Phase.WRITE:
            write_items(run, lease, batch, batch.filter(status__in=JobItem.WAITING), SyncWriter)
        else:
            delete_items(run, lease, batch)
    if not _failure(run):
        catch_up(run, lease)
    return _failure(run)


def _failure(run: Run) -> str:
    failed = run.execution.items.filter(status__in=JobItem.UNSETTLED).order_by()
    id = failed.values_list("source_id", flat=True)[:1]
    return f"{id[0]} did not go through." if id else ""


def _require_active(run: Run) -> None:
    if not Execution.objects.filter(pk=run.execution.pk, status__in=Execution.ACTIVE).exists():
        raise Refused("The execution was stopped, and its transaction rolled back.")


def _give_up(run: Run, lease: Lease, reason: str) -> None:
    cause = "The sync is one transaction, which was rolled back."
    with lease.holding():
        run.execution.items.filter(status__in=JobItem.WAITING).update(
            status=Status.FAILED_BY_REFERENCE,
            action="",
            blocks=False,
            cause=cause,
            error=escape(f"{cause} {reason}"),
        )
        run.execution.recount()
        later = [Phase.WRITE, Phase.DELETE, Phase.CATCH_UP, Phase.FINISH]
        run.execution.tasks.filter(phase__in=later).update(done=True)
