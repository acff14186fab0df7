"""Take from the copy of a failed item the access that its source does not give."""

from dataclasses import replace

from connectors.adapters.cmis.guard import Guard
from connectors.adapters.cmis.tree import Node
from connectors.documents import narrowing, permissions
from connectors.documents.permissions import ACL, Entry
from connectors.errors import ItemError, Retry
from connectors.writing import Change, Transfer


def narrow(node: Node, change: Change, transfer: Transfer, ceiling: list[Entry]) -> str:
    """It adds nothing. Gives a sentence if there was anything to take."""
    try:
        known = permissions.spell(entry for entry in ceiling if _is_known(node, entry))
        guard = Guard(Change(replace(change.item, attributes={ACL: known})), node.tree, transfer)
        has_narrowed = guard.narrow(node)
        if not guard.is_exceeded(node):
            return narrowing.NARROWED * has_narrowed
    except Retry:
        raise
    except ItemError:
        return narrowing.STILL_OPEN
    return narrowing.STILL_OPEN


def _is_known(node: Node, entry: Entry) -> bool:
    try:
        node.tree.acls.principals.id_of(entry)
    except Retry:
        raise
    except ItemError:
        return False
    return True
