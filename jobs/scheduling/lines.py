"""Cron lines and time patterns, both as croniter's six fields, of which the last is the second."""

import re

from audit.errors import Refused

_ALIASES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
}
_PATTERN_FIELDS = {
    "hour": range(24),
    "minute": range(60),
    "second": range(60),
    "day of the week": range(7),
    "day of the month": range(32),
    "month": range(1, 13),
}
_VALUES = r"(\*|\d\d?(?:-\d\d?)?(?:,\d\d?(?:-\d\d?)?)*)"
_PATTERN = re.compile(rf"{_VALUES}:{_VALUES}:{_VALUES}\s+{_VALUES}/{_VALUES}/{_VALUES}", re.ASCII)
# croniter's own `R` would stand for another time whenever the line is read.
_RANDOM = re.compile(r"\br\b", re.IGNORECASE)


def from_cron(line: str) -> str:
    # Imported here, since most commands read no schedule.
    from croniter import croniter

    fields = _ALIASES.get(line.lower(), line).split()
    expression = " ".join([*fields, "0"])
    if len(fields) != 5 or _RANDOM.search(line) or not croniter.is_valid(expression):
        raise Refused(
            f"Cannot read the cron line {line!r}. Give minute (0-59), hour (0-23), day (1-31), "
            "month (1-12) and day of the week (0-6), such as '30 2 * * 1-5'."
        )
    return expression


def from_pattern(pattern: str) -> str:
    """From WebCenter's `h:m:s W/D/M`, whose manual writes `*\\/*` for `*/*`."""
    if not (match := _PATTERN.fullmatch(pattern.replace("\\/", "/"))):
        raise Refused(
            f"Cannot read the time pattern {pattern!r}. Write it as h:m:s W/D/M, such as "
            "'2,5-7:0:0 5/*/*'."
        )
    hours, minutes, seconds, weekdays, days, months = map(_values, _PATTERN_FIELDS, match.groups())
    # Day 0 is legal there, and is no day.
    if days == [0] and not weekdays:
        raise Refused(f"The time pattern {pattern!r} never fires: no month has a day 0.")
    days = [day for day in days if day]
    # A job starts at most once in a minute.
    fields = (minutes, hours, days, months, weekdays, seconds[:1] or [0])
    return " ".join(",".join(map(str, values)) or "*" for values in fields)


def _values(name: str, text: str) -> list[int]:
    """Empty for `*`."""
    legal, values = _PATTERN_FIELDS[name], set[int]()
    for part in text.split(",") if text != "*" else ():
        first, _, last = part.partition("-")
        span = range(int(first), int(last or first) + 1)
        if not (span and span[0] in legal and span[-1] in legal):
            raise Refused(f"The {name} goes from {legal[0]} up to {legal[-1]}. Correct {part!r}.")
        values.update(span)
    return sorted(values)
