"""`${NAME}` in a setting is stored as written and read from the environment at use."""

import os
import re
from typing import Any

from connectors.errors import Refused

_VARIABLE = re.compile(r"\$(\$?)\{(\w+)\}")


def has_variable(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(has_variable, value.values()))
    if isinstance(value, list):
        return any(map(has_variable, value))
    return isinstance(value, str) and any(not match[1] for match in _VARIABLE.finditer(value))


def is_variable(text: str) -> bool:
    return bool((match := _VARIABLE.fullmatch(text)) and not match[1])


def literal(settings: dict[str, Any]) -> dict[str, Any]:
    """Write settings so that `expand` gives them back: `$${NAME}` stands for `${NAME}` itself."""
    return {
        name: re.sub(r"\$\{\w+\}", r"$\g<0>", value) if isinstance(value, str) else value
        for name, value in settings.items()
    }


def expand(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: expand(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [expand(inner) for inner in value]
    return _VARIABLE.sub(_look_up, value) if isinstance(value, str) else value


def _look_up(match: re.Match[str]) -> str:
    escaped, name = match.groups()
    if escaped:
        return match[0][1:]
    if name not in os.environ:
        raise Refused(f"The environment variable {name} is not set. Set it and try again.")
    return os.environ[name]
