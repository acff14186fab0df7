"""Oracle's date masks: find a date in a text, and write one. Faults are ValueErrors."""

import re
from datetime import date, datetime, time
from functools import cached_property, lru_cache

from audit import limits
from connectors.masks import mask_parts
from connectors.tables import spelling
from jobs.rules.casting import brief

_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_WORD = r"[^\W\d_]"
_HOUR = ("hour", r"2[0-3]|[01]?[0-9]")
# The field that each element gives, and its text. `0?` and the like are optional leading digits.
_READ = {
    **dict.fromkeys(("YYYY", "RRRR"), ("year", "[12][0-9]{3}|0001|9999")),
    **dict.fromkeys(("YY", "RR"), ("year", "[0-9]{2}")),
    **dict.fromkeys(("MONTH", "MON"), ("month", rf"(?<!{_WORD}){_WORD}{{3,10}}(?!{_WORD})")),
    "MM": ("month", "1[0-2]|0?[1-9]"),
    **dict.fromkeys(("DAY", "DY"), ("weekday", rf"{_WORD}{{2,10}}")),
    "DD": ("day", "3[01]|[12][0-9]|0?[1-9]"),
    **dict.fromkeys(("HH24", "HH12", "HH"), _HOUR),
    "MI": ("minute", "[0-5]?[0-9]"),
    "SS": ("second", "[0-5]?[0-9]"),
    **{f"FF{digits}": ("fraction", "[0-9]{1,6}") for digits in (*"123456", "")},
    **dict.fromkeys(("AM", "PM"), ("half", r"[ap]\.?m")),
    "TZH:TZM": ("offset", "Z|[+-][0-9]{2}(?::?[0-9]{2})?"),
}
_ONLY_WRITTEN = ("DDD", "IYYY", "IW", "Q")
_NAMES = ("MONTH", "MON", "DAY", "DY", "AM", "PM", "TZH:TZM")


class Mask:
    def __init__(self, source: str) -> None:
        if len(source) > limits.MASK_CHARACTERS:
            raise ValueError(f"A mask can have {limits.MASK_CHARACTERS} characters.")
        if re.search(r"HH(12|24)?:MM", source, re.IGNORECASE):
            raise ValueError("Minutes are MI, not MM.")
        self.source = source
        self._parts = mask_parts(source, (*_READ, *_ONLY_WRITTEN, "FM"))

    def write(self, moment: datetime) -> str:
        texts, padded = [], True
        for element, text in self._parts:
            if element.upper() == "FM":
                padded = not padded
            else:
                texts.append(_written(element, moment, padded) if element else text)
        return "".join(texts)

    def check_readable(self) -> None:
        self._pattern  # noqa: B018

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        parts = [(element.upper(), text) for element, text in self._parts]
        parts = [part for part in parts if part[0] != "FM"]
        if unread := [element for element, _ in parts if element in _ONLY_WRITTEN]:
            raise ValueError(f"{unread[0]} is only for FormatDate.")
        fields = [_READ[element][0] for element, _ in parts if element]
        if "year" not in fields or len(set(fields)) < len(fields):
            raise ValueError("A mask needs YYYY or YY, and each element once. Minutes are MI.")
        digits = [False, *(element not in ("", *_NAMES) for element, _ in parts), False]
        source = ""
        for index, (element, text) in enumerate(parts):
            if not element:
                source += "".join(" " if each.isspace() else re.escape(each) for each in text)
                continue
            field, form = _READ[element]
            before, own, after = digits[index : index + 3]
            if own and (before or after):
                # With nothing between two numbers, only their widths tell them apart.
                form = form.replace("?", "")
            source += "(?<![0-9])" * (own and not before) + f"(?P<{field}>{form})"
            source += "(?![0-9])" * (own and not after)
        return re.compile(re.sub(" +", r"\\s*+", source.strip()), re.IGNORECASE)

    def find(self, text: str) -> date | None:
        """The first date of this form."""
        start, impossible = 0, ""
        while match := self._pattern.search(text, start):
            start = match.start() + 1
            if month := _month(match.groupdict().get("month", "1")):
                try:
                    return _moment(match.groupdict(), month)
                except ValueError:
                    impossible = impossible or match[0]
        if impossible:
            raise ValueError(f"{brief(impossible)} fits the mask, but is no date. Correct it.")
        return None


@lru_cache(maxsize=256)
def mask_of(source: str) -> Mask:
    return Mask(source)


def _month(text: str) -> int | None:
    try:
        return int(text) if text.isdecimal() else spelling.read_date(f"1 {text} 2000").month
    except ValueError:
        return None


def _moment(fields: dict[str, str], month: int) -> date:
    day = date(spelling.read_year(fields["year"]), month, int(fields.get("day", 1)))
    if fields.keys() <= {"year", "month", "day", "weekday"}:
        return day
    hour, minute, second = (int(fields.get(name, 0)) for name in ("hour", "minute", "second"))
    if half := fields.get("half"):
        if hour > 12:
            raise ValueError
        hour = hour % 12 + 12 * (half[0] in "pP")
    clock = f"{hour:02}:{minute:02}:{second:02}.{fields.get('fraction', ''):0<6}"
    return datetime.combine(day, time.fromisoformat(clock + fields.get("offset", "").upper()))


def _written(element: str, moment: datetime, padded: bool) -> str:
    name = element.upper()
    if name == "TZH:TZM":
        return f"{moment:%z}"[:3] + ":" + f"{moment:%z}"[3:5]
    if name.startswith("FF"):
        return f"{moment.microsecond:06}"[: int(name[2:] or 6)]
    if name in _NAMES:
        month, day = _MONTHS.split()[moment.month - 1], _DAYS.split()[moment.weekday()]
        words = {"MONTH": month, "MON": month[:3], "DAY": day, "DY": day[:3]}
        word = words.get(name, "Am" if moment.hour < 12 else "Pm")
        return word.upper() if element.isupper() else word.lower() if element.islower() else word
    number, width = _number(name, moment)
    return f"{number:0{width if padded else 1}}"


def _number(name: str, moment: datetime) -> tuple[int, int]:
    """With its width."""
    match name:
        case "YYYY" | "RRRR":
            return moment.year, 4
        case "YY" | "RR":
            return moment.year % 100, 2
        case "IYYY":
            return moment.isocalendar().year, 4
        case "IW":
            return moment.isocalendar().week, 2
        case "Q":
            return (moment.month + 2) // 3, 1
        case "DDD":
            return moment.timetuple().tm_yday, 3
        case "HH" | "HH12":
            return moment.hour % 12 or 12, 2
    return getattr(moment, _READ[name][0]), 2
