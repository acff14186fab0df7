"""Cells as attributes: typed, and split into their values, where the settings say so."""

import re
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import cache, cached_property
from typing import Any

from connectors.description import Attribute, Kind
from connectors.tables.cells import as_text, is_blank
from connectors.tables.doubts import columns_in_doubt
from connectors.tables.headers import spelt
from connectors.tables.spelling import read_date, read_flag, read_number
from connectors.values import Value

KINDS: tuple[Kind, ...] = ("text", "integer", "decimal", "float", "boolean", "date", "datetime")


@cache
def _values(separator: str) -> re.Pattern[str]:
    end = rf"(?:{re.escape(separator)}|\Z)"
    return re.compile(rf' *+"((?:[^"]|"")*+)" *?{end}|(.*?){end}', re.DOTALL)


def split(cell: Value, separator: str) -> list[Value]:
    """A value in quotes may hold the separator."""
    if not isinstance(cell, str):
        return cell if isinstance(cell, list) else [] if cell is None else [cell]
    found = (match.groups() for match in _values(separator.strip(" ") or " ").finditer(cell))
    return [
        plain.strip() if quoted is None else quoted.replace('""', '"')
        for quoted, plain in found
        if quoted is not None or plain.strip()
    ]


def join(values: Iterable[Value], separator: str) -> str:
    def quoted(text: str) -> str:
        marks = separator.strip(" ") or " "
        plain = text[:1] not in '"' and text == text.strip() and not any(m in text for m in marks)
        return text if plain else '"' + text.replace('"', '""') + '"'

    return separator.join(quoted(as_text(value)) for value in values)


class Columns:
    def __init__(self, settings: Mapping[str, Any], header: Sequence[str], all_text: bool) -> None:
        self.settings, self.header, self.all_text = settings, header, all_text
        self.kinds = {spelt(name, header): kind for name, kind in settings["types"].items()}
        self.multiple = {spelt(name, header) for name in settings["multiple"]}

    @cached_property
    def in_doubt(self) -> set[str]:
        return columns_in_doubt(self.settings, self.header)

    def describe(self) -> list[Attribute]:
        usual: Kind = "text" if self.all_text else "any"
        return [
            Attribute(name, self.kinds.get(name, usual), name in self.multiple)
            for name in self.header
        ]

    def read(self, cells: Mapping[str, Value]) -> tuple[dict[str, Value], dict[str, str]]:
        """The attributes, and by column why a cell had to stay as it is."""
        attributes, faults = dict.fromkeys(self.header) | dict(cells), {}
        for name, cell in cells.items():
            kind = self.kinds.get(name)
            try:
                if name in self.multiple:
                    values = split(cell, self.settings["value_separator"])
                    attributes[name] = [self.typed(each, kind, name) for each in values] or None
                elif kind or type(cell) is datetime:
                    attributes[name] = self.typed(cell, kind, name)
            except ValueError as fault:
                faults[name] = str(fault)
        return attributes, faults

    def typed(self, cell: Value, kind: str | None, column: str = "") -> Value:
        if kind == "text":
            return as_text(cell)
        if kind and is_blank(cell):
            return None
        if kind == "boolean":
            return read_flag(as_text(cell))
        if kind in ("date", "datetime"):
            return self._moment(cell, kind)
        if kind:
            return self._number(cell, kind, column)
        return self._moment(cell, "datetime") if type(cell) is datetime else cell

    def _number(self, cell: Value, kind: str, column: str) -> Value:
        mark = self.settings["decimal_mark"] if isinstance(cell, str) else "point"
        number = read_number(as_text(cell), mark, lambda: column in self.in_doubt)
        if kind == "integer":
            if number != int(number):
                raise ValueError(f"{cell!r} is not a whole number. Correct it, or `types`.")
            return int(number)
        return Decimal(number) if kind == "decimal" else float(Decimal(number))

    def _moment(self, cell: Value, kind: str) -> date:
        moment = cell
        if not isinstance(cell, date):
            moment = read_date(as_text(cell), self.settings["date_order"])
        if not isinstance(moment, datetime):
            moment = datetime.combine(moment, time())
        if kind == "datetime":
            return moment if moment.tzinfo else moment.replace(tzinfo=self.settings["timezone"])
        if moment.time() != time():
            raise ValueError(f"{as_text(cell)!r} has a time of day. Give it the type datetime.")
        return moment.date()
