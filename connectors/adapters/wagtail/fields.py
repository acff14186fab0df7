"""A field's value between the API's JSON and an item, and whether two values say the same."""

from collections.abc import Iterator, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from uuid import UUID

from connectors.adapters.wagtail import rich_text
from connectors.adapters.wagtail.shapes import (
    ID,
    LIST,
    RICH,
    STRANGER,
    STREAM,
    STRUCT,
    UNSURE,
    Shape,
)
from connectors.values import Value

_PARSERS = {
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "decimal": lambda number: Decimal(str(number)),
}
ANY = Shape("any")


def read(shape: Shape, value: Value) -> Value:
    """Related objects become their numbers, and child rows lose theirs."""
    if value is None:
        return None
    if shape.kind in (ID, STRANGER):
        return value.get("id") if isinstance(value, dict) else value
    if shape.kind == LIST:
        rows = [read(shape.each, each) for each in value]
        return sorted(rows, key=str) if shape.is_set else rows
    if shape.kind == STREAM:
        return [b | {"value": read(shape.parts.get(b["type"], ANY), b["value"])} for b in value]
    if shape.kind == STRUCT:
        return {name: read(part, value.get(name)) for name, part in shape.parts.items()}
    return _PARSERS[shape.kind](value) if shape.kind in _PARSERS and value != "" else value


def key_value(shape: Shape, numbers: list[int]) -> Value:
    """Of a foreign key or a many-to-many field."""
    if shape.kind == LIST:
        return sorted(set(numbers))
    return numbers[0] if numbers else None


def payload(shapes: Mapping[str, Shape], values: Mapping[str, Value]) -> dict[str, Value]:
    """What can be written of `values`, as JSON."""
    return {
        shape.key: _json(shape, value)
        for name, value in values.items()
        if (shape := shapes.get(name)) and shape.key
    }


def _json(shape: Shape, value: Value) -> Value:
    if shape.kind == STREAM and isinstance(value, list):
        return [b | {"value": _json(shape.parts.get(b["type"], ANY), b["value"])} for b in value]
    if shape.kind == STRUCT and isinstance(value, dict):
        return payload(shape.parts, value)
    if isinstance(value, list):
        return [_json(shape.each, each) for each in value]
    if isinstance(value, dict):
        return {name: _json(ANY, inner) for name, inner in value.items()}
    if isinstance(value, date | time):
        return value.isoformat()
    return str(value) if isinstance(value, Decimal | UUID) else value


def differences(
    shapes: Mapping[str, Shape], given: Mapping[str, Value], held: Mapping[str, Value]
) -> list[str]:
    """The names in `given` for which `held` has something else."""
    return [n for n, value in given.items() if not same(shapes.get(n, ANY), value, held.get(n))]


def is_empty(value: Value) -> bool:
    return value is False or value in (None, "", [], {})


def same(shape: Shape, given: Value, held: Value) -> bool:
    """Whatever Wagtail's forms and its editor do to every value makes no difference."""
    if shape.kind == RICH:
        return rich_text.essence(given or "") == rich_text.essence(held or "")
    if is_empty(given) or is_empty(held):
        return is_empty(given) and is_empty(held)
    if shape.kind == STRUCT:
        return not differences(shape.parts, given, held)
    if shape.kind == STREAM:
        return len(given) == len(held) and all(
            a["type"] == b["type"] and same(shape.parts.get(a["type"], ANY), a["value"], b["value"])
            for a, b in zip(given, held, strict=True)
        )
    if shape.kind == LIST:
        if shape.is_set:
            return set(map(str, given)) == set(map(str, held))
        return len(given) == len(held) and all(map(same, [shape.each] * len(given), given, held))
    if isinstance(given, str) and isinstance(held, str):
        return given.strip().splitlines() == held.strip().splitlines()
    return bool(given == held or _json(shape, given) == _json(shape, held))


def ids_in(shape: Shape, value: Value) -> Iterator[tuple[str, int]]:
    """The kind and number of each. The kind is empty where a number may or may not be an id."""
    if shape.kind == STREAM:
        for block in value or ():
            yield from ids_in(shape.parts.get(block["type"], ANY), block["value"])
    elif isinstance(value, list):
        for each in value:
            yield from ids_in(shape.each, each)
    elif isinstance(value, dict):
        for name, inner in value.items():
            yield from ids_in(shape.parts.get(name, ANY), inner)
    elif isinstance(value, str):
        yield from rich_text.ids_in(value)
    elif value and shape.kind in (ID, UNSURE):
        yield shape.to, value
