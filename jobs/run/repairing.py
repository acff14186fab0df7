"""Hand a batch's failed items to the job's error handler, and write again those that it asks for.

This follows the batch's commit, so that the handler meets no open transaction on the target.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from connectors.errors import ItemError
from connectors.text import escape, unescape
from jobs.models import JobItem
from jobs.models.execution import JobItemQuerySet
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.reading import fetch
from jobs.run.rows import Row, Work
from jobs.scripts.host import End, Repair

Status = JobItem.Status


def repair(
    run: Run, lease: Lease, batch: JobItemQuerySet, write: Callable[[Sequence[Row]], Work]
) -> Work:
    total = Work()
    repairs: dict[int, Repair] = {}
    failed = batch.filter(status__in=[Status.FAILED, Status.CONFLICT])
    for attempt in range(1, max(run.job.retries, 1) + 1):
        faults = {
            pk: (step, error) for pk, step, error in failed.values_list("pk", "step", "error")
        }
        asked = {}
        for row in job_rows.load(failed):
            if attempt == 1 or row.pk in repairs:
                step, error = faults[row.pk]
                if answer := _ask(run, lease, row, step or "decide", unescape(error), attempt):
                    earlier = repairs.get(row.pk) or Repair({}, None)
                    attributes = earlier.attributes | answer.attributes
                    asked[row.pk] = Repair(attributes, answer.body or earlier.body)
        repairs = asked
        # What an earlier batch's failure held back may be free by now, too.
        if not repairs and attempt > 1:
            break
        rows = job_rows.load(
            batch.filter(pk__in=repairs) | batch.filter(status=Status.FAILED_BY_REFERENCE)
        )
        for row in rows:
            row.status, row.repair = Status.COMPUTED, repairs.get(row.pk)
        if rows:
            total += replace(write(rows), items=0)
    return total


def _ask(run: Run, lease: Lease, row: Row, step: str, error: str, attempt: int) -> Repair | None:
    execution, job = run.execution, run.job
    assert run.error_handler is not None
    source = target = End.of(execution.source, execution.source_pin, job.source_options)
    if execution.target:
        target = End.of(execution.target, execution.target_pin, job.target_options, run.transfer)
    if execution.type == execution.Type.COMPARISON:
        source, target = source._replace(read_only=True), target._replace(read_only=True)
    if fetch(run, [row]) and row.result:
        row.item.body, row.item.attachments = row.source.body, row.source.attachments
    facts = {"id": job.pk, "name": job.name, "type": job.type}
    facts |= {"source_tag_name": execution.source_pin, "target_tag_name": execution.target_pin}
    try:
        with run.scripting(row.source):
            return run.error_handler.handle_error(
                row.item if row.result else row.source,
                execution.source_pin,
                job=facts,
                step=step,
                error=error,
                attempt=attempt,
                source=source,
                target=target,
            )
    except ItemError as fault:
        # These raise if the handler only ran into an outage, as by waiting past its limit.
        run.source.check()
        if execution.target:
            run.target.check()
        both = run.sensitive.scrub(f"{error} The error handler failed too. {fault}", row.source)
        with lease.holding():
            JobItem.objects.filter(pk=row.pk).update(error=escape(both))
        return None
