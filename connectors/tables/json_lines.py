"""JSON Lines: an object on each line, whose keys are the columns."""

import json
from collections.abc import Iterator
from decimal import Decimal
from typing import IO

from audit import limits
from connectors.errors import Refused
from connectors.tables.cells import Row
from connectors.tables.decoding import text_lines
from connectors.values import Value

ENDINGS = (".jsonl", ".ndjson")


def _number(text: str) -> float | Decimal:
    """A Decimal where a float would round."""
    number = float(text)
    return number if Decimal(repr(number)) == Decimal(text) else Decimal(text)


def _object(pairs: list[tuple[str, Value]]) -> dict[str, Value]:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise ValueError("A key occurs twice")
    return found


loads = json.JSONDecoder(parse_float=_number, object_pairs_hook=_object).decode


def depth(value: Value) -> int:
    if not isinstance(value, list | dict):
        return 0
    return 1 + max(map(depth, value.values() if isinstance(value, dict) else value), default=0)


def _objects(file: IO[bytes], name: str, encoding: str) -> Iterator[tuple[int, dict[str, Value]]]:
    with text_lines(file, name, encoding) as lines:
        for number, line in enumerate(lines, 1):
            if not (text := line.removeprefix("\ufeff").strip()):
                continue
            try:
                if not isinstance(found := loads(text), dict):
                    raise ValueError("This is not an object")
                if (
                    text.count("[") + text.count("{") > limits.JSON_LINE_DEPTH
                    and depth(found) > limits.JSON_LINE_DEPTH
                ):
                    raise RecursionError
            except RecursionError:
                raise Refused(
                    f"{name}, line {number}: It nests more than {limits.JSON_LINE_DEPTH} deep. "
                    "Flatten it."
                ) from None
            except (ValueError, ArithmeticError) as error:
                raise Refused(
                    f"{name}, line {number}: {getattr(error, 'msg', error)}. "
                    'Put one JSON object on each line, such as {"id": 1}.'
                ) from None
            yield number, found


def keys(file: IO[bytes], name: str, encoding: str) -> list[str]:
    found: dict[str, None] = {}
    for number, each in _objects(file, name, encoding):
        found |= dict.fromkeys(each)
        if len(found) > limits.TABLE_COLUMNS:
            raise Refused(
                f"{name}, line {number}: "
                f"The file has more than {limits.TABLE_COLUMNS:,} different keys. "
                "Put those that vary into an object of their own."
            )
    return list(found)


def rows(file: IO[bytes], name: str, encoding: str, header: list[str]) -> Iterator[Row]:
    for number, each in _objects(file, name, encoding):
        yield Row(number, [each.get(key) for key in header])
