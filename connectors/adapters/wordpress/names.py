"""What users and terms are called on the site, by the job's options."""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import count
from typing import Any

from connectors.adapters.wordpress import searching
from connectors.adapters.wordpress.options import OTHERS
from connectors.adapters.wordpress.searching import folded
from connectors.adapters.wordpress.site import Kind, Site
from connectors.adapters.wordpress.vocabulary import MENU, USER, item_id
from connectors.errors import Stop
from connectors.item import Item
from connectors.values import Value, fingerprint

# The role of a new user.
LOWEST = "subscriber"
# Several of the source's items can stand for one of the site's, but each needs an id of its own.
# So such an id has a tail: `user:1~5f3a9c0e21d7`.
_TAIL = "~"
_MOST_REMEMBERED = 10_000


def shared_id(type: str, number: int, item: Item) -> str:
    return f"{item_id(type, number)}{_TAIL}{fingerprint(item.id)[:12]}"


def own_id(id: str) -> str:
    return id.partition(_TAIL)[0]


def number_in(id: str) -> int:
    return int(own_id(id).rpartition(":")[2])


def attribute(item: Item, name: str) -> str:
    """A table's header may be in capitals."""
    values = (value for spelt, value in item.attributes.items() if spelt.lower() == name)
    return str(next(values, None) or "")


class Names:
    def __init__(self, site: Site, options: Mapping[str, Any]) -> None:
        self._site, self._users, self._create = site, options["users"], options["create"]
        self._terms = {folded(key): slug for key, slug in options["terms"].items()}
        self._numbers: dict[tuple[str, str], int] = {}

    def mapped(self, kind: Kind, name: str) -> str | None:
        """The login or slug that the job puts in place of the source's."""
        if kind.type == USER:
            return self._users.get(name.casefold()) or self._users.get(OTHERS)
        return self._terms.get(folded(f"{kind.type}:{name}"))

    def is_made_anew(self, kind: Kind, name: str) -> bool:
        return kind.type in self._create and not self.mapped(kind, name)

    def is_mapped_to(self, item: Item) -> bool:
        """For a term of the site's."""
        slug = folded(attribute(item, "slug"))
        return (item.type, slug) in {(type, folded(to)) for type, to in self._term_targets()}

    def number(self, kind: Kind, name: str) -> int | None:
        """Of the user with that login, or the term with that name or slug."""
        name = self.mapped(kind, name) or name
        if (kind.type, name) not in self._numbers:
            if len(self._numbers) > _MOST_REMEMBERED:
                self._numbers.clear()
            found = searching.named(self._site, kind, name) or self._holder(kind, name)
            if found is None:
                return None
            self._numbers[kind.type, name] = found
        return self._numbers[kind.type, name]

    def rename(
        self, kind: Kind, item: Item, values: dict[str, Value], existing: Item | None
    ) -> list[str]:
        """Give a user's or term's values the name that the job asks for. Returns remarks."""
        key = key_of(kind)
        old = str(values.get(key, ""))
        new = self.mapped(kind, old)
        if old and self.is_made_anew(kind, old):
            new = self._free(kind, old, attribute(existing, key) if existing else "")
        if not new or new == old:
            return []
        if kind.type == MENU:
            # Its slug follows from its name.
            suffix = new.removeprefix(f"{old}-")
            values["name"] = new if suffix == new else f"{values.get('name', item.name)} {suffix}"
        values.pop("slug", None)
        values[key] = new
        return [f"Its {key} here is {new}."]

    def check(self) -> None:
        """Raises Stop for an option that cannot work on this site."""
        kinds = self._site.kinds
        for type in [*self._create, *(type for type, _ in self._term_targets())]:
            if type not in kinds or kinds[type].family not in ("term", "user"):
                known = ", ".join(k.type for k in kinds.values() if k.family in ("term", "user"))
                raise Stop(f"The target's options name {type!r}, which is none of {known}.")
        uses = Counter([*self._term_targets(), *((USER, to) for to in self._users.values())])
        for (type, name), times in uses.items():
            shared = times > 1 or (type, name) == (USER, self._users.get(OTHERS))
            if shared and not self._holder(kinds[type], name):
                raise Stop(
                    f"The target's options put several items in the place of the {type} {name!r}, "
                    "which the site does not have. Create it there first."
                )

    def _term_targets(self) -> list[tuple[str, str]]:
        return [(key.partition(":")[0], slug) for key, slug in self._terms.items()]

    def _holder(self, kind: Kind, name: str) -> int | None:
        look_up = searching.named if kind.type == USER else searching.with_slug
        return look_up(self._site, kind, name)

    def _free(self, kind: Kind, name: str, own: str) -> str:
        if re.fullmatch(rf"{re.escape(name)}(-\d+)?", own):
            return own
        names = (name if n == 1 else f"{name}-{n}" for n in count(1))
        return next(each for each in names if not self._holder(kind, each))


def key_of(kind: Kind) -> str:
    """The attribute by which a user or term is adopted."""
    return "login" if kind.type == USER else "slug"
