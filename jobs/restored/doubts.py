"""Which items a lost execution may have created. None of them is created again unasked."""

from collections.abc import Iterable
from datetime import timedelta

from connectors import clock
from connectors.errors import Refused
from jobs.models import Execution, JobItem, Restore
from jobs.run.context import Run
from jobs.run.resolutions import keeps_source
from jobs.run.rows import Row

# For so long, a job that the backup lacks may be one that has been set up for the second time.
_RECENT = timedelta(days=30)
_STEP = "restore"


def unheard_restore(execution: Execution) -> Restore | None:
    """One that concerns the execution's links, and has not yet cast doubt on them."""
    assert execution.pair is not None
    restore = Restore.objects.filter(pk__gt=execution.pair.restore_id).last()
    if restore is None:
        return None
    known = execution.pair.pk <= restore.last_pair or execution.job_id <= restore.last_job
    return restore if known or restore.restored_at > clock.now() - _RECENT else None


def creates_anew(row: Row) -> bool:
    """Whether its write would make a second copy, and not find the first in its way."""
    return row.action == JobItem.Action.CREATE and not (row.target_id or row.blocks)


def hold_back(run: Run, rows: Iterable[Row]) -> None:
    for row in rows if run.pair.doubts else ():
        if creates_anew(row) and run.pair.is_doubted(row.catalog_item):
            # So that only a resolution of this very conflict counts.
            row.target_stamp = f"{_STEP} {run.pair.restore_id}"
            resolved = row.resolution and row.resolution.overruled_stamp == row.target_stamp
            if not (resolved and keeps_source(row)):
                error = (
                    "Motion was restored from a backup, and cannot tell whether it has written "
                    "this item since. The execution's notes name what may be an earlier copy. "
                    "If one is, delete it on the target and run the job again. If none is, keep "
                    "the source."
                )
                row.end(JobItem.Status.CONFLICT, error=error, blocks=True)
                row.step = _STEP


def predates_restore(execution: Execution) -> bool:
    return Restore.objects.filter(last_execution__gte=execution.pk).exists()


def require_not_outdated(execution: Execution) -> None:
    kinds = (*Execution.CHANGING, Execution.Type.ADOPTION)
    if execution.type in kinds and predates_restore(execution):
        raise Refused(
            f"Execution {execution.pk} comes from a backup, and the target may have moved on "
            "since. Run its job again."
        )
