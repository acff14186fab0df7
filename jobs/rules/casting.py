"""A value as text, a number or a date. A fault is a ValueError with a message for the user."""

import json
from base64 import b64encode
from datetime import date, datetime, time, tzinfo
from decimal import Decimal

from audit import limits
from connectors.tables import spelling
from connectors.values import Value
from jobs.rules.context import Environment, Pointer, Rendition

NUMBERS = (int, float, Decimal)
# Beyond this power of ten a number keeps its exponent.
_WIDEST = 1000


def is_null(value: Value) -> bool:
    return value is None or value == "" or value == []


def brief(value: Value) -> str:
    """For a message."""
    text = text_of(value)
    return repr(text if len(text) <= 80 else text[:79] + "…")


def check_size(characters: int = 0, values: int = 0) -> None:
    if characters > limits.RESULT_CHARACTERS or values > limits.RESULT_VALUES:
        raise ValueError(
            f"The result is too large. It can have {limits.RESULT_CHARACTERS:,} characters "
            f"and {limits.RESULT_VALUES:,} values."
        )


def text_of(value: Value) -> str:
    """The one way in which a value becomes text."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        value = Decimal(repr(value).removesuffix(".0"))
    if isinstance(value, Decimal) and abs(value.adjusted()) < _WIDEST:
        return f"{value:f}"
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, Pointer | Rendition):
        return value[0]
    if isinstance(value, bytes):
        return b64encode(value).decode()
    if isinstance(value, list | dict):
        return json_of(value)
    return str(value)


def json_of(value: Value) -> str:
    """Plain JSON: dates in ISO form, and decimals as numbers with all their digits."""
    if isinstance(value, Pointer):
        value = {"reference": value.to}
    elif isinstance(value, Rendition):
        value = {"rendition": value.name}
    if isinstance(value, list):
        return f"[{', '.join(map(json_of, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{json_of(k)}: {json_of(v)}' for k, v in value.items())}}}"
    if value is None:
        return "null"
    if isinstance(value, NUMBERS) and Decimal(value).is_finite():
        return text_of(value)
    return json.dumps(text_of(value), ensure_ascii=False)


def values_of(value: Value) -> list[Value]:
    return value if type(value) is list else [] if value is None else [value]


def one_or_several(found: list[Value]) -> Value:
    return found if len(found) > 1 else found[0] if found else None


def number_of(value: Value, environment: Environment) -> int | Decimal:
    if type(value) is str:
        return spelling.read_number(value, environment.decimal_mark, environment.among_commas)
    if type(value) not in NUMBERS or not Decimal(value).is_finite():
        raise ValueError(f"{brief(value)} is not a number.")
    return Decimal(text_of(value)) if type(value) is float else value


def whole_of(value: Value) -> int:
    digits, _, fraction = text_of(value).strip().partition(".")
    if fraction.strip("0") or not digits.lstrip("+-").isdecimal() or len(digits) > 18:
        raise ValueError(f"{brief(value)} is not a whole number of up to 18 digits.")
    return int(digits)


def flag_of(value: Value) -> bool:
    return value if type(value) is bool else spelling.read_flag(text_of(value))


def date_of(value: Value, environment: Environment) -> date:
    """A datetime where the value has a time of day."""
    if isinstance(value, date):
        return value
    return spelling.read_date(text_of(value), environment.date_order)


def zoned(moment: date, zone: tzinfo) -> datetime:
    """A date is its midnight, and a time without a zone is in `zone`."""
    if not isinstance(moment, datetime):
        return datetime.combine(moment, time(), zone)
    return moment if moment.tzinfo else moment.replace(tzinfo=zone)
