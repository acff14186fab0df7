"""A script job's phases: its script runs on one item after another, in dependency order.

Motion cannot tell what a script has done, so it records each item at once. A crash then repeats at
most the item that it cut short.
"""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from connectors import sql
from connectors.errors import ItemError
from connectors.item import Item
from connectors.text import unescape
from jobs.models import JobItem, Phase
from jobs.run import recording
from jobs.run import rows as job_rows
from jobs.run.batches import Batches, TaskList
from jobs.run.computing import Computation
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.reading import fetch
from jobs.run.repairing import repair
from jobs.run.rows import Row, Work
from jobs.run.writing import keep_to_rate
from jobs.scripts import relaying
from jobs.scripts.host import End

Status = JobItem.Status
_OWN_FAULT = (Status.FAILED, Status.CONFLICT)


class _Computation(Computation):
    def __init__(self, run: Run, lease: Lease) -> None:
        super().__init__(run, lease)
        self.batches = Batches(run.rate_limit, run.job.batch_size)
        # Its script changes the source, and a new selection would forget what is processed.
        self.execution.reselect = False

    def lay_out(self, tasks: TaskList) -> None:
        for first, end in self.batches.ranges():
            tasks.add(Phase.PROCESS, first=first, end=end)


def _process_batch(run: Run, lease: Lease) -> Work:
    started = time.monotonic()
    run.execution.source.refresh_from_db(fields=["read_only", "read_only_tags"])
    batch = run.execution.items_between(lease.task.first, lease.task.end)
    pks = list(batch.filter(status__in=JobItem.WAITING).values_list("pk", flat=True))
    # An earlier attempt at this batch may have been cut short in the handler.
    if run.error_handler and (last := batch.filter(status__in=_OWN_FAULT).order_by("pk").last()):
        _repair(run, lease, last.pk)
    for pk in pks:
        work = _process(run, lease, job_rows.load(JobItem.objects.filter(pk=pk)))
        if run.error_handler and work.errors:
            # At once, since the next item may require this one.
            _repair(run, lease, pk)
    keep_to_rate(run, len(pks), started)
    return Work(len(pks), batch.filter(pk__in=pks, status__in=JobItem.ATTENTION).count())


def _repair(run: Run, lease: Lease, pk: int) -> None:
    failed = JobItem.objects.filter(pk=pk, status__in=_OWN_FAULT)
    repair(run, lease, failed, partial(_process, run, lease))


def _process(run: Run, lease: Lease, rows: Sequence[Row]) -> Work:
    assert run.own_script is not None
    execution = run.execution
    connector = End.of(execution.source, execution.source_pin, run.job.source_options)
    for row in fetch(run, [row for row in rows if not _held_back(run, row)]):
        try:
            with run.scripting(row.source):
                if relaying.runs_there(run.own_script.program, execution.source):
                    relaying.run_there(run.own_script, run.source, _repaired(row), connector)
                else:
                    run.own_script.run_job(_repaired(row), connector)
        except ItemError as error:
            # Raises if the script only ran into an outage, as by waiting past its limit.
            run.source.check()
            row.fail("script", error)
        else:
            row.end(Status.PROCESSED)
    recording.record(run, lease, rows)
    return Work.on(rows)


def _held_back(run: Run, row: Row) -> bool:
    if not run.job.mark_failed_by_reference:
        return False
    pks = [run.execution.base + int(position) for position in row.requires.split()]
    for id, blocks in sql.fetch(JobItem, ("source_id", "blocks"), "id", pks):
        if blocks:
            error = f"It requires {unescape(id)}, which was not processed."
            row.end(Status.FAILED_BY_REFERENCE, error=error, blocks=True)
            return True
    return False


def _repaired(row: Row) -> Item:
    item = row.source
    if row.repair is None:
        return item
    attributes = item.attributes | row.repair.attributes
    return replace(item, attributes=attributes, body=row.repair.body or item.body)


PHASES = {Phase.COMPUTE: _Computation.phase, Phase.PROCESS: _process_batch}
