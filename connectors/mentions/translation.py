"""How one item's mentions are spelt on the target."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from connectors.item import Item
from connectors.mentions.addresses import ID, Site, in_style_of, joined, url_for
from connectors.mentions.bodies import Bodies
from connectors.mentions.mention import URL, Mention


class Referent(NamedTuple):
    """The target's item that a mention stands for."""

    item: Item
    # Of the address that the mention used.
    role: str
    # The tail, query and fragment that followed that address.
    rest: str = ""

    def spell(self, mention: Mention, site: Site) -> str | None:
        """The mention's value on the target, which is `site`. None if the item has no URL."""
        held = self.item.addresses or {}
        if mention.kind != URL:
            ids = (address for address, role in held.items() if role == ID)
            return next(ids, self.item.id).split(":", 1)[-1]
        url = url_for(self.role, held)
        return url and in_style_of(mention.value, joined(url, self.rest), site)


@dataclass
class Translation:
    bodies: Bodies
    # Only for mentions whose items have arrived.
    referents: Mapping[Mention, Referent] = field(default_factory=dict)
    # Only for mentions that change.
    spellings: Mapping[Mention, str] = field(default_factory=dict)

    def rewrite(self, item: Item) -> Item:
        return self.bodies.rewrite(item, self.spellings.get) if self.spellings else item
