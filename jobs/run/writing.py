"""The phases that write: begin, and then batch after batch."""

import time
from collections.abc import Sequence
from functools import partial

from connectors.models import Catalog
from jobs.models import JobItem
from jobs.models.execution import JobItemQuerySet
from jobs.run import binding
from jobs.run import rows as job_rows
from jobs.run.context import Run, require_writable
from jobs.run.leases import Lease
from jobs.run.rows import Row, Work
from jobs.run.writer import MakeWriter, Writer

Status = JobItem.Status


def begin(run: Run, lease: Lease) -> Work:
    require_same_target(run)
    run.target.begin()
    bind(run, lease)
    return Work()


def bind(run: Run, lease: Lease) -> None:
    """From here on, links rely on both stores."""
    pair, store = run.pair, run.target.store()
    with lease.holding():
        pair.target_instance = store.instance
        pair.save(update_fields=["target_instance"])
        if not run.target.capabilities.snapshots:
            Catalog.objects.filter(pk=pair.catalog_id).update(bound=True)


def require_same_target(run: Run) -> None:
    """The connector may have been locked, or its store unmounted, since the execution began."""
    assert run.execution.target is not None
    run.execution.target.refresh_from_db(fields=["read_only", "read_only_tags"])
    require_writable(run.execution.target, run.job.target_tag)
    if run.execution.pair and not run.target.capabilities.snapshots:
        binding.check_target(run.pair, run.job, run.target.store())


def write_batch(run: Run, lease: Lease, writer: MakeWriter = Writer) -> Work:
    batch = run.execution.items_between(lease.task.first, lease.task.end)
    return write_items(run, lease, batch, batch.filter(status__in=JobItem.WAITING), writer)


def write_items(
    run: Run, lease: Lease, batch: JobItemQuerySet, due: JobItemQuerySet, writer: MakeWriter
) -> Work:
    """Write those of a batch that are due, and let the error handler see the batch's failures."""
    rows = job_rows.load(due)
    work = write_rows(run, lease, writer, rows) if rows else Work()
    if run.error_handler:
        from jobs.run.repairing import repair

        work += repair(run, lease, batch, partial(write_rows, run, lease, writer))
        work.errors = batch.filter(status__in=JobItem.ATTENTION).count()
    return work


def write_rows(run: Run, lease: Lease, writer: MakeWriter, rows: Sequence[Row]) -> Work:
    started = time.monotonic()
    require_same_target(run)
    work = writer(run, lease, rows).write()
    if run.script:
        run.script.release()
    keep_to_rate(run, sum(row.status != Status.UNCHANGED for row in rows), started)
    return work


def keep_to_rate(run: Run, items: int, started: float) -> None:
    """The lease is still held, so no other runner can use the connector meanwhile."""
    if run.rate_limit:
        time.sleep(max(0, started + items / run.rate_limit - time.monotonic()))
