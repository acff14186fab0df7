"""The items that the checks write."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from posixpath import basename, dirname

from connectors.description import Description, ItemType, ReferenceType
from connectors.documents import vocabulary
from connectors.documents.vocabulary import DOCUMENT, FOLDER, PREVIOUS_VERSION
from connectors.item import CHUNK_SIZE, Attachment, Item, Reference

_MODIFIED = datetime(2020, 2, 29, 23, 59, 58, tzinfo=UTC)
_AWKWARD_NAMES = (
    "with space.txt",
    " leading space",
    ".hidden",
    "-dash",
    'it\'s "quoted"; %41 & #?*[x].txt',
    "back\\slash",
    "line\nbreak",
    "café 日本語 🙂.txt",
    "n" * 250,
)
# Most document systems refuse some of the others.
_DOCUMENT_NAMES = ("with space.txt", "it's %41 & #[x]; a+b=c.txt", "café 日本語.txt", "n" * 200)


@dataclass(frozen=True)
class Samples:
    """Items of an imagined source, in a shape that the target can hold."""

    description: Description
    # At least two. Each refers only to items before it.
    items: Sequence[Item]
    # Another version of one of `items`, which nothing else refers to.
    edited: Item
    # For `cycles`: further items that require each other. They may refer to `items`.
    cycle: Sequence[Item] = ()
    # For `references`: a further item that can be written without the one it refers to, and that.
    late: tuple[Item, Item] | None = None
    # The fields of an item that must read back as written. The target may add attributes.
    kept: Sequence[str] = ("type", "attributes", "body", "attachments")
    # For `moves`: the item of which `edited` is a version, under another id and at another place.
    moved: Item | None = None
    # For `versions`: a further document as its earlier versions and itself, at least four in all.
    versions: Sequence[Item] = ()
    # For a target that sets `acl`: two lists that it can set, which differ in who may read.
    lists: Sequence[list[str]] = ()
    # With `lists`: the one that it sets where it cannot set the item's. Else that item fails.
    closed: list[str] | None = None

    @property
    def original(self) -> Item:
        """The item of which `edited` is a version."""
        return next(item for item in self.items if item.id == self.edited.id)

    @property
    def others(self) -> list[Item]:
        return [item for item in self.items if item.id != self.edited.id]

    def is_container(self, item: Item) -> bool:
        return any(t.container and t.name == item.type for t in self.description.item_types)


def file_samples(names: Sequence[str] = _AWKWARD_NAMES) -> Samples:
    """Folders and files, among them an empty one, one of several chunks and one for each name."""
    return Samples(
        Description(
            [ItemType("folder", container=True), ItemType("file")],
            [
                ReferenceType("parent", strong=True),
                ReferenceType("requires", strong=True),
                ReferenceType("mentions"),
            ],
        ),
        items=[
            _entry("folder", "a"),
            _entry("folder", "a/deep"),
            _entry("folder", "empty folder"),
            _file("a/b.txt", b"first"),
            _file("a/deep/empty", b""),
            _file("large.bin", random.Random(0).randbytes(2 * CHUNK_SIZE + 1)),
            *(_file(f"a/{name}", ascii(name).encode()) for name in names),
        ],
        # The same size and time, so that only a thorough stamp or comparison tells them apart.
        edited=_file("a/b.txt", b"other"),
        cycle=[
            _file("hen", b"hen", Reference("requires", "egg")),
            _file("egg", b"egg", Reference("requires", "hen")),
        ],
        late=(_file("early", b"early", Reference("mentions", "late")), _file("late", b"late")),
        kept=("type", "path", "modified", "attachments"),
        moved=_file("a/deep/moved.txt", b"first"),
    )


def document_samples(
    names: Sequence[str] = _DOCUMENT_NAMES, lists: Sequence[list[str]] = ()
) -> Samples:
    """Folders and documents in the shared vocabulary, and a document with four versions."""
    files = file_samples(names)
    id, chain = "a/report.txt", []
    for ordinal in range(1, 5):
        before = [Reference(PREVIOUS_VERSION, vocabulary.version_id(id, ordinal - 1))]
        version = _document(_file(id, b"version %d" % ordinal, *before[: ordinal - 1]))
        version.attributes |= {"version_label": f"{ordinal}.0", "version_major": True}
        chain.append(replace(version, id=vocabulary.version_id(id, ordinal), version_of=id))
    kinds = [ItemType(FOLDER, container=True), ItemType(DOCUMENT, vocabulary.DOCUMENT_ATTRIBUTES)]
    return Samples(
        Description(kinds, vocabulary.REFERENCE_TYPES),
        items=[item if item.type == FOLDER else _document(item) for item in files.items],
        edited=_document(files.edited),
        kept=("type", "path", "attachments"),
        versions=[*chain[:-1], version],
        lists=lists,
    )


def _document(file: Item) -> Item:
    return replace(file, type=DOCUMENT, attributes={"mime_type": vocabulary.mime_type_of(file)})


def _entry(type: str, id: str, *references: Reference) -> Item:
    parent = [Reference("parent", dirname(id))] if "/" in id else []
    return Item(
        id,
        type,
        basename(id),
        stamp="sample",
        path=f"/{id}",
        modified=_MODIFIED,
        references=[*parent, *references],
    )


def _file(id: str, content: bytes, *references: Reference) -> Item:
    chunks = [content[start : start + CHUNK_SIZE] for start in range(0, len(content), CHUNK_SIZE)]
    return replace(
        _entry("file", id, *references),
        stamp=content[:16].hex() or "empty",
        size=len(content),
        attachments=[Attachment("content", lambda: iter(chunks))],
    )
