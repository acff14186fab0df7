"""Where each URL that the source has, or had, now leads on the target."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from django.db import models

from connectors import sql
from connectors.adapter import Target
from connectors.errors import ItemError, Refused
from connectors.item import Item
from connectors.mentions.addresses import ID, PAGE, url_for
from connectors.models import CatalogItem, CatalogReference
from connectors.text import index_key, unescape
from jobs.linking.holding import held_by
from jobs.models import Job, Link, Pair

# An item of this status is as public as what it refers to, as a medium is as its post.
_INHERITED = "inherit"
# Any other approval status counts as private.
_PUBLIC = {"", "approved", "live", "public", "publish", "published", _INHERITED}
_BATCH = 500


class Omission(models.TextChoices):
    """Why a URL has no redirect."""

    ABSENT = "absent", "This job has not brought their items to the target, or they are gone there."
    NO_URL = "no_url", "Their items have no URL on the target."
    PRIVATE = "private", "Their items are drafts, or private. To include them: --private"
    FOREIGN = "foreign", "They are another site's. If it is yours, add it to `website: sites`."
    FRAGMENT = "fragment", "They name a part of a page after #, which no browser sends."
    UNUSABLE = "unusable", "They or their new URLs are malformed, or too long for a web server."
    SAME = "same", "They stay as they are."
    TAKEN = "taken", "The new site has another page or file there."
    NUMBERED = (
        "numbered",
        "The new site uses such queries for its own ids. See --old-ids.",
    )


class Destination(NamedTuple):
    id: str
    role: str
    old: str
    # Empty where there is an omission.
    new: str
    omission: str = ""


class _Source(NamedTuple):
    pk: int
    state: str
    status: str | None


def destinations(job: Job, pair: Pair, target: Target, *, private: bool) -> Iterator[Destination]:
    website = pair.target.site
    addresses = pair.catalog.addresses.exclude(role=ID).order_by("systemid", "pk")
    rows = addresses.values_list("systemid", "address", "role").iterator()
    by_item = ((unescape(id), list(group)) for id, group in groupby(rows, itemgetter(0)))
    for chunk in sql.chunked(by_item, _BATCH):
        sources = _sources(pair, [id for id, _ in chunk])
        arrived = _arrived(job, pair, target, sources)
        veiled = _veiled(pair, sources)
        for id, own in chunk:
            source, item = sources.get(id), arrived.get(id)
            if not (source and item):
                if source and source.state != CatalogItem.State.DELETED:
                    yield from (
                        Destination(id, r, unescape(a), "", Omission.ABSENT) for _, a, r in own
                    )
                continue
            public = _is_public(source.status) and _is_public(item.approval_status)
            held = website.addresses_of(item)
            for _, address, role in own:
                new = url_for(role, held)
                omission = "" if new else Omission.NO_URL
                # Only those who know a file's name can ask for it, but anybody can count up ids.
                if not private and (not public or (role == PAGE and source.pk in veiled)):
                    new, omission = "", Omission.PRIVATE
                yield Destination(id, role, unescape(address), new or "", omission)


def _is_public(status: str | None) -> bool:
    return (status or "").casefold() in _PUBLIC


def _sources(pair: Pair, ids: Sequence[str]) -> dict[str, _Source]:
    """Where an id has returned after its tombstone, the latest item has its addresses."""
    keys, fields = {index_key(id): id for id in ids}, ("id", "state", "approvalstatus", "key")
    rows = sql.fetch(CatalogItem, fields, "key", keys, catalog=pair.catalog_id)
    return {keys[key]: _Source(*row) for *row, key in sorted(rows)}


def _arrived(
    job: Job, pair: Pair, target: Target, sources: Mapping[str, _Source]
) -> dict[str, Item]:
    ids = {source.pk + pair.link_offset: id for id, source in sources.items()}
    links = held_by(job, Link.objects.filter(pk__in=ids)).exclude(target_stamp="")
    linked = {ids[pk]: unescape(to) for pk, to in links.values_list("pk", "target_id")}
    found = target.find(list(dict.fromkeys(linked.values()))) if linked else {}
    arrived = {}
    for id, to in linked.items():
        if isinstance(item := found.get(to), ItemError):
            raise Refused(f"The target's {to} cannot be read, so the map would lack it. {item}")
        if item:
            arrived[id] = item
    return arrived


def _veiled(pair: Pair, sources: Mapping[str, _Source]) -> set[int]:
    """The catalog items that inherit their status from one that is not public."""
    heirs = [source.pk for source in sources.values() if source.status == _INHERITED]
    edges = list(sql.fetch(CatalogReference, ("item", "to_key"), "item", heirs))
    keys = {key for _, key in edges}
    rows = sql.fetch(CatalogItem, ("key", "approvalstatus"), "key", keys, catalog=pair.catalog_id)
    closed = {key for key, status in rows if not _is_public(status)}
    return {pk for pk, key in edges if key in closed}
