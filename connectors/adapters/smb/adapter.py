from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from connectors.adapters.filesystem.items import SYMLINK
from connectors.adapters.smb.settings import SmbSettings
from connectors.adapters.storage.backend import Backend
from connectors.adapters.storage.target import StorageAdapter
from connectors.documents.permissions import EVERYONE, READ, Entry
from connectors.errors import ItemError, Unsupported
from connectors.extras import require
from connectors.item import Item, Unseen

if TYPE_CHECKING:
    from connectors.adapters.smb.backend import SmbBackend
    from connectors.conformance import Samples


class SmbAdapter(StorageAdapter):
    """A Windows or Samba share, with each item's owner and access list."""

    Settings = SmbSettings
    backend: "SmbBackend"
    _with_streams = 0

    def connect(self) -> Backend:
        require("smbprotocol", "smb")
        from connectors.adapters.smb.backend import SmbBackend

        return SmbBackend(self.settings, is_target=bool(self.transfer))

    def scan(self) -> Iterator[Item | Unseen]:
        self._with_streams = 0
        for found in super().scan():
            self._with_streams += isinstance(found, Item) and "streams" in found.attributes
            yield found

    def remarks(self) -> list[str]:
        if not self._with_streams:
            return super().remarks()
        return [
            *super().remarks(),
            f"Files with alternate data streams, which Motion does not copy: "
            f"{self._with_streams:,}. The attribute `streams` names them.",
        ]

    def read(self, items: Sequence[Item]) -> list[Item | ItemError]:
        self.backend.forget()
        return [
            _unfollowed(found) if isinstance(found, Item) and found.type == SYMLINK else found
            for found in super().read(items)
        ]

    def find(self, ids: Sequence[str]) -> Mapping[str, Item | ItemError]:
        self.backend.forget()
        return super().find(ids)

    def samples(self) -> "Samples":
        samples, backend = super().samples(), self.backend
        if not (backend.keeps_lists and (own := backend.principals.own_entry())):
            return samples
        wide = [str(own), str(Entry.allow(EVERYONE, "", READ))]
        return replace(samples, lists=[[str(own)], wide], closed=[str(own)])


def _unfollowed(link: Item) -> Unsupported:
    """Where it leads means nothing on another system."""
    if leads := link.attributes.get("link_target"):
        return Unsupported(f"It is a DFS link, and Motion follows none. Copy {leads} by itself.")
    return Unsupported("It is a link or a junction, and Motion follows none.")
