"""A transactional sync: all its writes and deletes, and then one commit.

This phase records only intents. The ordinary phases follow, find each intended result on the
target, and record it, just as they would after a crash.
"""

from collections.abc import Iterator

from connectors import sql
from connectors.errors import Refused
from connectors.models import CatalogItem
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
    written: set[int] = set()
    run.staged = written
    try:
        deleted = sum(work.written for work in _stage_all(run, lease))
        if not (reason := _failure(run)):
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
    # The later phases write nothing, so the statistics count it here.
    size = sum(size for (size,) in sql.fetch(CatalogItem, ["size"], "id", written))
    return Work(run.execution.total, written=len(written) + deleted, bytes=size)


def _stage_all(run: Run, lease: Lease) -> Iterator[Work]:
    """Up to the first failure. Of what it does, only deletes count as written yet."""
    execution = run.execution
    tasks = execution.tasks.filter(phase__in=[Phase.WRITE, Phase.DELETE])
    for phase, first, end in list(tasks.values_list("phase", "first", "end")):
        if _failure(run):
            return
        _require_active(run)
        batch = execution.items_between(first, end)
        if phase == Phase.WRITE:
            due = batch.filter(status__in=JobItem.WAITING)
            yield write_items(run, lease, batch, due, SyncWriter)
        else:
            yield delete_items(run, lease, batch)
    if not _failure(run):
        yield catch_up(run, lease)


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
