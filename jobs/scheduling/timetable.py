"""When a schedule fires. Times are found on its zone's wall clock, and then made instants."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from django.utils import timezone

from audit.errors import Refused, did_you_mean
from jobs.scheduling import lines
from jobs.scheduling.hours import Window, first_allowed

# Eight years can pass between two leap days.
_HORIZON = timedelta(days=9 * 366)


def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones())
        raise Refused(f"Unknown time zone {name!r}. {hint}") from None


def next_runs(
    schedule: Mapping[str, Any], count: int = 5, *, after: datetime | None = None
) -> list[datetime]:
    """In the schedule's zone, and whether or not it is enabled."""
    if not schedule:
        return []
    timetable = Timetable(schedule)
    runs = islice(timetable.runs(after or timezone.now()), count)
    return [run.astimezone(timetable.zone) for run in runs]


class Timetable:
    """Takes instants in any zone, and gives them in UTC."""

    def __init__(self, schedule: Mapping[str, Any]) -> None:
        self.zone = zone_named(schedule.get("timezone", "UTC"))
        self.windows = [Window.parse(text) for text in schedule.get("hours", ())]
        if "pattern" in schedule:
            self.expression = lines.from_pattern(schedule["pattern"])
        else:
            self.expression = lines.from_cron(schedule.get("cron", ""))

    def runs(self, after: datetime) -> Iterator[datetime]:
        for clock in self._clocks(self._clock(after)):
            if (instant := self._instant(clock)) > after:
                yield (after := instant)

    def opening(self, now: datetime) -> datetime | None:
        """When the allowed hours next begin. None while they last."""
        clock = self._clock(now)
        if (allowed := first_allowed(self.windows, clock)) == clock:
            return None
        first = self._instant(allowed)
        return first if first > now else self._instant(allowed.replace(fold=1))

    def _clocks(self, clock: datetime) -> Iterator[datetime]:
        # Imported here, since most commands read no schedule.
        from croniter import CroniterBadDateError, croniter

        line, last = croniter(self.expression), clock
        while clock - last < _HORIZON:
            try:
                clock = line.get_next(datetime, start_time=clock)
            except CroniterBadDateError:
                return
            if (allowed := first_allowed(self.windows, clock)) == clock:
                yield (last := clock)
            else:
                clock = allowed - timedelta(seconds=1)

    def _clock(self, instant: datetime) -> datetime:
        return instant.astimezone(self.zone).replace(tzinfo=None, fold=0)

    def _instant(self, clock: datetime) -> datetime:
        """A time that comes twice is the first. One that is skipped is the end of the gap."""
        while self._clock(instant := clock.replace(tzinfo=self.zone).astimezone(UTC)) != clock:
            clock = clock.replace(second=0) + timedelta(minutes=1)
        return instant
