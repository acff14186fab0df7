"""Withdraw the copy of an item that visitors do not see at its source."""

from collections.abc import Mapping
from typing import Any

from connectors.adapters.wagtail import access, fields
from connectors.adapters.wagtail.items import LIVE, PRIVATE, UNKNOWN, UNPUBLISHED, Items
from connectors.adapters.wagtail.schema import PAGE, path_of, split
from connectors.documents.narrowing import NARROWED, STILL_OPEN
from connectors.errors import Conflict, ItemError
from connectors.http import Rejected
from connectors.item import Item
from connectors.writing import Change, Transfer


def is_too_open(change: Change, items: Items, transfer: Transfer) -> bool:
    held = change.existing
    assert held is not None
    model = items.schema.models[held.type]
    if model.is_medium:
        return held.approval_status == LIVE and access.hides(change, transfer)
    if not model.has_drafts or held.approval_status == UNPUBLISHED:
        return False
    return access.status_of(change) != UNKNOWN and not access.publishes(change, transfer)[0]


def withdraw(held: Item, items: Items, options: Mapping[str, Any]) -> str:
    """Gives a sentence on what became of it."""
    try:
        now = require_unchanged(held, items)
        if items.schema.models[now.type].is_medium:
            _hide(now, items, options["private_collection"])
        else:
            unpublish(now, items)
    except ItemError as fault:
        return f"{STILL_OPEN} {fault}"
    return NARROWED


def require_unchanged(held: Item, items: Items) -> Item:
    now = items.fetch(held.id)
    if now is None or items.digest(now) != items.digest(held):
        raise Conflict("It was changed on the target just now.")
    return now


def require_no_home(held: Item, items: Items) -> None:
    kind, number = split(held.id)
    if kind == PAGE and number in items.site.homes:
        raise ItemError("It is a site's home page, which Motion does not unpublish.")


def unpublish(held: Item, items: Items) -> None:
    require_no_home(held, items)
    try:
        items.api.change("POST", f"{path_of(*split(held.id))}actions/unpublish/", {})
    except Rejected as refusal:
        # Wagtail says the same of a page that is not live.
        after = items.fetch(held.id)
        if refusal.status != 403 or (after and after.approval_status in (LIVE, PRIVATE)):
            raise


def _hide(medium: Item, items: Items, collection: int | None) -> None:
    if not collection:
        raise ItemError("Motion can hide a file only in the option `private_collection`.")
    shapes = items.schema.models[medium.type].fields
    payload = fields.payload(shapes, {"collection": int(collection)})
    items.api.change("PATCH", path_of(*split(medium.id)), payload)
    if (after := items.fetch(medium.id)) and after.approval_status != PRIVATE:
        raise ItemError(f"Visitors can see collection {collection}.")
