"""Open a table, whatever its format. Every fault is a Refused that names the file and the row."""

import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from io import BytesIO
from itertools import chain, islice
from pathlib import Path
from typing import IO

from audit import limits
from audit.errors import did_you_mean
from connectors.errors import Refused
from connectors.tables import delimited, headers, json_lines
from connectors.tables.cells import Row, as_text, filled, is_blank, letters
from connectors.tables.decoding import encoding_of

__all__ = ["Row", "Table", "as_text", "open_table"]

_WORKBOOK_ENDINGS = (".xlsx", ".xlsm")
ENDINGS = (".csv", ".tsv", *_WORKBOOK_ENDINGS, *json_lines.ENDINGS)
# A column without a name counts if one of this many rows has a value in it.
_LOOK_AHEAD = 1000
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


class Table:
    """Its rows can be gone through once, and each has a cell for each name of the header."""

    def __init__(self, name: str, rows: Iterator[Row]) -> None:
        self.name = name
        self.header: list[str] = []
        # Where the header and each of its names are in the file.
        self.header_row = 0
        self.positions: list[int] = []
        # How the file is written: a workbook's sheet, or a text file's dialect.
        self.sheet = ""
        self.dialect: delimited.Dialect | None = None
        # What had to be guessed, each with the setting that settles it.
        self.remarks: list[str] = []
        self._rows = filled(rows)

    def __iter__(self) -> Iterator[Row]:
        return self._rows

    @property
    def is_delimited(self) -> bool:
        return bool(self.dialect and self.dialect.separator)

    def column(self, name: str) -> int:
        if (found := headers.spelt(name, self.header)) is None:
            hint = did_you_mean(name, self.header) if self.header else "It is empty."
            raise Refused(f"{self.name} has no column {name!r}. {hint}")
        return self.header.index(found)

    def _take_header(self, expected: Sequence[str], number: int | None) -> None:
        if not (top := list(islice(self._rows, _LOOK_AHEAD))):
            return
        numbers = [row.number for row in top]
        if number and number not in numbers:
            raise Refused(f"{self.name}, row {number}: It is empty. Correct `header_row`.")
        index = numbers.index(number) if number else headers.find(top, expected)
        (self.header_row, names), below = top[index], top[index + 1 :]
        if index and not number:
            self.remarks.append(
                f"{self.name}: Row {self.header_row} is taken for the header, and what is above "
                "it for a title. If that is wrong, set `header_row`."
            )
        elif not number and not headers.matches(top[0], expected) and headers.may_be_title(top):
            self.remarks.append(
                f"{self.name}: Row {self.header_row} is taken for the header. If it is a title, "
                "set `header_row`."
            )
        if len(names) > limits.TABLE_COLUMNS:
            raise Refused(f"{self.name} has more than {limits.TABLE_COLUMNS:,} columns. Split it.")
        used = {n for row in top[index:] for n, cell in enumerate(row.cells) if not is_blank(cell)}
        # In a text file, a cell past the header's end means that the row's cells have shifted.
        self.positions = sorted(n for n in used if n < len(names) or not self.dialect)
        self.header = headers.distinct(
            (n < len(names) and headers.tidy(as_text(names[n]))) or f"Column {letters(n)}"
            for n in self.positions
        )
        self._rows = self._fitted(chain(below, self._rows))

    def _fitted(self, rows: Iterator[Row]) -> Iterator[Row]:
        positions, known = self.positions, set(self.positions)
        width = positions[-1] + 1
        for row in rows:
            cells = row.cells
            if len(cells) == width == len(positions):
                yield row
                continue
            for column, cell in enumerate(cells):
                if column not in known and not is_blank(cell):
                    quote = ", or put quotes around a cell that holds the separator"
                    title = f" If row {self.header_row} is a title, set `header_row`."
                    raise Refused(
                        f"{self.name}, row {row.number}: Column {letters(column)} has a value but "
                        f"no header. Give it one{quote if self.dialect else ''}."
                        + title
                        * (bool(self.header_row) and row.number <= headers.MOST_ABOVE)
                    )
            cells += [None] * (width - len(cells))
            yield Row(row.number, [cells[column] for column in positions])

    def _go_without_header(self) -> None:
        """Columns that are empty at either side are left out, as far as the first rows tell."""
        top = list(islice(self._rows, _LOOK_AHEAD))
        used = {n for row in top for n, cell in enumerate(row.cells) if not is_blank(cell)}
        if used:
            self.positions = list(range(min(used), max(used) + 1))
            self._rows = self._fitted(chain(top, self._rows))


@contextmanager
def open_table(
    source: Path | bytes,
    name: str = "",
    *,
    sheet: str = "",
    encoding: str = "",
    separator: str = "",
    expected: Sequence[str] = (),
    header: bool = True,
    header_row: int | None = None,
    keep_formulas: bool = False,
) -> Iterator[Table]:
    """`expected` are names that the caller knows, which help to find the header and the sheet.

    Without `header`, every row that is not empty is given. With `keep_formulas`, a formula that
    has no result is read as its text, and not refused.
    """
    name = name or (source.name if isinstance(source, Path) else "The table")
    with _open(source) as file:
        start = file.read(8)
        if start.startswith(_ZIP):
            # Imported here, since loading openpyxl would slow every copy.
            from connectors.tables.workbooks import Workbook

            workbook = Workbook(file, name, keep_formulas)
            title = workbook.choose(sheet, expected)
            table = Table(name, workbook.rows(title))
            table.sheet = title
        elif start.startswith(_OLD_OFFICE) or name.lower().endswith(".xls"):
            raise Refused(
                f"{name} is an old .xls workbook, or has a password. "
                "Save it as XLSX without a password, or as CSV."
            )
        elif name.lower().endswith(_WORKBOOK_ENDINGS):
            raise Refused(f"{name} is not a workbook. Save it as one, or name it .csv if it is.")
        elif name.lower().endswith(json_lines.ENDINGS) or start.startswith(b'{"'):
            encoding = encoding_of(file, name, encoding)
            keys = json_lines.keys(file, name, encoding)
            table = Table(name, json_lines.rows(file, name, encoding, keys))
            table.dialect = delimited.Dialect(encoding, "", line_end="\n")
            table.header, table.positions = keys if header else [], list(range(len(keys)))
            yield table
            return
        else:
            dialect = delimited.dialect_of(file, name, encoding, separator, expected)
            table = Table(name, delimited.rows(file, name, dialect))
            table.dialect = dialect
            if dialect.encoding == "cp1252" and not encoding:
                table.remarks.append(
                    f"{name} is read as Windows-1252. If letters come out wrong, set `encoding`."
                )
        if header:
            table._take_header(expected, header_row)
        else:
            table._go_without_header()
        yield table


def _open(source: Path | bytes) -> IO[bytes]:
    if isinstance(source, bytes):
        return BytesIO(source)
    try:
        # Opening a named pipe would hang.
        if not stat.S_ISREG(os.stat(source).st_mode):
            raise Refused(f"{source} is not a file. Name a CSV, XLSX or JSON Lines file.")
        return open(source, "rb")
    except OSError as error:
        raise Refused(f"Cannot read {source}: {error.strerror}. Check the path.") from None
