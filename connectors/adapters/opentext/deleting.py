"""Delete a node or a version, unless something else would go with it."""

from connectors.adapters.opentext import parts
from connectors.adapters.opentext.items import Items, split_id
from connectors.adapters.opentext.nodes import Node
from connectors.adapters.opentext.server import Server
from connectors.errors import Conflict, Orphaned
from connectors.item import Item


def delete(items: Items, item: Item) -> None:
    """What is gone already counts as deleted: the reply to an earlier attempt may be lost."""
    server, number = items.server, split_id(item.id)[1]
    if not (node := items.node_of(item.id)):
        return
    if items.of(node, number).stamp != item.stamp:
        raise Conflict("It has just been changed on the target.")
    if node["container"]:
        _require_empty(server, node)
    # A version that is all of its node is of a document that never arrived.
    is_part = number and len(node.versions) > 1
    beside = [] if number or node["container"] else items.parts.of(node)
    server.session.send("DELETE", f"{node.url}/versions/{number}" if is_part else node.url)
    # Last, since an email that has lost some would pass for edited after a crash.
    for part in beside:
        server.session.send("DELETE", part.url)


def _require_empty(server: Server, node: Node) -> None:
    own, others = 0, list[str]()
    for each in server.tree.listing(node.id):
        if parts.is_part(each, node):
            own += 1
        elif len(others := [*others, str(each["id"])]) == Orphaned.MOST:
            break
    if others:
        raise Orphaned("It holds items that would be deleted with it.", others)
    if (node["container_size"] or 0) > own:
        raise Orphaned("It holds items that the account may not see.")
