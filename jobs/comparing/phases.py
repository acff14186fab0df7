"""A comparison's phases. They only look: no target is written, and no link is changed."""

import time
from collections.abc import Sequence
from functools import partial

from jobs.comparing.extras import list_extras
from jobs.comparing.judging import Judge
from jobs.models import JobItem, Phase
from jobs.run import recording
from jobs.run import rows as job_rows
from jobs.run.batches import TaskList
from jobs.run.computing import Computation
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import Row, Work
from jobs.run.transforming import transform
from jobs.run.writing import keep_to_rate


class _Computation(Computation):
    def lay_out(self, tasks: TaskList) -> None:
        tasks.add_independent(Phase.COMPARE, self.batches)
        tasks.add(Phase.FINISH)


def _compare_batch(run: Run, lease: Lease) -> Work:
    batch = run.execution.items_between(lease.task.first, lease.task.end)
    work = _compare(run, lease, job_rows.load(batch.filter(status__in=JobItem.WAITING)))
    if run.error_handler:
        from jobs.run.repairing import repair

        repair(run, lease, batch, partial(_compare, run, lease))
        work.errors = batch.filter(status__in=JobItem.ATTENTION).count()
    return work


def _compare(run: Run, lease: Lease, rows: Sequence[Row]) -> Work:
    started = time.monotonic()
    Judge(run).judge(transform(run, rows))
    recording.record(run, lease, rows)
    keep_to_rate(run, len(rows), started)
    return Work.on(rows, bytes=sum(row.item.size for row in rows))


PHASES = {
    Phase.COMPUTE: _Computation.phase,
    Phase.COMPARE: _compare_batch,
    Phase.FINISH: list_extras,
}
