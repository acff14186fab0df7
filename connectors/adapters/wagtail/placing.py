"""Where an item goes: its model, and for a page its parent and its slug."""

import re
from collections.abc import Mapping
from itertools import count
from typing import Any
from urllib.parse import unquote

from django.utils.text import slugify

from audit.errors import did_you_mean
from connectors.adapters.wagtail.items import Items, parent_of
from connectors.adapters.wagtail.media import filename_of
from connectors.adapters.wagtail.schema import DOCUMENT, IMAGE, PAGE, Model, split
from connectors.errors import ItemError, Unsupported
from connectors.item import Item, Reference
from connectors.writing import Change

# The types of other systems that are a file and little else.
FILES = ("attachment", "file")
_IMAGES = (".avif", ".gif", ".heic", ".jpeg", ".jpg", ".png", ".svg", ".webp")
_SLUG_LENGTH = 240


class Placing:
    def __init__(self, items: Items, options: Mapping[str, Any]) -> None:
        self.site, self.models, self.options = items.site, items.schema.models, options

    @property
    def top(self) -> int:
        """The page that stands for the source's home page."""
        return (
            int(self.site.page(self.options["root"])["id"])
            if self.options["root"]
            else self.site.home
        )

    def model(self, change: Change) -> Model:
        type = change.item.type
        if type in FILES:
            is_image = filename_of(change).lower().endswith(_IMAGES) and IMAGE in self.models
            type = change.existing.type if change.existing else IMAGE if is_image else DOCUMENT
        if (model := self.models.get(type)) and model.creatable:
            return model
        known = [name for name, each in self.models.items() if each.creatable]
        if "." in type:
            raise ItemError(f"This site cannot make a {type}. {did_you_mean(type, known)}")
        raise Unsupported(f"Wagtail has no type {type!r}. A route can give it one.")

    def parent(self, change: Change, unresolved: list[Reference]) -> int:
        item = change.item
        if to := parent_of(item):
            kind, number = split(change.links.get(to, ""))
            if kind == PAGE:
                return number
            unresolved.append(Reference("parent", to))
        elif named := item.attributes.get("parent"):
            return int(self.site.page(str(named))["id"])
        elif change.existing and change.unshaped and "parent" not in item.attributes:
            return split(parent_of(change.existing) or "")[1]
        return self.top

    def slug(self, wanted: str, parent: int, existing: Item | None) -> str:
        """The first free one. A page that moves has it before and after."""
        own = split(existing.id)[1] if existing else None
        current = existing.attributes["slug"] if existing else ""
        parents = {parent, split(parent_of(existing) or "")[1]} if existing else {parent}

        def is_free(slug: str) -> bool:
            holders = (self.site.child(each, slug) for each in parents if each)
            return all(holder is None or holder["id"] == own for holder in holders)

        if len(parents) == 1 and wanted == current:
            return wanted
        # It keeps the number that it was given.
        earlier = [current] if re.fullmatch(rf"{re.escape(wanted)}-\d+", current) else []
        if free := next(filter(is_free, [wanted, *earlier]), None):
            return free
        return next(filter(is_free, (f"{wanted}-{number}" for number in count(2))))


def wanted_slug(given: str, title: str, item: Item) -> str:
    """WordPress stores a slug percent-encoded, and gives a draft none."""
    if re.fullmatch(r"[-\w]{1,255}", given := unquote(given)):
        return given
    words = (
        slugify(text, allow_unicode=True) for text in (given, title, item.id.replace(":", " "))
    )
    return next(filter(None, words), "page")[:_SLUG_LENGTH]
