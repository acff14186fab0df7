"""Allowed hours, such as `22:00-06:00` or `Sat-Sun`. All times here are a wall clock's."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, time, timedelta

from audit.errors import Refused

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = f"(?:{'|'.join(_DAYS)})"
_DAY_RANGE = f"{_DAY}(?:-{_DAY})?"
_CLOCK = r"(?:[01]?\d|2[0-3])(?::[0-5]\d)?|24(?::00)?"
_WINDOW = re.compile(
    f"(?P<days>{_DAY_RANGE}(?:,{_DAY_RANGE})*)?(?:(?P<opens>{_CLOCK})-(?P<closes>{_CLOCK}))?",
    re.ASCII,
)


@dataclass(frozen=True)
class Window:
    """It belongs to the day on which it opens. Both ends count from that day's midnight."""

    days: frozenset[int]
    opens: timedelta
    closes: timedelta

    @classmethod
    def parse(cls, text: str) -> "Window":
        match = _WINDOW.fullmatch("".join(text.lower().split()))
        if not (match and match[0]):
            raise Refused(
                f"Cannot read the hours {text!r}. Write them as 22:00-06:00, "
                "Mon-Fri 19:00-07:00 or Sat-Sun."
            )
        opens, closes = _since_midnight(match["opens"] or "0"), _since_midnight(match["closes"])
        if closes < opens:
            closes += timedelta(days=1)
        if closes == opens:
            raise Refused(f"The hours {text!r} end as they begin. A whole day is 00:00-24:00.")
        return cls(_days(match["days"] or "mon-sun"), opens, closes)


def _since_midnight(clock: str | None) -> timedelta:
    hours, _, minutes = (clock or "24").partition(":")
    return timedelta(hours=int(hours), minutes=int(minutes or 0))


def _days(text: str) -> frozenset[int]:
    spans = ((_DAYS.index(part[:3]), _DAYS.index(part[-3:])) for part in text.split(","))
    return frozenset((start + n) % 7 for start, end in spans for n in range((end - start) % 7 + 1))


def first_allowed(windows: Iterable[Window], clock: datetime) -> datetime:
    """That time itself, or else when a window next opens. Without windows, all is allowed."""
    midnights = [datetime.combine(clock.date(), time()) + timedelta(days=n) for n in range(-1, 8)]
    starts = (
        max(clock, midnight + window.opens)
        for window in windows
        for midnight in midnights
        if midnight.weekday() in window.days and clock < midnight + window.closes
    )
    return min(starts, default=clock)
