"""Dates, numbers and flags as people write them. What could mean two things is never guessed."""

import re
import unicodedata
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal

DATE_ORDERS = ("dmy", "mdy")
DECIMAL_MARKS = ("point", "comma")

# English, German, French, Spanish, Portuguese, Italian and Dutch, without accents.
_MONTHS = (
    "january januar janvier enero janeiro gennaio januari",
    "february februar fevrier febrero fevereiro febbraio februari",
    "march marz mrz mars marzo marco maart mrt",
    "april avril abril aprile",
    "may mai mayo maio maggio mei",
    "june juni juin junio junho giugno",
    "july juli juillet julio julho luglio",
    "august aout agosto augustus",
    "september septembre septiembre setembro settembre",
    "october oktober octobre octubre outubro ottobre",
    "november novembre noviembre novembro",
    "december dezember decembre diciembre dezembro dicembre",
)
_CLOCK = re.compile(
    r"(?:,? at |,? |t)(\d\d?)(?::(\d\d)(?::(\d\d)(?:[.,](\d{1,6})0*)?)?|(?= ?[ap]\.?m))"
    r" ?(?:([ap])\.?m\.?)? ?(z|utc|gmt|(?:utc|gmt)?[+-]\d\d(?::?\d\d)?)?$",
    re.ASCII,
)
_WEEKDAY = re.compile(r"^(mon|tues?|wed(nes)?|thu(rs?)?|fri|sat(ur)?|sun)(day)?\b")
_DATE_PART = re.compile(r"(\d+)(?:st|nd|rd|th)?|([a-z]+)", re.ASCII)
_NUMBER = re.compile(r"([+-]?)(\d[\d.,' ]*|[.,]\d+)(e[+-]?\d{1,3})?", re.ASCII | re.IGNORECASE)
_GROUPED = re.compile(r"[1-9]\d{0,2}(?:([.,' ])\d{3}(?:\1\d{3})*)|[1-9]\d?(?:,\d\d)+,\d{3}")
_PLAIN_SIGNS = str.maketrans("\u2212\u2019\xa0\u202f\u2009", "-'   ")
_PLAIN_SIGNS |= {0xFEE0 + ord(sign): ord(sign) for sign in "0123456789+-.,"}  # Full-width forms
_LONGEST = 400
_TRUE = {"true", "t", "yes", "y", "on", "1", "x", "wahr", "ja", "vrai", "oui", "verdadero", "sí"}
_FALSE = {"false", "f", "no", "n", "off", "0", "falsch", "nein", "faux", "non", "falso"}


def read_date(text: str, date_order: str = "") -> datetime | date:
    """A datetime if the text has a time of day, with a zone only if the text has one."""
    plain = " ".join(unicodedata.normalize("NFKD", text[:_LONGEST]).lower().split())
    plain = "".join(letter for letter in plain if not unicodedata.combining(letter))
    if re.fullmatch(r"\d{5}([.,]\d+)?", plain):
        raise ValueError(
            f"{text!r} is not a date, but may be a spreadsheet's count of days. "
            "Format its column as dates there, and save it again."
        )
    try:
        if re.fullmatch(r"\d{8}t\d{4}.*", plain):
            return datetime.fromisoformat(plain.upper())
        clock = _CLOCK.search(plain)
        day = _day(plain[: clock.start()] if clock else plain, date_order)
        return datetime.combine(day, _time(clock)) if clock else day
    except _Ambiguous:
        raise ValueError(
            f"{text!r} can be read day first or month first. Set date_order to dmy or mdy."
        ) from None
    except (ValueError, OverflowError):
        order = f" with date_order {date_order}" if date_order else ""
        raise ValueError(
            f"{text[:80]!r} is not a date{order}. Write it as 2020-12-31 or 2020-12-31 23:59."
        ) from None


class _Ambiguous(Exception):
    pass


