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


def previous_of(change: Change) -> str | None:
    """The target's id of the version before the item."""
    return change.links.get(referred(change.item, PREVIOUS_VERSION) or "")


def document_id(change: Change) -> str | None:
    """Of the document that the item's other versions have gone into."""
    id = previous_of(change) or change.links.get(change.item.version_of or "")
    return split_version(id)[0] if id else None


def document_of(tree: Tree, change: Change) -> Node | None:
    id = document_id(change)
    return tree.fetch(id) if id else None


def place(tree: Tree, change: Change) -> str:
    item, names = change.item, names_of(change)
    free = f"{FREE}/{'/'.join(names)}" + f"@{item.id.rpartition('@')[2]}" * bool(item.version_of)
    if node := document_of(tree, change):
        later = node.version_ids[node.ordinal_of(previous_of(change)) :]
        if not later or (referred(item, PREVIOUS_VERSION) and not previous_of(change)):
            return free
        # What Motion wrote as the document itself is now a version before it.
        offer = later[-1] if item.version_of in change.links else later[0]
        return offer if item.version_of else node.id
    if not (holder := holder_of(tree, names)):
        return free
    if holder.is_folder or not (item.version_of or ordinal_of(item) > 1):
        return holder.id
    # The first version has its turn first, and finds out whose document this is.
    if ordinal_of(item) > len(holder.history):
        return free
    return holder.version_ids[ordinal_of(item) - 1] if item.version_of else holder.id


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
