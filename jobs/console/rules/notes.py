"""What the checks find and what rules give, as the pages show it."""

from typing import Any

from audit.templatetags.console import shown
from connectors.description import Description
from connectors.errors import Refused
from jobs.authoring.checking import Located, findings
from jobs.authoring.sources import Source, sources_of
from jobs.models import RuleSet
from jobs.rules.casting import text_of
from jobs.rules.context import Pointer, Rendition
from jobs.rules.definitions import AttributeType

_LONGEST_VALUE = 2000


class _Scanned(Source):
    def describe(self) -> Description | None:
        try:
            return self.catalog().description
        except Refused:
            return None


def quick_findings(rule_set: RuleSet) -> list[Located]:
    """By the last scans, so that no page waits for a source. Saving asks the sources themselves."""
    return findings(rule_set, [_Scanned(*source) for source in sources_of(rule_set)])


def note(tone: str, text: str) -> dict[str, str]:
    return {"tone": tone, "text": text}


def note_of(found: Located, place: str = "") -> dict[str, str]:
    where = ", ".join(filter(None, (place, f"step {found.step}" if found.step else "")))
    text = f"{found.level.capitalize()}{f' in {where}' if where else ''}: {found.message}"
    return note("bad" if found.level == "error" else "warn", text)


def as_shown(value: Any) -> str:
    match value:
        case None | []:
            return "(no value)"
        case "":
            return "(empty text)"
        case Pointer():
            return f"reference to {value.to}"
        case Rendition():
            return f"rendition {value.name}"
        case list():
            text = f"[{', '.join(map(as_shown, value[:_LONGEST_VALUE]))}]"
        case bytes() | dict():
            text = shown(value)
        case _:
            text = text_of(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}…"


def demands(attribute: AttributeType) -> str:
    parts = [
        attribute.required and "required",
        attribute.repeating and "repeating",
        attribute.type,
        attribute.min_length and f"at least {attribute.min_length:,} characters",
        attribute.max_length and f"at most {attribute.max_length:,} characters",
        attribute.pattern and f"like {attribute.pattern}",
        attribute.allowed and f"one of {', '.join(attribute.allowed[:20])}",
    ]
    return ", ".join(str(part) for part in parts if part)
