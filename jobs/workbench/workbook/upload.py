from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

from django.db import transaction

from audit import limits
from audit.errors import Refused
from connectors.tables import spelling
from connectors.tables.headers import fold
from connectors.tables.reading import Row, Table, as_text, open_table
from connectors.values import Value
from jobs.models import Execution, Job, JobItem
from jobs.rules.reshaping import SETTABLE
from jobs.workbench import choosing, corrections
from jobs.workbench.changing import is_open
from jobs.workbench.fields import Field, Fields, source_of
from jobs.workbench.workbook import HEADERS, ID, KEY, LEAVE_OUT, MOST_ROWS, NAME, TOO_LONG
from jobs.workbench.workbook.keys import Exported, Key

Status = JobItem.Status
_AGAIN = "Export the errors again, and correct that workbook."


@dataclass
class Outcome:
    """Each row is counted once: as corrected, excluded, unchanged or rejected."""

    corrected: int = 0
    excluded: int = 0
    unchanged: int = 0
    rejected: int = 0
    # Why rows were rejected. Nothing in such a row is applied.
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        others = {
            "left out": self.excluded,
            "unchanged": self.unchanged,
            "not applied": self.rejected,
        }
        more = "".join(f", {number:,} {words}" for words, number in others.items() if number)
        return f"{choosing.counted(self.corrected)} corrected{more}."


@dataclass
class _Entry:
    """A row, by what has changed in it."""

    number: int
    label: str
    key: Key | None
    # By attribute: the text now, and the cell as it was exported.
    changes: dict[str, tuple[str, Exported]] = field(default_factory=dict)
    leave_out: bool = False
    fault: str = ""


def apply_workbook(execution: Execution, data: bytes, name: str = "") -> Outcome:
    """Turn the cells that have changed since the export into edits."""
    name = name or "The workbook"
    if len(data) > limits.UPLOAD_BYTES:
        raise Refused(
            f"{name} is larger than {limits.megabytes(limits.UPLOAD_BYTES)}. Split its rows."
        )
    if not is_open(execution):
        raise Refused(f"Execution {execution.pk} is running, or is no migration.")
    upload = _Upload(execution)
    with open_table(data, name, expected=HEADERS) as table:
        entries = upload.read(table)
    keys = [entry.key for entry in entries if entry.key]
    if entries and not keys:
        raise Refused(f"{name} is from another Motion, or its keys are damaged. {_AGAIN}")
    for other in {key.job for key in keys} - {execution.job_id}:
        job = Job.objects.filter(pk=other).first()
        raise Refused(
            f"{name} has rows of {f'the job {job.name!r}' if job else 'a job that is deleted'}, "
            f"and execution {execution.pk} is of {execution.job.name!r}. Nothing was changed."
        )
    return upload.apply(entries)


