"""Changes to parts of a text, which leave the rest as it is."""

from collections.abc import Iterable
from typing import NamedTuple


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def splice(text: str, edits: Iterable[Edit]) -> str:
    parts: list[str] = []
    done = 0
    for start, end, new in sorted(edits):
        parts += text[done:start], new
        done = end
    return "".join([*parts, text[done:]])


def moved(edits: list[Edit], offset: int) -> list[Edit]:
    """Edits of a part, as edits of the text in which that part starts at `offset`."""
    return edits and [Edit(start + offset, end + offset, new) for start, end, new in edits]
