import re
from collections.abc import Iterator
from io import BytesIO
from typing import IO, Any, NamedTuple

from django.db.models import QuerySet
from django.http import FileResponse
from django.utils.text import slugify
from openpyxl import Workbook
from openpyxl.comments import Comment
from openpyxl.styles import Alignment, Border, Font, NamedStyle, PatternFill, Side
from openpyxl.worksheet.datavalidation import DataValidation

from audit.errors import Refused
from audit.exports import CELL_LENGTH, legible, text_cell
from connectors.item import Item
from connectors.tables.cells import letters
from connectors.tables.headers import distinct, fold, tidy
from connectors.text import index_key, unescape
from jobs.models import Execution, JobItem
from jobs.workbench.fields import Field, Fields, names_in, source_of
from jobs.workbench.workbook import HEADERS, LEAVE_OUT, MOST_ROWS, TOO_LONG, XLSX
from jobs.workbench.workbook.keys import Exported, Key

_INSTRUCTION = (
    "Correct the red cells. You may change any white cell too; grey ones are only for information.",
    f"To leave an item behind, choose yes under “{LEAVE_OUT}”. Put | between several values.",
    "Sort and filter as you like, but keep column A. Then save the file and send it back.",
)
_HEADER_ROW = len(_INSTRUCTION) + 1
_WIDTHS = (5, 26, 22, 48, 12)
_MOST_COLUMNS = 500
# More notes make a workbook slow to open. Each reason is in its row as well.
_MOST_NOTES = 2000
_FOR_OWNERS = {
    r"^(Step \d+, )?[A-Z]\w+: ": "",
    r"Set date_order to [^.]*\.$": "Write it year first, as in 2024-12-31.",
    r"Set decimal_mark to [^.]*\.$": "Leave out a thousands mark, or add a 0 to the decimals.",
    r"Add one\.$": "Type the right value here.",
}
# Background, and the colour of the text.
_LOOKS = {
    "heading": ("44546A", "FFFFFF"),
    "editable": ("FFFFFF", "000000"),
    "failing": ("FFC7CE", "9C0006"),
    "context": ("F2F2F2", "404040"),
    "key": ("F2F2F2", "BFBFBF"),
}


class Written(NamedTuple):
    rows: int
    # The errors that there was no room for.
    left: int


def write_errors(execution: Execution, file: IO[bytes], items: QuerySet[JobItem]) -> Written:
    """The failed and conflicting ones of `items`. Those that they held back will follow."""
    items = items.filter(status__in=(JobItem.Status.FAILED, JobItem.Status.CONFLICT))
    if execution.type not in Execution.MOVING or not (total := items.count()):
        raise Refused(f"Execution {execution.pk} has no failed items to correct.")
    first = items.order_by("pk").values("pk")[:MOST_ROWS]
    sheet = _Sheet(
        Fields(execution),
        execution.job_id,
        execution.items_between().filter(pk__in=first).with_data(),
    )
    left = max(total - MOST_ROWS, 0)
    sheet.write(total - left, left)
    sheet.book.save(file)
    return Written(total - left, left)


def download(execution: Execution, items: QuerySet[JobItem]) -> FileResponse:
    write_errors(execution, file := BytesIO(), items)
    file.seek(0)
    name = f"errors-{slugify(execution.name)}-{execution.pk}.xlsx"
    return FileResponse(file, as_attachment=True, filename=name, content_type=XLSX)


def _context(source: Item) -> dict[str, Any]:
    return {"path": source.path} | source.attributes


def _plainly(fault: str) -> str:
    """An owner has no settings or steps to change, only the cell."""
    for pattern, words in _FOR_OWNERS.items():
        fault = re.sub(pattern, words, fault)
    return fault


def _fitted(text: str) -> str:
    # Excel counts a character beyond the first 65,536 twice.
    too_long = len(text.encode("utf-16-le")) + 12 * text.count("_x") > 2 * CELL_LENGTH
    return TOO_LONG + text[:1000] if too_long else text


