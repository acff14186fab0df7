"""How the console shows statuses, values and amounts. All of it is escaped as text."""

import json
from datetime import datetime
from itertools import zip_longest
from typing import Any

from django import template
from django.template.defaultfilters import filesizeformat
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString
from django.utils.timesince import timesince

register = template.Library()

LONGEST_SHOWN = 200_000
_TONES = {
    "good": "completed imported equal processed verified finished present created healthy on "
    "passed",
    "busy": "running queued submitted planned exported transformed validated changed deleted",
    "warn": "completed_with_errors held aborted cancelled paused partially_imported conflict "
    "orphaned different extra unseen unscanned source_changed left",
    "bad": "failed failed_by_reference error refused missing target_changed unhealthy",
}
_TONE_OF = {status: tone for tone, statuses in _TONES.items() for status in statuses.split()}


@register.filter
def words(name: str) -> str:
    return str(name).replace("_", " ")


@register.filter
def tone(status: str) -> str:
    return _TONE_OF.get(status, "quiet")


@register.filter
def badge(status: str) -> SafeString:
    return format_html('<span class="m-badge m-{}">{}</span>', tone(status), words(status))


@register.filter
def health(healthy: bool | None) -> SafeString:
    label = {True: "healthy", False: "unhealthy", None: "not in use yet"}[healthy]
    return format_html(
        '<span class="m-dot m-{}" role="img" aria-label="{}" title="{}"></span>',
        tone(label),
        label,
        label,
    )


@register.filter
def number(value: Any) -> str:
    return f"{round(value):,}" if isinstance(value, int | float) else ""


@register.filter
def moment(value: datetime | str | None) -> str:
    if not value:
        return ""
    instant = datetime.fromisoformat(value) if isinstance(value, str) else value
    return timezone.localtime(instant).strftime("%Y-%m-%d %H:%M:%S")


@register.filter
def wall_clock(value: datetime) -> str:
    """In the time's own zone."""
    return f"{value:%a %Y-%m-%d %H:%M %Z}"


@register.filter
def ago(value: datetime) -> str:
    recent = (timezone.now() - value).total_seconds() < 60
    return "just now" if recent else f"{timesince(value, depth=1)} ago"


@register.filter
def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    if hours >= 48:
        return f"{hours // 24} days"
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"


@register.filter
def shown(value: Any) -> str:
    """Any value as text. One too long for a page is cut, and says so."""
    if isinstance(value, bytes):
        return f"({len(value):,} bytes)"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, dict | list):
        indent = 2 if isinstance(value, dict) else None
        value = json.dumps(value, ensure_ascii=False, default=shown, indent=indent)
    text = "—" if value is None else str(value)
    if len(text) > LONGEST_SHOWN:
        return f"{text[:LONGEST_SHOWN]}\n… and {len(text) - LONGEST_SHOWN:,} more characters"
    return text


@register.filter
def cell(value: Any, kind: str) -> str:
    """The value of a grid's column."""
    if value is None:
        return ""
    formats: dict[str, Any] = {"status": badge, "size": filesizeformat, "time": moment}
    return formats[kind](value) if kind in formats else shown(value)[:300]


@register.filter
def with_code(text: str) -> SafeString:
    """What stands between backticks is shown as code."""
    plain, *rest = text.split("`")
    pairs = zip_longest(rest[::2], rest[1::2], fillvalue="")
    return format_html("{}{}", plain, format_html_join("", "<code>{}</code>{}", pairs))
