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
        guard = _guard(node, change, transfer, ceiling)
        has_narrowed = guard.narrow(node)
        if not guard.is_exceeded(node):
            return narrowing.NARROWED * has_narrowed
    except Retry:
        raise
    except ItemError:
        return narrowing.STILL_OPEN
    return narrowing.STILL_OPEN


def exceeds(node: Node, change: Change, transfer: Transfer, ceiling: list[Entry]) -> bool:
    return _guard(node, change, transfer, ceiling).is_exceeded(node)


def _guard(node: Node, change: Change, transfer: Transfer, ceiling: list[Entry]) -> Guard:
    known = permissions.spell(entry for entry in ceiling if _is_known(node, entry))
    return Guard(Change(replace(change.item, attributes={ACL: known})), node.tree, transfer)


def _is_known(node: Node, entry: Entry) -> bool:
    try:
        node.tree.acls.principals.id_of(entry)
    except Retry:
        raise
    except ItemError:
        return False
    return True
