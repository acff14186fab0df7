"""Put originals back: out of the trash if they are there, and else under new ids."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from connectors.adapters.wordpress.names import number_in
from connectors.adapters.wordpress.sending import Request, Sender
from connectors.adapters.wordpress.site import Site
from connectors.adapters.wordpress.steps import is_spoilt_by_updates
from connectors.adapters.wordpress.vocabulary import COMMENT
from connectors.errors import ItemError
from connectors.item import Item
from connectors.writing import Change


def groups(changes: Sequence[Change]) -> list[list[Change]]:
    """Runs of changes, none of which refers to another of its run."""
    runs: list[list[Change]] = [[]]
    ids: set[str] = set()
    for change in changes:
        if any(to in ids for _, to in change.item.references):
            runs.append([])
            ids.clear()
        runs[-1].append(change)
        ids.add(change.item.id)
    return runs


def linked(change: Change, new_ids: Mapping[str, str]) -> Change:
    """An original's references are the site's own ids already."""
    return replace(change, links={to: new_ids.get(to, to) for _, to in change.item.references})


def from_trash(
    site: Site, sender: Sender, binned: Mapping[str, Item | ItemError]
) -> dict[str, Item | ItemError]:
    """What deleted originals come back from. A comment that this would spoil is made anew."""
    spoilt = {id: c for id, c in binned.items() if isinstance(c, Item) and is_spoilt_by_updates(c)}
    # One that went to the trash with its post would make the new one count as a duplicate.
    sender.send(
        [
            Request(site.kinds[COMMENT], number_in(id), {}, method="DELETE")
            for id, comment in spoilt.items()
            if comment.attributes["status"] == "post-trashed"
        ]
    )
    return {id: item for id, item in binned.items() if id not in spoilt}