class _Sheet:
    def __init__(self, fields: Fields, job: int, items: QuerySet[JobItem]) -> None:
        self.fields, self.job, self.items = fields, job, items
        self.book = Workbook(write_only=True)
        self.sheet = self.book.create_sheet("To correct")
        self.notes = 0
        # By casefolded attribute. A drop-down stays put in a sort, so serves all rows.
        self.choices: dict[str, dict[str, None]] = {}
        self.hints: dict[str, str] = {}
        self.sources: dict[str, None] = {}
        self.targets = names_in(self._survey())
        if len(self.targets) > _MOST_COLUMNS:
            raise Refused(
                f"These items have more than {_MOST_COLUMNS} attributes between them. "
                "Export the errors of one type at a time."
            )
        self.sources = dict.fromkeys(list(self.sources)[:_MOST_COLUMNS])
        names = (*self.targets, *(f"Source: {name}" for name in self.sources))
        self.header = [
            *HEADERS,
            *distinct((tidy(legible(n)) or "(no name)" for n in names), HEADERS),
        ]

    def _rows(self) -> Iterator[tuple[JobItem, Item, list[Field]]]:
        for item in self.items.iterator():
            yield item, (source := source_of(item)), self.fields.of(item, source)

    def _survey(self) -> Iterator[list[Field]]:
        # What a rule merely copies is among the target's columns already.
        dropped = map(str.casefold, self.fields.run.execution.dropped)
        telling = {"path", *dropped, *self.fields.read_by_rules}
        for _, source, fields in self._rows():
            for name, value in _context(source).items():
                if value is not None and name.casefold() in telling:
                    self.sources[name] = None
            for field in fields:
                name = field.name.casefold()
                if wanted := field.declared:
                    allowed = wanted.allowed or ["true", "false"] * (wanted.type == "boolean")
                    self.choices.setdefault(name, {}).update(dict.fromkeys(allowed))
                hint = field.hint + " Put | between several values." * field.multiple
                self.hints[name] = hint if self.hints.get(name, hint) == hint else ""
            yield fields

    def write(self, rows: int, left: int) -> None:
        sheet = self.sheet
        self._lay_out(_HEADER_ROW + rows)
        more = f" {left:,} more items will follow in another workbook." * bool(left)
        for line in (_INSTRUCTION[0] + more, *_INSTRUCTION[1:]):
            sheet.append([line])
        sheet.append([self._cell(name, "heading") for name in self.header])
        for number, row in enumerate(self._rows(), _HEADER_ROW + 1):
            self._append(number, *row)

    def _lay_out(self, last: int) -> None:
        sheet, line = self.sheet, Side("thin", "D0D0D0")
        for name, (fill, ink) in _LOOKS.items():
            self.book.add_named_style(
                NamedStyle(
                    name,
                    Font("Calibri", 11, bold=name == "heading", color=ink),
                    PatternFill("solid", fill),
                    Border(line, line, line, line),
                    Alignment(vertical="top", wrap_text=name != "key"),
                    # As text, so that what is typed stays as it is: 007, 1-2, =A1.
                    "@",
                )
            )
        for column in range(len(self.header)):
            width = _WIDTHS[column] if column < len(_WIDTHS) else 24
            sheet.column_dimensions[letters(column)].width = width
        sheet.freeze_panes = f"C{_HEADER_ROW + 1}"
        sheet.auto_filter.ref = f"A{_HEADER_ROW}:{letters(len(self.header) - 1)}{last}"

        lists = self.book.create_sheet("Choices")
        lists.sheet_state = "hidden"
        offers = [(["yes"], "")] + [
            (list(self.choices.get(name, ())), self.hints[name])
            for name in map(str.casefold, self.targets)
        ]
        used = 0
        for column, (allowed, hint) in enumerate(offers, HEADERS.index(LEAVE_OUT)):
            # It offers and does not forbid: a cell may take several values, and Motion validates.
            offer = DataValidation(allow_blank=True, prompt=hint.strip(), showInputMessage=True)
            if allowed:
                offer.type, offer.formula1 = (
                    "list",
                    f"Choices!$A${used + 1}:$A${used + len(allowed)}",
                )
                used += len(allowed)
                for choice in allowed:
                    lists.append([text_cell(lists, choice)])
            if allowed or hint:
                offer.add(f"{letters(column)}{_HEADER_ROW + 1}:{letters(column)}{last}")
                sheet.data_validations.append(offer)

    def _append(self, number: int, item: JobItem, source: Item, fields: list[Field]) -> None:
        spell, by_name = self.fields.spell, {field.name.casefold(): field for field in fields}
        faults = [f"{field.name}: {_plainly(field.fault)}" for field in fields if field.fault]
        problem = "\n".join(faults) or unescape(item.error)
        context = _context(source)
        row: list[tuple[Field | None, Any]] = [
            (None, v) for v in (source.name, source.id, problem, "")
        ]
        for name in self.targets:
            field = by_name.get(name.casefold())
            row.append((field if field and not field.locked else None, field and field.value))
        row += [(None, context.get(name)) for name in self.sources]

        cells, exported = [], {}
        for header, (field, value) in zip(self.header[1:], row, strict=True):
            text = _fitted(spell(value))
            if field or text:
                exported[fold(header)] = Exported.of(field, text)
            look = "editable" if field or header == LEAVE_OUT else "context"
            cells.append(self._cell(text, "failing" if field and field.fault else look))
            if field and field.fault and self.notes < _MOST_NOTES:
                self.notes += 1
                cells[-1].comment = Comment(legible(_plainly(field.fault)), "Motion", 120, 320)
        key = Key(self.job, index_key(source.id), exported).dumps()
        if len(key) > CELL_LENGTH:
            raise Refused(f"{source.id} has too many attributes for a row. Edit it in the console.")
        # Room for the problem, and no more, however long the values are.
        lines = sum(len(line) // (_WIDTHS[3] - 4) + 1 for line in problem.splitlines())
        self.sheet.row_dimensions[number].height = 15 * min(max(lines, 2), 12) + 2
        self.sheet.append([self._cell(key, "key"), *cells])

    def _cell(self, text: str, look: str) -> Any:
        cell = text_cell(self.sheet, text)
        cell.style = look
        return cell
