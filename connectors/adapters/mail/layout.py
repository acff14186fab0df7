"""Which files hold mail, and the mail folders that files and folders stand for."""

import os
import re

from connectors.adapters.filesystem.folders import split
from connectors.adapters.mail import items, mbox
from connectors.adapters.mail.files import File
from connectors.item import Item

_SINGLE, _MBOX = (".eml", ".msg"), (".mbox", ".mbx")
ENDINGS = (*_SINGLE, *_MBOX)
# Thunderbird keeps the folders of `Inbox` in `Inbox.sbd`.
_ENDING = re.compile(r"(?<=[^/.])\.(?:mbox|mbx|sbd)(?=/|\Z)", re.I)
# Indexes, and what macOS leaves on other systems' disks.
_HOUSEKEEPING = re.compile(r".*\.msf|table_of_contents|Info\.plist|\.DS_Store|\._.*", re.S)


def is_housekeeping(id: str) -> bool:
    return bool(_HOUSEKEEPING.fullmatch(split(id)[1]))


def is_single(id: str) -> bool:
    return id.lower().endswith(_SINGLE)


def is_mbox(file: File) -> bool:
    """Thunderbird's have any name. One that is empty or damaged is known by its index."""
    if file.id.lower().endswith(_MBOX) or _is_apples(file.id):
        return True
    with file.open() as descriptor:
        return mbox.is_mbox(descriptor) or os.path.lexists(file.folders.root / f"{file.id}.msf")


def _is_apples(id: str) -> bool:
    """Apple Mail exports the folder `X` as `X.mbox/mbox`."""
    return id == "mbox" or id.lower().endswith(".mbox/mbox")


def place_of(id: str) -> str:
    """The path of the mail folder that a folder or an mbox is. Empty for the root."""
    return _ENDING.sub("", id)


def place_of_mbox(id: str) -> str:
    return place_of(split(id)[0] if _is_apples(id) else id)


def folder_at(place: str) -> Item | None:
    """Its id ends in a slash, so is not that of any file."""
    if not place:
        return None
    above = split(place)[0]
    parent = items.folder(f"{above}/", f"/{above}", None) if above else None
    return items.folder(f"{place}/", f"/{place}", parent)
