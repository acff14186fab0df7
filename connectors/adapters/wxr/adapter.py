"""An export as a source."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from connectors.adapter import Adapter
from connectors.adapters.wordpress import audience
from connectors.adapters.wxr.index import Index
from connectors.adapters.wxr.items import Items
from connectors.adapters.wxr.media import Media
from connectors.adapters.wxr.settings import WxrSettings
from connectors.description import Description, Store
from connectors.errors import ItemError, Retry
from connectors.item import Item, Unseen

_PARTIAL = (
    "This export holds only a part of the site. What it lacks counts as deleted only if the one "
    "before had the same types, author, category, status and months."
)


class WxrAdapter(Adapter):
    """A WordPress export file, with its media."""

    Settings = WxrSettings
    _index: Index | None = None
    _store: Store | None = None
    _remarks: Sequence[str] = ()

    @cached_property
    def path(self) -> Path:
        return Path(os.path.realpath(self.settings["path"]))

    @cached_property
    def media(self) -> Media:
        return Media(self.settings)

    def index(self) -> Index:
        """Opened again only if a file has changed."""
        if self._index and not self._index.export.is_current():
            self._forget()
        self._index = self._index or Index(self.path)
        return self._index

    def check(self) -> str:
        outline = self.index().outline
        self.media.check()
        of = f" of {outline.site}" if outline.site else ""
        return " ".join(f"WordPress export{of}, {sum(outline.counts.values()):,} items".split())

    def describe(self) -> Description:
        return self.index().outline.describe()

    def store(self) -> Store:
        """The store is the site, whatever its next export is called."""
        outline = self.index().outline
        location = f"an export of {outline.site_name}" if outline.site else str(self.path)
        self._store = Store(location, "wxr", outline.scope, str(self.path))
        return self._store

    def scan(self) -> Iterator[Item | Unseen]:
        told, index = self._store, self.index()
        if told not in (None, self.store()):
            raise Retry(f"{self.path} was replaced as the scan began. Scan it again.")
        self.media.check()
        yield from audience.settled(self._items(index), index.outline.describe())

    def _items(self, index: Index) -> Iterator[Item]:
        items = Items(index, self.media, self.settings)
        for entry in index.entries:
            item, fault = items.make(entry)
            if fault:
                items.findings.add("Media whose files are not to be had", item.id)
            item.attachments = []
            yield item
        partial = [_PARTIAL] if index.outline.is_partial else []
        self._remarks = [*index.outline.remarks, *partial, *items.findings.lines()]

    def remarks(self) -> list[str]:
        return list(self._remarks)

    def read(self, items: Sequence[Item]) -> Iterator[Item | ItemError]:
        index = self.index()
        maker = Items(index, self.media, self.settings)
        for scanned in items:
            if entry := index.entries.get(scanned.id):
                item, fault = maker.make(entry)
                audience.carry_over(scanned, item)
                yield fault or item
            else:
                yield ItemError(f"{self.path.name} no longer has this item.")

    def close(self) -> None:
        self._forget()
        self.media.close()

    def _forget(self) -> None:
        if self._index:
            self._index.close()
        self._index = None
