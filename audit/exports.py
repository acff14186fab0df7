"""Rows as CSV or a workbook. Text stays text: no cell becomes a formula."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import IO, Any

Rows = Iterable[Sequence[Any]]

SHEET_ROWS = 1_048_576
CELL_LENGTH = 32_767
_CUT = " … [cut to fit a cell; the CSV export has it all]"
# What a spreadsheet would take for a formula, after any apostrophes that guard it.
FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")
# Excel would read `a_x0020_b` as `a b`.
_LIKE_AN_ESCAPE = re.compile("_(?=x[0-9A-Fa-f]{4}_)")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def legible(text: str) -> str:
    return _NOT_XML.sub(lambda match: ascii(match[0])[1:-1], text)


class _Echo:
    def write(self, line: str) -> str:
        return line


def csv_lines(
    header: Sequence[str], rows: Rows, separator: str = ",", line_end: str = "\r\n"
) -> Iterator[str]:
    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        return legible(f"'{value}" if FORMULA.match(value) else value)

    writer = csv.writer(_Echo(), delimiter=separator)
    for row in chain([header], rows):
        # Ended afterwards, since the writer quotes only the line ends that it uses itself.
        yield writer.writerow(map(cell, row)).removesuffix("\r\n") + line_end


def with_byte_order_mark(lines: Iterable[str]) -> Iterator[str]:
    """Without one, Excel does not read CSV as UTF-8. Lines go in runs, for fewer writes."""
    yield "\ufeff"
    remaining = iter(lines)
    while run := "".join(islice(remaining, 500)):
        yield run


def text_cell(sheet: Any, text: str) -> Any:
    """For a sheet of a write-only workbook."""
    # Imported here, since loading it would slow `motion items` and `motion --help`.
    from openpyxl.cell import WriteOnlyCell

    text = _LIKE_AN_ESCAPE.sub("_x005F_", legible(text))
    if len(text) > CELL_LENGTH:
        text = text[: CELL_LENGTH - len(_CUT)] + _CUT
    cell = WriteOnlyCell(sheet, text or None)
    cell.data_type = "s" if text else "n"
    return cell


def write_workbook(file: IO[bytes], header: Sequence[str], rows: Rows) -> None:
    """Rows that do not fit on a sheet continue on the next."""
    from openpyxl import Workbook

    workbook = Workbook(write_only=True)

    def cell(value: Any) -> Any:
        return text_cell(sheet, value) if isinstance(value, str) else value

    sheet = workbook.create_sheet("Items")
    sheet.append([cell(name) for name in header])
    for number, row in enumerate(rows):
        full_sheets, rest = divmod(number, SHEET_ROWS - 1)
        if full_sheets and not rest:
            sheet = workbook.create_sheet(f"Items {full_sheets + 1}")
            sheet.append([cell(name) for name in header])
        sheet.append([cell(value) for value in row])
    workbook.save(file)