class _Upload:
    def __init__(self, execution: Execution) -> None:
        self.execution, self.fields, self.outcome = execution, Fields(execution), Outcome()
        # Row numbers, by what there is to say about them.
        self.remarks: dict[str, list[int]] = {}

    def read(self, table: Table) -> list[_Entry]:
        if fold(KEY) not in map(fold, table.header):
            raise Refused(
                f"{table.name} has no column {KEY!r}, which tells what was changed. {_AGAIN}"
            )
        header = list(map(fold, table.header))
        entries: list[_Entry] = []
        for row in table:
            if len(entries) == 2 * MOST_ROWS:
                raise Refused(f"{table.name} has more than {2 * MOST_ROWS:,} rows. Split it.")
            cells = dict(zip(header, row.cells, strict=True))
            label = as_text(cells.get(fold(ID)) or cells.get(fold(NAME)))[:200]
            entries.append(entry := _Entry(row.number, label, Key.read(as_text(cells[fold(KEY)]))))
            try:
                self._compare(entry, table, row)
            except Refused as refusal:
                entry.fault = str(refusal)
        return entries

    def _compare(self, entry: _Entry, table: Table, row: Row) -> None:
        if not (key := entry.key):
            raise Refused("Its key is missing or damaged. Only exported rows can be corrected.")
        for header, cell in zip(table.header, row.cells, strict=True):
            folded, text = fold(header), self.fields.spell(cell)
            was = key.cells.get(folded, Exported())
            if folded == fold(KEY) or was.is_still(text):
                continue
            # Only a workbook's text cell is sure to hold just what was typed.
            exact = bool(table.sheet) and isinstance(cell, str)
            respelt = not exact and was.may_have_become(text)
            garbled = not key.faithful and (was.is_foreign or "?" in text)
            if folded == fold(LEAVE_OUT):
                entry.leave_out = _is_marked(text)
            elif not was.attribute:
                if respelt or garbled:
                    continue
                if folded == fold(ID) and text:
                    raise Refused("Its key belongs to another id. Undo the change to the id.")
                self._remark(entry, f"Changes under {header!r} are ignored, as it cannot be set.")
            elif respelt:
                self._remark(
                    entry,
                    f"Under {header!r}, values that are only spelt as a spreadsheet would, such as "
                    "7 for 007, are kept as they were. To change those, use the XLSX file.",
                )
            elif garbled:
                raise Refused(
                    f"{header}: The file's character set has lost letters. "
                    "Save the original workbook as XLSX, or as CSV UTF-8."
                )
            elif not exact and was.has_lost_zeros(text):
                raise Refused(
                    f"{header}: {text} may have lost leading zeros. Type it in the XLSX file."
                )
            elif TOO_LONG.strip() in text:
                raise Refused(f"{header}: The cell has only its start. Edit it in the console.")
            else:
                if not exact and was.is_same_date(text):
                    self._remark(
                        entry,
                        f"Under {header!r}, dates that are spelt anew count as corrected. If the "
                        "spreadsheet did that by itself, check that day and month are right.",
                    )
                entry.changes[was.attribute] = text, was

    def _remark(self, entry: _Entry, text: str) -> None:
        self.remarks.setdefault(text, []).append(entry.number)

    def apply(self, entries: list[_Entry]) -> Outcome:
        outcome, edits, leaving = self.outcome, {}, []
        rows: dict[str, list[int]] = {}
        for entry in entries:
            if entry.key:
                rows.setdefault(entry.key.item, []).append(entry.number)
        counts: Counter[str] = Counter()
        with transaction.atomic():
            for entry, item in self._with_items(entries):
                try:
                    if entry.fault or not entry.key:
                        raise Refused(entry.fault)
                    if len(same := rows[entry.key.item]) > 1:
                        raise Refused(f"The item is in {_rows(same)}. Keep one of them.")
                    changes = self._edits(entry, item)
                except Refused as refusal:
                    label = f" ({entry.label})" * bool(entry.label)
                    outcome.problems.append(f"Row {entry.number}{label}: {refusal}")
                    continue
                if changes:
                    edits[item.pk] = changes
                if leaves := entry.leave_out and item.status != Status.EXCLUDED:
                    leaving.append(item)
                counts["excluded" if leaves else "corrected" if changes else "unchanged"] += 1
            if edits:
                corrections.edit_attributes(self.execution, edits)
            if leaving:
                choosing.exclude_all(self.execution, leaving)
        outcome.corrected, outcome.excluded = counts["corrected"], counts["excluded"]
        outcome.unchanged, outcome.rejected = counts["unchanged"], len(outcome.problems)
        outcome.notes = [f"{_rows(n).capitalize()}: {text}" for text, n in self.remarks.items()]
        return outcome

    def _with_items(self, entries: list[_Entry]) -> Iterator[tuple[_Entry, Any]]:
        wanted = {entry.key.item for entry in entries if entry.key}
        everything = self.execution.items_between()
        keyed = everything.values_list("catalog_item__key", "pk").iterator()
        pks = {key: pk for key, pk in keyed if key in wanted}
        remaining = iter(entries)
        while batch := list(islice(remaining, 500)):
            chosen = [pks.get(entry.key.item, 0) if entry.key else 0 for entry in batch]
            items = everything.with_data().in_bulk(chosen)
            yield from zip(batch, map(items.get, chosen), strict=True)

    def _edits(self, entry: _Entry, item: JobItem | None) -> dict[str, Value]:
        if item is None:
            raise Refused(f"Execution {self.execution.pk} has no such item.")
        edits = self._new_values(entry, item) if entry.changes else {}
        state = "has arrived" if item.status in JobItem.ARRIVED else f"is {item.status}"
        if item.status == Status.NOT_MATCHED and edits:
            raise Refused("No route matches the item any more. Revise the rules.")
        if item.status not in JobItem.UNWRITTEN:
            state = f"The item {state.replace('_', ' ')} by now"
            if edits or (entry.leave_out and item.status != Status.EXCLUDED):
                if edits and item.status in JobItem.ARRIVED:
                    raise Refused(f"{state}. {corrections.way_to_edit_arrived(self.execution)}")
                remedy = "Include" if item.status == Status.EXCLUDED else "Reset"
                raise Refused(f"{state}. {remedy} it first, and upload the workbook again.")
            self._remark(entry, f"{state}.")
        return edits

    def _new_values(self, entry: _Entry, item: JobItem) -> dict[str, Value]:
        fields = self.fields.settable(item, source_of(item))
        by_hand = {n.casefold(): v for n, v in corrections.edited_attributes(item).items()}
        edits = {}
        for name, (text, was) in entry.changes.items():
            if name.casefold() not in fields.keys() | SETTABLE.keys():
                raise Refused(f"The rules no longer give it the attribute {name!r}. {_AGAIN}")
            now = fields.get(name.casefold()) or Field(name, None)
            if was.multiple and now.value is None:
                now = now._replace(value=[])
            value = self.fields.read(now, text)
            if name.casefold() in by_hand:
                earlier = self.fields.spell(by_hand[name.casefold()])
                if self.fields.spell(value) == earlier:
                    continue
                if not (was.is_still(earlier) or was.is_still(self.fields.spell(now.value))):
                    self._remark(entry, f"{name} replaces a correction made since the export.")
            edits[name] = value
        return edits


def _is_marked(text: str) -> bool:
    try:
        return bool(text.strip()) and spelling.read_flag(text)
    except ValueError:
        raise Refused(f"{LEAVE_OUT}: Write yes or nothing, and not {text[:40]!r}.") from None


def _rows(numbers: list[int]) -> str:
    listed = ", ".join(map(str, numbers[:10]))
    more = f" and {len(numbers) - 10:,} more" * (len(numbers) > 10)
    return f"{'rows' if numbers[1:] else 'row'} {listed}{more}"
