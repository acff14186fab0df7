"""A small part of a source, so that the reading checks end soon on a system of any size."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from connectors.adapter import Adapter
from connectors.description import Description, Store, Tag
from connectors.errors import ItemError
from connectors.item import CHUNK_SIZE, Attachment, Item, Unseen

MOST_ITEMS = 30
_MOST_SCANNED = 1000
_MOST_BYTES = 4 * CHUNK_SIZE


def glimpse_of(kind: type[Adapter], open: Callable[[str], Adapter]) -> type[Adapter]:
    """An adapter that is only a source, and shows the first few small items of what `open` gives
    for a tag."""
    first: list[Item | Unseen] = []

    class Glimpse(Adapter):
        Settings = kind.Settings

        def __init__(self, settings: Mapping[str, Any], tag: str = "") -> None:
            self.source = open(tag)
            super().__init__(settings, self.source.tag)

        def check(self) -> str:
            return self.source.check()

        def describe(self) -> Description:
            return self.source.describe()

        def store(self) -> Store:
            return self.source.store()

        def tags(self) -> list[Tag]:
            return self.source.tags()

        def pin(self) -> str:
            return self.source.pin()

        def scan(self) -> Iterator[Item | Unseen]:
            """A scan has no fixed order, so later ones keep to the items of the first."""
            seen = islice(self.source.scan(), _MOST_SCANNED)
            small = (each for each in seen if isinstance(each, Unseen) or each.size <= _MOST_BYTES)
            found = list(islice(small, MOST_ITEMS))
            first[:] = first or found
            now = {each.id: each for each in found}
            return (now.get(each.id, each) for each in first)

        def read(self, items: Sequence[Item]) -> Iterator[Item | ItemError]:
            for full in self.source.read(items):
                if isinstance(full, Item):
                    cut = [Attachment(a.name, partial(_start_of, a)) for a in full.attachments]
                    full = replace(full, attachments=cut)
                yield full

        def close(self) -> None:
            self.source.close()

    return Glimpse


def _start_of(attachment: Attachment) -> Iterator[bytes]:
    """A scan may not know how large it is."""
    room = _MOST_BYTES
    for chunk in attachment.chunks():
        yield chunk[:room]
        if (room := room - len(chunk)) <= 0:
            return