def _day(text: str, order: str) -> date:
    if re.fullmatch(r"\d{8}", text):
        return date.fromisoformat(text)
    text = _WEEKDAY.sub("", text)
    if _DATE_PART.sub("", text).strip(" ,./-"):
        raise ValueError
    parts = _DATE_PART.findall(text)
    numbers = [number for number, _ in parts if number]
    if words := [word for _, word in parts if word not in ("", "of", "de")]:
        [word], (day, year) = words, numbers
        if len(day) == 4:
            day, year = year, day
        return date(read_year(year), _month(word), int(day))
    first, second, last = numbers
    if len(first) == 4:
        return date(int(first), int(second), int(last))
    if not order and "." not in text and int(first) != int(second):
        if all(1 <= int(number) <= 12 for number in (first, second)):
            raise _Ambiguous
        order = "mdy" if int(second) > 12 else "dmy"
    day, month = (second, first) if order == "mdy" and "." not in text else (first, second)
    return date(read_year(last), int(month), int(day))


def _month(word: str) -> int:
    [month] = {
        number
        for number, names in enumerate(_MONTHS, 1)
        if len(word) >= 3 and any(name.startswith(word) for name in names.split())
    }
    return month


def read_year(digits: str) -> int:
    """Two digits are a year from 1950 to 2049, as with Oracle's RR."""
    if len(digits) not in (2, 4):
        raise ValueError
    year = int(digits)
    return year if len(digits) == 4 else year + (2000 if year < 50 else 1900)


def _time(clock: re.Match[str]) -> time:
    hours, minutes, seconds, fraction, half, zone = clock.groups("")
    hour = int(hours)
    if half:
        if not 1 <= hour <= 12:
            raise ValueError
        hour = hour % 12 + 12 * (half == "p")
    offset = zone and (zone.lstrip("zutcgm") or "Z")
    return time.fromisoformat(f"{hour:02}:{minutes:0>2}:{seconds:0>2}.{fraction:0<6}{offset}")


def read_number(
    text: str, decimal_mark: str = "", among_commas: Callable[[], bool] = bool
) -> int | Decimal:
    """`1.234` is a little over one, unless it comes from `among_commas`, where it may not be."""
    if text.isascii() and text.isdigit() and len(text) <= _LONGEST:
        return int(text)
    plain = text.translate(_PLAIN_SIGNS).strip()
    if plain.startswith("(") and plain.endswith(")"):
        plain = "-" + plain[1:-1]
    if len(plain) <= _LONGEST and (match := _NUMBER.fullmatch(plain)):
        sign, digits, exponent = match.groups("")
        marks = {"point": ".", "comma": ","}.get(decimal_mark, ".,")
        readings = [each for mark in marks if (each := _with_point(digits, mark))]
        if len(set(readings)) > 1 and ("," in digits or among_commas()):
            raise ValueError(
                f"{text!r} can be {readings[0]} or {readings[1]}. "
                "Set decimal_mark to point or comma."
            )
        if readings:
            number = sign + readings[0] + exponent
            return Decimal(number) if exponent or "." in number else int(number)
    mark = f" with decimal_mark {decimal_mark}" if decimal_mark else ""
    raise ValueError(f"{text[:80]!r} is not a number{mark}. Write digits, without a unit.")


def _with_point(digits: str, mark: str) -> str:
    """The digits as Python writes them, if `mark` can be their decimal mark."""
    whole, found, fraction = digits.partition(mark)
    if fraction and not fraction.isdigit():
        return ""
    if whole and not whole.isdigit() and not _GROUPED.fullmatch(whole):
        return ""
    return re.sub(r"\D", "", whole) + ("." + fraction if found else "")


def read_flag(text: str) -> bool:
    word = text.strip().casefold()
    if word not in _TRUE and word not in _FALSE:
        raise ValueError(f"{text[:80]!r} is not true or false. Write true, false, yes, no, 1 or 0.")
    return word in _TRUE
