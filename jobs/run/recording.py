"""Record what became of a batch: its job items, audit rows, traces and log lines."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from django.db.models import BigIntegerField, Case, DateTimeField, Value, When
from django.utils import timezone

from audit.models import ItemRecord, Trace
from connectors import sql, values
from connectors.errors import ItemError
from connectors.text import escape
from jobs.models import Job, JobItem, Phase
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import Row

Status = JobItem.Status
# How the note starts of an item that was linked without a write.
ADOPTION = "Adopted: "
ADOPTED = f"{ADOPTION}the target already had the same."
_WAITING = frozenset(map(str, JobItem.WAITING))
_COPIED = ("source_id", "target_id", "name", "type", "status", "action", "error", "checksums")


@contextmanager
def recorded(
    run: Run, lease: Lease, rows: Sequence[Row], fetched_at: datetime | None = None
) -> Iterator[None]:
    """Record the rows, in one transaction with what the block stores."""
    if run.tracer:
        # Before the transaction, which a script should not hold up.
        for row in rows:
            row.traced = row.status not in _WAITING and _picked(run, row)
    with lease.holding():
        yield
        _record(run, rows, fetched_at)


def record(run: Run, lease: Lease, rows: Sequence[Row]) -> None:
    with recorded(run, lease, rows):
        pass


def _picked(run: Run, row: Row) -> bool:
    assert run.tracer is not None
    try:
        return run.tracer.traces(
            run.sensitive.hide(row.source), run.execution.source_pin, row.status
        )
    except ItemError as fault:
        # The item has had its turn, and too much trace is the lesser harm.
        run.log.write(logging.ERROR, f"{row.item.id} is traced, since the script failed. {fault}")
        return True


def _record(run: Run, rows: Sequence[Row], fetched_at: datetime | None) -> None:
    job_rows.save(run, rows)
    ended = sorted((row for row in rows if row.status not in _WAITING), key=lambda row: row.pk)
    traced = [row for row in ended if row.traced] if run.job.audit == Job.Audit.TRACE else []
    if run.job.audit != Job.Audit.NONE:
        # An item that was in step already, and stayed so, leaves no row unless it is traced.
        taken, unchanged = {row.pk for row in traced}, Status.UNCHANGED
        others = [r for r in ended if r.status != unchanged or r.note.startswith(ADOPTION)]
        _audit(run, [row for row in others if row.pk not in taken], fetched_at, traced=False)
    if traced:
        _audit(run, traced, fetched_at, traced=True)
        _trace(run, traced)

    everything = run.log.level <= logging.DEBUG
    for row in ended:
        if everything or row.error:
            level = logging.WARNING if row.error else logging.DEBUG
            level = logging.ERROR if row.status == Status.FAILED else level
            run.log.write(level, f"{row.item.id}: {row.status} {row.error or row.note}".rstrip())


def _audit(run: Run, rows: Sequence[Row], fetched_at: datetime | None, *, traced: bool) -> None:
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
            target=Value(str(execution.target or "")),
            target_tag=Value(execution.target_pin),
            traced=Value(traced),
            script_id=Value(run.job.script_id, BigIntegerField()),
            script_name=Value((execution.frozen.get("script") or {}).get("name", "")),
            computed_at=Value(datetime.fromisoformat(computed_at) if computed_at else now),
            fetched_at=if_written(fetched_at or now),
            written_at=if_written(now),
            recorded_at=Value(now),
        )


def _trace(run: Run, rows: Sequence[Row]) -> None:
    by_id = {escape(row.item.id): row for row in rows}
    # This transaction's, since other runners commit a record only together with its trace.
    records = ItemRecord.objects.filter(execution_id=run.execution.pk, traced=True, trace=None)
    latest = records.values_list("pk", "source_id")[: len(rows)]
    Trace.objects.bulk_create([_trace_of(run, by_id[id], pk) for pk, id in latest], batch_size=100)


def _trace_of(run: Run, row: Row, record: int) -> Trace:
    body, fetched = row.item.body, row.source.body
    reshaped_at = timezone.now() if row.result else None
    return Trace(
        record_id=record,
        item=values.dumps(run.sensitive.hide(row.source).record()),
        body_format=either.format if (either := body or fetched) else "",
        fetched_body=escape(fetched.text) if fetched else "",
        transformed_body=escape(run.sensitive.scrub(body.text, row.source)) if body else "",
        transformed_at=row.correction.edited_at if row.correction else reshaped_at,
        fetched_checksums=job_rows.checksums_of(row.source),
        transformed_checksums=row.checksums or "{}",
    )
