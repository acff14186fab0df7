"""A piece of content, as every adapter gives and takes it."""

import hashlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from operator import attrgetter
from typing import Any, Literal, NamedTuple, Self

from connectors import values
from connectors.errors import ItemError
from connectors.values import Value

CHUNK_SIZE = 1024 * 1024

# The standard columns: their names in clauses, and the fields of an Item that hold them.
COLUMNS = {
    "systemid": "id",
    "name": "name",
    "objecttypename": "type",
    "lastmodificationtime": "modified",
    "lastmodifier": "modifier",
    "creationtime": "created",
    "creator": "creator",
    "path": "path",
    "placementpath": "placement_path",
    "locale": "locale",
    "systemitem": "system",
    "approvalstatus": "approval_status",
}
_OPTIONAL = (
    *(name for name in COLUMNS.values() if name not in ("id", "type", "name")),
    *("whole", "sketch", "deferred", "categories", "addresses", "version_of"),
)
# What Motion stores and shows in place of a sensitive value.
HIDDEN = "(hidden)"
_optional_values = attrgetter(*_OPTIONAL)


class Reference(NamedTuple):
    """An edge from the item that holds it to the item whose id is `to`."""

    type: str
    to: str


class Body(NamedTuple):
    format: Literal["xml", "json"]
    text: str


@dataclass(slots=True)
class Attachment:
    """Named bytes that stream. `source` can be called again, and starts from the beginning."""

    name: str
    source: Callable[[], Iterable[bytes]]
    size: int | None = None
    sha256: str | None = None

    def chunks(self) -> Iterator[bytes]:
        """Yield the bytes; at their end, `size` and `sha256` are set, or checked if they were."""
        checksum, size = hashlib.sha256(), 0
        for chunk in self.source():
            checksum.update(chunk)
            size += len(chunk)
            yield chunk
        sha256 = checksum.hexdigest()
        if self.size not in (None, size) or self.sha256 not in (None, sha256):
            raise ItemError(
                f"Attachment {self.name!r} is damaged: its bytes do not match the size and "
                "checksum that the source recorded."
            )
        self.size, self.sha256 = size, sha256

    def checksum(self) -> str:
        """The SHA-256 of the bytes, read now unless it is known."""
        if self.sha256 is None:
            for _ in self.chunks():
                pass
        assert self.sha256 is not None
        return self.sha256


@dataclass(slots=True)
class Item:
    id: str
    type: str
    name: str
    # Differs whenever anything else about the item does, attachments and references included.
    # The exception is a container's `modified`, which moves with its contents.
    stamp: str
    path: str | None = None
    # Both times carry a zone.
    modified: datetime | None = None
    created: datetime | None = None
    modifier: str | None = None
    creator: str | None = None
    placement_path: str | None = None
    locale: str | None = None
    system: bool = False
    approval_status: str | None = None
    # A list is a multi-valued attribute.
    attributes: dict[str, Value] = field(default_factory=dict)
    references: list[Reference] = field(default_factory=list)
    # Bytes of body, attachments and bulky values, as far as a scan knows. Batches are cut by it.
    size: int = 0
    # Set by a scan that left nothing out: no body, attachment or bulky value. Such an item is
    # written from what the scan saw, so the items of one scan are one snapshot.
    whole: bool = False
    # The attributes whose values only `read` gives: bulky ones, and those that stand as HIDDEN.
    deferred: list[str] | None = None
    # Further types that rules gave it, for a target that has such a thing.
    categories: list[str] | None = None
    # What bodies call it, beside its id: each absolute URL, or `kind:number`, with its role. That
    # is `page`, `file`, `file 300x200` for a scaled copy, or `id`. The first of a role is the best.
    addresses: dict[str, str] | None = None
    # For an earlier version of a document: the document's id. The document is its own newest
    # version, and each version has a strong reference to the one before.
    version_of: str | None = None
    # The source has little more than its name. A catalog that knows the item keeps what it knows.
    sketch: bool = False
    body: Body | None = None
    attachments: list[Attachment] = field(default_factory=list)

    def record(self) -> dict[str, Value]:
        """Everything but body and attachments, for `values.dumps`. Unset fields are left out."""
        record = {
            "id": self.id,
            "type": self.type,
            "name": self.name,
            "stamp": self.stamp,
            "attributes": self.attributes,
            "references": list(map(list, self.references)),
            "size": self.size,
        }
        for name, value in zip(_OPTIONAL, _optional_values(self), strict=True):
            if value is not None and value is not False:
                record[name] = value
        return record

    def dumps(self) -> str:
        """The text of `values.dumps(self.record())`, in two thirds of the time."""
        record = self.record()
        record["attributes"] = values.encode(self.attributes)
        if self.addresses:
            record["addresses"] = values.encode(self.addresses)
        return values.to_json(record)

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Self:
        item = cls(**record)
        item.references = list(map(Reference._make, item.references))
        return item

    def copy(self) -> Self:
        """Shallow, and four times as fast as `dataclasses.replace`."""
        return type(self)(*_all_values(self))


_all_values = attrgetter(*Item.__slots__)


class Unseen(NamedTuple):
    """What a scan could not see: the item `id`, or with `prefix` all whose ids start with it."""

    id: str
    reason: str
    prefix: bool = False
