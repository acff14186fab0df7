"""Nodes and their versions as items, with their stamps and digests."""

from collections.abc import Mapping
from typing import Any

from connectors import values
from connectors.adapters.opentext import nodes, records, renditions, times, tree, vocabulary
from connectors.adapters.opentext.nodes import Node
from connectors.adapters.opentext.parts import Parts
from connectors.adapters.opentext.server import Server
from connectors.documents import vocabulary as shared
from connectors.documents.permissions import ACL
from connectors.errors import ItemError
from connectors.item import Item, Reference

_LEAVES = {nodes.SHORTCUT: vocabulary.SHORTCUT, nodes.URL: vocabulary.URL}
_VERSION_FACTS = ("version_id", "version_number", "file_size", "create_date")


def split_id(id: str) -> tuple[int, int | None]:
    """The node, which is 0 for a text that names none, and the number of a version."""
    node, number = shared.split_version(id)
    return int(node) if node.isascii() and node.isdigit() else 0, number


def type_of(node: Node) -> str:
    if node.versions or node["type"] in (nodes.DOCUMENT, nodes.EMAIL):
        return shared.DOCUMENT
    return shared.FOLDER if node["container"] else _LEAVES.get(node["type"], vocabulary.OTHER)


class Items:
    def __init__(self, server: Server, options: Mapping[str, Any], *, is_source: bool) -> None:
        self.server, self.is_source, self.parts = server, is_source, Parts(server, options)
        # A compound document can then move documents without their knowing.
        self.may_be_bound = options["move_documents_to_compound"]

    def node_of(self, id: str) -> Node | None:
        """None where the node or its version is gone, or lies outside the root."""
        key, number = split_id(id)
        node = self.server.nodes.get(key) if key else None
        if node and number in (None, *node.numbers) and self.server.tree.locate(node.properties):
            return node
        return None

    def find(self, id: str) -> Item | None:
        return self.of(node, split_id(id)[1]) if (node := self.node_of(id)) else None

    def in_full(self, id: str) -> tuple[Node, Item]:
        if not (node := self.node_of(id)):
            raise ItemError("It is no longer on Content Server, below the connector's root.")
        item = self.of(node, number := split_id(id)[1])
        if number := number or node.newest:
            others = renditions.of(self.server, node, number).values()
            item.attachments = [self.server.nodes.content(node, number), *others]
        elif item.type == shared.DOCUMENT and node.rights is None:
            raise ItemError("The account may see it, and may not read its content.")
        return node, item

    def of(self, node: Node, number: int | None = None) -> Item:
        server, own = self.server, number or node.newest
        labels, attributes = server.categories.read(node.categories)
        attributes |= {"subtype": node["type"], shared.DESCRIPTION: node["description"] or ""}
        if node.rights is not None:
            attributes[ACL] = server.access.spell(node.rights, bool(own) and node.is_minor(own))
        if node.classifications:
            attributes["Classifications"] = [
                records.path_of(server, c) for c in node.classifications
            ]
        if node.record:
            labels.append(vocabulary.RECORD)
            attributes |= records.attributes_of(server, node.record)
        item = Item(
            shared.version_id(str(node.id), number) if number else str(node.id),
            type_of(node),
            node["name"],
            stamp="",
            path=tree.spell(server.tree.locate(node.properties) or ()),
            modified=times.received(node[nodes.MODIFIED] or node["modify_date"], server.zone),
            created=times.received(node[nodes.CREATED] or node["create_date"], server.zone),
            modifier=server.members.name_of(node["modify_user_id"]),
            creator=node["external_identity"] or server.members.name_of(node["create_user_id"]),
            attributes=attributes,
            categories=labels or None,
            version_of=str(node.id) if number else None,
        )
        if node["parent_id"] != server.tree.root:
            item.references.append(Reference(shared.PARENT, str(node["parent_id"])))
        if item.type == vocabulary.SHORTCUT:
            item.references.append(Reference(vocabulary.ORIGINAL, str(node["original_id"])))
        elif item.type == vocabulary.URL:
            attributes[vocabulary.URL] = node["url"]
        elif own:
            self._as_version(item, node, own)
        if number:
            item.modifier = server.members.name_of(node.version(number)["owner_id"])
        item.stamp = self._stamp(item, node, own)
        return item

    def digest(self, node: Node, number: int | None, checksum: str = "") -> str:
        """`checksum` is the content's, if known."""
        if node.versions and not checksum:
            checksum = self.server.nodes.content(node, number or node.newest).checksum()
        state = node.state()
        if self.may_be_bound and (node.versions or node["type"] == nodes.COMPOUND):
            del state["parent_id"]
        return values.fingerprint([checksum, None if number else [state, self._extras(node)]])

    def _extras(self, node: Node) -> list[Any]:
        """What an update may replace with the node, and a delete takes along."""
        if node.rights is None:
            return []
        return [renditions.sizes(self.server, node), self.parts.facts(node)]

    def _as_version(self, item: Item, node: Node, number: int) -> None:
        version = node.version(number)
        item.size = version["file_size"]
        moments = [version.get(nodes.MODIFIED) or version["create_date"]]
        # A version's time is fixed, so a later change of metadata shows only on the node.
        moments += [node[nodes.MODIFIED]] * bool(node[nodes.MODIFIED] and not item.version_of)
        item.modified = max(times.received(moment, self.server.zone) for moment in moments)
        item.attributes |= {
            shared.MIME_TYPE: version["mime_type"],
            shared.FILE_NAME: version["file_name"],
            shared.VERSION_LABEL: version["version_number_name"],
            shared.VERSION_COMMENT: version["description"] or "",
        }
        if node.is_advanced:
            item.attributes[shared.VERSION_MAJOR] = not node.is_minor(number)
        if earlier := [each for each in node.numbers if each < number]:
            previous = shared.version_id(str(node.id), earlier[-1])
            item.references.append(Reference(shared.PREVIOUS_VERSION, previous))

    def _stamp(self, item: Item, node: Node, number: int) -> str:
        facts = [node.version(number).get(name) for name in _VERSION_FACTS] if number else []
        # A node's own time is of no use: permissions do not move it, and a folder's contents do.
        if not item.version_of:
            facts += [node.state(), self._extras(node)]
        if self.is_source or not item.version_of:
            # An earlier version has these from its document, and a catalog has to follow them.
            facts += [item.path, item.attributes, item.categories, item.creator, item.created]
            facts += map(list, item.references)
        return values.fingerprint(facts)
