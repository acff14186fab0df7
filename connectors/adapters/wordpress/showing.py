"""Which posts show a medium or a reusable block in their text or custom fields."""

from collections.abc import Iterator, Sequence

from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.names import number_in
from connectors.adapters.wordpress.site import Site, mapping
from connectors.item import Item
from connectors.mentions import addresses
from connectors.mentions.formats import FORMATS

# What `numbers_in` needs of a record. `url` is a menu item's.
FIELDS = ("content.raw", "excerpt.raw", "meta", "url")


class Shown:
    def __init__(self, site: Site, items: Sequence[Item]) -> None:
        self._site = addresses.Site([site.home])
        self._numbers = {
            addresses.key_of(address): number_in(item.id)
            for item in items
            for address in item.addresses or ()
        }

    def numbers_in(self, record: Record) -> Iterator[int]:
        texts = [mapping(record.get(name)).get("raw") for name in ("content", "excerpt")]
        mentions = FORMATS["wordpress"]().find(texts)
        mentions += FORMATS["json"]().find([record.get("meta"), record.get("url")])
        for mention in mentions:
            keys = (candidate.key for candidate in self._site.candidates(mention))
            yield from (self._numbers[key] for key in keys if key in self._numbers)
