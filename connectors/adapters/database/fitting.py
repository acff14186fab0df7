"""From Motion's values to what a column stores. A value that would be cut or rounded is refused."""

import json
import re
import reprlib
import struct
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import MAX_PREC, Context, Decimal
from typing import Any
from uuid import UUID

from connectors import values
from connectors.adapters.database.loading import in_zone
from connectors.adapters.database.schema import Column
from connectors.errors import ItemError
from connectors.values import Value

_EXACT = Context(prec=MAX_PREC)
# No leading zeros: 007 is a code, and would not survive as a number.
_NUMBER = re.compile(r"-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d{1,4})?", re.ASCII)
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
# Times that PostgreSQL holds and Python cannot. They travel as text.
_BEYOND_PYTHON = re.compile(r"-?infinity|24:00:00.*|\d{5,}-\d\d-\d\d.*|\d{4}-\d\d-\d\d.* BC")
_LIMITS = {"smallint": 2**15, "integer": 2**31, "bigint": 2**63}
_NUMERIC = (int, float, Decimal)
_TYPED = {"integer", "decimal", "float", "boolean", "date", "datetime", "time"}
_FLAGS = {"true": True, "t": True, "1": True, "false": False, "f": False, "0": False}


class Misfit(ValueError):
    """The reason why a column cannot hold a value."""


@dataclass(frozen=True)
class Fitter:
    zone: tzinfo
    # The zone of times that the source left as text.
    source_zone: tzinfo

    def fit(self, value: Value, column: Column, table: str, *, typed: bool = False) -> Any:
        """With `typed`, even SQLite takes only a value of the column's kind."""
        if value is None:
            return None
        if column.affinity == "integer" and type(value) is int and not typed and abs(value) < 2**63:
            return value
        try:
            if typed and column.affinity and column.kind in _TYPED:
                value = self._strict(value, Column(column.name, column.kind, form=column.form))
            return self._loose(value, column) if column.affinity else self._strict(value, column)
        except (ValueError, TypeError, ArithmeticError) as fault:
            reason = fault if isinstance(fault, Misfit) else f"it is no valid {column.kind} value"
            raise ItemError(
                f"Column {table}.{column.name} ({column.declared or column.kind}) cannot hold "
                f"{shown(value)}: {reason}."
            ) from None

    def _loose(self, value: Value, column: Column) -> Any:
        """SQLite keeps a value of any type, but converts some to the column's affinity."""
        zoneless = column.kind == "datetime" and column.form != "zoned"
        if not isinstance(value, str):
            if isinstance(value, _NUMERIC):
                return _sqlite_number(value, column)
            if zoneless and isinstance(value, datetime):
                return str(self._wall_time(value))
            return value if isinstance(value, bytes) else _text(value)
        value.encode(errors="surrogateescape")
        if zoneless and self.zone != self.source_zone:
            try:
                moment = _parse(value, datetime)
            except ValueError:
                return value
            return value if moment.tzinfo else str(self._wall_time(moment))
        if column.affinity not in ("text", "blob") and _NUMBER.fullmatch(value):
            return _sqlite_number(Decimal(value), column)
        return value

    def _strict(self, value: Value, column: Column, element: bool = False) -> Any:
        if column.multiple and not element and isinstance(value, str):
            # A list that has been through a database without arrays.
            with suppress(ValueError):
                value = values.loads(value) if value.startswith("[") else value
        if column.multiple and isinstance(value, list):
            return [None if v is None else self._strict(v, column, True) for v in value]
        if column.multiple and not element:
            return _storable(_text(value))
        temporal = column.kind in ("datetime", "date", "time")
        if temporal and isinstance(value, str) and _BEYOND_PYTHON.fullmatch(value):
            return value
        match column.kind:
            case "integer":
                return _integer(value, column)
            case "decimal":
                return _decimal(value, column)
            case "float":
                return _float(value, single=column.form == "single")
            case "boolean":
                return _boolean(value)
            case "bytes":
                if not isinstance(value, bytes):
                    raise TypeError
                return value
            case "datetime":
                moment = _to_scale(self._instant(value), column)
                return moment.astimezone(UTC) if column.form else self._wall_time(moment)
            case "date":
                moment = self._instant(value)
                if moment.time() != time():
                    raise Misfit("the time of day would be lost")
                return moment.date()
            case "time":
                clock = _parse(value, time)
                if bool(clock.tzinfo) != (column.form == "zoned"):
                    raise Misfit("only one of them has a zone")
                return _to_scale(clock, column)
        if column.form == "uuid":
            return UUID(str(value))
        text = _storable(_text(value))
        if column.length is None:
            return text
        if len(text) > column.length:
            raise Misfit(f"it has {len(text)} characters, and {column.length} fit")
        return text.ljust(column.length) if column.form == "padded" else text

    def _instant(self, value: Value) -> datetime:
        if type(value) is date:
            value = datetime.combine(value, time())
        return in_zone(_parse(value, datetime), self.source_zone)

    def _wall_time(self, moment: datetime) -> datetime:
        moment = in_zone(moment, self.source_zone)
        wall = moment.replace(tzinfo=None)
        # Left alone if it can be, so that a time in the hour that spring skips stays as it is.
        if self.zone.utcoffset(wall) == moment.utcoffset():
            return wall
        local = moment.astimezone(self.zone)
        if local.fold:
            raise Misfit(f"without a zone it would read as an earlier time in {self.zone}")
        return local.replace(tzinfo=None)


