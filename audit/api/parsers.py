"""Read a request's JSON, within limits that keep it from harming the code that walks it."""

from typing import Any

from rest_framework.exceptions import ParseError
from rest_framework.parsers import JSONParser

from audit import limits

_TOO_DEEP = f"JSON can have {limits.REQUEST_DEPTH} levels at most."


class BoundedJSONParser(JSONParser):
    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        try:
            # Without the context, whose charset may name any codec. JSON is always UTF-8.
            data = super().parse(stream, media_type)
        except RecursionError:
            raise ParseError(_TOO_DEEP) from None
        _check(data, limits.REQUEST_DEPTH)
        return data


def _check(value: Any, levels: int) -> None:
    if isinstance(value, dict | list):
        if not levels:
            raise ParseError(_TOO_DEEP)
        for inner in value.values() if isinstance(value, dict) else value:
            _check(inner, levels - 1)
    elif isinstance(value, int | float) and abs(value) >= 2**63:
        raise ParseError("A number is too large.")
