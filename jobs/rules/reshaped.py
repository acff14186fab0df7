"""What rules and corrections made of an item, as its job item stores it."""

from dataclasses import dataclass, field, replace
from operator import attrgetter

from connectors import values
from connectors.errors import ItemError
from connectors.item import Attachment, Item, Reference
from connectors.values import Value

# Between the source's stamp and the mark, in a reshaped item's stamp.
MARKED = "~rules:"


@dataclass(slots=True)
class Reshaped:
    type: str
    attributes: dict[str, Value]
    # Differs when the target should get something else for the same source item.
    mark: str = ""
    route: str = ""
    # The Item's fields that its attributes set.
    columns: dict[str, Value] = field(default_factory=dict)
    categories: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    # Pairs of type and source id; source names by target name. None for the source's own.
    references: list[list[str]] | None = None
    renditions: dict[str, str] | None = None
    bodiless: bool = False
    # Attributes that only reading the item shows go along, too.
    copies: bool = False
    # It lacks values that are not stored, so is worked out again before the write.
    partial: bool = False
    # The Item's fields that hold a value which the rules anonymise, each with that rule's name.
    exposes: dict[str, str] = field(default_factory=dict)

    def dumps(self) -> str:
        given = zip(self.__slots__, _parts(self), strict=True)
        return values.dumps({name: part for name, part in given if part or name in _TELLING})

    def apply(self, source: Item) -> Item:
        """The item as the target gets it, without body and attachments."""
        item = source.copy()
        item.type, item.stamp = self.type, source.stamp + MARKED + self.mark
        item.attributes, item.body, item.attachments = self.attributes, None, []
        item.categories = self.categories or source.categories
        for name, value in self.columns.items():
            setattr(item, name, value)
        if self.references is not None:
            item.references = list(map(Reference._make, self.references))
        return item

    def fill(self, item: Item, source: Item) -> None:
        """Give the result of `apply` the content of the source's full item."""
        item.body = None if self.bodiless else source.body
        if self.renditions is None:
            item.attachments = source.attachments
        else:
            item.attachments = [_rendition(source, *names) for names in self.renditions.items()]
        if self.copies and (unscanned := source.attributes.keys() - self.attributes.keys()):
            taken = {name.casefold() for name in (*self.attributes, *(self.renditions or ()))}
            taken.update(name.casefold() for name, _ in self.references or ())
            more = {n: source.attributes[n] for n in unscanned if n.casefold() not in taken}
            item.attributes = self.attributes | more


_parts = attrgetter(*Reshaped.__slots__)
_TELLING = frozenset({"type", "attributes", "references", "renditions"})


def mark_of(stamp: str) -> str:
    return stamp.partition(MARKED)[2]


def _rendition(source: Item, name: str, original: str) -> Attachment:
    for attachment in source.attachments:
        if attachment.name == original:
            return replace(attachment, name=name)
    known = ", ".join(attachment.name for attachment in source.attachments) or "none"
    raise ItemError(f"{name}: The item has no attachment {original!r}. It has: {known}.")
