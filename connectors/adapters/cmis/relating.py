"""A node's ties to others: the folders that it is in, and its relationships."""

from itertools import zip_longest

from connectors.adapters.cmis import forms
from connectors.adapters.cmis.schema import ALSO_IN, TYPE
from connectors.adapters.cmis.tree import Node, Tree
from connectors.documents.vocabulary import PARENT, PREVIOUS_VERSION
from connectors.item import Reference
from connectors.writing import Change, Transfer


class Ties:
    def __init__(self, change: Change, tree: Tree, transfer: Transfer | None) -> None:
        self.tree = tree
        possible = {*tree.schema.relationships, *[ALSO_IN] * bool(tree.browser.can("Multifiling"))}
        # Ties of a kind that the source does not have are somebody else's, and stay.
        told = {kind.name for kind in transfer.source.reference_types} if transfer else possible
        self.managed = set() if change.item.version_of else possible & told
        self.wanted: set[Reference] = set()
        self.unresolved: list[Reference] = []
        self.left_out: set[str] = set()
        for reference in change.item.references:
            kind, to = reference
            if kind in (PARENT, PREVIOUS_VERSION):
                continue
            if kind not in possible:
                self.left_out.add(f"the reference {kind}")
            elif to in change.links and tree.fetch(change.links[to]):
                self.wanted.add(Reference(kind, change.links[to]))
            else:
                self.unresolved.append(reference)

    @property
    def further_folders(self) -> list[str]:
        return sorted(to for kind, to in self.wanted if kind == ALSO_IN)

    def refiling(self, node: Node, folder: str) -> tuple[list[str], list[str]]:
        """The folders that it has to enter, and those to leave."""
        wanted, held = [folder, *self.further_folders], [each.id for each in node.folders]
        enter = list(dict.fromkeys(id for id in wanted if id not in node.parent_ids))
        if ALSO_IN in self.managed:
            return enter, [id for id in node.parent_ids if id in held and id not in wanted]
        return enter, held[:1] if folder in enter else []

    def file(self, node: Node, folder: str) -> bool:
        post, steps = self.tree.browser.post, list(zip_longest(*self.refiling(node, folder)))
        for into, out_of in steps:
            if into and out_of:
                post("move", node.object_id, {"targetFolderId": into, "sourceFolderId": out_of})
            elif into:
                post("addObjectToFolder", node.object_id, {"folderId": into, "allVersions": "true"})
            else:
                post("removeObjectFromFolder", node.object_id, {"folderId": out_of})
        return bool(steps)

    def rerelating(self, node: Node) -> tuple[list[Reference], list[str]]:
        """The relationships to make, and the ids of those to delete."""
        missing = {each for each in self.wanted if each.type != ALSO_IN} - {*node.outgoing.values()}
        stale = [
            id
            for id, held in node.outgoing.items()
            if held.type in self.managed and held not in self.wanted
        ]
        return sorted(missing), stale

    def relate(self, node: Node) -> bool:
        post, (missing, stale) = self.tree.browser.post, self.rerelating(node)
        for kind, to in missing:
            ends = {TYPE: kind, "cmis:sourceId": node.id, "cmis:targetId": to}
            post("createRelationship", None, forms.properties(ends))
        for id in stale:
            post("delete", id)
        return bool(missing or stale)
