"""Flags and labels, from the headers in which mail programs keep them."""

import csv
import re

from connectors.adapters.mail.message import Message

_MOZILLA = {1: "\\Seen", 2: "\\Answered", 4: "\\Flagged", 8: "\\Deleted", 0x1000: "$Forwarded"}
_LETTERS = {"R": "\\Seen", "A": "\\Answered", "F": "\\Flagged", "D": "\\Deleted", "T": "\\Draft"}


def flags(message: Message) -> list[str]:
    """As IMAP spells them."""
    found = {flag for bit, flag in _MOZILLA.items() if _mozilla(message) & bit}
    letters = _header(message, "status") + _header(message, "x-status")
    # A sender may use these names for words of its own.
    if set(letters) <= {*_LETTERS, "O"}:
        found.update(flag for letter, flag in _LETTERS.items() if letter in letters)
    return sorted(found)


def labels(message: Message) -> list[str]:
    line = " ".join(_header(message, "x-gmail-labels").replace("\0", "").split())
    gmail = next(csv.reader([line[: csv.field_size_limit()]]), [])
    return [*filter(None, map(str.strip, gmail)), *_header(message, "x-mozilla-keys").split()]


def _mozilla(message: Message) -> int:
    status = _header(message, "x-mozilla-status")
    return int(status, 16) if re.fullmatch("[0-9a-fA-F]{4}", status) else 0


def _header(message: Message, name: str) -> str:
    start, size = f"{name}: ", len(name) + 2
    lines = message.facts.get("headers", ())
    return next((line[size:] for line in lines if line[:size].lower() == start), "")
