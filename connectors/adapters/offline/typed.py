"""Check a record against its declared types, about which a right checksum says nothing.

Writing checks too, so that nothing is archived that could not be read back.
"""

from collections.abc import Callable
from dataclasses import is_dataclass
from datetime import UTC, datetime
from functools import cache
from types import UnionType
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

T = TypeVar("T")
Test = Callable[[Any], bool]


def checked(record: T) -> T:
    """For a dataclass or a named tuple. Raises TypeError."""
    kind: type = type(record)
    for name, fits in _tests(kind):
        if not fits(getattr(record, name)):
            raise TypeError(f"its {name} is of the wrong type")
    return record


@cache
def _tests(kind: type) -> list[tuple[str, Test]]:
    return [(name, _test(hint)) for name, hint in get_type_hints(kind).items()]


def _test(hint: Any) -> Test:
    origin, inner = get_origin(hint), get_args(hint)
    if hint is Any:
        return lambda value: True
    if hint is datetime:
        return lambda value: (
            type(value) is datetime and bool(value.tzinfo and value.astimezone(UTC))
        )
    if origin is Literal:
        return inner.__contains__
    if origin in (Union, UnionType):
        # Only optional values are declared so.
        fits = _test(inner[0])
        return lambda value: value is None or fits(value)
    if origin is list:
        fits = _test(inner[0])
        return lambda value: isinstance(value, list | tuple) and all(map(fits, value))
    if origin is dict:
        key, fits = map(_test, inner)
        return lambda v: type(v) is dict and all(map(key, v)) and all(map(fits, v.values()))
    if is_dataclass(hint) or hasattr(hint, "_fields"):
        return lambda value: type(value) is hint and checked(value) is value
    return lambda value: type(value) is (origin or hint)
