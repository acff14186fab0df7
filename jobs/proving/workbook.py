"""The report as a workbook, written a row at a time. No cell is a formula."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, count, islice
from typing import IO, Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font, PatternFill
from openpyxl.utils import get_column_letter

from audit import exports
from jobs.proving.history import executions_before
from jobs.proving.listing import lines
from jobs.proving.summary import EXECUTION_HEADINGS, METHOD, SIGNATORIES, Summary, Total, cells_of

_ITEM_COLUMNS = {"Class": 36, "Source id": 40, "Target id": 40, "Type": 14, "Bytes": 14}
_ITEM_COLUMNS |= {"Source checksum": 66, "Target checksum": 66, "Execution": 11, "Remark": 90}
_EXECUTION_WIDTHS = (11, 15, 34, 13, 28, 24, 24, 44, 30)


def write(summary: Summary, file: IO[bytes]) -> None:
    book, execution = Workbook(write_only=True), summary.execution
    book.properties.title = f"Reconciliation of {summary.job}"
    book.properties.creator = "Motion"
    _write_summary(book.create_sheet("Summary"), summary)
    kinds = [total.kind for total in summary.totals.all if total.is_exception and total.items]
    exceptions = chain.from_iterable(lines(execution, kind) for kind in kinds)
    _write_list(book, "Exceptions", _ITEM_COLUMNS, exceptions)
    _write_list(book, "Items", _ITEM_COLUMNS, lines(execution))
    columns = dict(zip(EXECUTION_HEADINGS, _EXECUTION_WIDTHS, strict=True))
    _write_list(book, "Executions", columns, map(cells_of, executions_before(summary.proof)))
    book.save(file)


def _write_summary(sheet: Any, summary: Summary) -> None:
    totals = summary.totals
    _set_widths(sheet, (42, 80, 18, 12))

    def add(*values: Any) -> None:
        cells = _cells(sheet, values)
        for cell in cells:
            if hasattr(cell, "alignment"):
                cell.alignment = Alignment(wrap_text=True, vertical="top")
        sheet.append(cells)

    def section(*headings: str) -> None:
        sheet.append([])
        sheet.append(_headings(sheet, headings))

    def add_totals(heading: str, group: Sequence[Total]) -> None:
        section(heading, "Items", "Bytes", "Exception")
        for total in group:
            add(total.label, total.items, total.bytes, "yes" if total.is_exception else "no")

    sheet.append(_headings(sheet, ["Reconciliation report", summary.job, "", ""]))
    add("Verdict", totals.verdict)
    add("Digest", summary.proof.digest)
    for fact in (*summary.facts, *(("Note", note) for note in summary.notes)):
        add(*fact)
    add_totals("Source items", totals.source)
    add("All source items", totals.items, totals.bytes)
    add_totals("Besides", totals.besides)
    section("Method", "", "", "")
    for sentence in METHOD:
        add("", sentence)
    section("Signatures", "Name and signature", "Date", "")
    for role in SIGNATORIES:
        add(role)


def _write_list(
    book: Workbook, title: str, columns: Mapping[str, int], rows: Iterable[Sequence[Any]]
) -> None:
    """Rows that do not fit on a sheet continue on the next."""
    remaining = iter(rows)
    for number in count(1):
        first = list(islice(remaining, 1))
        if number > 1 and not first:
            return
        sheet = book.create_sheet(title if number == 1 else f"{title} {number}")
        _set_widths(sheet, columns.values())
        sheet.freeze_panes = "A2"
        sheet.append(_headings(sheet, columns))
        length = 1
        for row in chain(first, islice(remaining, exports.SHEET_ROWS - 2)):
            sheet.append(_cells(sheet, row))
            length += 1
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(columns))}{length}"


def _set_widths(sheet: Any, widths: Iterable[int]) -> None:
    for column, width in enumerate(widths, 1):
        sheet.column_dimensions[get_column_letter(column)].width = width


def _cells(sheet: Any, values: Iterable[Any]) -> list[Any]:
    return [exports.text_cell(sheet, each) if isinstance(each, str) else each for each in values]


def _headings(sheet: Any, texts: Iterable[str]) -> list[Any]:
    cells = _cells(sheet, texts)
    for cell in cells:
        cell.font, cell.fill = Font(bold=True, color="FFFFFF"), PatternFill("solid", "44546A")
    return cells
