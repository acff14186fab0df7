"""What a node lacks of a draft."""

from connectors.adapters.opentext import access, nodes, records, renditions
from connectors.adapters.opentext.draft import Draft
from connectors.adapters.opentext.items import type_of
from connectors.adapters.opentext.nodes import Node
from connectors.adapters.opentext.writer import Writer
from connectors.documents.vocabulary import DOCUMENT, FOLDER


def is_same_kind(node: Node, draft: Draft) -> bool:
    """Any container can stand for a folder, and a server may turn a document into an email."""
    if draft.version:
        return type_of(node) == DOCUMENT and bool(node.versions)
    return (
        type_of(node) == FOLDER if draft.subtype == nodes.FOLDER else node["type"] == draft.subtype
    )


def in_metadata(writer: Writer, node: Node, draft: Draft) -> list[str]:
    server = writer.server
    rights = writer.rights_for(node, draft, writer.folder(node["parent_id"]))
    differs = {
        "description": draft.description not in (None, node["description"] or ""),
        "url": draft.origin.get("url") not in (None, node["url"]),
        "original": draft.origin.get("original_id") not in (None, node["original_id"]),
        "acl": rights is not None and not access.same(node.rights or {}, rights),
        "Classifications": writer.classifications_for(node, draft) != node.classifications,
    }
    return [
        *(name for name, found in differs.items() if found),
        *server.categories.differences(node.categories, draft.categories),
        *records.differences(node.record, draft.record or {}),
    ]


def in_all(
    writer: Writer, node: Node, draft: Draft, number: int | None, previous: int
) -> list[str]:
    """An earlier version has only its content to itself."""
    version = draft.version
    if not is_same_kind(node, draft):
        return ["type"]
    if version and number:
        return ["content"] * (not writer.versions.holds(node, number, version))
    names = in_metadata(writer, node, draft)
    if not writer.is_bound(node) and writer.tree.at([*draft.folders, draft.name]) != node.id:
        names.append("path")
    elif node["name"] != draft.name:
        names.append("name")
    if version and writer.versions.lacks(node, previous, version):
        names.append("content")
    elif version and renditions.differing(writer.server, node, version.renditions):
        names.append("rendition")
    if draft.children is not None:
        names += _in_compound(writer, node, draft)
    return names


def _in_compound(writer: Writer, compound: Node, draft: Draft) -> list[str]:
    held = {each.get("original_id") or each["id"] for each in writer.tree.listing(compound.id)}
    names = ["Children"] * (not held.issuperset(draft.children or ()))
    if draft.master:
        id = writer.tree.child(compound.id, compound["name"])
        master = writer.nodes.get(id) if id else None
        if not master or writer.versions.lacks(master, 0, draft.master):
            names.append("content")
    return names
