"""One SHA-256 for an item, worked out in the same way on both sides."""

import hashlib
import json
from collections.abc import Collection
from datetime import UTC, datetime

from django.utils.crypto import salted_hmac

from connectors.enclosed import outer
from connectors.item import Attachment, Item
from connectors.tables.cells import as_text
from connectors.values import Value


def of_attachments(item: Item) -> str:
    """Reads every byte, even where the system has a checksum on record. Empty without any."""
    read = {id(each): _read(each) for each in item.attachments}
    return _of_several([read[id(each)] for each in outer(item)])


def of_source(item: Item) -> str:
    """For an item without attachments."""
    return _of_text(item.body.text) if item.body else _of_values(item, item.attributes)


def of_target(held: Item, wanted: Item) -> str:
    """For an item without attachments: of the part that stands for what `wanted` has."""
    blobs = [value for value in held.attributes.values() if isinstance(value, bytes)]
    if wanted.attachments and blobs:
        return _of_several([hashlib.sha256(blob).hexdigest() for blob in blobs])
    if wanted.body and held.body:
        return _of_text(held.body.text)
    if wanted.body and wanted.body.text in held.attributes.values():
        return _of_text(wanted.body.text)
    return _of_values(held, wanted.attributes or held.attributes)


def keyed(checksum: str) -> str:
    """One against which nobody can try sensitive values."""
    return checksum and salted_hmac("motion.proof", checksum, algorithm="sha256").hexdigest()


def _read(attachment: Attachment) -> str:
    for _ in attachment.chunks():
        pass
    return attachment.checksum()


def _of_several(checksums: list[str]) -> str:
    return _of_text("".join(sorted(checksums))) if len(checksums) > 1 else "".join(checksums)


def _of_values(item: Item, names: Collection[str]) -> str:
    """As text, which is all that some targets keep."""
    wanted = {name.casefold() for name in names}
    texts = ((name.casefold(), _text(value)) for name, value in item.attributes.items())
    return _of_text(json.dumps(sorted(pair for pair in texts if pair[1] and pair[0] in wanted)))


def _text(value: Value) -> str:
    if isinstance(value, datetime) and value.tzinfo and 1 < value.year < 9999:
        value = value.astimezone(UTC)
    return as_text(value)


def _of_text(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()
