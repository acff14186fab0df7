"""The links of one batch: reading them, and recording a write before and after it happens."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from itertools import starmap
from operator import attrgetter

from django.db.models import F, QuerySet

from connectors import sql
from connectors.item import Item
from connectors.models import CatalogItem, CatalogReference
from connectors.text import escape, index_key, unescape
from jobs.models import AwaitedReference, Hold, Link, Pair, SideCreation


@dataclass(slots=True)
class LinkState:
    """The fields of a Link, as they are stored."""

    id: int
    target_id: str
    place: str
    created: bool
    revision: int
    source_stamp: str
    target_stamp: str
    digest: str
    checksums: str = ""
    shortfall: str = ""
    incomplete: bool = False
    stale: bool = False
    execution_id: int = 0
    action: str = ""
    intended: bool = False
    digest_before: str = ""
    unresolved: str = ""
    addresses: str = ""


_FIELDS = [field.name for field in fields(LinkState)]
_values = attrgetter(*_FIELDS)


def forget(links: QuerySet[Link]) -> None:
    Hold.objects.filter(link__in=links).delete()
    AwaitedReference.objects.filter(link__in=links).delete()
    sql.delete(links)


def mark_leaving(ids: Iterable[int], *, leaving: bool = True) -> None:
    """While a delete or a move is under way, a missing item is no sign of a wiped target."""
    for chunk in sql.chunked(ids):
        links = Link.objects.filter(pk__in=chunk, intended=not leaving)
        links.update(intended=leaving, digest_before=F("digest") if leaving else "")


class Links:
    def __init__(self, pair: Pair, staged: Container[int] = ()) -> None:
        """`staged` has the catalog items whose writes the target's open transaction holds."""
        self.pair, self.staged = pair, staged
        self.offset = pair.link_offset
        # Target ids by source id, for the items that the batch refers to.
        self.arrived: dict[str, str] = {}
        # Links that are right as they are and need no write. The next `store` takes them along.
        self.settled: list[LinkState] = []
        # The ids of the stored links that it has read.
        self.known: set[int] = set()
        # By source id, the stored links behind `arrived`.
        self.referred: dict[str, LinkState] = {}
        self._looked_up: set[str] = set()

    def of(self, catalog_items: Iterable[int]) -> dict[int, LinkState]:
        rows = sql.fetch(Link, _FIELDS, "id", (pk + self.offset for pk in catalog_items))
        found = {row[0] - self.offset: LinkState(*row) for row in rows}
        self.known.update(link.id for link in found.values())
        return found

    def look_up_references(self, items: Iterable[Item]) -> None:
        wanted: set[str] = set()
        for item in items:
            wanted.update(to for _, to in item.references)
            if item.version_of:
                wanted.add(item.version_of)
        wanted -= self._looked_up
        self._looked_up |= wanted
        self.look_up(wanted)

    def look_up(self, source_ids: Iterable[str]) -> set[str]:
        """Add to `arrived` those that have. Returns those that the source has not deleted."""
        known = {pk: id for id, pk in self.catalog_items(source_ids).items()}
        for pk, link in self.of(known).items():
            # A link without a stamp is a creation that may never have happened.
            if (link.target_stamp or pk in self.staged) and known[pk] not in self.arrived:
                self.arrived[known[pk]], self.referred[known[pk]] = unescape(link.target_id), link
        return set(known.values())

    def catalog_items(self, source_ids: Iterable[str]) -> dict[str, int]:
        """For those that the source has not deleted."""
        ids = {index_key(id): id for id in source_ids}
        found = sql.fetch(
            CatalogItem, ("id", "key", "state"), "key", ids, catalog=self.pair.catalog_id
        )
        return {ids[key]: pk for pk, key, state in found if state != CatalogItem.State.DELETED}

    def arrived_of(self, source_ids: Iterable[str | None]) -> dict[str, LinkState]:
        """By source id, for those that have arrived or have just been adopted."""
        living = self.catalog_items(filter(None, source_ids))
        known = self.of(living.values()) | {link.id - self.offset: link for link in self.settled}
        return {
            id: known[pk] for id, pk in living.items() if pk in known and known[pk].target_stamp
        }

    def claimants(self, places: Iterable[str]) -> dict[str, str]:
        """By place, the id of the source item that is linked to it and has not been deleted."""
        rows = sql.fetch(Link, ("id", "place", "target_stamp"), "place", places, pair=self.pair.pk)
        held = {pk - self.offset: place for pk, place, stamp in rows if stamp}
        items = sql.fetch(CatalogItem, ("id", "systemid", "state"), "id", held)
        return {held[pk]: id for pk, id, state in items if state != CatalogItem.State.DELETED}

    def at(self, places: Iterable[str]) -> dict[str, LinkState]:
        rows = sql.fetch(Link, _FIELDS, "place", places, pair=self.pair.pk)
        return {link.place: link for link in starmap(LinkState, rows)}

    def side_creations(self, places: Iterable[str]) -> set[str]:
        rows = sql.fetch(SideCreation, ("place",), "place", places, pair=self.pair.pk)
        return {place for (place,) in rows}

    def store(self, links: Sequence[LinkState] = ()) -> None:
        """Store links. Each takes its place over from any link that held it before."""
        links, self.settled = [*self.settled, *links], []
        owners = {link.place: link.id for link in links}
        holders = list(sql.fetch(Link, ("id", "place"), "place", owners, pair=self.pair.pk))
        self.storing(links, [pk for pk, _ in holders])
        ousted = [pk for pk, place in holders if pk != owners[place]]
        for chunk in sql.chunked(ousted):
            forget(Link.objects.filter(pk__in=chunk))
        pair = self.pair.pk
        sql.insert(
            Link, [*_FIELDS, "pair"], [(*_values(link), pair) for link in links], replace=True
        )
        if ousted:
            self.ousted(ousted)

    def storing(self, links: Sequence[LinkState], holders: Sequence[int]) -> None:
        """Hears of links before they are stored, with the ids of those now at their places."""

    def ousted(self, ids: Sequence[int]) -> None:
        """Hears of the links whose places others have taken."""

    def confirm(self, links: Sequence[LinkState]) -> None:
        """The intended writes have happened."""
        rows = [(link.target_stamp, link.digest, link.stale, False, "", link.id) for link in links]
        sql.update(Link, ("target_stamp", "digest", "stale", "intended", "digest_before"), rows)

    def await_references(self, awaited: Mapping[int, Iterable[str]]) -> None:
        """Replace, by link id, the source ids that a link waits for."""
        waiting = {link for (link,) in sql.fetch(AwaitedReference, ("link",), "link", awaited)}
        for chunk in sql.chunked(waiting):
            AwaitedReference.objects.filter(link__in=chunk).delete()
        rows = [(link, index_key(id)) for link, ids in awaited.items() for id in set(ids)]
        sql.insert(AwaitedReference, ("link", "to_key"), rows)

    def record_side_creations(self, places: Mapping[str, str], execution_id: int) -> None:
        rows = [(self.pair.pk, escape(id), place, execution_id) for id, place in places.items()]
        sql.insert(SideCreation, ("pair", "target_id", "place", "execution_id"), rows)

    def mark_referrers_of(
        self, catalog_items: Iterable[int], kinds: Sequence[str] = (), *, living: bool = False
    ) -> None:
        """As `mark_referrers_stale`. With `living`, not for items that the source has deleted."""
        items = sql.fetch(CatalogItem, ("systemid", "state"), "id", catalog_items)
        ids = [id for id, state in items if not (living and state == CatalogItem.State.DELETED)]
        self.mark_referrers_stale(map(unescape, ids), kinds)

    def mark_referrers_stale(self, source_ids: Iterable[str], kinds: Sequence[str] = ()) -> None:
        """These items have new ids or URLs on the target, so what refers to them, by any or by
        these `kinds` of reference, must be written again."""
        for keys in sql.chunked(map(index_key, source_ids)):
            edges = CatalogReference.objects.filter(
                item__catalog=self.pair.catalog_id, to_key__in=keys
            )
            edges = edges.filter(type__in=kinds) if kinds else edges
            referrers = edges.values(link=F("item") + self.offset)
            Link.objects.filter(pk__in=referrers).update(stale=True)
