"""Names for messages and their attachments, which any file system takes."""

import mimetypes
import os
import re
import unicodedata
from collections.abc import Iterable
from datetime import datetime

from connectors import values
from connectors.adapters.mail.message import Part

# In bytes. A message's name and that of one of its attachments fit into one file name.
_LONGEST_SUBJECT, _LONGEST_NAME = 80, 120
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.I)


def of_message(key: str, moment: datetime | None, subject: str) -> str:
    """Such as `2024-03-01 1405 Re Budget 5d41402abc4b.eml`. The digits stand for `key`, which
    tells it from the others in its folder."""
    day = f"{moment:%Y-%m-%d %H%M}" if moment else ""
    words = [day, _cut(_safe(subject), _LONGEST_SUBJECT), values.fingerprint(key)[:12]]
    return " ".join(filter(None, words)) + ".eml"


def of_folder(name: str) -> str:
    """One step of a path. Different names stay different."""
    unfit = r"^\.(?=\.?$)|[/\x00-\x1f]|%(?=[0-9A-F]{2})"
    return re.sub(unfit, lambda match: f"%{ord(match[0]):02X}", name)


def of_parts(parts: Iterable[Part]) -> list[str]:
    """No two are the same, even where case does not count."""
    names, taken = [], set()
    for part in parts:
        is_mail = part.mime_type == "message/rfc822"
        # Some programs give the whole path. In a subject, a slash is just a slash.
        given = part.name if is_mail else re.split(r"[/\\]", part.name)[-1]
        stem, ending = os.path.splitext(_safe(given))
        if len(ending.encode()) > 16 or (is_mail and ending.lower() != ".eml"):
            stem, ending = stem + ending, ".eml" * is_mail
        if not stem:
            stem, ending = "attachment", ending or mimetypes.guess_extension(part.mime_type) or ""
        stem = "_" * bool(_DEVICE.match(stem)) + _cut(stem, _LONGEST_NAME - len(ending.encode()))
        name, number = stem + ending, 1
        while name.casefold() in taken:
            number += 1
            name = f"{stem} ({number}){ending}"
        taken.add(name.casefold())
        names.append(name)
    return names


def beside(message: str, attachment: str) -> str:
    """The name of an attachment that is filed next to its message."""
    stem = message
    if len(os.fsencode(stem)) > _LONGEST_NAME:
        stem = f"{_cut(stem, _LONGEST_NAME - 13)} {values.fingerprint(message)[:12]}"
    return f"{stem} - {attachment}"


def _safe(text: str) -> str:
    """Also without the marks that turn `fdp.exe` into `exe.pdf` on the screen."""
    text = re.sub(r'[<>:"/\\|?*\s]', " ", unicodedata.normalize("NFC", text))
    shown = "".join(c for c in text if unicodedata.category(c) not in ("Cc", "Cf", "Cs"))
    return " ".join(shown.split()).strip(". ")


def _cut(text: str, size: int) -> str:
    return text.encode(errors="ignore")[:size].decode(errors="ignore").rstrip(". ")
