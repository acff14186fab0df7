"""The cells of an XLSX workbook, as its owner sees them."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, time
from functools import cached_property, lru_cache
from itertools import islice
from typing import IO, Any

from openpyxl import load_workbook
from openpyxl.styles.numbers import is_date_format

from audit import limits
from audit.errors import did_you_mean
from connectors import xml_depth, zips
from connectors.errors import Refused
from connectors.tables import headers
from connectors.tables.cells import Row, filled, letters
from connectors.values import Value

MOST_ROWS = 1_048_576
_ESCAPED = re.compile(r"_x(00[01][0-9A-Fa-f]|005[Ff])_")
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([-/ ()])|(0)')
_NOT_A_CODE = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]')

# They are about styles and extensions, which reading does not need.
warnings.filterwarnings("ignore", module=r"openpyxl\.")


class Workbook:
    """With `keep_formulas`, a formula that was never calculated is read as its own text."""

    def __init__(self, file: IO[bytes], name: str, keep_formulas: bool = False) -> None:
        self.file, self.name, self.keep_formulas = file, name, keep_formulas
        with self._refusing():
            check_size(file, name)
            self.book = load_workbook(file, read_only=True, keep_links=False)

    @cached_property
    def _calculated(self) -> Any:
        """openpyxl gives either formulas or their results, so a sheet with any is read twice."""
        return load_workbook(self.file, read_only=True, data_only=True, keep_links=False)

    @contextmanager
    def _refusing(self) -> Iterator[None]:
        try:
            yield
        except Refused:
            raise
        # openpyxl lets out whatever a damaged part happens to cause.
        except Exception as error:
            if xml_depth.stopped_by_depth(error):
                raise Refused(f"{self.name}: {xml_depth.TOO_DEEP}. Save it as CSV.") from None
            raise Refused(
                f"{self.name} is damaged, or is not an XLSX workbook. "
                "Open it, and save it as XLSX or CSV."
            ) from error

    def choose(self, title: str, expected: Sequence[str]) -> str:
        """The sheet of that title, or else the only one that can be meant."""
        titles = [sheet.title for sheet in self.book.worksheets]
        if title:
            for each in sorted(titles, key=lambda each: each != title):
                if headers.fold(each) == headers.fold(title):
                    return each
            raise Refused(f"{self.name} has no sheet {title!r}. {did_you_mean(title, titles)}")
        shown = [s.title for s in self.book.worksheets if s.sheet_state == "visible"] or titles
        if not shown:
            raise Refused(f"{self.name} has no sheet with cells. Add one.")
        scores = {}
        for each in shown if len(shown) > 1 else []:
            if top := list(islice(filled(self.rows(each, lenient=True)), headers.MOST_ABOVE)):
                scores[each] = headers.matches(top[headers.find(top, expected)], expected)
        best = [each for each in scores if scores[each] == max(scores.values())]
        if len(best) > 1:
            raise Refused(
                f"{self.name} has several sheets: {', '.join(best)}. "
                "Name one with `sheet`, or save it in a file of its own."
            )
        return (best or shown)[0]

    def rows(self, title: str, *, lenient: bool = False) -> Iterator[Row]:
        results: Iterator[tuple[int, Any]] | None = None
        with self._refusing():
            for number, cells in self._cells(self.book, title):
                values = [_value(cell) for cell in cells]
                if formulas := [n for n, cell in enumerate(cells) if cell.data_type == "f"]:
                    results = results or self._cells(self._calculated, title)
                    calculated = next(row for at, row in results if at == number)
                    for column in formulas:
                        result = calculated[column]
                        if result.value is not None or result.data_type == "str":
                            values[column] = _value(result)
                        elif lenient or self.keep_formulas:
                            values[column] = str(getattr(values[column], "text", values[column]))
                        else:
                            raise Refused(
                                f"{self.name}, row {number}: The formula in column "
                                f"{letters(column)} was never calculated. Open the workbook in "
                                "Excel or LibreOffice, and save it."
                            )
                if any(
                    type(value) is str and len(value) > limits.CELL_CHARACTERS for value in values
                ):
                    raise Refused(
                        f"{self.name}, row {number}: "
                        f"A cell has more than {limits.CELL_CHARACTERS:,} "
                        "characters. Keep text of that length in a file of its own."
                    )
                yield Row(number, values)

    def _cells(self, book: Any, title: str) -> Iterator[tuple[int, Any]]:
        sheet = book[title]
        # Some programs state a size that leaves rows or columns out.
        sheet.reset_dimensions()
        for number, cells in enumerate(sheet.iter_rows(), 1):
            if number > MOST_ROWS:
                raise Refused(f"{self.name} has more than {MOST_ROWS:,} rows. Save it as CSV.")
            if cells:
                yield number, cells


def check_size(file: IO[bytes], name: str) -> None:
    with zipfile.ZipFile(file) as archive:
        parts = archive.infolist()
        size = sum(part.file_size for part in parts)
        allowed = min(limits.WORKBOOK_EXPANSION * file.seek(0, 2), limits.WORKBOOK_BYTES)
        if size > max(allowed, limits.UNPACKED_BYTES):
            raise Refused(
                f"{name} would unpack to {limits.megabytes(size)}. The limit is "
                f"{limits.WORKBOOK_EXPANSION} times its size, "
                f"up to {limits.megabytes(limits.WORKBOOK_BYTES)}. "
                "Save it as CSV."
            )
        for part in parts:
            if not zips.is_bounded(part):
                raise Refused(f"{name} is not compressed by Deflate. Open it, and save it again.")
            with archive.open(part) as content:
                if part.filename.endswith(".xml") and b"<!DOCTYPE" in content.read(4096):
                    raise ValueError("A part may declare entities.")


def _value(cell: Any) -> Value:
    value = cell.value
    if isinstance(value, str):
        if "_x00" in value:
            return _ESCAPED.sub(lambda match: chr(int(match[1], 16)), value)
        return value or None
    if isinstance(value, datetime):
        is_day = value.time() == time() and shown_as(cell.number_format) == "date"
        return value.date() if is_day else value
    if type(value) in (int, float) and shown_as(cell.number_format) == "code":
        is_code = value >= 0 and not value % 1
        return _padded(int(value), cell.number_format) if is_code else value
    return value


@lru_cache(maxsize=1024)
def shown_as(number_format: str) -> str:
    """What a cell of this format makes of a number: date, datetime, code (007) or number."""
    first = number_format.split(";")[0]
    if is_date_format(number_format):
        return "datetime" if re.search("[hs]", _NOT_A_CODE.sub("", first).lower()) else "date"
    zeros = sum(bool(part[3]) for part in _FORMAT_PART.findall(first))
    return "code" if zeros > 1 and not _FORMAT_PART.sub("", first) else "number"


def _padded(number: int, number_format: str) -> str:
    parts = _FORMAT_PART.findall(number_format.split(";")[0])
    zeros = sum(bool(part[3]) for part in parts)
    text = str(number).zfill(zeros)
    digits = iter([text[: 1 - zeros], *text[1 - zeros :]])
    return "".join(next(digits) if part[3] else "".join(part) for part in parts)
