"""Values are compared within their kind, through keys: text that sorts as the values do.

One text column can then hold them all, and SQLite compares decimals as exactly as PostgreSQL.
"""

import re
from contextlib import suppress
from datetime import date, time, tzinfo
from decimal import Decimal
from enum import StrEnum
from uuid import UUID

from connectors.clauses import times
from connectors.clauses.tree import Literal
from connectors.text import escape
from connectors.values import Value

NUMBER = re.compile(r"[+-]?(\d+(\.\d*)?|\.\d+)(e[+-]?\d{1,6})?", re.I | re.A)
_TRUTHS = {"true": True, "t": True, "yes": True, "y": True, "1": True}
_TRUTHS |= {"false": False, "f": False, "no": False, "n": False, "0": False}
_COMPLEMENT = str.maketrans("0123456789", "9876543210")
# Beyond any exponent that a Decimal can have.
_EXPONENT_OFFSET = 5 * 10**18


class Kind(StrEnum):
    TEXT = "t"
    NUMBER = "n"
    BOOLEAN = "b"
    INSTANT = "i"
    TIME_OF_DAY = "c"
    BYTES = "x"
    # Not null, but equal to nothing and in no order: a mapping, a duration, NaN.
    OTHER = "o"


def kind_of(value: Value) -> Kind:
    match value:
        case str() | UUID():
            return Kind.TEXT
        case bool():
            return Kind.BOOLEAN
        case int() | float() | Decimal():
            return Kind.OTHER if Decimal(value).is_nan() else Kind.NUMBER
        case date():
            return Kind.INSTANT
        case time():
            return Kind.TIME_OF_DAY
        case bytes():
            return Kind.BYTES
    return Kind.OTHER


def read_as(kind: Kind, literal: Literal) -> Value:
    """The literal as a value of this kind, or None if it cannot be one."""
    value = literal.value
    own = kind_of(value)
    if own is kind:
        return None if kind is Kind.OTHER else value
    match own, kind:
        case Kind.NUMBER, Kind.TEXT:
            return literal.digits or _spell(_decimal(value))
        case Kind.NUMBER, Kind.BOOLEAN if value in (0, 1):
            return bool(value)
        case Kind.BOOLEAN, Kind.NUMBER:
            return int(value)
        case Kind.TEXT, _:
            return _read_text(kind, str(value).strip())
    return None


def key_of(value: Value, zone: tzinfo) -> str:
    match kind_of(value):
        case Kind.TEXT:
            return escape(str(value))
        case Kind.NUMBER:
            return _number_key(_decimal(value))
        case Kind.BOOLEAN:
            return str(int(value))
        case Kind.INSTANT:
            return times.instant(value, zone).isoformat(timespec="microseconds")
        case Kind.TIME_OF_DAY:
            return value.replace(tzinfo=None).isoformat(timespec="microseconds")
        case Kind.BYTES:
            return value.hex()
    return ""


def _read_text(kind: Kind, text: str) -> Value:
    with suppress(ValueError):
        match kind:
            case Kind.NUMBER if NUMBER.fullmatch(text):
                return Decimal(text)
            case Kind.BOOLEAN:
                return _TRUTHS.get(text.lower())
            case Kind.INSTANT:
                return times.read_iso(text)
            case Kind.TIME_OF_DAY if text[2:3] == ":":
                return time.fromisoformat(text)
    return None


def _decimal(number: int | float | Decimal) -> Decimal:
    """A float counts as the decimal that it prints as, so that it equals the literal 0.1."""
    return Decimal(repr(number) if isinstance(number, float) else number)


def _spell(number: Decimal) -> str:
    """Drivers give a whole number as 7, 7.0 or Decimal('7.00'). Each stands for the id '7'."""
    whole = number.to_integral_value()
    return format(whole if whole == number else number, "f")


def _number_key(number: Decimal) -> str:
    """A letter for the sign, the exponent, the digits. Negative numbers run backwards."""
    if number.is_infinite():
        return "a" if number < 0 else "e"
    if not number:
        return "c"
    digits = "".join(map(str, number.as_tuple().digits)).rstrip("0")
    magnitude = f"{number.adjusted() + _EXPONENT_OFFSET:019}{digits}"
    return f"d{magnitude}" if number > 0 else f"b{magnitude.translate(_COMPLEMENT)}~"
