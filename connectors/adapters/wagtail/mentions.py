"""What one item's ids and URLs have become on the target."""

from collections.abc import Sequence
from html import escape

from connectors.adapters.wagtail import shapes
from connectors.adapters.wagtail.items import Items
from connectors.adapters.wagtail.prose.parts import Part, Picture, Raw, Rich
from connectors.adapters.wagtail.schema import DOCUMENT, IMAGE, PAGE, split
from connectors.adapters.wagtail.shapes import RICH, STREAM, Shape
from connectors.item import Item
from connectors.mentions.mention import URL
from connectors.values import Value
from connectors.writing import Change


class Mentions:
    def __init__(self, change: Change, items: Items) -> None:
        self.items, self.links = items, change.links
        referents = change.translation.referents if change.translation else {}
        spellings = change.translation.spellings if change.translation else {}
        self._referents = {mention[:2]: referent for mention, referent in referents.items()}
        self._urls = {m.value: spelt for m, spelt in spellings.items() if m.kind == URL}

    def number(self, kind: str, number: int) -> int | None:
        """For an id of another Wagtail site."""
        item = self.item(kind, str(number))
        id = item.id if item else self.links.get(f"{kind}:{number}")
        if id is None or (kind in (PAGE, IMAGE, DOCUMENT) and split(id)[0] != kind):
            return None
        return split(id)[1]

    def item(self, kind: str, value: str) -> Item | None:
        referent = self._referents.get((kind, value))
        return referent.item if referent else None

    def url(self, url: str) -> str:
        return self._urls.get(url, url)

    def link(self, url: str) -> Item | None:
        referent = self._referents.get((URL, url))
        if referent is None or referent.rest or split(referent.item.id)[0] not in (PAGE, DOCUMENT):
            return None
        return referent.item

    def copy(self, item: Item) -> Sequence[Part]:
        parts: list[Part] = []
        for name, shape in self.items.schema.models[item.type].fields.items():
            parts += (
                self._parts(shape, item.attributes.get(name))
                if shape.kind in (RICH, STREAM)
                else ()
            )
        return parts

    def _parts(self, shape: Shape, value: Value) -> list[Part]:
        """The reverse of what `prose` writes."""
        if not value:
            return []
        if shape.kind == STREAM:
            return [p for b in value for p in self._parts(shape.parts[b["type"]], b["value"])]
        if shape.to == IMAGE or shape.is_image_block:
            number, alt = (value["image"], value["alt_text"]) if shape.parts else (value, "")
            image = self.items.fetch(f"{IMAGE}:{number}")
            return [Picture(image, alt or "")] if image else []
        if shape.kind == shapes.HEADING:
            return [Rich(f"<h2>{escape(value)}</h2>")]
        return [Rich(value)] if shape.kind == RICH else [Raw(value)] * (shape.kind == shapes.HTML)
