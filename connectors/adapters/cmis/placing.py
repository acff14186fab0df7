"""Where an item goes: by its path below the root, or into the document of its other versions."""

from collections.abc import Sequence

from connectors.adapters.cmis import forms
from connectors.adapters.cmis.schema import BASES, NAME, TYPE
from connectors.adapters.cmis.tree import Node, Tree
from connectors.documents.vocabulary import (
    FOLDER,
    PREVIOUS_VERSION,
    ordinal_of,
    referred,
    split_path,
    split_version,
    version_id,
)
from connectors.errors import ItemError
from connectors.writing import Change

# How the place of a name that is free starts.
FREE = "new:"


def names_of(change: Change) -> list[str]:
    names = split_path(change.item.path)
    try:
        "".join(names).encode()
    except UnicodeError:
        raise ItemError("Its path is not UTF-8. Rename it, or give `path` a rule.") from None
    return names


def holder_of(tree: Tree, names: Sequence[str]) -> Node | None:
    """What has that path now."""
    folder = tree.folder_at(names[:-1])
    return tree.child(folder, names[-1]) if folder and folder.is_folder else None


def follows(change: Change) -> tuple[str, int] | None:
    """The document that the item's other versions have gone into, and which version it is there."""
    item, links = change.item, change.links
    if (previous := referred(item, PREVIOUS_VERSION)) and previous in links:
        document, ordinal = split_version(links[previous])
        return document, (ordinal or 0) + 1
    if item.version_of and item.version_of in links:
        return links[item.version_of], ordinal_of(item)
    return None


def place(tree: Tree, change: Change) -> str:
    item, names = change.item, names_of(change)
    if (known := follows(change)) and (node := tree.fetch(known[0])):
        # Until the document has this version, it is not yet the item.
        is_there = len(node.history) >= known[1] and not item.version_of
        return node.id if is_there else version_id(*known)
    id = holder.id if (holder := holder_of(tree, names)) else f"{FREE}/{'/'.join(names)}"
    return version_id(id, ordinal_of(item)) if item.version_of else id


def nearest_folder(tree: Tree, names: Sequence[str]) -> tuple[Node, Sequence[str]]:
    """The deepest folder of these names that exists, and the names below it."""
    for depth in range(len(names), -1, -1):
        if found := tree.folder_at(names[:depth]):
            if not found.is_folder:
                raise ItemError(f"/{'/'.join(names[:depth])} is not a folder on the target.")
            return found, names[depth:]
    raise ItemError(f"The folder {tree.browser.settings['root']} has gone from the repository.")


def make_folder(tree: Tree, parent: Node, name: str) -> Node:
    fields = forms.properties({NAME: name, TYPE: BASES[FOLDER]})
    try:
        return Node(tree, tree.browser.post("createFolder", parent.id, fields))
    finally:
        tree.forget()
