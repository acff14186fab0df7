"""Assets of one of the server's own types, for the conformance checks."""

import random
from datetime import UTC, datetime

from connectors.adapters.webcenter_sites.schema import (
    ASSET,
    BLOB,
    DATE,
    DESCRIPTION,
    NAME,
    STRING,
    Definition,
)
from connectors.conformance import Samples
from connectors.description import Description
from connectors.item import CHUNK_SIZE, Attachment, Item

_NAMES = ("edited", "with space", "it's %41 & #[x]; a+b", "café 日本語")
_VALUES = {STRING: "sample", DATE: datetime(2020, 2, 29, 23, 59, 58, tzinfo=UTC)}


def samples_of(definition: Definition) -> Samples:
    """They have what the type requires, a description and a blob."""
    fields = definition.fields.values()
    # Every type has the blobs of external documents.
    blobs = [f for f in fields if f.shape == BLOB and not f.name.startswith("urlexternaldoc")]
    blobs = [each for each in blobs if each.required] or blobs[:1]
    required = {
        each.name: [value] if each.multiple else value
        for each in fields
        if each.required and each.shape not in (BLOB, ASSET) and each.name != NAME
        for value in [_VALUES.get(each.shape, 1)]
    }

    def sample(name: str, content: bytes) -> Item:
        return Item(
            name,
            definition.name,
            name,
            stamp=content[:8].hex(),
            attributes=required | {DESCRIPTION: content[:8].hex()},
            attachments=[Attachment(each.name, lambda: [content]) for each in blobs],
        )

    return Samples(
        Description([definition.item_type()]),
        items=[
            sample("large", random.Random(0).randbytes(CHUNK_SIZE + 1)),
            *(sample(name, name.encode()) for name in _NAMES),
        ],
        edited=sample("edited", b"others"),
        kept=("type", "name", "attributes", "attachments"),
    )
