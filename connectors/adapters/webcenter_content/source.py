"""The search says which items there are, and the database what they are like."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property

from connectors.adapter import Adapter
from connectors.adapters.webcenter_content.items import Items, Unreleased
from connectors.adapters.webcenter_content.services import Services
from connectors.adapters.webcenter_content.settings import ContentSettings
from connectors.description import Description, Store
from connectors.errors import ItemError, Retry, stopping
from connectors.item import Item, Unseen
from connectors.spool import open_spool
from connectors.values import fingerprint

_SCOPE = ("username", "query", "sync_field", "sync_values")


class ContentAdapter(Adapter):
    """The documents of Oracle WebCenter Content."""

    Settings = ContentSettings

    @cached_property
    def services(self) -> Services:
        return Services(self.settings)

    @cached_property
    def items(self) -> Items:
        with stopping():
            return Items(self.services, self.settings)

    @cached_property
    def _disputed(self) -> set[str]:
        """Casefolded names that the search lists, and that the database did not give."""
        return set()

    def check(self) -> str:
        fields = self.items.fields
        with stopping():
            # A faulty `query` or `date_format` shows on the first item.
            if first := next(self.services.search(self.settings["query"]), None):
                fields.typed({name: first.get(name, "") for name in ("dCreateDate", "dInDate")})
        return f"WebCenter Content at {self.settings['url']}, as {self.settings['username']}"

    def describe(self) -> Description:
        return Description([self.items.type()], metadata={"system": "webcenter-content"})

    def store(self) -> Store:
        url = self.settings["url"]
        return Store(url, url, fingerprint([self.settings[name] for name in _SCOPE]))

    def scan(self) -> Iterator[Item | Unseen]:
        self._disputed.clear()
        with closing(open_spool("CREATE TABLE seen (name PRIMARY KEY)")) as spool, stopping():
            for row in self.services.search(self.settings["query"]):
                if self.items.is_unflagged(row):
                    continue
                name, mark = row["dDocName"], "INSERT OR IGNORE INTO seen VALUES (?)"
                if spool.execute(mark, [name.casefold()]).rowcount:
                    yield from self._look(name, listed=True)

    def rescan(self, ids: Iterable[str]) -> Iterator[Item | Unseen]:
        """The index lacks an item while it is revised or rebuilt, so the database is asked."""
        for id in ids:
            yield from self._look(id, listed=id.casefold() in self._disputed)

    def _look(self, name: str, *, listed: bool) -> Iterator[Item | Unseen]:
        try:
            if item := self.items.fetch(name):
                yield replace(item, attachments=[])
        except Retry:
            raise
        except ItemError as fault:
            # Other failures share the code for "not released", so the search has to agree.
            if listed or not isinstance(fault, Unreleased):
                self._disputed.add(name.casefold())
                yield Unseen(name, str(fault))

    def read(self, items: Sequence[Item]) -> Iterator[Item | ItemError]:
        for item in items:
            try:
                yield self.items.fetch(item.id) or ItemError(
                    "It has expired or lost its flag since the scan."
                )
            except ItemError as fault:
                yield fault

    def identity(self, item: Item) -> str:
        """One that gets its flag back takes over the orphan that it left."""
        return item.id

    def close(self) -> None:
        self.services.http.close()
