"""The secret that an engine must show. It is never an argument, which others could list."""

import os
import re
from pathlib import Path

from connectors.errors import Refused

VARIABLE = "MOTION_CONNECTOR_TOKEN"
_SHORTEST = 20


def from_environment() -> str | None:
    """It is taken out, so that no script or other child inherits it."""
    token = os.environ.pop(VARIABLE, None)
    return None if token is None else _checked(token, VARIABLE)


def from_file(path: Path) -> str:
    try:
        return _checked(path.read_text("utf-8-sig", errors="replace"), str(path))
    except OSError as error:
        raise Refused(f"Cannot read the token from {path}: {error.strerror}.") from None


def _checked(text: str, place: str) -> str:
    if not re.fullmatch(rf"[!-~]{{{_SHORTEST},1000}}", token := text.strip()):
        raise Refused(
            f"The token in {place} must be one word of at least {_SHORTEST} ASCII characters. "
            "`openssl rand -hex 32` makes one."
        )
    return token
