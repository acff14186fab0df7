"""The names of folders, documents, their versions and their parts."""

from connectors import values
from connectors.description import Attribute, ReferenceType
from connectors.enclosed import outer
from connectors.errors import ItemError
from connectors.item import Attachment, Item

FOLDER, DOCUMENT = "folder", "document"
# The attachment that is the document itself. Any other is a rendition, under its own name.
CONTENT = "content"
PARENT, CHILD, PREVIOUS_VERSION = "parent", "child", "previous_version"

TITLE, DESCRIPTION, MIME_TYPE, FILE_NAME = "title", "description", "mime_type", "file_name"
VERSION_LABEL, VERSION_MAJOR, VERSION_COMMENT = "version_label", "version_major", "version_comment"

# A source describes those that it has, and adds `permissions.ATTRIBUTE` if it can read access.
FOLDER_ATTRIBUTES = [Attribute(TITLE, "text"), Attribute(DESCRIPTION, "text")]
DOCUMENT_ATTRIBUTES = [
    *FOLDER_ATTRIBUTES,
    Attribute(MIME_TYPE, "text"),
    # The content's own name, where the system keeps one beside the document's.
    Attribute(FILE_NAME, "text"),
    Attribute(VERSION_LABEL, "text"),
    Attribute(VERSION_MAJOR, "boolean"),
    Attribute(VERSION_COMMENT, "text"),
]
REFERENCE_TYPES = [
    ReferenceType(PARENT, strong=True),
    ReferenceType(CHILD, reverse_of=PARENT),
    ReferenceType(PREVIOUS_VERSION, strong=True),
]
NO_PLACE_FOR_VERSION = (
    "It is an earlier version, and the target keeps only the newest. To keep it, give it a `path` "
    "of its own by a rule."
)


def is_folder(item: Item, unshaped: Item | None = None) -> bool:
    """A folder stays one, whatever type the rules give it."""
    return FOLDER in (item.type, unshaped and unshaped.type)


def content_of(item: Item) -> Attachment | None:
    """Of a full item of any type: its attachment `content`, or else its first, or else its body."""
    if item.attachments:
        return next((a for a in item.attachments if a.name == CONTENT), item.attachments[0])
    if body := item.body:
        encoded = body.text.encode()
        return Attachment(CONTENT, lambda: [encoded], len(encoded))
    return None


def renditions_of(item: Item) -> list[Attachment]:
    content = content_of(item)
    return [each for each in outer(item) if each is not content]


def mime_type_of(item: Item) -> str:
    """As the item says, or else as its name suggests."""
    # Imported here, since a plain copy has no use for it.
    import mimetypes

    given = item.attributes.get(MIME_TYPE)
    return str(given or mimetypes.guess_type(f"/{item.name}")[0] or "application/octet-stream")


def referred(item: Item, reference: str) -> str | None:
    """The id in the item's `parent` or `previous_version`."""
    return next((to for type, to in item.references if type == reference), None)


def version_id(document: str, number: int) -> str:
    """The number stays when other versions are deleted. The order is in `previous_version`."""
    return f"{document}@{number}"


def number_for(key: str) -> int:
    """For a version that its system knows by something else than a whole number."""
    return 10**11 + int(values.fingerprint(key)[:16], 16) % (9 * 10**11)


def split_version(id: str) -> tuple[str, int | None]:
    """The document's id, and the number if `id` is spelt like a version's."""
    document, _, ordinal = id.rpartition("@")
    if document and ordinal.isascii() and ordinal.isdigit():
        return document, int(ordinal)
    return id, None


def ordinal_of(item: Item) -> int:
    """Which version it is, if its source counts from 1 without gaps. Only a guess, for as long as
    the version before it has no link."""
    previous = referred(item, PREVIOUS_VERSION)
    return (split_version(previous)[1] or 0) + 1 if previous else 1


def split_path(path: str | None) -> list[str]:
    """The names from the root down. Raises ItemError for a path that leads nowhere, or outside."""
    if not path:
        raise ItemError("The item has no path, so it has no place here. Give `path` a rule.")
    names = path.removeprefix("/").split("/")
    if "\0" in path or not {"", ".", ".."}.isdisjoint(names):
        raise ItemError(f"{path!r} is not a path below the root folder.")
    return names
