"""What the formats share: rows, limits, and a cell as text."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterator
from datetime import date, time
from decimal import Decimal
from typing import NamedTuple

from audit import limits
from connectors.errors import Refused
from connectors.values import Value


class Row(NamedTuple):
    # As a spreadsheet shows it: from 1, and counting empty rows.
    number: int
    cells: list[Value]


def as_text(cell: Value) -> str:
    match cell:
        case str():
            return cell
        case None:
            return ""
        case bool():
            return "true" if cell else "false"
        case float():
            return repr(cell).removesuffix(".0")
        case Decimal() if cell.is_finite() and abs(cell.adjusted()) < 100:
            return format(cell, "f")
        case date() | time():
            return cell.isoformat()
        case bytes():
            return b64encode(cell).decode()
        case list() | dict():
            return json.dumps(cell, ensure_ascii=False, default=as_text)
    return str(cell)


def is_blank(cell: Value) -> bool:
    return cell is None or (isinstance(cell, str) and not cell.strip())


def filled(rows: Iterator[Row]) -> Iterator[Row]:
    return (row for row in rows if not all(map(is_blank, row.cells)))


def letters(column: int) -> str:
    """A spreadsheet's name for the column at this index: A, B, … AA."""
    rest, last = divmod(column, 26)
    return (letters(rest - 1) if rest else "") + chr(ord("A") + last)


def lines_of(readline: Callable[[int], str], name: str) -> Iterator[str]:
    number = 0
    while line := readline(limits.CELL_CHARACTERS + 1):
        number += 1
        if len(line) > limits.CELL_CHARACTERS:
            raise Refused(
                f"{name}, line {number}: It has more than {limits.CELL_CHARACTERS:,} characters. "
                "Keep text of that length in a file of its own."
            )
        yield line
