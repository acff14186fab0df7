"""What only the target has, within a job's scope. A mirror removes it; a comparison lists it."""

import copy
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import PurePath

from django.db.models import Exists, F, OuterRef, QuerySet

from connectors import scanning, sql, values
from connectors.description import Store
from connectors.errors import Refused
from connectors.item import Item
from connectors.models import Catalog, CatalogItem, Connector
from connectors.text import index_key, unescape
from jobs.models import Job, JobItem, Link, Pair, Remnant, SideCreation
from jobs.run.context import Run
from jobs.run.selecting import along_strong, expand_job, takes_everything

_FOUND = (JobItem.Status.EQUAL, JobItem.Status.DIFFERENT)


class Places:
    """A set of places in eight bytes each. It takes about one stranger in 10¹³ for a member."""

    def __init__(self, *sources: QuerySet[Link | JobItem | Remnant | SideCreation]) -> None:
        places = (each.values_list("place", flat=True).iterator() for each in sources)
        self._hashes = array("q", sorted(map(hash, chain.from_iterable(places))))

    def __contains__(self, place: object) -> bool:
        found = bisect_left(self._hashes, hash(place))
        return found < len(self._hashes) and self._hashes[found] == hash(place)


def pairs_on_target(run: Run) -> QuerySet[Pair]:
    """All that have links to the execution's target, from whatever source."""
    target = run.execution.target
    assert target is not None
    return Pair.objects.filter(target=target, target_tag=target.tag_or_default(run.job.target_tag))


def pairs_elsewhere(run: Run) -> QuerySet[Pair]:
    """Those with links that were written through other connectors."""
    others = Pair.objects.exclude(target=run.execution.target_id)
    return others.filter(Exists(Link.objects.filter(pair=OuterRef("pk"))))


def overlapping_target(run: Run) -> Connector | None:
    """One with links inside this target, or around it. Its ids say nothing about places here."""
    path = run.target.store().seen_here().path
    for pair in pairs_elsewhere(run).select_related("target") if path else ():
        ours, theirs = PurePath(str(path)), PurePath(_target_location(pair))
        if ours in theirs.parents or theirs in ours.parents:
            return pair.target
    return None


def _target_location(pair: Pair) -> str:
    return Store(unescape(pair.target_location)).seen_here().location


def target_catalog(run: Run) -> Catalog | None:
    """None while the target's store does not exist."""
    assert run.execution.target is not None
    exists = run.target.store().instance
    return scanning.catalog_of(run.execution.target, run.job.target_tag) if exists else None


def scan_target(run: Run) -> None:
    if catalog := target_catalog(run):
        with catalog.connector.open(run.execution.target_pin, run.job.target_options) as target:
            record = scanning.scan(catalog, target, progress=run.scanned)
        run.note(*(f"On the target: {unescape(reason)}" for _, reason, _ in record.unseen[:10]))


def claimed_places(run: Run) -> Places:
    """Those of all links to the target, and of the execution's items."""
    location = _target_location(run.pair)
    same_store = (pair for pair in pairs_elsewhere(run) if _target_location(pair) == location)
    pairs = [*pairs_on_target(run), *same_store]
    own = (model.objects.filter(pair__in=pairs) for model in (Link, SideCreation, Remnant))
    return Places(*own, run.execution.items_between().exclude(place=""))


def strangers(
    run: Run, catalog: Catalog, claimed: Places | None = None
) -> Iterator[tuple[int, Item]]:
    """The target's items that nothing claims, of the kinds that the job writes."""
    claimed = claimed or claimed_places(run)
    listed = catalog.present_items().values_list("pk", "systemid").iterator()
    unclaimed = array("q")
    for chunk in sql.chunked(listed):
        run.target.foresee("fold", ((unescape(id),) for _, id in chunk))
        unclaimed.extend(pk for pk, id in chunk if run.place_of(unescape(id)) not in claimed)
    for chunk in sql.chunked(sql.fetch(CatalogItem, ("id", "data"), "id", unclaimed)):
        items = {pk: Item.from_record(values.loads(data)) for pk, data in chunk}
        run.target.foresee("could_write", zip(items.values()))
        run.source.foresee("could_see", ((item.id,) for item in items.values()))
        for pk, item in items.items():
            # The source may well have what its scans do not show.
            if run.target.could_write(item) and run.source.could_see(item.id):
                yield pk - catalog.base, item


def extras(run: Run, catalog: Catalog, claimed: Places | None = None) -> bytearray:
    """By node of the target's catalog, whose lock the caller holds. Job items have their places."""
    same_ids = _keeps_ids(run)
    scope = None if takes_everything(run.job) else _scope(run, catalog, same_ids)
    containers = {kind.name for kind in catalog.description.item_types if kind.container}
    flags, folders = bytearray(catalog.length), array("i")
    for chunk in sql.chunked(strangers(run, catalog, claimed)):
        spared = _at_source(run, [item.id for _, item in chunk]) if same_ids else ()
        for node, item in chunk:
            if (scope is None or scope[node]) and item.id not in spared:
                flags[node] = True
                if item.type in containers:
                    folders.append(node)
    if folders:
        # A container of something that stays is no extra.
        needed = along_strong(catalog, (node for node, extra in enumerate(flags) if not extra))
        for node in folders:
            flags[node] = not needed[node]
    return flags


def _keeps_ids(run: Run) -> bool:
    """Whether an id, and so a clause, means on the target what it means at the source."""
    placed = run.execution.items_between().filter(
        removal="", status__in=[*JobItem.WAITING, *_FOUND]
    )
    if run.job.rules_id or placed.exclude(target_id=F("source_id")).exists():
        return False
    linked = run.pair.all_links().values_list("pk", "target_id")
    for chunk in sql.chunked(linked.iterator()):
        ids = {pk - run.pair.link_offset: id for pk, id in chunk}
        if any(ids[pk] != id for pk, id in sql.fetch(CatalogItem, ("id", "systemid"), "id", ids)):
            return False
    return True


def _at_source(run: Run, ids: Iterable[str]) -> set[str]:
    """Those that the source has, though the job does not bring them."""
    by_key = {index_key(id): id for id in ids}
    rows = sql.fetch(CatalogItem, ("key", "state"), "key", by_key, catalog=run.pair.catalog_id)
    there = (CatalogItem.State.PRESENT, CatalogItem.State.UNSEEN)
    return {by_key[key] for key, state in rows if state in there}


def _scope(run: Run, catalog: Catalog, same_ids: bool) -> bytearray:
    """What the job would select on the target, or else what lies in containers that it made."""
    if same_ids:
        job = copy.copy(run.job)
        job.type, job.expand_strong = Job.Type.SYNC, False
        keys = {index_key(id): id for id in job.root_ids}
        there = sql.fetch(CatalogItem, ("key",), "key", keys, catalog=catalog.pk)
        job.root_ids = [keys[key] for (key,) in there]
        if keys and not job.root_ids:
            return bytearray(catalog.length)
        # A clause may name an attribute that the target does not have.
        with suppress(Refused):
            return expand_job(job, catalog, run.source).expansion.selected
    made = Places(
        run.pair.side_creations.all(),
        run.pair.all_links().filter(created=True, holds__job=run.execution.job_id),
        run.execution.items.filter(status__in=_FOUND),
    )
    kinds = [kind.name for kind in catalog.description.item_types if kind.container]
    folders = catalog.present_items().filter(objecttypename__in=kinds).values_list("pk", "systemid")
    own = (pk - catalog.base for pk, id in folders.iterator() if run.place_of(unescape(id)) in made)
    return along_strong(catalog, list(own), backwards=True)
