"""A row's key says which item it is, and what its cells held when it was exported.

So a row needs no other row, sheet or stored copy, and may be sorted, moved or saved as CSV. The key
is encrypted, since a column may be deleted to keep it from the workbook's reader.
"""

import json
import re
import unicodedata
import zlib
from base64 import b85decode, b85encode
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from math import isclose
from typing import NamedTuple, Self

from audit.errors import Refused
from connectors import secrets, values
from connectors.tables import spelling
from jobs.workbench.fields import Field

# In no legacy character set, so its absence shows that the file was saved in one.
_MARK = "✓"
_LONGEST_KEPT = 40
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f])_")
_YEAR_FIRST = re.compile(r"\d{4}[-/.]")
_FOREIGN = re.compile(f"[^{re.escape(bytes(range(256)).decode('cp1252', 'ignore'))}]")


def _digest(text: str) -> str:
    return values.fingerprint(re.sub(r"\r\n|\n\r|\r", "\n", text))[:12]


def _digests(text: str) -> str:
    """Also of what openpyxl makes of text that looks like a workbook's escapes."""
    misread = _ESCAPE.sub(lambda match: chr(int(match[1], 16)), text.replace("x005F_", ""))
    return " ".join({_digest(text), _digest(misread)})


class Exported(NamedTuple):
    """One cell."""

    # Empty for a cell that is only there to be read.
    attribute: str = ""
    multiple: bool = False
    # Of a long text, only a letter that Windows-1252 lacks, if it has one.
    text: str = ""
    digests: str = ""
    faulty: bool = False

    @classmethod
    def of(cls, field: Field | None, text: str) -> Self:
        kind = (field.name, field.multiple) if field else ("", False)
        if len(text) <= _LONGEST_KEPT:
            return cls(*kind, text, faulty=bool(field and field.fault))
        return cls(*kind, "".join(_FOREIGN.findall(text)[:1]), _digests(text))

    def is_still(self, text: str) -> bool:
        """Saving may add what cannot be seen. To take that away is a correction, though."""
        tidied = unicodedata.normalize("NFC", text).replace("\xa0", " ").strip()
        known = self.digests or _digests(self.text)
        return any(_digest(each) in known for each in {text, text.strip(), tidied})

    def has_lost_zeros(self, text: str) -> bool:
        """Whether a code such as 007 was changed to what may have been 008, and is now 8."""
        padded = re.fullmatch(r"0\d+", self.text) and re.fullmatch(r"[1-9]\d*", text)
        return bool(padded) and len(text) < len(self.text)

    @property
    def is_foreign(self) -> bool:
        return bool(_FOREIGN.search(self.text))

    def may_have_become(self, text: str) -> bool:
        """Whether a spreadsheet that opens CSV turns the one into the other, as 007 into 7."""
        was, text = self.text.strip(), text.strip()
        if self.digests or not text:
            return False
        if was.startswith(("=", "+", "-", "@")) and (text[0] == "#" or text == f"'{was}"):
            return True
        if was.startswith("=") and not text.startswith("="):
            return True
        with suppress(ValueError):
            if was.casefold() in ("true", "false") and text.isupper():
                return spelling.read_flag(text) == spelling.read_flag(was)
        # Excel writes 123456789012 as 1.23457E+11.
        tolerance = 1e-5 if "E+" in text else 1e-14
        pairs = ((a, b) for a in _numbers(was) for b in _numbers(text))
        if any(isclose(a, b, rel_tol=tolerance) for a, b in pairs):
            return True
        # A spreadsheet holds a date as its number of days.
        serials = {(day - date(1899, 12, 30)).days for day, *_ in _minutes(was)}
        if any(number // 1 in serials for number in _numbers(text) if 0 < number < 10**7):
            return True
        return self.is_same_date(text) and not self._corrects_date(was, text)

    def is_same_date(self, text: str) -> bool:
        """By some reading of each."""
        return not _minutes(self.text).isdisjoint(_minutes(text))

    def _corrects_date(self, was: str, text: str) -> bool:
        ambiguous = len(_minutes(was)) > 1
        if len(_minutes(text)) > 1:
            # A spreadsheet writes day and month in the order that it read them.
            return ambiguous and _minutes(was, ["dmy"]) != _minutes(text, ["dmy"])
        named = ambiguous and re.search(r"[^\W\d]{3}", text)
        return bool(
            self.faulty or named or (_YEAR_FIRST.match(text) and not _YEAR_FIRST.match(was))
        )


def _numbers(text: str) -> set[Decimal]:
    found = set()
    for mark in spelling.DECIMAL_MARKS:
        with suppress(ValueError):
            found.add(Decimal(spelling.read_number(text, mark)))
    return found


def _minutes(text: str, orders: Sequence[str] = spelling.DATE_ORDERS) -> set[tuple[date, int, int]]:
    found = set()
    for order in orders:
        with suppress(ValueError):
            read = spelling.read_date(text, order)
            found.add(
                (read.date(), read.hour, read.minute)
                if isinstance(read, datetime)
                else (read, 0, 0)
            )
    return found


class Key(NamedTuple):
    job: int
    # The item's key in the catalog.
    item: str
    # By folded header. A cell that is not here was empty, and is only there to be read.
    cells: dict[str, Exported]
    # Whether the file that it came back in has kept all letters.
    faithful: bool = True

    def dumps(self) -> str:
        packed = zlib.compress(json.dumps([self.job, self.item, self.cells]).encode())
        return _MARK + secrets.encrypt({"": b85encode(packed).decode()}).rstrip("=")

    @classmethod
    def read(cls, text: str) -> Self | None:
        """None for one that is damaged, or that another installation made."""
        token = re.sub(r"[^\w-]", "", text, flags=re.ASCII)
        try:
            packed = b85decode(secrets.decrypt(token + "=" * (-len(token) % 4))[""])
        except (Refused, KeyError):
            return None
        job, item, cells = json.loads(zlib.decompress(packed))
        return cls(job, item, {name: Exported(*c) for name, c in cells.items()}, _MARK in text)
