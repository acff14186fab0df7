"""The parts of a system's items that can hold mentions."""

from collections.abc import Iterator

from connectors.description import Attribute, Description
from connectors.item import Body, Item
from connectors.mentions.formats import FORMATS
from connectors.mentions.mention import Format, Mention, Respell

# The name under which a description gives the format of `Item.body`.
BODY = "(body)"


class Bodies:
    def __init__(self, description: Description) -> None:
        self._by_type = {
            kind.name: {each.name: _format(each) for each in kind.attributes if each.format}
            for kind in description.item_types
        }
        # For an item whose type comes from a rule.
        self._of_any = {n: f for formats in self._by_type.values() for n, f in formats.items()}

    def formats(self, item: Item) -> dict[str, Format]:
        return self._by_type.get(item.type, self._of_any)

    def find(self, item: Item) -> Iterator[tuple[str, Mention]]:
        """Each mention, after the name of the attribute that holds it."""
        for name, format in self.formats(item).items():
            value = item.body.text if name == BODY and item.body else item.attributes.get(name)
            for mention in format.find(value) if value else ():
                yield name, mention

    def rewrite(self, item: Item, respell: Respell) -> Item:
        item = item.copy()
        item.attributes = dict(item.attributes)
        for name, format in self.formats(item).items():
            if name == BODY and item.body:
                item.body = Body(item.body.format, str(format.rewrite(item.body.text, respell)))
            elif value := item.attributes.get(name):
                item.attributes[name] = format.rewrite(value, respell)
        return item


def _format(attribute: Attribute) -> Format:
    return FORMATS[attribute.format](attribute.ids)
