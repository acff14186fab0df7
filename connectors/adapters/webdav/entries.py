"""What a server says of its resources, as entries."""

import errno
import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from connectors.adapters.filesystem.items import FILE, FOLDER
from connectors.adapters.storage.backend import Entry
from connectors.adapters.storage.limits import SECOND
from connectors.adapters.webdav.multistatus import Resource


def entry_from(id: str, resource: Resource, tells_creation: bool) -> Entry:
    said = resource.properties
    size, made = said.get("getcontentlength", ""), said.get("creationdate", "")
    modified = _time(parsedate_to_datetime, said.get("getlastmodified", ""))
    created = _time(datetime.fromisoformat, made) if tells_creation else None
    return Entry(
        id,
        FOLDER if resource.is_folder else FILE,
        int(size) if size.isdecimal() else None,
        int(modified.timestamp()) * SECOND if modified else None,
        # Apache's ETag is weak for a second after a write, and holds only size and time. Its
        # `creationdate` is the inode's change time, so shows an edit that put the time back.
        f"{said.get('getetag', '').removeprefix('W/')} {made}",
        # Nextcloud says 1970 where it does not know.
        created=created if created and created.timestamp() else None,
    )


def etag_of(entry: Entry) -> str | None:
    found = re.match(r'"[!#-~]+"', entry.version)
    return found and found[0]


def name_in(folder: list[str], resource: Resource) -> str | None:
    """The resource's name in the folder of this path, or None if it is that folder."""
    above, below = resource.names[: len(folder)], resource.names[len(folder) :]
    if _loosely(above) != _loosely(folder) or below[1:] or any(map(_is_no_name, below)):
        path = "/" + "/".join(resource.names)
        raise OSError(
            errno.EPROTO,
            f"the server's reply names {path!r}, which is not there. "
            "A proxy in front of it must keep paths as they are",
        )
    return below[0] if below else None


def _is_no_name(name: str) -> bool:
    return name in (".", "..") or "/" in name or "\0" in name


def _loosely(names: list[str]) -> list[str]:
    """A server may answer in its own spelling of the path."""
    return [unicodedata.normalize("NFC", name).casefold() for name in names]


def _time(parse: Callable[[str], datetime], text: str) -> datetime | None:
    try:
        time = parse(text)
    except ValueError:
        return None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
