"""A target has one list for all versions of a document, where its source may have one for each."""

from collections.abc import Iterator, Sequence
from functools import partial

from connectors import sql, values
from connectors.documents import access, narrowing, permissions
from connectors.documents.vocabulary import PREVIOUS_VERSION, referred
from connectors.errors import ItemError
from connectors.item import HIDDEN, Item
from connectors.models import CatalogItem
from connectors.text import index_key
from jobs.run.context import Run
from jobs.run.links import Links
from jobs.run.rows import Row


def offer(run: Run, links: Links, rows: Sequence[Row]) -> None:
    """It is worked out only when a target is about to let more people in."""
    for row in rows:
        if access.listed(row.source) is not None:
            row.change.open_versions = partial(_open_versions, run, links, row.source)


def _open_versions(run: Run, links: Links, item: Item) -> set[str]:
    ids = [each.id for each in _earlier(run, item) if _is_as_open(run, each, item)]
    links.look_up(ids)
    return {links.arrived[id] for id in ids if id in links.arrived}


def _earlier(run: Run, item: Item) -> Iterator[Item]:
    seen = set()
    while (id := referred(item, PREVIOUS_VERSION)) and id not in seen:
        seen.add(id)
        catalog = run.pair.catalog_id
        found = sql.fetch(CatalogItem, ("data", "state"), "key", [index_key(id)], catalog=catalog)
        for data, state in found:
            if state != CatalogItem.State.DELETED:
                yield (item := Item.from_record(values.loads(data)))


def _is_as_open(run: Run, version: Item, item: Item) -> bool:
    if access.listed(version) in (None, HIDDEN):
        [full] = run.source.read([version])
        if isinstance(full, ItemError):
            return False
        version = full
    try:
        held, wanted = (permissions.parse(access.listed(each)) for each in (version, item))
    except ItemError:
        return access.listed(version) == access.listed(item)
    return not narrowing.new_readers(held, wanted)
