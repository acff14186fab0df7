"""How one item's mentions are spelt on the target."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from connectors.item import Item
from connectors.mentions.bodies import Bodies
from connectors.mentions.mention import Mention


class Referent(NamedTuple):
    """The target's item that a mention stands for."""

    item: Item
    # Of the address that the mention used.
    role: str
    # The query and fragment that followed that address.
    rest: str = ""


@dataclass
class Translation:
    bodies: Bodies
    # Only for mentions whose items have arrived.
    referents: Mapping[Mention, Referent] = field(default_factory=dict)
    # Only for mentions that change.
    spellings: Mapping[Mention, str] = field(default_factory=dict)

    def rewrite(self, item: Item) -> Item:
        return self.bodies.rewrite(item, self.spellings.get) if self.spellings else item
