"""Property values: typed by their definition when read, and text when sent."""

from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from connectors.adapters.cmis.browser import Json
from connectors.description import Kind
from connectors.errors import ItemError
from connectors.values import Value

KINDS: dict[str, Kind] = {
    "integer": "integer",
    "decimal": "decimal",
    "boolean": "boolean",
    "datetime": "datetime",
}
_EPOCH, _MILLISECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(milliseconds=1)


def instant(milliseconds: int | None) -> datetime | None:
    return None if milliseconds is None else _EPOCH + milliseconds * _MILLISECOND


def read_value(definition: Json, given: Json) -> Value:
    """None for whatever is empty, since repositories do not keep those apart."""
    if given in (None, "", []):
        return None
    readers: dict[str, Callable[[Json], Value]] = {"datetime": instant, "decimal": Decimal}
    read = readers.get(definition["propertyType"], lambda each: each)
    if definition["cardinality"] == "multi":
        return list(map(read, given if isinstance(given, list) else [given]))
    return read(given)


def fit(definition: Json, value: Value) -> Value:
    """As `read_value` would give it, were it kept exactly. Raises ItemError."""
    id, multiple = definition["id"], definition["cardinality"] == "multi"
    given = [v for v in (value if isinstance(value, list) else [value]) if v not in (None, "")]
    if len(given) > 1 and not multiple:
        raise ItemError(f"{id} holds one value, not {len(given)}.")
    convert, expected = _CONVERTERS.get(definition["propertyType"], (_text, "text in UTF-8"))
    try:
        fitted = list(map(convert, given))
    except (ValueError, TypeError, KeyError, ArithmeticError):
        raise ItemError(f"{id} must be {expected}.") from None
    most = definition.get("maxLength") or 0
    if most > 0 and any(len(str(each)) > most for each in fitted):
        raise ItemError(f"{id} holds at most {most} characters.")
    return (fitted if multiple else fitted[0]) if fitted else None


def spell(value: Value) -> str | list[str] | None:
    if isinstance(value, list):
        return [str(spell(each)) for each in value]
    if isinstance(value, datetime):
        return str((value - _EPOCH) // _MILLISECOND)
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, Decimal):
        return f"{value:f}"
    return None if value is None else str(value)


def same(held: Value, wanted: Value) -> bool:
    """As far as CMIS can tell: it has no time finer than a millisecond."""
    return bool(held == wanted or spell(held) == spell(wanted))


def boolean(value: Value) -> bool:
    return {"true": True, "1": True, "false": False, "0": False}[str(value).strip().lower()]


def _text(value: Value) -> str:
    if isinstance(value, bytes | dict | list):
        raise TypeError
    text = value.isoformat() if isinstance(value, date | time) else str(value)
    # This raises for the bytes of a name that are not UTF-8.
    return text.encode().decode()


def _decimal(value: Value) -> Decimal:
    if not (number := Decimal(str(value))).is_finite():
        raise ValueError
    return number


def _integer(value: Value) -> int:
    if (number := _decimal(value)) != int(number):
        raise ValueError
    return int(number)


def _datetime(value: Value) -> datetime:
    if isinstance(value, str):
        text = value.strip()
        value = (date if len(text) <= len("2024-01-31") else datetime).fromisoformat(text)
    if not isinstance(value, datetime):
        return datetime.combine(value, time(), UTC)
    if value.tzinfo is None:
        raise ValueError
    return value


_CONVERTERS: dict[str, tuple[Callable[[Value], Value], str]] = {
    "integer": (_integer, "a whole number"),
    "decimal": (_decimal, "a number such as 1234.5"),
    "boolean": (boolean, "true or false"),
    "datetime": (_datetime, "a date, or a time with a zone such as 2024-01-31T09:30:00+01:00"),
}
