"""Upload images and documents. The API can change all of one but its file."""

import re
from collections.abc import Mapping
from posixpath import basename, splitext
from tempfile import TemporaryFile

from anyascii import anyascii

from connectors.adapters.wagtail.api import Api, Document
from connectors.adapters.wagtail.schema import Model, path_of
from connectors.errors import ItemError
from connectors.item import Attachment, Item
from connectors.values import Value
from connectors.writing import Change


def filename_of(change: Change) -> str:
    item, original = change.item, change.unshaped or change.item
    named = item.attributes.get("filename") or original.attributes.get("filename")
    return basename(str(named or item.path or item.name))


def file_of(item: Item) -> Attachment:
    if len(item.attachments) != 1:
        raise ItemError(
            f"An image or a document needs one file, and it has {len(item.attachments)}."
        )
    return item.attachments[0]


def stem_of(filename: str) -> str:
    """What is left of a name's start, however Wagtail and its storage clean and shorten it."""
    kept = re.sub(r"\W", "", splitext(filename)[0])
    return re.sub(r"[^a-z\d]", "", anyascii(kept).lower())[:20]


def has_name(held: Item, change: Change) -> bool:
    return stem_of(held.attributes["filename"]).startswith(stem_of(filename_of(change)))


def upload(
    api: Api, model: Model, values: Mapping[str, Value], filename: str, file: Attachment
) -> Document:
    # Read to its end first, so that Wagtail gets no part of a damaged file.
    with TemporaryFile() as spool:
        spool.writelines(file.chunks())
        spool.flush()
        data = {name: value for name, value in values.items() if value is not None}
        return api.create(path_of(model.kind), data=data, files={"file": (filename, spool)})
