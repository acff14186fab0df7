import re
from datetime import UTC, date, datetime, timedelta, timezone, tzinfo
from decimal import MAX_PREC, Context, Decimal
from functools import lru_cache, partial
from typing import Annotated, Any
from zoneinfo import ZoneInfo, available_timezones

from audit.errors import did_you_mean
from connectors.values import Value
from jobs.rules.casting import brief, date_of, text_of, zoned
from jobs.rules.context import Environment
from jobs.rules.declaring import Number, Takes, function
from jobs.rules.masks import Mask, mask_of

calculating = partial(function, group="Numbers and dates")
_EXACT = Context(MAX_PREC)
_DOTTED = re.compile(r"\d\d\.\d\d\.\d{4} \d\d:\d\d:\d\d")
_OUT_OF_RANGE = "The result is outside the years 1 to 9999."


@lru_cache(maxsize=256)
def _zone_named(name: str) -> tzinfo:
    if re.fullmatch(r"[+-]([01]\d|2[0-3]):[0-5]\d", name):
        # With a name, so that +00:00 is not taken for a time as Motion keeps it.
        return timezone(datetime.strptime(name, "%z").utcoffset() or timedelta(), name)
    known = _zone_names()
    if name.casefold() not in known:
        raise ValueError(f"Unknown time zone {brief(name)}. {did_you_mean(name, known.values())}")
    return ZoneInfo(known[name.casefold()])


@lru_cache(maxsize=1)
def _zone_names() -> dict[str, str]:
    return {name.casefold(): name for name in available_timezones()}


def _readable(value: Value) -> Mask:
    mask = mask_of(text_of(value))
    mask.check_readable()
    return mask


Zone = Annotated[tzinfo, Takes(lambda value: _zone_named(text_of(value).strip()))]


def _local(moment: date, environment: Environment) -> date:
    """Motion keeps times in UTC, but their days are those of the source's zone."""
    if isinstance(moment, datetime) and moment.tzinfo is UTC:
        return moment.astimezone(environment.zone)
    return moment


@lru_cache(maxsize=256)
def _period(years: int, months: int, days: int) -> Any:
    from dateutil.relativedelta import relativedelta

    return relativedelta(years=years, months=months, days=days)


@calculating(
    "CalculateNewNumber",
    {"CalculateNewNumber(10, 5.2)": "15.2", "CalculateNewNumber(1000, -100)": "900"},
)
def calculate_new_number(number: Number, amount: Number) -> int | Decimal:
    """Adds two numbers, without rounding. A text that is no number fails the item."""
    if type(number) is int and type(amount) is int:
        return number + amount
    return _EXACT.add(number, amount)


@calculating("Sysdate", {"Sysdate()": '"2024-05-17T09:30:00+00:00"'}, volatile=True)
def sysdate(*, environment: Environment) -> datetime:
    """Gives the time of the execution, which is the same for all its items."""
    return environment.now


@calculating(
    "CalculateNewDate",
    {
        "CalculateNewDate('2020-01-31', 0, 1, 0)": '"2020-02-29"',
        "CalculateNewDate('01.01.2001 12:32:05', 1, 2, 3)": '"04.03.2002 12:32:05"',
    },
    keeps_dates=True,
)
def calculate_new_date(
    date: Annotated[Value, Takes(ready=datetime)],
    years: int = 0,
    months: int = 0,
    days: int = 0,
    *,
    environment: Environment,
) -> Value:
    """Adds years and months, and then days. Each may be negative. A day that the month lacks
    becomes its last. It gives a date, except that a text of the form `DD.MM.YYYY HH24:MI:SS` stays
    such a text."""
    moment = date_of(date, environment)
    try:
        moment = _local(moment, environment) + _period(years, months, days)
    except (OverflowError, ValueError):
        raise ValueError(_OUT_OF_RANGE) from None
    if type(date) is str and _DOTTED.fullmatch(date.strip()):
        return f"{moment:%d.%m}.{moment.year:04} {moment:%H:%M:%S}"
    return moment


@calculating(
    "ConvertDateTimezones",
    {
        "ConvertDateTimezones('2020-07-01 12:00', 'Europe/Berlin', 'UTC')": (
            '"2020-07-01T10:00:00+00:00"'
        )
    },
)
def convert_date_timezones(date: date, from_zone: Zone, to_zone: Zone) -> datetime:
    """Gives the same instant in `to_zone`. `from_zone` counts only for a time without a zone of its
    own. A zone is a name, or an offset such as '+02:00'."""
    try:
        return zoned(date, from_zone).astimezone(to_zone)
    except OverflowError:
        raise ValueError(_OUT_OF_RANGE) from None


@calculating(
    "GetDateFromString",
    {
        "GetDateFromString('filename 2007-Dec 14. 16:11', 'YYYY- MON DD. HH24:MI')": (
            '"2007-12-14T16:11:00"'
        ),
        "GetDateFromString('scan_202003.pdf', 'YYYYMM')": '"2020-03-01"',
    },
)
def get_date_from_string(text: str, mask: Annotated[Mask, Takes(_readable)]) -> date | None:
    """Gives the first date in the text that has the form of the mask, or null. One that fits but
    does not exist, such as 30 February, fails the item."""
    return mask.find(text)


@calculating(
    "FormatDate",
    {
        "FormatDate('2020-03-04', 'YYYY/MM')": '"2020/03"',
        "FormatDate('2020-03-04', 'FMDD Month YYYY')": '"4 March 2020"',
    },
)
def format_date(
    date: date,
    mask: Annotated[Mask, Takes(lambda value: mask_of(text_of(value)))],
    *,
    environment: Environment,
) -> str:
    """Writes a date in the form of the mask."""
    return mask.write(zoned(_local(date, environment), environment.zone))
