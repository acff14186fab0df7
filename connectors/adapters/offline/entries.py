"""An item as a line of a part's index, with its bytes in that part's blobs."""

import hashlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC
from pathlib import Path
from typing import IO, Any

from audit import limits
from connectors import values
from connectors.adapters.offline import ledger
from connectors.adapters.offline.parts import StagedPart
from connectors.adapters.offline.typed import checked
from connectors.errors import ItemError
from connectors.item import CHUNK_SIZE, COLUMNS, Attachment, Body, Item

# Past the first size, an entry keeps only the attributes below the second, and a blob holds all.
_LONG_ENTRY = 64 * 1024
_BULKY_VALUE = 4 * 1024


def stage(item: Item, part: StagedPart, *, container: bool) -> str:
    """Add `item` to `part`, and give its stamp. After an error, the caller rolls the part back."""
    attachments = [
        {"name": a.name, "blob": part.add_blob(a.chunks()), "size": a.size, "sha256": a.sha256}
        for a in item.attachments
    ]
    try:
        entry = _columns(item)
        entry["stamp"] = stamp = values.fingerprint(_content(item, container))
        checked(Item.from_record(entry))
        if attachments:
            entry["attachments"] = attachments
        if item.body:
            text = item.body.text.encode(errors="surrogatepass")
            entry["body"] = {"format": checked(item.body).format, **_add_blob(part, text, "body")}
        line = ledger.line_of(entry)
        if len(line) > _LONG_ENTRY and (slim := _slim(item.attributes)) != item.attributes:
            entry["values"] = _add_blob(part, ledger.line_of(item.attributes), "attributes")
            deferred = [name for name in item.attributes if name not in slim]
            line = ledger.line_of(entry | {"attributes": slim, "deferred": deferred})
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise ItemError(f"The item cannot be archived: {error}") from error
    part.lines.append(_within_limit(line, "columns and references"))
    return stamp


def differences(item: Item, other: Item, *, container: bool) -> list[str]:
    """Name the columns, attributes and other pieces in which two full items differ."""
    ours, theirs = (_content(each, container) for each in (item, other))
    found = _differing(ours.pop("attributes"), theirs.pop("attributes"))
    return _differing(ours, theirs) + found


def _differing(ours: dict[str, Any], theirs: dict[str, Any]) -> list[str]:
    return [
        name
        for name in ours | theirs
        if (name in ours) != (name in theirs)
        or values.fingerprint(ours[name]) != values.fingerprint(theirs[name])
    ]


def _columns(item: Item) -> dict[str, Any]:
    columns = {name: v for name in COLUMNS.values() if (v := getattr(item, name)) is not None}
    for name in ("modified", "created"):
        if name in columns and columns[name].tzinfo:
            columns[name] = columns[name].astimezone(UTC)
    if item.categories:
        columns["categories"] = item.categories
    if item.addresses:
        columns["addresses"] = item.addresses
    if item.version_of:
        columns["version_of"] = item.version_of
    references = [list(reference) for reference in item.references]
    return columns | {"attributes": item.attributes, "references": references}


def _content(item: Item, container: bool) -> dict[str, Any]:
    """What a stamp covers. The source's own stamp is left out: it can change without cause."""
    content = _columns(item)
    if container:
        content.pop("modified", None)
    content["body"] = item.body and list(item.body)
    content["attachments"] = [[a.name, a.checksum()] for a in item.attachments]
    return content


def _slim(attributes: dict[str, Any]) -> dict[str, Any]:
    return {name: v for name, v in attributes.items() if len(values.dumps(v)) < _BULKY_VALUE}


def _add_blob(part: StagedPart, data: bytes, what: str) -> dict[str, Any]:
    number = part.add_blob([_within_limit(data, what)])
    return {"blob": number, "size": len(data), "sha256": hashlib.sha256(data).hexdigest()}


def _within_limit(data: bytes, what: str) -> bytes:
    if len(data) > limits.OFFLINE_RECORD_BYTES:
        raise ItemError(
            f"An archive holds at most {limits.megabytes(limits.OFFLINE_RECORD_BYTES)} for an "
            f"item's {what}, and this one has {len(data):,} bytes. Attachments have no limit."
        )
    return data


def _size(blob: dict[str, Any]) -> int:
    if type(size := blob["size"]) is not int or not 0 <= size < 2**53:
        raise ValueError("a blob's size is no number of bytes")
    return size


@dataclass(slots=True)
class _StoredAttachment(Attachment):
    place: str = ""

    def chunks(self) -> Iterator[bytes]:
        try:
            yield from Attachment.chunks(self)
        except (ItemError, *ledger.UNREADABLE, *ledger.MALFORMED) as error:
            raise ItemError(f"{self.place} is missing or damaged: {error}") from error


@dataclass(slots=True)
class Entry:
    line: bytes
    part: Path
    # Opens a blob of a part by its name.
    open: Callable[[Path, str], IO[bytes]]

    def item(self, *, full: bool = False) -> Item:
        """The item as a scan gives it, or in `full`, which raises ItemError for a damaged blob."""
        try:
            record = ledger.value_of(self.line)
            attachments = record.pop("attachments", [])
            body, attributes = record.pop("body", None), record.pop("values", None)
            blobs = [*attachments, *filter(None, (body, attributes))]
            item = Item.from_record(record)
            item.size, item.whole = sum(map(_size, blobs)), not blobs
            checked(item)
            if full:
                item.deferred = None
                item.attachments = [self._blob(blob["name"], blob) for blob in attachments]
                if body:
                    text = self._load("body", body).decode(errors="surrogatepass")
                    item.body = checked(Body(body["format"], text))
                if attributes:
                    item.attributes = ledger.value_of(self._load("attributes", attributes))
                    if type(item.attributes) is not dict:
                        raise TypeError("its attributes are no object")
        except ledger.MALFORMED as error:
            raise ledger.Damage(self.part, f"has a malformed entry ({error})") from error
        return item

    def _load(self, name: str, blob: dict[str, Any]) -> bytes:
        if blob["size"] > limits.OFFLINE_RECORD_BYTES:
            raise ValueError(f"a record is longer than {limits.OFFLINE_RECORD_BYTES} bytes")
        return b"".join(self._blob(name, blob).chunks())

    def _blob(self, name: str, blob: dict[str, Any]) -> Attachment:
        # Only a number ever names a file, so no entry can lead out of its part.
        member, size = str(int(blob["blob"])), int(blob["size"])

        def source() -> Iterator[bytes]:
            with self.open(self.part, member) as file:
                # One byte past the recorded size is enough to show that a blob has grown.
                left = size + 1
                while left > 0 and (chunk := file.read(min(left, CHUNK_SIZE))):
                    left -= len(chunk)
                    yield chunk

        if type(name) is not str:
            raise TypeError("an attachment's name is no text")
        return _StoredAttachment(name, source, size, str(blob["sha256"]), f"{self.part}/{member}")
