"""Put originals back: out of the trash if they are there, and else under new ids."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from connectors.adapters.wordpress.steps import is_spoilt_by_updates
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


def from_trash(original: Item, binned: Item | ItemError | None) -> Item | ItemError | None:
    """What a deleted original comes back from, if anything."""
    return None if is_spoilt_by_updates(original) else binned
