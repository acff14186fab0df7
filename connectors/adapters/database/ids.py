"""Row ids: `Table:key`, or `Table:#hash,occurrence` for a row without a key.

A key's parts are joined by commas. Whatever would make two keys read alike is percent-encoded.
"""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cache
from typing import Any
from urllib.parse import unquote

from connectors.adapters.database.schema import Column, Table

_NUMBER = re.compile(r"-?(\d+(\.\d+)?(e[+-]\d+)?|inf)", re.ASCII)
_INTEGER = re.compile(r"-?\d{1,19}", re.ASCII)
_BYTES = re.compile(r"x'((?:[0-9a-f]{2})*)'")
_COPY = re.compile(r"(.*:#[0-9a-f]{32}),([1-9][0-9]{0,17})", re.S)


@cache
def prefix(table: str) -> str:
    return table.replace("%", "%25").replace(":", "%3A") + ":"


def table_name(id: str) -> str:
    return unquote(id.partition(":")[0])


def key_text(columns: Sequence[Column], key: Sequence[Any]) -> str:
    return ",".join(map(_part, key, columns))


def row_id(table: Table, key: Sequence[Any]) -> str:
    if len(key) == 1 and type(key[0]) is int:
        return f"{prefix(table.name)}{key[0]}"
    return prefix(table.name) + key_text([table.columns[name] for name in table.key], key)


def key_of(table: Table, id: str) -> tuple[Any, ...] | None:
    """Values to look the row up by; None if no key of this table gives that id."""
    parts = id.partition(":")[2].split(",")
    if len(parts) != len(table.key) or parts[0].startswith("#"):
        return None
    return tuple(map(_value, parts, [table.columns[name] for name in table.key]))


def content_id(table: Table, content_hash: str) -> str:
    """What identical rows without a key share. Each one's id adds its occurrence."""
    return f"{prefix(table.name)}#{content_hash}"


def split_copy(id: str) -> tuple[str, int] | None:
    """The content id and the occurrence, if the id is that of a row without a key."""
    match = _COPY.fullmatch(id)
    return (match[1], int(match[2])) if match and id.partition(":")[2][0] == "#" else None


def _holds_numbers(column: Column) -> bool:
    return column.affinity not in ("", "text")


def _part(value: Any, column: Column) -> str:
    if type(value) is int:
        return str(value)
    if isinstance(value, bytes):
        return f"x'{value.hex()}'"
    if isinstance(value, Decimal):
        digits = f"{value:f}"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    text = str(value).replace("%", "%25").replace(",", "%2C")
    # On SQLite, 1 and '1' can be two keys of one table.
    if isinstance(value, str) and (
        text.startswith(("#", "x'")) or (_holds_numbers(column) and _NUMBER.fullmatch(text))
    ):
        return f"%{ord(text[0]):02X}{text[1:]}"
    return text


def _value(part: str, column: Column) -> Any:
    if column.kind == "integer" or _holds_numbers(column):
        if _INTEGER.fullmatch(part) and -(2**63) <= int(part) < 2**63:
            return int(part)
        if column.affinity and _NUMBER.fullmatch(part):
            return float(part)
    if match := _BYTES.fullmatch(part):
        return bytes.fromhex(match[1])
    return unquote(part)
