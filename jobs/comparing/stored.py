"""Differences as `JobItem.differences` holds them: bounded, and telling what was left out."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from datetime import date, time
from os.path import commonprefix
from typing import NamedTuple

from django.db.models import Q

from connectors import values
from connectors.text import escape
from connectors.values import Value
from jobs.comparing.lines import Line, line_diff
from jobs.models import Job

# Aspects that only a plan has: where a moved item lies, and what an item requires in vain.
PLACE, DEPENDENCY = "place", "dependency"
MOST_FIELDS = 50
LONGEST_VALUE = 300
# The field that passes this is the last.
_MOST_CHARACTERS = 16_000
_BEFORE_DIFFERENCE = 60


@dataclass(frozen=True)
class Difference:
    # A `Job.Aspect`, PLACE or DEPENDENCY.
    aspect: str
    name: str
    # None where a side has no value. Bytes are given by `size` and `sha256`.
    source: Value = None
    target: Value = None
    # The values are only the part of their text where they begin to differ.
    cut: bool = False
    # For a body, or a text of several lines.
    lines: list[Line] = field(default_factory=list)
    more_lines: int = 0


class Differences(NamedTuple):
    fields: list[Difference]
    # How many further fields differ.
    more: int = 0


def dumps(found: Iterable[Difference]) -> str:
    """Empty if there are none. Sensitive values have to be hidden already."""
    fields: list[dict[str, Value]] = []
    more, length, aspects = 0, 0, set()
    for difference in found:
        aspects.add(str(difference.aspect))
        if len(fields) == MOST_FIELDS or length > _MOST_CHARACTERS:
            more += 1
        else:
            fields.append(asdict(_bounded(difference)))
            length += len(values.dumps(fields[-1]))
    record = {"aspects": sorted(aspects), "fields": fields, "more": more}
    return values.dumps(record) if fields else ""


def loads(text: str) -> Differences:
    record = values.loads(text) if text else {"fields": [], "more": 0}
    fields = [
        Difference(**each | {"lines": list(map(Line._make, each["lines"]))})
        for each in record["fields"]
    ]
    return Differences(fields, record["more"])


def having(aspect: str) -> Q:
    """Job items with such a difference, whether or not it is within the bound."""
    return ~Q(differences="") & Q(differences__regex=rf'^\{{"aspects":\[[a-z",]*"{aspect}"')


def as_text(value: Value) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(as_text, value))}]"
    if isinstance(value, dict) and value.keys() == {"size", "sha256"}:
        return f"{value['size']} bytes, SHA-256 {value['sha256']}"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{name}: {as_text(each)}" for name, each in value.items()) + "}"
    if isinstance(value, date | time):
        return value.isoformat()
    return "" if value is None else str(value)


def _bounded(difference: Difference) -> Difference:
    sides = (difference.source, difference.target)
    ours, theirs = texts = list(map(as_text, sides))
    difference = replace(difference, aspect=str(difference.aspect), name=escape(difference.name))
    multiline = any(isinstance(side, str) and "\n" in side for side in sides)
    if multiline or difference.aspect == Job.Aspect.BODY:
        lines, more = line_diff(ours, theirs)
        difference = replace(difference, lines=lines, more_lines=more)
    if max(map(len, texts)) <= LONGEST_VALUE:
        return difference
    start = max(len(commonprefix(texts)) - _BEFORE_DIFFERENCE, 0)  # noqa: RUF071 (no paths)
    source, target = (None if side is None else _part(as_text(side), start) for side in sides)
    return replace(difference, source=source, target=target, cut=True)


def _part(text: str, start: int) -> str:
    end = start + LONGEST_VALUE
    return "…" * bool(start) + text[start:end] + "…" * (end < len(text))
