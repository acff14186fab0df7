"""List all that is below the root, while people go on working in it."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import closing

from connectors.adapters.cmis import items
from connectors.adapters.cmis.tree import Node, Superseded, Tree, is_working_copy
from connectors.errors import ItemError, Retry, Stop
from connectors.item import Item, Unseen
from connectors.spool import open_spool

_MOST_PASSES = 5
_SPOOL = """
CREATE TABLE seen (id TEXT PRIMARY KEY);
CREATE TABLE folders (id TEXT, path TEXT);
"""


def walk(tree: Tree, root: Node, left_out: Callable[[Node], None]) -> Iterator[Item | Unseen]:
    with closing(open_spool(_SPOOL)) as spool:
        spool.execute("INSERT INTO folders VALUES (?, '')", [root.id])
        row = 0
        following = "SELECT rowid, id, path FROM folders WHERE rowid > ? LIMIT 1"
        while folder := spool.execute(following, [row]).fetchone():
            row, id, path = folder
            try:
                for node in _settled_children(tree, id):
                    # A document comes once for each of its folders, and for its working copy.
                    if not spool.execute(
                        "INSERT OR IGNORE INTO seen VALUES (?)", [node.id]
                    ).rowcount:
                        continue
                    if not node.is_content:
                        left_out(node)
                        continue
                    if node.is_folder:
                        spool.execute(
                            "INSERT INTO folders VALUES (?, ?)", [node.id, f"{path}/{node.name}"]
                        )
                    elif not tree.browser.can("Multifiling"):
                        node.parent_ids = [id]
                    yield from _listed(tree, node)
            except ItemError as fault:
                # An id does not tell which folder its item was in.
                yield _unseen("", f"Cannot list {path or '/'}.", fault, prefix=True)


def _settled_children(tree: Tree, folder: str) -> Iterator[Node]:
    """Pages go by position, so a change between two can hide an item. A folder of several pages
    is listed until it is twice the same."""
    former = None
    for _ in range(_MOST_PASSES):
        order, pages = hashlib.sha256(), 0
        for page in tree.pages(folder):
            pages += 1
            order.update("".join(f"{node.id}\n" for node in page).encode())
            yield from page
        if pages == 1 or order.digest() == former:
            return
        former = order.digest()
    raise ItemError("It kept changing while it was listed. The next scan tries again.")


def _listed(tree: Tree, node: Node) -> list[Item] | list[Unseen]:
    try:
        if node.path and not is_working_copy(node.properties):
            return items.scanned(node)
    except ItemError:
        # It may have changed or gone since its page was read.
        pass
    return look_up(tree, node.id)


def look_up(tree: Tree, id: str) -> list[Item] | list[Unseen]:
    """Nothing for what is gone, or not below the root."""
    try:
        node = tree.fetch(id)
        return items.scanned(node) if node and node.is_content and node.path else []
    except ItemError as fault:
        unseen = _unseen(id, f"Cannot read {id}.", fault)
        return [unseen, Unseen(f"{id}@", unseen.reason, prefix=True)]


def _unseen(id: str, what: str, fault: ItemError, *, prefix: bool = False) -> Unseen:
    """A server that is out of reach ends the scan, which would otherwise wait for each item."""
    if isinstance(fault, Retry) and not isinstance(fault, Superseded):
        raise Stop(f"{what} {fault}")
    return Unseen(id, f"{what} {fault}", prefix)
