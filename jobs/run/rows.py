"""Job items in memory while a batch is worked on, and their way back to the database."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import astuple, dataclass, field
from operator import add, attrgetter
from typing import TYPE_CHECKING, Any

from connectors import sql, values
from connectors.enclosed import outer
from connectors.errors import Conflict, ItemError, LeftInPlace, Unsupported
from connectors.item import HIDDEN, Item
from connectors.text import escape, unescape
from connectors.writing import Change
from jobs.models import Correction, JobItem, Resolution
from jobs.models.execution import JobItemQuerySet
from jobs.rules.reshaped import Reshaped
from jobs.run.context import Run
from jobs.run.links import LinkState
from jobs.run.unresolved import Unresolved

if TYPE_CHECKING:
    from jobs.scripts.host import Repair

Status = JobItem.Status
# Quoted values, ids, paths and numbers.
_PARTICULAR = re.compile(r"""(?<!\w)'[^']*'|"[^"]*"|\b\w+:[^\s.,;)]+|\S*/\S*\w|\b\d+\b""")
COPIED_FROM_CATALOG = {
    "catalog_item": "id",
    "source_id": "systemid",
    "name": "name",
    "type": "objecttypename",
    "size": "size",
    "revision": "revision",
}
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
    "route",
    "reshaped",
    "removal",
    "partner",
)
_PLAIN: tuple[str, ...] = (
    "step",
    "blocks",
    "place",
    "target_stamp",
    "digest",
    "checksums",
    "target_attributes",
)
_PLAIN += ("reshaped", "faults")
_SAVED = ("status", "action", "error", "cause", "note", "target_id", *_PLAIN)
_plain_values = attrgetter(*_PLAIN)


@dataclass(slots=True)
class Row:
    # As the target gets it, and as the source gave it. Without a `result` they are the same.
    item: Item
    source: Item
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
    route: int | None
    reshaped: str
    removal: str
    partner: int | None
    # What the stored counts have it under.
    counted: tuple[str, str] = field(kw_only=True)
    result: Reshaped | None = None
    faults: str = ""
    # The attributes of `item` that hold sensitive values.
    hidden: Collection[str] = ()
    step: str = ""
    error: str = ""
    note: str = ""
    blocks: bool = False
    newer_than_scan: bool = False
    # In trace mode.
    traced: bool = True
    link: LinkState | None = None
    # A link that no longer holds: its target item has gone, or the item now belongs elsewhere.
    former_link: LinkState | None = None
    # What is at its place was made by Motion for another item's sake.
    side_created: bool = False
    # Motion had begun to update its target item, and never recorded the outcome.
    interrupted: bool = False
    # Its link was another item's, and becomes its own only with a write.
    borrowed: bool = False
    # Its write goes over somebody else's work, as the job's policy or a resolution allows.
    overwrites: bool = False
    # In a plan: what it would replace on the target, and how that differs.
    target_size: int = 0
    differences: str = ""
    # The mentions in its bodies that could not be translated.
    unresolved: Sequence[Unresolved] = ()
    resolution: Resolution | None = None
    correction: Correction | None = None
    repair: "Repair | None" = None
    change: Change = field(init=False)

    @property
    def was_written(self) -> bool:
        """By this execution, before it came up again for a late reference."""
        status, action = self.counted
        return bool(action) and status in JobItem.ARRIVED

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

    def reshape(self, result: Reshaped | None) -> None:
        self.result = result
        self.item = result.apply(self.source) if result else self.source
        self.reshaped = result.dumps() if result else ""

    def end(self, status: str, *, error: str = "", note: str = "", blocks: bool = False) -> None:
        """Give it a status that involves no write."""
        self.status, self.action, self.error, self.blocks = status, "", error, blocks
        self.note = note or self.note

    def postpone(self) -> None:
        """It waits, with all that requires it, until the execution's deletes have made way."""
        self.status, self.blocks = Status.VALIDATED, True

    def hold_back(self, side: str) -> None:
        error = f"It has changed {side} since the plan, so is held back. Retry it, or plan again."
        self.end(Status.CONFLICT, error=error, blocks=not (self.link or self.removal))
        self.step = "plan"

    def fail(self, step: str, error: ItemError) -> None:
        if isinstance(error, Unsupported):
            self.end(Status.SKIPPED, note=str(error))
        else:
            status = Status.CONFLICT if isinstance(error, Conflict) else Status.FAILED
            self.end(status, error=str(error), blocks=not isinstance(error, LeftInPlace))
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


def checksums_of(item: Item) -> str:
    return values.dumps({each.name: each.sha256 for each in outer(item)})


def load(items: JobItemQuerySet) -> list[Row]:
    stored: Any = items.with_data().values_list("data", "target_id", *_LOADED)
    sources = map(Item.from_record, values.load_all(fields[0] for fields in stored))
    rows = [
        Row(source, source, unescape(fields[1]), *fields[2:], counted=fields[2:4])
        for source, fields in zip(sources, stored, strict=True)
    ]
    reshaped = [row for row in rows if row.reshaped]
    for row, record in zip(reshaped, values.load_all(r.reshaped for r in reshaped), strict=True):
        row.result = Reshaped(**record)
        row.item = row.result.apply(row.source)
    return rows


def save(run: Run, rows: Sequence[Row]) -> None:
    """Store the rows, and the counts that they change."""
    if run.sensitive:
        for row in rows:
            _scrub(run, row)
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
    newer = [(run.sensitive.hide(row.source), row.pk) for row in rows if row.newer_than_scan]
    fields = [(values.dumps(item.record()), item.size, pk) for item, pk in newer]
    sql.update(JobItem, ("newer_data", "size"), fields)
    found = [(r.target_size, r.differences, r.pk) for r in rows if r.target_size or r.differences]
    sql.update(JobItem, ("target_size", "differences"), found)

    changes = Counter((row.status, row.action) for row in rows)
    changes.subtract(row.counted for row in rows)
    run.execution.tally({(str(s), str(a)): number for (s, a), number in changes.items()})


def _scrub(run: Run, row: Row) -> None:
    """A target may quote a value that it refuses or alters."""
    if run.sensitive.names(row.source.type):
        row.error, row.note = scrubbed(run, row, row.error), scrubbed(run, row, row.note)
        row.target_attributes = ""


def scrubbed(run: Run, row: Row, text: str) -> str:
    if not text or not run.sensitive:
        return text
    derived = (row.item.attributes.get(name) for name in row.hidden)
    for value in (str(value) for value in derived if value not in (None, "")):
        text = text.replace(value, HIDDEN)
    return run.sensitive.scrub(text, row.source)
