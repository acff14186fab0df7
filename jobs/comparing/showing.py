"""A job item's differences as text, for a page or a terminal."""

from typing import NamedTuple

from connectors.item import HIDDEN
from connectors.text import escape
from connectors.values import Value
from jobs.comparing import stored
from jobs.comparing.lines import Line
from jobs.models import JobItem


class Field(NamedTuple):
    aspect: str
    name: str
    # None where a side has no value.
    source: str | None
    target: str | None
    cut: bool
    # Where there are any, they take the place of the two values.
    lines: list[Line]
    more_lines: int


class SideBySide(NamedTuple):
    fields: list[Field]
    # How many further fields differ.
    more: int


def side_by_side(item: JobItem) -> SideBySide:
    """All text is plain, and still has to be escaped for HTML."""
    found = stored.loads(item.differences)
    fields = [
        Field(d.aspect, d.name, *_texts(d.source, d.target), d.cut, d.lines, d.more_lines)
        for d in found.fields
    ]
    return SideBySide(fields, found.more)


def _texts(source: Value, target: Value) -> tuple[str | None, str | None]:
    # The number 1 and the text "1" would look the same.
    alike = source != HIDDEN and stored.as_text(source) == stored.as_text(target)

    def text(value: Value) -> str | None:
        if value is None:
            return None
        return escape(repr(value) if alike else stored.as_text(value))

    return text(source), text(target)