def same(one: Value, other: Value, column: Column) -> bool:
    """Whether two loaded values of a column say the same."""
    if one == other or (one != one and other != other):
        return True
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(same, one, other, [column] * len(one)))
    if column.form == "json" and one is not None and other is not None:
        try:
            return _json(one) == _json(other)
        except ValueError:
            return False
    return False


def shown(value: Value) -> str:
    if value is None:
        return "NULL"
    return reprlib.repr(value) if isinstance(value, str | bytes | list | dict) else str(value)[:60]


def _json(text: Value) -> Any:
    # In a tuple, so that 1 differs from true.
    def number(digits: str) -> tuple[Decimal]:
        return (Decimal(digits),)

    return json.loads(str(text), parse_int=number, parse_float=number)


def _text(value: Value) -> str:
    if isinstance(value, bytes):
        raise Misfit("bytes are not text")
    if isinstance(value, list | dict | bool):
        return values.dumps(value)
    if isinstance(value, timedelta):
        return f"{value.days} days {value.seconds}.{value.microseconds:06} seconds"
    return str(value)


def _storable(text: str) -> str:
    if _UNSTORABLE.search(text):
        raise Misfit("it has a NUL character, or bytes that are not UTF-8")
    return text


def _number(value: Value) -> Decimal:
    if isinstance(value, float):
        return Decimal(repr(value))
    if isinstance(value, _NUMERIC) or (isinstance(value, str) and _NUMBER.fullmatch(value)):
        return Decimal(value)
    raise TypeError


def _integer(value: Value, column: Column) -> int:
    number = value if type(value) is int else _number(value)
    if number != int(number):
        raise Misfit("it would be rounded")
    limit = _LIMITS.get(column.declared)
    if limit and not -limit <= number < limit:
        raise Misfit("it is too large")
    return int(number)


def _decimal(value: Value, column: Column) -> Decimal:
    number = _number(value)
    if column.scale is None or not number.is_finite():
        return number
    stored = number.quantize(Decimal(1).scaleb(-column.scale), context=_EXACT)
    if stored != number:
        raise Misfit("it would be rounded")
    if column.precision and stored and stored.adjusted() >= column.precision - column.scale:
        raise Misfit("it is too large")
    return stored


def _float(value: Value, single: bool = False) -> float:
    number = _number(value)
    stored = float(number)
    if not number.is_finite():
        return stored
    exact = number == Decimal(repr(stored)) or number == Decimal(stored)
    if exact and single:
        [narrow] = struct.unpack("f", struct.pack("f", stored))
        exact = any(float(f"{narrow:.{digits}g}") == stored for digits in range(1, 10))
    if not exact:
        raise Misfit("it would be rounded")
    return stored


def _boolean(value: Value) -> bool:
    if (flag := _FLAGS.get(str(value).lower())) is None:
        raise TypeError
    return flag


def _parse(value: Value, kind: type[datetime] | type[time]) -> Any:
    if isinstance(value, kind):
        return value
    if re.search(r"[.,]\d{6}0*[1-9]", value):
        raise Misfit("it is finer than a microsecond")
    return kind.fromisoformat(value)


def _to_scale(moment: Any, column: Column) -> Any:
    if column.scale is not None and moment.microsecond % 10 ** max(6 - column.scale, 0):
        raise Misfit("its seconds would be rounded")
    return moment


def _sqlite_number(number: int | float | Decimal, column: Column) -> Any:
    if column.affinity == "text":
        return str(int(number) if isinstance(number, bool) else number)
    if number != number:
        raise Misfit("SQLite would store NULL for it")
    if column.affinity == "real":
        return _float(number)
    if isinstance(number, float) and column.affinity == "blob":
        return number
    return int(number) if -(2**63) <= number < 2**63 and number == int(number) else _float(number)
