"""The one lossless codec for values: JSON, with a tag on whatever JSON cannot say.

A tagged value is an object with a single key that starts with `$`, such as `{"$decimal": "1.50"}`.
The text is ASCII, so NUL and the surrogates that stand for undecodable bytes survive any database.
"""

import hashlib
import json
import math
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any, TypeAlias
from uuid import UUID

# None, bool, int, float, str, Decimal, bytes, datetime, date, time, timedelta, UUID,
# or a list of values, or a dict of values by text.
Value: TypeAlias = Any

_PLAIN = frozenset({type(None), bool, int, str})
_TEXT = frozenset({str})
_ENCODERS: dict[type, tuple[str, Callable[[Any], Any]]] = {
    float: ("$float", repr),
    Decimal: ("$decimal", str),
    bytes: ("$bytes", lambda value: b64encode(value).decode()),
    datetime: ("$datetime", datetime.isoformat),
    date: ("$date", date.isoformat),
    time: ("$time", time.isoformat),
    timedelta: ("$duration", lambda value: [value.days, value.seconds, value.microseconds]),
    UUID: ("$uuid", str),
}
_DECODERS: dict[str, Callable[[Any], Value]] = {
    "$float": float,
    "$decimal": Decimal,
    "$bytes": b64decode,
    "$datetime": datetime.fromisoformat,
    "$date": date.fromisoformat,
    "$time": time.fromisoformat,
    "$duration": lambda parts: timedelta(*parts),
    "$uuid": UUID,
    "$dict": dict,
}


def encode(value: Value) -> Any:
    """Return `value` as plain JSON data. Raises TypeError for a type that is not a Value."""
    kind = type(value)
    if kind in _PLAIN or (kind is float and math.isfinite(value)):
        return value
    if kind is dict:
        plain = value.copy()
        for key, inner in value.items():
            if type(inner) not in _PLAIN:
                plain[key] = encode(inner)
        if not _TEXT.issuperset(map(type, value)):
            raise TypeError("The keys of a dict must be text.")
        if len(plain) == 1 and next(iter(plain)) in _DECODERS:
            return {"$dict": [list(pair) for pair in plain.items()]}
        return plain
    if kind in _ENCODERS:
        tag, convert = _ENCODERS[kind]
        return {tag: convert(value)}
    if isinstance(value, list | tuple):
        return [v if type(v) in _PLAIN else encode(v) for v in value]
    raise TypeError(f"A value of type {kind.__name__} cannot be stored.")


def _untag(data: dict[str, Any]) -> Value:
    if len(data) == 1:
        [(tag, content)] = data.items()
        if tag in _DECODERS:
            return _DECODERS[tag](content)
    return data


# For data whose dicts and floats have been through `encode`. It tags the rest itself.
to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=encode).encode
_to_sorted_json = json.JSONEncoder(separators=(",", ":"), sort_keys=True).encode
_from_json = json.JSONDecoder(object_hook=_untag).decode


def dumps(value: Value) -> str:
    return to_json(encode(value))


def loads(text: str) -> Value:
    return _from_json(text)


def load_all(texts: Iterable[str]) -> list[Value]:
    """Twice as fast as `loads` on each, since keys are then decoded once."""
    return _from_json(f"[{','.join(texts)}]")


def fingerprint(value: Value) -> str:
    """A hash that is the same for the same values, whatever the order of a dict's keys."""
    return hashlib.sha256(_to_sorted_json(encode(value)).encode()).hexdigest()[:32]
