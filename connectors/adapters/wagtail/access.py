"""Who may see an item on the target. None arrives more open than it was."""

import stat
from collections.abc import Mapping
from typing import Any

from connectors.adapters.wagtail.items import LIVE, PRIVATE, UNKNOWN, UNPUBLISHED
from connectors.documents.access import is_closed_by_list
from connectors.errors import ItemError
from connectors.writing import Change, Transfer

_PUBLIC = {LIVE, "publish", "published"}
# That of a WordPress medium which is attached to no post.
_INHERITED = "inherit"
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
    if status == _INHERITED:
        # Rules saw the scanned item, and reading it may have told more.
        status = (original.approval_status or "").casefold()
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
    """Wagtail lists an open collection's files to anybody, and has no drafts of them."""
    if _is_closed(change, transfer):
        return True
    mode = (change.unshaped or change.item).attributes.get("mode")
    status = status_of(change)
    if status in ("", _INHERITED):
        return type(mode) is int and not mode & stat.S_IROTH
    return status != LIVE


def collection_for(change: Change, transfer: Transfer, options: Mapping[str, Any]) -> int | None:
    """Where a medium has to go. None if it can stay where it is."""
    existing, private = change.existing, options["private_collection"]
    if existing and existing.approval_status == PRIVATE:
        # It follows its post out of the collection that Motion put it into, and out of no other.
        is_own = existing.attributes["collection"] == private
        return options["collection"] if is_own and not is_private_medium(change, transfer) else None
    if not hides(change, transfer):
        return None if existing else options["collection"]
    if private:
        return int(private)
    status = status_of(change)
    why = f" (its status, or its post's, is {status})" * (status not in ("", PRIVATE, _INHERITED))
    still = f", but visitors still see {existing.id}" if existing else ""
    raise ItemError(
        f"It is private{why}{still}. Name a collection that needs a login in the option "
        "`private_collection`, or give the job `permissions: target`."
    )


def hides(change: Change, transfer: Transfer | None) -> bool:
    """A source that cannot tell who may see a medium withdraws none that has arrived."""
    is_undecided = change.existing is not None and status_of(change) == UNKNOWN
    keeps = not transfer or transfer.keep_permissions
    return keeps and is_private_medium(change, transfer) and not is_undecided
