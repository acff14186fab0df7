"""Times as clauses spell them: ISO 8601, Oracle's masks, and intervals."""

import re
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from connectors.clauses.tree import Now, shorten
from connectors.masks import mask_parts

_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ].+)?|\d{8}(T.+)?")
_DIRECTIVES = {
    "YYYY": "%Y",
    "RRRR": "%Y",
    "MONTH": "%B",
    "MON": "%b",
    "MM": "%m",
    "DD": "%d",
    "HH24": "%H",
    "HH12": "%I",
    "HH": "%I",
    "MI": "%M",
    "SS": "%S",
    **{f"FF{digits}": "%f" for digits in range(1, 7)},
    "FF": "%f",
    "AM": "%p",
    "PM": "%p",
    "TZH:TZM": "%z",
}
_UNITS = ("second", "minute", "hour", "day", "week")


def read_iso(text: str) -> datetime:
    """Raises ValueError with a message for the user, as the other readers do."""
    try:
        if _ISO.fullmatch(text.strip()):
            return datetime.fromisoformat(text.strip())
    except ValueError:
        pass
    raise ValueError(f"{shorten(text)!r} is not a time. Write it as '2016-04-17 09:30:00'.")


def read_masked(text: str, mask: str) -> datetime:
    layout = "".join(
        _DIRECTIVES[element.upper()] if element else literal.replace("%", "%%")
        for element, literal in mask_parts(mask, _DIRECTIVES)
    )
    directives = [directive for directive in re.findall("%.", layout) if directive != "%%"]
    if "%Y" not in directives or len(set(directives)) < len(directives):
        raise ValueError("A mask needs YYYY, and each element once. Minutes are MI, not MM.")
    try:
        return datetime.strptime(text.strip(), layout)
    except ValueError:
        raise ValueError(
            f"{shorten(text)!r} is not a time of the form {shorten(mask)!r}. Correct one of them."
        ) from None


def read_interval(amount: object, unit: str) -> timedelta:
    unit = unit.lower().removesuffix("s")
    if unit not in _UNITS or not re.fullmatch(r"[+-]?\d+(\.\d+)?", str(amount)):
        raise ValueError(
            "An interval is a number of seconds, minutes, hours, days or weeks, "
            "as in INTERVAL '30 days'."
        )
    return timedelta(**{f"{unit}s": float(str(amount))})


def instant(moment: date, zone: tzinfo) -> datetime:
    """In UTC. A date is its midnight, and a time without a zone is read in `zone`."""
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    try:
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except OverflowError:
        # 0001-01-01 and 9999-12-31 often stand for "always", and a zone can push them off the end.
        return (datetime.min if moment.year == 1 else datetime.max).replace(tzinfo=UTC)


def resolve(relative: Now, now: datetime, zone: tzinfo) -> datetime:
    """Days from midnight are calendar days, also when the clocks change in between."""
    if relative.midnight:
        return datetime.combine(now.astimezone(zone).date(), time()) + relative.shift
    return now + relative.shift
