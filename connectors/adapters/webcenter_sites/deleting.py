"""Delete assets, except those that others refer to."""

from collections.abc import Sequence

from connectors.adapters.webcenter_sites import beans
from connectors.adapters.webcenter_sites.assets import Assets
from connectors.errors import ItemError, Orphaned
from connectors.http import Rejected
from connectors.item import Item


def delete(assets: Assets, items: Sequence[Item]) -> list[ItemError | None]:
    try:
        referrers = _referrers(assets, {item.id for item in items})
    except ItemError as fault:
        return [type(fault)(f"What refers to it cannot be read. {fault}") for _ in items]
    results: dict[str, ItemError | None] = {}
    for item in items:
        gone = {id for id, fault in results.items() if fault is None}
        try:
            if others := sorted(referrers[item.id] - gone - {item.id}):
                raise Orphaned(f"{others[0]} still refers to it.", others)
            _delete(assets, item)
            results[item.id] = None
        except ItemError as fault:
            results[item.id] = fault
    return [results[item.id] for item in items]


def _referrers(assets: Assets, ids: set[str]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {id: set() for id in ids}
    try:
        for type in assets.settings["referring_types"] if ids else ():
            for id, bean in assets.listing(type, prefix=""):
                if isinstance(bean, ItemError):
                    raise bean
                for to in ids.intersection(to for _, to in beans.references(bean)):
                    found[to].add(id)
    except Rejected as fault:
        raise ItemError(str(fault)) from None
    return found


def _delete(assets: Assets, item: Item) -> None:
    """A delete may take a shared asset off just the one site."""
    bean = assets.unchanged(item)
    for site in assets.sites_of(bean) if bean else ():
        if bean and site in bean["publist"]:
            try:
                assets.session.send("DELETE", assets.path(site, item.id))
            except Rejected as fault:
                if fault.status in (403, 404):
                    raise
                # Sites has no code of its own for an asset with dependents.
                raise Orphaned(f"Sites keeps it: others may refer to it. {fault}") from None
            bean = assets.fetch(item.id)
    if bean:
        raise ItemError("Sites took the delete, and still shows the asset.")
