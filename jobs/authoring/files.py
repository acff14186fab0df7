"""The rows of a list's or a type's file, which may have no header."""

from itertools import islice
from pathlib import PurePath
from typing import Any, NamedTuple, TypeVar

from audit import limits
from audit.errors import Refused

T = TypeVar("T")


class Noted(list[T]):
    """What a file held. `note` tells the user how it was read."""

    note = ""


class Line(NamedTuple):
    number: int
    # As text, up to the last that is not empty.
    cells: list[str]


def read_lines(data: bytes, name: str, most: int, **options: Any) -> Noted[Line]:
    """Those that are not empty. Beside `most` there is room for titles and a header."""
    # Imported here, since most project files name no table.
    from connectors.tables.reading import as_text, open_table

    if len(data) > limits.FILE_BYTES:
        raise Refused(f"{name} can be {limits.megabytes(limits.FILE_BYTES)} at most. Split it.")
    with open_table(data, PurePath(name).name, header=False, **options) as table:
        lines = [Line(n, list(map(as_text, cells))) for n, cells in islice(table, most + 101)]
    if len(lines) > most + 100:
        raise Refused(f"{name} can have {most:,} rows at most. Split it.")
    for _, cells in lines:
        while cells and not cells[-1].strip():
            cells.pop()
    if not (filled := Noted(line for line in lines if line.cells)):
        raise Refused(f"{name} is empty.")
    filled.note = " ".join(table.remarks)
    return filled


def counted(number: int, one: str, many: str = "") -> str:
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def titled(titles: list[Line]) -> str:
    """Of titles with no header below them."""
    return f"Row {titles[0].number} ({titles[0].cells[0]}) is taken for a title." if titles else ""


def skipped(lines: list[Line]) -> str:
    """Of a header and the titles above it."""
    *titles, header = lines
    above = f", below the title {titles[0].cells[0]!r}" if titles else ""
    return f"Row {header.number} ({', '.join(header.cells)}) is the header{above}."
