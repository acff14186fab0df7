"""Folders, documents and their versions as items."""

from collections.abc import Iterator

from connectors import values
from connectors.adapters.cmis import acls
from connectors.adapters.cmis.browser import Json
from connectors.adapters.cmis.schema import ALSO_IN, TYPE
from connectors.adapters.cmis.tree import LABEL, LENGTH, OBJECT_ID, Node, content_mark
from connectors.adapters.cmis.values import instant
from connectors.documents import permissions, vocabulary
from connectors.documents.vocabulary import (
    CONTENT,
    DOCUMENT,
    FOLDER,
    PARENT,
    PREVIOUS_VERSION,
)
from connectors.errors import Retry
from connectors.item import Attachment, Item, Reference

_OF_CONTENT = {
    vocabulary.MIME_TYPE: "cmis:contentStreamMimeType",
    vocabulary.FILE_NAME: "cmis:contentStreamFileName",
}
_OF_VERSION = {
    vocabulary.VERSION_LABEL: LABEL,
    vocabulary.VERSION_MAJOR: "cmis:isMajorVersion",
    vocabulary.VERSION_COMMENT: "cmis:checkinComment",
}


def scanned(node: Node) -> list[Item]:
    """Its earlier versions, and itself."""
    return [as_source(node, ordinal) for ordinal in (*range(1, len(node.history)), None)]


def as_source(node: Node, ordinal: int | None) -> Item:
    """A version has its document's place and access, and a catalog must hear when those change."""
    item = item_of(node, ordinal)
    if ordinal:
        shared = [item.path, list(item.references), item.attributes.get(permissions.ACL)]
        item.stamp = values.fingerprint([item.stamp, shared])
    return item


def item_of(node: Node, ordinal: int | None = None) -> Item:
    """The stamp of a version is of its content alone, and never changes."""
    tree, own = node.tree, node.history[ordinal - 1] if ordinal else node.properties
    item = Item(
        node.version_ids[ordinal - 1] if ordinal else node.id,
        FOLDER if node.is_folder else DOCUMENT,
        node.name,
        stamp="",
        path=node.path,
        modified=instant(own.get("cmis:lastModificationDate")),
        created=instant(own.get("cmis:creationDate")),
        modifier=own.get("cmis:lastModifiedBy"),
        creator=own.get("cmis:createdBy"),
        attributes=tree.schema.attributes_of(own) | {TYPE: node.properties[TYPE]},
        size=own.get(LENGTH) or 0,
        version_of=node.id if ordinal else None,
    )
    if node.acl and node.acl.is_exact:
        item.attributes[permissions.ACL] = permissions.spell(tree.acls.entries(node.acl.aces))
    first, *others = node.folders
    item.references = [Reference(PARENT, first.id)] if first.path else []
    if not ordinal:
        item.references += [Reference(ALSO_IN, each.id) for each in others]
        item.references += sorted({*node.outgoing.values()})
    if node.is_folder:
        # Its time, its last modifier and its change token move with what it holds.
        item.stamp = values.fingerprint([item.path, item.attributes, list(item.references)])
        return item
    number = ordinal or len(node.history)
    version = node.history[number - 1]
    for names, holder in ((_OF_CONTENT, own), (_OF_VERSION, version)):
        item.attributes |= {n: holder[id] for n, id in names.items() if holder.get(id) is not None}
    if number > 1:
        item.references.append(Reference(PREVIOUS_VERSION, node.version_ids[number - 2]))
    marks = [version[OBJECT_ID], content_mark(own)]
    if not ordinal:
        marks += [item.record(), own.get("cmis:changeToken"), _renditions(node)]
    item.stamp = values.fingerprint(marks)
    return item


def attachments_of(node: Node, ordinal: int | None = None) -> list[Attachment]:
    if not (content := content_of(node, ordinal)):
        return []
    download, found = node.tree.browser.download, {CONTENT: content}
    for name, stream in () if ordinal else _renditions(node):
        name = f"{name} {stream}" if name in found else name
        found[name] = Attachment(name, download(node.object_id, stream))
    return list(found.values())


def _renditions(node: Node) -> list[tuple[str, str]]:
    listed = node.data.get("renditions") or ()
    return sorted((each.get("title") or each["kind"], each["streamId"]) for each in listed)


def content_of(node: Node, ordinal: int | None = None) -> Attachment | None:
    own = node.history[ordinal - 1] if ordinal else node.properties
    if not (content := stream_of(node, own)) or ordinal:
        return content
    download = content.source

    def chunks() -> Iterator[bytes]:
        yield from download()
        # The newest content can be replaced under the same id.
        if content_mark(node.tree.require(node.id).properties) != content_mark(own):
            raise Retry("It changed while it was read.")

    content.source = chunks
    return content


def stream_of(node: Node, properties: Json) -> Attachment | None:
    """Of a version or a working copy."""
    size = properties.get(LENGTH)
    if not size and not properties.get("cmis:contentStreamMimeType"):
        return None
    source = list if size == 0 else node.tree.browser.download(properties[OBJECT_ID])
    return Attachment(CONTENT, source, size if size is None or size >= 0 else None)


def checksum_of(content: Attachment | None) -> str | None:
    return content.checksum() if content else None


def digest_of(node: Node, ordinal: int | None, checksum: str | None) -> str:
    """Only what a write to the item itself changes: not its path, nor the access it inherits."""
    if ordinal:
        return values.fingerprint([checksum])
    # The label tells of a new version, and stays when an earlier one is deleted.
    label = node.history[-1].get(LABEL) if node.history else None
    return values.fingerprint(
        [
            *(checksum, label, node.name, sorted(node.parent_ids)),
            node.tree.schema.values_of(node.properties, settable=True),
            acls.recorded(node.acl.direct) if node.acl else None,
            sorted({*node.outgoing.values()}),
        ]
    )
