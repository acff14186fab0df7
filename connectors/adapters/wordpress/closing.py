"""Withdraw the old copy of an item that visitors no longer see at its source."""

from collections.abc import Sequence

from connectors.adapters.wordpress import payloads
from connectors.adapters.wordpress.drafts import statuses_of
from connectors.adapters.wordpress.names import number_in
from connectors.adapters.wordpress.sending import Request, Sender
from connectors.adapters.wordpress.site import Site
from connectors.adapters.wordpress.vocabulary import COMMENT, MENU_ITEM
from connectors.documents import access
from connectors.documents.narrowing import NARROWED, STILL_OPEN
from connectors.errors import ItemError
from connectors.item import Item
from connectors.writing import Change, Transfer

# Visitors see such an item, or will in time.
_SHOWN = ("publish", "future", "inherit", "approved")


def is_shown(item: Item) -> bool:
    return item.type != MENU_ITEM and item.attributes.get("status") in _SHOWN


def is_too_open(change: Change, transfer: Transfer) -> bool:
    held, original = change.existing, change.unshaped or change.item
    assert held is not None
    if not (transfer.keep_permissions and is_shown(held)):
        return False
    if original.attributes.get("protected") and not held.attributes.get("protected"):
        return True
    given, own = statuses_of(change)
    if given in (None, own):
        if transfer.source.metadata.get("system") != "wordpress":
            return access.is_closed(change, transfer)
        # A medium's is that of its post.
        given = original.approval_status
    return given not in _SHOWN or (given == "future" and held.approval_status != given)


def withdraw(site: Site, sender: Sender, copies: Sequence[Item]) -> list[str]:
    """A post that is to get a password becomes private too: only a full item has the password."""
    requests = []
    for held in copies:
        kind = site.kinds[held.type]
        # Any other field would have WordPress filter the comment's text.
        body = {"status": "hold"}
        if held.type != COMMENT:
            body = payloads.terms_of(kind, held) | {"status": "private"}
        requests.append(Request(kind, number_in(held.id), body, ("id", "status")))
    outcomes = []
    for reply in sender.send(requests):
        if isinstance(reply, ItemError):
            outcomes.append(f"{STILL_OPEN} {reply}")
        else:
            outcomes.append(STILL_OPEN if reply.get("status") in _SHOWN else NARROWED)
    return outcomes
