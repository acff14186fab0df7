"""Read the target back against what an execution wrote."""

import time

from connectors import sql
from connectors.errors import ItemError
from connectors.text import unescape
from jobs.models import JobItem, Phase, Task
from jobs.run import recording
from jobs.run import rows as job_rows
from jobs.run.batches import TaskList, cut_by_size, shared_size
from jobs.run.computing import start_over
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links
from jobs.run.rows import COPIED_FROM_CATALOG, Row, Work
from jobs.run.writing import keep_to_rate

Status = JobItem.Status
_COPIED = (
    *COPIED_FROM_CATALOG,
    *("newer_data", "via", "via_item", "via_reference", "level"),
    *("target_id", "digest", "checksums", "target_attributes", "reshaped"),
    *("removal", "place"),
)


def list_written(run: Run, lease: Lease) -> Work:
    execution, written = run.execution, run.execution.verifies
    assert written is not None
    start_over(run, lease)
    done = written.items_between().filter(status__in=[*JobItem.ARRIVED, Status.DELETED])
    sizes = done.values_list("pk", "size").iterator()
    items, batches = cut_by_size(sizes, run.rate_limit, shared_size(execution, written.total))
    rows = ((execution.base + position, execution.pk, pk) for position, pk in enumerate(items))
    for chunk in sql.chunked(rows, 20_000):
        with lease.holding():
            copied = {name: name for name in _COPIED}
            sql.insert_copies(JobItem, ("id", "execution"), chunk, JobItem, copied)

    tasks = TaskList(lease.task)
    tasks.add_independent(Phase.VERIFY, batches)
    with lease.holding():
        Task.objects.bulk_create(tasks.tasks)
        execution.recount()
        if left := written.total - len(items):
            run.note(f"Items that execution {written.pk} did not move are not checked: {left:,}.")
    return Work(len(items))


def verify_batch(run: Run, lease: Lease) -> Work:
    started = time.monotonic()
    batch = run.execution.items_between(lease.task.first, lease.task.end)
    rows = job_rows.load(batch.filter(status=Status.COMPUTED))
    digests = run.target.digest([row.target_id for row in rows])
    links = Links(run.pair).of(row.catalog_item for row in rows)
    successors = Links(run.pair).claimants(row.place for row in rows if row.removal)
    for row in rows:
        digest, link = digests.get(row.target_id), links.get(row.catalog_item)
        if row.removal and not isinstance(digest, ItemError):
            _verify_gone(row, digest is None, successors.get(row.place))
        elif digest == row.digest:
            row.end(Status.EQUAL)
        elif digest is None:
            row.end(Status.MISSING, error="It is no longer on the target.")
        elif isinstance(digest, ItemError):
            row.fail("verify", digest)
        elif link and link.digest == digest and link.action:
            row.end(Status.DIFFERENT, error=f"Execution {link.execution_id} has written it again.")
        else:
            row.end(
                Status.DIFFERENT, error="The target holds something other than what was written."
            )
    recording.record(run, lease, rows)
    keep_to_rate(run, len(rows), started)
    return Work.on(rows, bytes=sum(row.item.size for row in rows))


def _verify_gone(row: Row, gone: bool, successor: str | None) -> None:
    if gone:
        row.end(Status.NOT_PRESENT, note="It is gone from the target.")
    elif successor:
        row.end(Status.NOT_PRESENT, note=f"Its place now belongs to {unescape(successor)}.")
    else:
        row.end(Status.DIFFERENT, error="It was deleted, and the target has it again.")


PHASES = {Phase.COMPUTE: list_written, Phase.VERIFY: verify_batch}
