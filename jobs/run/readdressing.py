"""When an item's URL changes on the target, the bodies that mention it are written again.

A write can change the URLs of other items too, as a page's slug does those of its children. So
once a write has changed any, all that are mentioned are looked at.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from connectors import sql, values
from connectors.item import Item
from connectors.mentions.addresses import FILE, PAGE
from connectors.mentions.website import EMBEDS, LINKS
from connectors.models import Catalog, CatalogItem, CatalogReference
from connectors.text import unescape
from connectors.writing import Written
from jobs.models import Link, Pair
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.rows import Row


def fingerprint(addresses: Mapping[str, str] | None) -> str:
    """Of the pages and of the files, since what shows a file does not care about its page."""
    if not addresses:
        return ""
    held = addresses.items()
    pages = next(([url] for url, role in held if role == PAGE), [])
    files = sorted(url for url, role in held if role.startswith(FILE))
    return " ".join(values.fingerprint(urls)[:16] for urls in (pages, files or pages))


def baseline(row: Row, held: Item | Written | None) -> str:
    """For its link: what the bodies that mention it have been written with."""
    return row.link.addresses if row.link else fingerprint(held.addresses if held else None)


def announce_changes(run: Run, staged: Iterable[tuple[Row, Written, LinkState]]) -> None:
    told = ((written.addresses, link) for _, written, link in staged if written.addresses)
    if any(fingerprint(addresses) != link.addresses for addresses, link in told):
        Pair.objects.filter(pk=run.pair.pk).update(readdressed=True)


def queue_referrers(run: Run, lease: Lease) -> bool:
    """Returns whether any URL that a body uses has changed."""
    pair, links, any_changed = run.pair, Links(run.pair), False
    announced = Pair.objects.filter(pk=pair.pk, readdressed=True)
    # URLs that a connector's templates give also change with the templates.
    if not (run.translator and (announced.exists() or pair.target.site.addresses)):
        return False
    edges = CatalogReference.objects.filter(item__catalog=pair.catalog_id, type__in=[EMBEDS, LINKS])
    mentioned = CatalogItem.objects.filter(catalog=pair.catalog_id, key__in=edges.values("to_key"))
    for pks in sql.chunked(list(mentioned.values_list("pk", flat=True))):
        linked = links.of(pks)
        found = run.target.find([unescape(link.target_id) for link in linked.values()])
        changed = {
            pk: now
            for pk, link in linked.items()
            if isinstance(item := found.get(unescape(link.target_id)), Item)
            and (now := fingerprint(run.target_addresses(item))) != link.addresses
        }
        files = [pk for pk, now in changed.items() if now[16:] != linked[pk].addresses[16:]]
        with lease.holding():
            links.mark_referrers_of(changed, [LINKS])
            links.mark_referrers_of(files, [EMBEDS])
            sql.update(Link, ["addresses"], [(now, linked[pk].id) for pk, now in changed.items()])
        any_changed |= bool(changed)
    with lease.holding():
        announced.update(readdressed=False)
    return any_changed


def queue_repointed(catalog: Catalog, items: Collection[int], **_: Any) -> None:
    """A scan has found that their mentions name other items than before."""
    for pair in catalog.pairs.all():
        Link.objects.filter(pk__in=[pk + pair.link_offset for pk in items]).update(stale=True)
