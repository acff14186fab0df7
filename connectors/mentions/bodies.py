"""The parts of a system's items that can hold mentions."""

from collections.abc import Iterator

from connectors.description import Description, ItemType
from connectors.item import Body, Item
from connectors.mentions.formats import FORMATS
from connectors.mentions.mention import Format, Mention, Respell
from connectors.values import Value

_BODY = "(body)"


class Bodies:
    def __init__(self, description: Description) -> None:
        self._by_type = {kind.name: _formats(kind) for kind in description.item_types}
        # For an item whose type comes from a rule.
        self._of_any = {n: f for formats in self._by_type.values() for n, f in formats.items()}
        self._deferred = description.deferred_names()

    def formats(self, item: Item) -> dict[str, Format]:
        return self._by_type.get(item.type, self._of_any)

    def are_unread(self, scanned: Item) -> bool:
        """Whether only `read` gives some of them."""
        return not scanned.whole and any(
            name == _BODY or name in (scanned.deferred or ()) or name.casefold() in self._deferred
            for name in self.formats(scanned)
        )

    def find(self, item: Item) -> Iterator[tuple[str, Mention]]:
        """Each mention, after the name of the attribute that holds it."""
        for name, format, value in self._held(item):
            for mention in format.find(value):
                yield name, mention

    def rewrite(self, item: Item, respell: Respell) -> Item:
        rewritten = {name: f.rewrite(value, respell) for name, f, value in self._held(item)}
        item = item.copy()
        if item.body and _BODY in rewritten:
            item.body = Body(item.body.format, rewritten.pop(_BODY))
        item.attributes = item.attributes | rewritten
        return item

    def _held(self, item: Item) -> Iterator[tuple[str, Format, Value]]:
        formats = self.formats(item)
        for name, value in (*item.attributes.items(), (_BODY, item.body and item.body.text)):
            if value and name in formats:
                yield name, formats[name], value


def _formats(kind: ItemType) -> dict[str, Format]:
    parts = {each.name: each for each in kind.attributes} | {_BODY: kind.body}
    return {n: FORMATS[each.format](each.ids) for n, each in parts.items() if each and each.format}
