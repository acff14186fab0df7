"""Reading Sites, for comparisons, mirrors and object types."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from connectors.adapter import Adapter
from connectors.adapters.webcenter_sites.assets import Assets
from connectors.adapters.webcenter_sites.session import Bean
from connectors.adapters.webcenter_sites.settings import SitesSettings
from connectors.description import Description, Store
from connectors.errors import ItemError, Stop
from connectors.http import Rejected
from connectors.item import Item, Unseen
from connectors.values import fingerprint

_SCOPE = ("username", "sites", "types", "name_prefix")


class SitesSource(Adapter):
    Settings = SitesSettings

    @cached_property
    def assets(self) -> Assets:
        return Assets(self.settings)

    def check(self) -> str:
        return f"WebCenter Sites at {self.settings['url']}: {', '.join(self.assets.schema.names)}"

    def describe(self) -> Description:
        return self.assets.schema.describe()

    def store(self) -> Store:
        url = self.settings["url"]
        return Store(url, url, fingerprint([self.settings[name] for name in _SCOPE]))

    def scan(self) -> Iterator[Item | Unseen]:
        try:
            for type in self.settings["types"]:
                yield from self._scanned(self.assets.listing(type, self.assets.prefix))
        except Rejected as fault:
            raise Stop(f"{fault} Check `search_engine`.") from None

    def rescan(self, ids: Iterable[str]) -> Iterator[Item | Unseen]:
        for id in ids:
            yield from self._scanned(self.assets.look(id, self.assets.prefix))

    def _scanned(self, found: Iterable[tuple[str, Bean | ItemError]]) -> Iterator[Item | Unseen]:
        for id, bean in found:
            if isinstance(bean, ItemError):
                yield Unseen(id, str(bean))
            else:
                yield replace(self.assets.item(bean), attachments=[])

    def read(self, items: Sequence[Item]) -> Iterator[Item | ItemError]:
        for item in items:
            try:
                bean = self.assets.fetch(item.id)
                yield self.assets.item(bean) if bean else ItemError("It has been deleted.")
            except ItemError as fault:
                yield fault

    def close(self) -> None:
        self.assets.session.close()
