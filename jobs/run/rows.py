"""Job items in memory while a batch is worked on, and their way back to the database."""

import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

from django.db.models import Value
from django.utils import timezone

from audit.models import ItemRecord
from connectors import sql, values
from connectors.errors import Conflict, ItemError, Unsupported
from connectors.item import Item
from connectors.text import escape, unescape
from connectors.writing import Change
from jobs.models import Job, JobItem
from jobs.models.execution import JobItemQuerySet
from jobs.run.context import Run
from jobs.run.links import LinkState

Status = JobItem.Status
ADOPTED = "Adopted: the target already had the same."
_LOADED = (
    "status",
    "action",
    "pk",
    "catalog_item",
    "level",
    "cycle",
    "requires",
    "place",
    "target_stamp",
    "digest",
    "checksums",
    "target_attributes",
)
_PLAIN = ("step", "blocks", "place", "target_stamp", "digest", "checksums", "target_attributes")
_SAVED = ("status", "action", "error", "note", "target_id", *_PLAIN)
_plain_values = attrgetter(*_PLAIN)
_AUDITED = ("source_id", "target_id", "name", "type", "status", "action", "error", "checksums")


@dataclass(slots=True)
class Row:
    item: Item
    target_id: str
    status: str
    action: str
    pk: int
    catalog_item: int
    level: int
    cycle: int | None
    requires: str
    place: str
    target_stamp: str
    digest: str
    checksums: str
    target_attributes: str
    # What the stored counts have it under.
    counted: tuple[str, str] = field(kw_only=True)
    step: str = ""
    error: str = ""
    note: str = ""
    blocks: bool = False
    newer_than_scan: bool = False
    link: LinkState | None = None
    # A link that no longer holds: its target item has gone, or the item now belongs elsewhere.
    former_link: LinkState | None = None
    # What is at its place was made by Motion for another item's sake.
    side_created: bool = False
    change: Change = field(init=False)

    def end(self, status: str, *, error: str = "", note: str = "", blocks: bool = False) -> None:
        """Give it a status that involves no write."""
        self.status, self.action, self.error, self.blocks = status, "", error, blocks
        self.note = note or self.note

    def fail(self, step: str, error: ItemError) -> None:
        if isinstance(error, Unsupported):
            self.end(Status.SKIPPED, note=str(error))
        else:
            status = Status.CONFLICT if isinstance(error, Conflict) else Status.FAILED
            self.end(status, error=str(error), blocks=True)
            self.step = step


@dataclass
class Work:
    """What a task adds to its phase's statistics."""

    items: int = 0
    errors: int = 0
    bytes: int = 0

    @classmethod
    def on(cls, rows: Sequence[Row], bytes: int = 0) -> "Work":
        return cls(
            len(rows), sum(row.status in JobItem.ATTENTION for row in rows if row.error), bytes
        )


def load(items: JobItemQuerySet) -> list[Row]:
    stored: Any = items.with_data().values_list("data", "target_id", *_LOADED)
    records = values.load_all(fields[0] for fields in stored)
    return [
        Row(Item.from_record(record), unescape(fields[1]), *fields[2:], counted=fields[2:4])
        for record, fields in zip(records, stored, strict=True)
    ]


def save(run: Run, rows: Sequence[Row]) -> None:
    """Store the rows with their counts, audit rows and log lines. Call it holding the lease."""
    sql.update(
        JobItem,
        _SAVED,
        [
            (
                str(row.status),
                str(row.action),
                row.error and escape(row.error),
                row.note and escape(row.note),
                escape(row.target_id),
                *_plain_values(row),
                row.pk,
            )
            for row in rows
        ],
    )
    newer = [(values.dumps(r.item.record()), r.item.size, r.pk) for r in rows if r.newer_than_scan]
    sql.update(JobItem, ("newer_data", "size"), newer)

    changes = Counter((row.status, row.action) for row in rows)
    changes.subtract(row.counted for row in rows)
    run.execution.tally({(str(s), str(a)): number for (s, a), number in changes.items()})

    validated = Status.VALIDATED
    ended = [row for row in rows if row.status != validated]
    _audit(run, ended)
    everything = run.log.level <= logging.DEBUG
    for row in ended:
        if everything or row.error:
            level = logging.WARNING if row.error else logging.DEBUG
            level = logging.ERROR if row.status == Status.FAILED else level
            run.log.write(level, f"{row.item.id}: {row.status} {row.error or row.note}".rstrip())


def _audit(run: Run, rows: Sequence[Row]) -> None:
    execution, job = run.execution, run.job
    tracing = job.audit == Job.Audit.TRACE
    if not tracing:
        # An item that was in step already, and stayed so, leaves no row.
        unchanged = Status.UNCHANGED
        rows = [row for row in rows if row.status != unchanged or row.note == ADOPTED]
    if job.audit == Job.Audit.NONE or not rows:
        return
    pks = sorted(row.pk for row in rows)
    if pks[-1] - pks[0] + 1 == len(pks):
        selections = [JobItem.objects.filter(pk__range=(pks[0], pks[-1]))]
    else:
        selections = [JobItem.objects.filter(pk__in=chunk) for chunk in sql.chunked(pks)]
    for items in selections:
        sql.insert_from(
            ItemRecord,
            items.with_data() if tracing else items,
            **{name: name for name in _AUDITED},
            trace="data" if tracing else Value(""),
            execution_id="execution",
            job_id=Value(execution.job_id),
            job_name=Value(job.name),
            launched_by=Value(execution.launched_by),
            source=Value(f"{execution.source}:{execution.source_pin}"),
            target=Value(f"{execution.target}:{execution.target_pin}"),
            recorded_at=Value(timezone.now()),
        )
