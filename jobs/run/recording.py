"""Record what became of a batch: its job items, audit rows, traces and log lines."""

import logging
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from django.db.models import Case, DateTimeField, Value, When
from django.utils import timezone

from audit.models import ItemRecord, Trace
from connectors import sql, values
from connectors.text import escape
from jobs.models import Job, JobItem, Phase
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.rows import Row

Status = JobItem.Status
ADOPTED = "Adopted: the target already had the same."
_COPIED = ("source_id", "target_id", "name", "type", "status", "action", "error", "checksums")


def record(run: Run, rows: Sequence[Row], fetched_at: datetime | None = None) -> None:
    """Call it holding the lease."""
    job_rows.save(run, rows)
    validated, unchanged = Status.VALIDATED, Status.UNCHANGED
    ended = sorted((row for row in rows if row.status != validated), key=lambda row: row.pk)
    if run.job.audit == Job.Audit.TRACE:
        _audit(run, ended, fetched_at)
        _trace(run, ended)
    elif run.job.audit == Job.Audit.AUDIT:
        # An item that was in step already, and stayed so, leaves no row.
        _audit(run, [r for r in ended if r.status != unchanged or r.note == ADOPTED], fetched_at)

    everything = run.log.level <= logging.DEBUG
    for row in ended:
        if everything or row.error:
            level = logging.WARNING if row.error else logging.DEBUG
            level = logging.ERROR if row.status == Status.FAILED else level
            run.log.write(level, f"{row.item.id}: {row.status} {row.error or row.note}".rstrip())


def _audit(run: Run, rows: Sequence[Row], fetched_at: datetime | None) -> None:
    if not rows:
        return
    execution, now = run.execution, timezone.now()
    pks = [row.pk for row in rows]
    if pks[-1] - pks[0] + 1 == len(pks):
        selections = [JobItem.objects.filter(pk__range=(pks[0], pks[-1]))]
    else:
        selections = [JobItem.objects.filter(pk__in=chunk) for chunk in sql.chunked(pks)]
    computed_at = execution.phases.get(Phase.COMPUTE, {}).get("finished")

    def if_written(moment: datetime | None) -> Any:
        return Case(When(action="", then=None), default=Value(moment, DateTimeField()))

    for items in selections:
        sql.insert_from(
            ItemRecord,
            items,
            **{name: name for name in _COPIED},
            execution_id="execution",
            job_id=Value(execution.job_id),
            job_name=Value(run.job.name),
            username=Value(execution.launched_by),
            channel=Value(execution.channel),
            source=Value(str(execution.source)),
            source_tag=Value(execution.source_pin),
            target=Value(str(execution.target)),
            target_tag=Value(execution.target_pin),
            traced=Value(run.job.audit == Job.Audit.TRACE),
            computed_at=Value(datetime.fromisoformat(computed_at) if computed_at else now),
            fetched_at=if_written(fetched_at or now),
            written_at=if_written(now),
            recorded_at=Value(now),
        )


def _trace(run: Run, rows: Sequence[Row]) -> None:
    by_id = {escape(row.item.id): row for row in rows}
    # This transaction's, since other runners commit a record only together with its trace.
    records = ItemRecord.objects.filter(execution_id=run.execution.pk, trace=None)
    latest = records.values_list("pk", "source_id")[: len(rows)]
    Trace.objects.bulk_create([_trace_of(by_id[id], pk) for pk, id in latest], batch_size=100)


def _trace_of(row: Row, record: int) -> Trace:
    body, fetched = row.item.body, row.fetched_body or row.item.body
    return Trace(
        record_id=record,
        item=values.dumps(row.item.record()),
        body_format=body.format if body else "",
        fetched_body=escape(fetched.text) if fetched else "",
        transformed_body=escape(body.text) if body else "",
        transformed_at=row.correction.edited_at if row.correction else None,
        fetched_checksums=row.checksums_as_read(),
        transformed_checksums=row.checksums or "{}",
    )
