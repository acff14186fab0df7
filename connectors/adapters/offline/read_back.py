"""Proves that items are still on disk as they were written."""

from collections.abc import Sequence
from pathlib import Path

from connectors.adapters.offline.entries import Entry
from connectors.adapters.offline.index import Index
from connectors.adapters.offline.ledger import Damage
from connectors.errors import ItemError


def read_back(index: Index, ids: Sequence[str]) -> dict[str, str | ItemError]:
    """Give each item's stamp, once its part's index and its blobs have matched their checksums."""
    digests: dict[str, str | ItemError] = {}
    by_part: dict[Path, dict[str, Entry]] = {}
    for id in ids:
        if entry := index.get(id):
            by_part.setdefault(entry.part, {})[id] = entry
        elif index.damage:
            # Whether the damaged part held it cannot be known.
            digests[id] = ItemError(str(index.damage))
    for part, entries in by_part.items():
        try:
            index.recheck(part)
            digests |= {id: _digest(entry) for id, entry in entries.items()}
        except Damage as damage:
            digests |= dict.fromkeys(entries, ItemError(str(damage)))
    return digests


def _digest(entry: Entry) -> str | ItemError:
    try:
        item = entry.item(full=True)
        for attachment in item.attachments:
            for _ in attachment.chunks():
                pass
    except ItemError as error:
        return error
    return item.stamp
