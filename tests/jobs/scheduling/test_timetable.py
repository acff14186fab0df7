from datetime import UTC, datetime

import pytest

from audit.serializers import first_error
from jobs.scheduling.serializers import ScheduleSerializer
from jobs.scheduling.timetable import Timetable, next_runs

MONDAY = datetime(2026, 6, 1, tzinfo=UTC)
# In Berlin, 02:00 became 03:00 at the first, and 03:00 became 02:00 at the second.
SPRING, AUTUMN = datetime(2026, 3, 29, 1, tzinfo=UTC), datetime(2026, 10, 25, 1, tzinfo=UTC)


def runs(count, after=MONDAY, form="%a %d %H:%M", **schedule):
    return [f"{run:{form}}" for run in next_runs(schedule, count, after=after)]


def berlin(cron, count, after):
    return runs(count, after, "%d %H:%M %Z", cron=cron, timezone="Europe/Berlin")


def test_a_cron_line_is_read_in_its_zone():
    [run] = next_runs({"cron": "0 2 * * *", "timezone": "Asia/Tokyo"}, 1, after=MONDAY)
    assert run == datetime(2026, 6, 1, 17, tzinfo=UTC)


def test_a_cron_line_can_name_the_last_day_or_the_first_monday():
    assert runs(2, cron="0 2 L * *") == ["Tue 30 02:00", "Fri 31 02:00"]
    assert runs(2, cron="0 2 * * mon#1") == ["Mon 01 02:00", "Mon 06 02:00"]


def test_five_runs_are_the_default():
    assert len(next_runs({"cron": "@daily"})) == 5


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        (r"2,5-7:0:0 5/*\/*", ["Fri 05 02:00", "Fri 05 05:00", "Fri 05 06:00", "Fri 05 07:00"]),
        ("1:0:0 2/15/*", ["Tue 02 01:00", "Tue 09 01:00", "Mon 15 01:00", "Tue 16 01:00"]),
        ("1:0:0 0/0/*", ["Sun 07 01:00", "Sun 14 01:00"]),
        ("3:*:* */2/6", ["Tue 02 03:00", "Tue 02 03:01"]),
    ],
    ids=["list and range", "weekday or day", "day 0 is none", "once a minute at most"],
)
def test_time_patterns(pattern, expected):
    assert runs(len(expected), pattern=pattern) == expected


def test_a_time_in_the_repeated_hour_fires_once():
    assert berlin("30 2 * * *", 2, AUTUMN.replace(hour=0)) == ["25 02:30 CEST", "26 02:30 CET"]
    assert berlin("30 2 * * *", 1, AUTUMN.replace(minute=10)) == ["26 02:30 CET"]


def test_times_in_the_skipped_hour_fire_once_as_it_ends():
    before = SPRING.replace(hour=0, minute=30)
    assert berlin("30 2 * * *", 2, before) == ["29 03:00 CEST", "30 02:30 CEST"]
    assert berlin("*/20 * * * *", 3, before) == ["29 01:40 CET", "29 03:00 CEST", "29 03:20 CEST"]


def test_hours_cross_midnight_and_belong_to_the_day_on_which_they_begin():
    assert runs(6, cron="0 */2 * * *", hours=["Fri 22:00-04:00", "Sun 9-11"]) == [
        *("Fri 05 22:00", "Sat 06 00:00", "Sat 06 02:00", "Sun 07 10:00"),
        *("Fri 12 22:00", "Sat 13 00:00"),
    ]


def test_days_alone_are_whole_days():
    assert runs(3, cron="59 23 * * *", hours=["Sun-Mon"]) == [
        *("Mon 01 23:59", "Sun 07 23:59", "Mon 08 23:59")
    ]


def test_hours_that_begin_in_the_repeated_hour_never_begin_in_the_past():
    timetable = Timetable({"cron": "* * * * *", "timezone": "Europe/Berlin", "hours": ["2:30-5"]})
    assert timetable.opening(AUTUMN.replace(minute=10)) == AUTUMN.replace(minute=30)
    assert timetable.opening(AUTUMN.replace(minute=30)) is None


@pytest.mark.parametrize(
    ("schedule", "key", "message"),
    [
        ({"cron": "0 0 31 2 *"}, "cron", "never fires"),
        ({"pattern": "0:0:0 */31/2"}, "pattern", "never fires"),
        ({"pattern": "0:0:0 */0/*"}, "pattern", "never fires"),
        ({"cron": "0 12 1 * *", "hours": "22:00-06:00"}, "hours", "never fires"),
        ({"cron": "0 24 * * *"}, "cron", "Cannot read"),
        ({"cron": "* * * * * *"}, "cron", "Cannot read"),
        ({"cron": "R * * * *"}, "cron", "Cannot read"),
        ({"cron": "*/0 * * * *"}, "cron", "Cannot read"),
        ({"pattern": "24:0:0 */*/*"}, "pattern", "The hour goes from 0 up to 23"),
        ({"pattern": "2:0 */*/*"}, "pattern", "h:m:s W/D/M"),
        ({"cron": "@daily", "timezone": "Europe/Lisboa"}, "timezone", "'Europe/Lisbon'?"),
        ({"cron": "@daily", "timezone": "../zone"}, "timezone", "Unknown time zone"),
        ({"cron": "@daily", "timezone": "Europe"}, "timezone", "Unknown time zone"),
        ({"cron": "@daily", "hours": "night"}, "hours", "Cannot read"),
        ({"cron": "@daily", "hours": "6:00-6:00"}, "hours", "end as they begin"),
        ({"cron": "@daily", "enable": "true"}, "enable", "'enabled'?"),
        ({"cron": "@daily", "pattern": "1:0:0 */*/*"}, "cron", "either"),
        ({"timezone": "UTC"}, "cron", "either"),
    ],
)
def test_a_faulty_schedule_is_refused_at_its_key(schedule, key, message):
    serializer = ScheduleSerializer(data=schedule)
    assert not serializer.is_valid()
    keys, error = first_error(serializer.errors)
    assert keys == [key]
    assert message in error


@pytest.mark.parametrize(
    ("given", "stored"),
    [
        ({}, {}),
        ({"cron": "0 0 29 2 *", "timezone": ""}, {"cron": "0 0 29 2 *"}),
        ({"cron": "1:0:0 */*/*", "enabled": "false"}, {"pattern": "1:0:0 */*/*", "enabled": False}),
    ],
)
def test_a_schedule_holds_just_what_was_given(given, stored):
    serializer = ScheduleSerializer(data=given)
    serializer.is_valid(raise_exception=True)
    assert serializer.validated_data == serializer.data == stored
