"""Delete a folder, a document or one of its versions, and nothing else with it."""

from collections.abc import Collection
from itertools import islice

from connectors.adapters.cmis import versioning
from connectors.adapters.cmis.tree import OBJECT_ID, Node
from connectors.errors import Orphaned


def delete(node: Node, ordinal: int | None, going: Collection[str]) -> None:
    """`going` are the ids of all that is deleted with it."""
    if ordinal and ordinal < len(node.history):
        version = node.history[ordinal - 1][OBJECT_ID]
        versioning.release(node).tree.browser.post("delete", version, {"allVersions": "false"})
        return
    if ordinal and ordinal > 1:
        versioning.trim(versioning.release(node), ordinal - 1)
        return
    if inside := list(islice(node.tree.children(node.id), Orphaned.MOST)) if node.is_folder else []:
        raise Orphaned("The folder is not empty.", [each.id for each in inside])
    if outside := sorted({*node.parent_ids} - {each.id for each in node.folders}):
        raise Orphaned("It is also in a folder outside `root`.", outside)
    if referrers := sorted({id for _, id in node.incoming.values()} - {*going, node.id}):
        raise Orphaned("Relationships lead to it.", referrers)
    node = versioning.release(node)
    node.tree.browser.post("delete", node.object_id, {"allVersions": "true"})
