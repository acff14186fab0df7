"""From what a driver gives to Motion's values.

SQLite has no types for times, decimals or flags. A stored value becomes one only if writing that
back would store the very same value. Any other stays as it is.
"""

import hashlib
from collections.abc import Callable, Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from decimal import Decimal, InvalidOperation
from functools import partial
from typing import Any
from uuid import UUID

from connectors.adapters.database.schema import Column, Table
from connectors.item import Item
from connectors.values import Value, fingerprint

# A longer value is left out of a scanned item.
BULKY = 64 * 1024

_VALUES = {type(None), bool, int, float, str, Decimal, bytes, date, time, timedelta, UUID}


def in_zone(moment: datetime, zone: tzinfo) -> datetime:
    """Give a zoneless time its offset. A fixed one, so that it compares as an instant."""
    if moment.tzinfo:
        return moment
    offset = zone.utcoffset(moment)
    return moment.replace(tzinfo=timezone(offset) if offset else UTC)


def load_any(raw: Any, zone: tzinfo) -> Value:
    if type(raw) in _VALUES:
        return raw
    if isinstance(raw, datetime):
        return in_zone(raw, zone)
    if isinstance(raw, list):
        return [load_any(element, zone) for element in raw]
    return bytes(raw) if isinstance(raw, memoryview | bytearray) else str(raw)


def _loader(column: Column, zone: tzinfo) -> Callable[[Any], Value] | None:
    if not column.affinity:
        plain = column.kind in ("integer", "decimal", "text") and not column.multiple
        return None if plain else partial(load_any, zone=zone)
    match column.kind:
        case "datetime":
            return partial(_datetime, zone=zone, zoned=column.form == "zoned")
        case "date":
            return partial(_parsed, parse=date.fromisoformat)
        case "time":
            return partial(_parsed, parse=time.fromisoformat)
        case "decimal":
            return partial(_parsed, parse=Decimal) if column.affinity == "text" else _decimal
        case "boolean":
            return _boolean
    return None


def loaders(table: Table, zone: tzinfo) -> list[tuple[str, Callable[[Any], Value]]]:
    """The columns whose values need converting, each with its conversion."""
    pairs = ((name, _loader(column, zone)) for name, column in table.columns.items())
    return [(name, convert) for name, convert in pairs if convert]


def weigh(attributes: dict[str, Value]) -> tuple[str, dict[str, int]]:
    """The hash of the values, and the sizes of the bulky ones.

    NULLs are left out, so that adding a column to a table does not count as editing every row.
    """
    held = {name: value for name, value in attributes.items() if value is not None}
    bulky = _bulky_sizes(held)
    for name in bulky:
        held[name] = summary(held[name])
    return fingerprint(held), bulky


def shape(columns: Iterable[str]) -> str:
    """The end of a stamp, by which a scan notices that a column of NULLs came or went."""
    return "." + fingerprint(sorted(columns))[:8]


def digest(stamp: str) -> str:
    """A stamp without its shape."""
    return stamp.partition(".")[0]


def slim(attributes: dict[str, Value]) -> dict[str, Value]:
    """The attributes without the bulky ones."""
    bulky = _bulky_sizes(attributes)
    return {name: value for name, value in attributes.items() if name not in bulky}


def defer(item: Item, bulky: Iterable[str] | None = None) -> Item:
    """Leave the item's bulky values for `read`."""
    names = list(_bulky_sizes(item.attributes) if bulky is None else bulky)
    item.attributes = {n: value for n, value in item.attributes.items() if n not in names}
    item.deferred = names or None
    return item


def summary(value: Value) -> Value:
    """What stands for a large value in a hash."""
    if isinstance(value, bytes):
        return {"bytes": hashlib.sha256(value).hexdigest()}
    return {"value": fingerprint(value)}


def _bulky_sizes(attributes: dict[str, Value]) -> dict[str, int]:
    bulky = {}
    for name, value in attributes.items():
        kind = type(value)
        if kind is str or kind is bytes or kind is list:
            size = len(repr(value) if kind is list else value)
            if size > BULKY:
                bulky[name] = size
    return bulky


def _parsed(raw: Any, parse: Callable[[str], Value]) -> Value:
    if type(raw) is not str:
        return raw
    try:
        value = parse(raw)
    except (ValueError, InvalidOperation):
        return raw
    # A signalling NaN would raise when it is compared.
    return value if str(value) == raw and "sNaN" not in raw else raw


def _datetime(raw: Any, zone: tzinfo, zoned: bool) -> Value:
    value = _parsed(raw, datetime.fromisoformat)
    if isinstance(value, datetime) and bool(value.tzinfo) == zoned:
        return in_zone(value, zone)
    return raw


def _decimal(raw: Any) -> Value:
    return Decimal(repr(raw)) if type(raw) in (int, float) else raw


def _boolean(raw: Any) -> Value:
    return bool(raw) if type(raw) is int and raw in (0, 1) else raw
