"""Job items in memory while a batch is worked on, and their way back to the database."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field
from operator import add, attrgetter
from typing import Any

from connectors import sql, values
from connectors.errors import Conflict, ItemError, Unsupported
from connectors.item import Body, Item
from connectors.text import escape, unescape
from connectors.writing import Change
from jobs.models import Correction, JobItem
from jobs.models.execution import JobItemQuerySet
from jobs.run.context import Run
from jobs.run.links import LinkState

Status = JobItem.Status
# Quoted values, ids, paths and numbers.
_PARTICULAR = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\b\w+:[^\s.,;)]+|\S*/\S*\w|\b\d+\b""")
_LOADED = (
    "status",
    "action",
    "pk",
    "catalog_item",
    "revision",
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
_SAVED = ("status", "action", "error", "cause", "note", "target_id", *_PLAIN)
_plain_values = attrgetter(*_PLAIN)


@dataclass(slots=True)
class Row:
    item: Item
    target_id: str
    status: str
    action: str
    pk: int
    catalog_item: int
    revision: int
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
    correction: Correction | None = None
    # The source's own, where a correction has taken its place.
    fetched_body: Body | None = None
    change: Change = field(init=False)

    @property
    def cause(self) -> str:
        """The error, with what differs from item to item left out, so that like errors group."""
        text = self.error
        if self.status == Status.FAILED_BY_REFERENCE:
            return "It requires an item that did not arrive."
        for own in sorted({self.item.id, self.target_id, self.item.name}, key=len, reverse=True):
            if own:
                text = re.sub(rf"(?<![\w/])/?{re.escape(own)}(?![\w/])", "…", text)
        return _PARTICULAR.sub("…", text)[:300]

    def checksums_as_read(self) -> str:
        return values.dumps({each.name: each.sha256 for each in self.item.attachments})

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
    written: int = 0
    bytes: int = 0

    @classmethod
    def on(cls, rows: Sequence[Row], written: int = 0, bytes: int = 0) -> "Work":
        errors = sum(row.status in JobItem.ATTENTION for row in rows if row.error)
        return cls(len(rows), errors, written, bytes)

    def __add__(self, other: "Work") -> "Work":
        return Work(*map(add, astuple(self), astuple(other)))


def load(items: JobItemQuerySet) -> list[Row]:
    stored: Any = items.with_data().values_list("data", "target_id", *_LOADED)
    records = values.load_all(fields[0] for fields in stored)
    return [
        Row(Item.from_record(record), unescape(fields[1]), *fields[2:], counted=fields[2:4])
        for record, fields in zip(records, stored, strict=True)
    ]


def save(run: Run, rows: Sequence[Row]) -> None:
    """Store the rows, and the counts that they change."""
    sql.update(
        JobItem,
        _SAVED,
        [
            (
                str(row.status),
                str(row.action),
                row.error and escape(row.error),
                row.error and escape(row.cause),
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
