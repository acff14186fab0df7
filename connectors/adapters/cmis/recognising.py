"""Find what a creation has made, where its reply was lost. A name is held once, so it tells."""

from connectors import values
from connectors.adapters.cmis import items, placing, versioning
from connectors.adapters.cmis.tree import Node, Tree
from connectors.errors import ItemError, Retry
from connectors.item import Item
from connectors.writing import Change


def clue_for(tree: Tree, change: Change) -> str:
    """The document and the version that it is about to get, or else the path that is free."""
    clue: dict[str, object] = {"is_version": bool(change.item.version_of)}
    try:
        if node := placing.document_of(tree, change):
            clue |= {"document": node.id, "ordinal": len(node.history) + 1}
        elif not placing.holder_of(tree, names := placing.names_of(change)):
            clue |= {"names": names, "ordinal": 1}
    except Retry:
        raise
    except ItemError:
        # Its write meets the same fault, and should it not, finds the name taken the next time.
        pass
    return values.dumps(clue)


def recognise(tree: Tree, text: str) -> list[Item]:
    clue = values.loads(text)
    if not (node := _node_of(tree, text)) or not node.path:
        return []
    made = node.history[clue["ordinal"] - 1 :][:1] or [node.properties] * node.is_folder
    author = "cmis:lastModifiedBy" if "document" in clue else "cmis:createdBy"
    if not (made and tree.browser.is_account(made[0].get(author))):
        return []
    return [items.item_of(node, clue["ordinal"] if clue["is_version"] and node.history else None)]


def mend(tree: Tree, text: str) -> None:
    try:
        if "document" in values.loads(text) and (node := _node_of(tree, text)):
            versioning.release(node)
    except Retry:
        raise
    except ItemError:
        # A check-out that stays, such as somebody else's, is reported by the write that meets it.
        pass


def _node_of(tree: Tree, text: str) -> Node | None:
    clue = values.loads(text)
    if "document" in clue:
        return tree.fetch(clue["document"])
    return placing.holder_of(tree, clue["names"]) if "names" in clue else None
