"""A target has one list for all versions of a document, where its source may have one for each."""

from collections.abc import Sequence
from functools import partial

from connectors.documents import access, narrowing, permissions
from connectors.errors import ItemError
from connectors.item import HIDDEN, Item
from jobs.run import histories
from jobs.run.context import Run
from jobs.run.links import Links
from jobs.run.rows import Row


def offer(run: Run, links: Links, rows: Sequence[Row]) -> None:
    """It is worked out only when a target is about to let more people in."""
    for row in rows:
        if access.listed(row.source) is not None:
            row.change.open_versions = partial(_open_versions, run, links, row.source)


def _open_versions(run: Run, links: Links, item: Item) -> set[str]:
    ids = [each.id for each in histories.earlier(run, item) if _is_as_open(run, each, item)]
    links.look_up(ids)
    return {links.arrived[id] for id in ids if id in links.arrived}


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
