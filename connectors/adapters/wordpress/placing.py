"""Which of the site's items a source's item stands for, before there is a link between them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

from connectors.adapters.wordpress import fitting, searching
from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.differences import letters
from connectors.adapters.wordpress.drafts import numbers_of, require_content
from connectors.adapters.wordpress.gates import Find
from connectors.adapters.wordpress.listing import Hidden
from connectors.adapters.wordpress.names import Names, attribute, key_of, number_in, shared_id
from connectors.adapters.wordpress.searching import Search, among, folded
from connectors.adapters.wordpress.site import Kind, Site
from connectors.adapters.wordpress.vocabulary import COMMENT, MENU, MENU_ITEM, USER, item_id
from connectors.errors import ItemError, Retry
from connectors.item import Item
from connectors.writing import Change

# What makes an item that has the same slug and date, or the same place in a menu, the same item.
_TELLING = ("title", "content", "author_name")
_UNPUBLISHED = ("draft", "pending")


class Placer:
    """Users and terms go by login or slug. Other items must look the same."""

    def __init__(self, site: Site, names: Names, find: Find) -> None:
        self._site, self._names, self._find = site, names, find
        # For the items that `expect` last heard of: records by type and slug, and by holder.
        self._by_slug: dict[tuple[str, str], list[Record]] = {}
        self._held_by: dict[str, list[Record]] = {}
        # By family, the first number that this runner made. What is newer is not adopted.
        self._first_made: dict[str, int] = {}

    def made(self, kind: Kind, number: int) -> None:
        self._first_made.setdefault(kind.family, number)

    def expect(self, items: Sequence[Item]) -> None:
        self._by_slug, self._held_by = {}, {}
        slugs, slugless = defaultdict(set), defaultdict(list)
        for item in items:
            kind = fitting.kind_for(self._site, item.type)
            if kind and (slug := self._slug(kind, item)):
                slugs[kind.type].add(slug)
            elif kind and kind.family == "post" and item.attributes.get("status") in _UNPUBLISHED:
                slugless[kind.type].append(item)
        for type, drafts in slugless.items():
            with suppress(Hidden):
                self._by_slug[type, ""] = self._slugless(self._site.kinds[type], drafts)
        for type, wanted in slugs.items():
            try:
                self._by_slug |= self._look_up(self._site.kinds[type], wanted)
            except Retry:
                raise
            except ItemError:
                # `place` meets the fault again, for one item at a time.
                continue

    def place(self, change: Change) -> str | None:
        item = change.item
        kind = fitting.require_kind(self._site, item.type)
        require_content(item)
        if kind.family in ("term", "user"):
            return self._namesake(kind, item)
        if kind.type == COMMENT:
            alike = [r for r in self._beside(change, "post") if r["date_gmt"] == _date(item)]
        elif kind.type == MENU_ITEM:
            order = item.attributes.get("menu_order") or 1
            alike = [r for r in self._beside(change, "menu") if r["menu_order"] == order]
        else:
            alike = [r for r in self._with_slug(kind, item) if r["date_gmt"] == _date(item)]
        ids = [item_id(kind.type, r["id"]) for r in alike if not self._is_new(kind.family, r["id"])]
        twins = (each for each in self._find(ids).values() if isinstance(each, Item))
        return next((twin.id for twin in twins if _is_twin(change, twin)), None)

    def _namesake(self, kind: Kind, item: Item) -> str | None:
        name = attribute(item, key_of(kind))
        if self._names.is_made_anew(kind, name):
            return None
        mapped = self._names.mapped(kind, name)
        if kind.type == USER:
            if not name:
                raise ItemError("A user needs a `login`.")
            number = searching.named(self._site, kind, mapped or name)
        else:
            number = next((record["id"] for record in self._with_slug(kind, item)), None)
            # No two menus have one name.
            if not (number or mapped) and (kind.type == MENU or not name):
                number = searching.named(self._site, kind, attribute(item, "name") or item.name)
        if number is None:
            return None
        return shared_id(kind.type, number, item) if mapped else item_id(kind.type, number)

    def _slug(self, kind: Kind, item: Item) -> str:
        slug = attribute(item, "slug")
        if kind.family == "term":
            return self._names.mapped(kind, slug) or slug
        return slug if kind.family == "post" and kind.type != MENU_ITEM else ""

    def _with_slug(self, kind: Kind, item: Item) -> list[Record]:
        slug = self._slug(kind, item)
        key = kind.type, folded(slug)
        if key in self._by_slug or not slug:
            return self._by_slug.get(key, [])
        return self._look_up(kind, {slug})[key]

    def _look_up(self, kind: Kind, slugs: set[str]) -> dict[tuple[str, str], list[Record]]:
        found: dict[tuple[str, str], list[Record]] = {(kind.type, folded(s)): [] for s in slugs}
        for record in among(self._site, kind, ["slug", "date_gmt"], "slug", slugs):
            found.setdefault((kind.type, folded(record["slug"])), []).append(record)
        return found

    def _slugless(self, kind: Kind, drafts: Sequence[Item]) -> list[Record]:
        """A draft gets its slug only when it is published."""
        dates = set(map(_date, drafts))
        search = Search(self._site, kind, ["slug", "date_gmt"], status=_UNPUBLISHED)
        return [r for r in search.records() if not r["slug"] and r["date_gmt"] in dates]

    def _beside(self, change: Change, reference: str) -> list[Record]:
        """The comments of its post, or the items of its menu."""
        holders = (change.links.get(to) for type, to in change.item.references if type == reference)
        family = "post" if reference == "post" else "term"
        if not (id := next(holders, None)) or self._is_new(family, number_in(id)):
            return []
        if id not in self._held_by:
            kind = self._site.kinds[change.item.type]
            where = {"post" if reference == "post" else "menus": number_in(id)}
            search = Search(self._site, kind, ["date_gmt", "menu_order"], **where)
            self._held_by[id] = list(search.records())
        return self._held_by[id]

    def _is_new(self, family: str, number: int) -> bool:
        return number >= self._first_made.get(family, number + 1)


def _date(item: Item) -> str:
    """As a record's `date_gmt`. Empty if it has none."""
    date = item.attributes.get("date")
    if not isinstance(date, datetime):
        return ""
    return fitting.instant(date).replace(tzinfo=None).isoformat()


def _is_twin(change: Change, held: Item) -> bool:
    item = change.item
    objects = (change.links.get(to) for type, to in item.references if type == "object")
    if [number_in(id) if id else 0 for id in objects] != numbers_of(held, "object"):
        return False
    return all(_wording(item, name) == _wording(held, name) for name in _TELLING)


def _wording(item: Item, name: str) -> str:
    """Without URLs and ids, which are not yet translated. `compare` sees to those."""
    return letters(re.sub(r"https?://[^\s<>\"']+|\[[^\]]*\]", "", attribute(item, name)))
