"""Who may see an item on the target. None arrives more open than it was."""

import stat

from connectors.adapters.wagtail.items import LIVE, PRIVATE, UNKNOWN, UNPUBLISHED
from connectors.documents.access import is_closed_by_list
from connectors.writing import Change, Transfer

_PUBLIC = {LIVE, "publish", "published"}
_WHY_A_DRAFT = {
    PRIVATE: "the API cannot restrict a page",
    "future": "the API cannot schedule it",
    "trash": "Wagtail has no trash",
    UNKNOWN: "the source does not say whether it is published",
}


def status_of(change: Change) -> str:
    """As the source or the rules have it. Empty where neither says."""
    item, original = change.item, change.unshaped or change.item
    status = (item.approval_status or "").casefold()
    if status == LIVE:
        return LIVE
    if original.attributes.get("protected") or original.attributes.get("password"):
        return PRIVATE if status in _PUBLIC else status
    return LIVE if status in _PUBLIC else status


def _is_closed(change: Change, transfer: Transfer | None) -> bool:
    """By its `acl`, unless a rule gives it a status."""
    ruled = change.unshaped and change.unshaped.approval_status != change.item.approval_status
    return bool(transfer and not ruled and is_closed_by_list(change, transfer))


def publishes(change: Change, transfer: Transfer | None) -> tuple[bool, str]:
    """Whether it goes live, and if not, what its user should be told."""
    status = status_of(change)
    if status == LIVE and _is_closed(change, transfer):
        status = PRIVATE
    if status == LIVE or (status == PRIVATE and transfer and not transfer.keep_permissions):
        return True, ""
    why = _WHY_A_DRAFT.get(status)
    return False, f"It is a {UNPUBLISHED}, since {why}." if why else ""


def is_private_medium(change: Change, transfer: Transfer | None) -> bool:
    """WordPress serves every file to anybody, whatever the status of its post."""
    if transfer and not transfer.keep_permissions:
        return False
    if _is_closed(change, transfer):
        return True
    mode = (change.unshaped or change.item).attributes.get("mode")
    status = status_of(change)
    return status == PRIVATE or (status != LIVE and type(mode) is int and not mode & stat.S_IROTH)
