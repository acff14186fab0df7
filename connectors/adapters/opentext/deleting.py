"""Delete a node or a version, unless something else would go with it."""

from connectors.adapters.opentext import nodes
from connectors.adapters.opentext.items import Items, split_id
from connectors.adapters.opentext.nodes import Node
from connectors.adapters.opentext.server import Server
from connectors.adapters.opentext.session import Json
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
    server.session.send("DELETE", f"{node.url}/versions/{number}" if is_part else node.url)


def _require_empty(server: Server, node: Node) -> None:
    own, others = 0, list[str]()
    for each in server.tree.listing(node.id):
        if _is_part(server, node, each):
            own += 1
        elif len(others := [*others, str(each["id"])]) == Orphaned.MOST:
            break
    if others:
        raise Orphaned("It holds items that would be deleted with it.", others)
    if (node["container_size"] or 0) > own:
        raise Orphaned("It holds items that the account may not see.")


def _is_part(server: Server, node: Node, child: Json) -> bool:
    """A compound's own content or shortcut, as Motion made it."""
    if node["type"] != nodes.COMPOUND or child["container"]:
        return False
    ours = (server.session.account["id"], node["create_user_id"])
    is_own = child["type"] == nodes.SHORTCUT or child["name"] == node["name"]
    return is_own and child["create_user_id"] in ours and child["modify_user_id"] in ours
