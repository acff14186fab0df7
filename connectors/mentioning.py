"""A scan's part in references inside bodies.

A body may mention an item that is listed later, so the items wait on disk until all addresses
are known.
"""

import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Self

from django.conf import settings

from connectors import addressing, sql, values
from connectors.adapter import Adapter
from connectors.description import Description
from connectors.item import Item
from connectors.mentions.addresses import FILE, ID, Site, key_of, page_of
from connectors.mentions.bodies import Bodies
from connectors.mentions.mention import Mention
from connectors.mentions.website import EMBEDS, LINKS
from connectors.models import Catalog, CatalogItem, CatalogReference
from connectors.spool import open_spool
from connectors.text import escape, index_key

_CHUNK_BYTES = 4 * 1024 * 1024
_ADDRESSES = "CREATE TABLE address (key TEXT PRIMARY KEY, address, id, role, rank) WITHOUT ROWID"
_NOTE = (
    "INSERT INTO address VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET address = "
    "excluded.address, id = excluded.id, role = excluded.role, rank = excluded.rank "
    "WHERE excluded.rank < rank"
)
# Reference type and key.
Edges = set[tuple[str, str]]


class Mentions:
    def __init__(self, catalog: Catalog, source: Adapter, description: Description) -> None:
        self.catalog, self.source, self.website = catalog, source, catalog.connector.site
        self.bodies, self.site = Bodies(description), Site(description.sites)
        self.waiting = tempfile.TemporaryFile("w+", encoding="ascii", dir=settings.MOTION_HOME)  # noqa: SIM115
        self.addresses = open_spool(_ADDRESSES)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.waiting.close()
        self.addresses.close()

    def add(self, scanned: Item, stored: Item) -> None:
        """`stored` is the scanned item without its sensitive values."""
        found = None if self.bodies.are_unread(scanned) else self._found(scanned)
        print(values.dumps([stored.record(), found]), file=self.waiting)
        id, ranks = escape(stored.id), defaultdict[str, int](int)
        rows = [(index_key(stored.id), id, id, ID, 0)]
        for address, role in self.website.addresses_of(stored).items():
            # An item's own URL counts before another's guid or former URL.
            rows.append((index_key(key_of(address)), escape(address), id, role, ranks[role]))
            ranks[role] += 1
        self.addresses.executemany(_NOTE, rows)

    def _found(self, item: Item) -> list[Mention]:
        return list(dict.fromkeys(mention for _, mention in self.bodies.find(item)))

    def chunks(self) -> Iterator[tuple[list[Item], list[Edges]]]:
        """All that was added, in order, with the references that each one's mentions make."""
        listed = self.addresses.execute("SELECT key, address, id, role FROM address")
        addressing.record(self.catalog.pk, listed)
        self.waiting.seek(0)
        while lines := self.waiting.readlines(_CHUNK_BYTES):
            records = values.load_all(lines)
            items = [Item.from_record(record) for record, _ in records]
            found = [mentions or [] for _, mentions in records]
            unread = [n for n, (_, mentions) in enumerate(records) if mentions is None]
            read = self.source.read([items[number] for number in unread]) if unread else ()
            for number, full in zip(unread, read, strict=True):
                # One that cannot be read fails, with the reason, when it is to be written.
                found[number] = self._found(full) if isinstance(full, Item) else []
            yield items, self._edges(items, found)

    def _edges(self, items: Sequence[Item], found: Sequence[Sequence[Mention]]) -> list[Edges]:
        candidates = {
            (number, mention): self.site.candidates(mention, base)
            for number, item in enumerate(items)
            for base in [page_of(self.website.addresses_of(item))]
            for mention in map(Mention._make, found[number])
        }
        edges: list[Edges] = [set() for _ in items]
        for (number, mention), named in addressing.resolve(self.catalog.pk, candidates).items():
            kind = EMBEDS if is_embedding(mention, named.role) else LINKS
            edges[number].add((kind, index_key(named.id)))
        return edges

    def record(self, edges: dict[int, Edges]) -> list[int]:
        """Store them by catalog item. Returns the items that had others."""
        before: dict[int, Edges] = defaultdict(set)
        for pk, kind, key in sql.fetch(CatalogReference, ("item", "type", "to_key"), "item", edges):
            if kind in (EMBEDS, LINKS):
                before[pk].add((kind, key))
        differing = [pk for pk in edges if edges[pk] != before[pk]]
        for chunk in sql.chunked(differing):
            CatalogReference.objects.filter(item__in=chunk, type__in=[EMBEDS, LINKS]).delete()
            rows = [(pk, *edge) for pk in chunk for edge in sorted(edges[pk])]
            sql.insert(CatalogReference, ("item", "type", "to_key"), rows)
        return differing

    def left_behind(self, new: Sequence[int]) -> set[int]:
        """What refers to those of these catalog items whose id has returned, as from a trash."""
        keys = (key for (key,) in sql.fetch(CatalogItem, ["key"], "id", new))
        gone = {"catalog": self.catalog.pk, "state": CatalogItem.State.DELETED.value}
        returned = [key for (key,) in sql.fetch(CatalogItem, ["key"], "key", list(keys), **gone)]
        edges = self.catalog.present_references().values_list("item", flat=True)
        return {pk for chunk in sql.chunked(returned) for pk in edges.filter(to_key__in=chunk)}


def is_embedding(mention: Mention, role: str) -> bool:
    """A file that a page links to is part of it, as an image is."""
    return mention.embedded or role.startswith(FILE)
