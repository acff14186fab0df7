"""Arrays that PHP has serialized."""

import re
from typing import Any

_TOKEN = re.compile(rb'N;|[bid]:([^;]*);|s:(\d+):"|a:(\d+):\{')


def array(text: str) -> dict[Any, Any]:
    """Its numbers come as text. Empty for anything but a sound array without objects."""
    try:
        value, _ = _value(text.encode(), 0)
    except (ValueError, TypeError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _value(data: bytes, start: int) -> tuple[Any, int]:
    if not (token := _TOKEN.match(data, start)):
        raise ValueError
    (number, length, count), end = token.groups(), token.end()
    if length:
        return data[end : end + int(length)].decode(), end + int(length) + len('";')
    if not count:
        return number and number.decode(), end
    members = {}
    for _ in range(int(count)):
        key, end = _value(data, end)
        members[key], end = _value(data, end)
    return members, end + len("}")
