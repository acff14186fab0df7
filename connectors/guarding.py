"""What stands between a source's adapter and the rest of Motion, for its connector's own keys."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from connectors.adapter import Adapter
from connectors.description import Description, Store, Tag
from connectors.errors import ItemError, Refused
from connectors.item import HIDDEN, Item, Unseen
from connectors.mentions.website import Website
from connectors.scripting import ScriptCall, ScriptResult
from connectors.sensitive import Sensitive, is_keyed, keyed
from connectors.traits import Traits
from connectors.values import Value


class Guarded(Adapter):
    """Marks the description, keys stamps as the catalog does, and keeps queries off the values.

    Items still come in clear. Whoever stores or shows one hides it first.
    """

    def __init__(self, adapter: Adapter, marks: Sequence[str], site: Website | None = None) -> None:
        super().__init__(adapter.settings, adapter.tag, adapter.options)
        self.adapter, self.marks, self.site = adapter, marks, site or Website()
        self.default_tag = adapter.default_tag  # type: ignore[misc]
        self._sensitive = Sensitive(marks)
        self._allow = cache(self._check_query)

    @property
    def logs_contents(self) -> bool:  # type: ignore[override]
        return self.adapter.logs_contents

    def describe(self) -> Description:
        described = self.site.describe(self.adapter.describe())
        sensitive = self._sensitive = Sensitive(self.marks, described)
        sensitive.check()
        return sensitive.described()

    def read(self, items: Sequence[Item]) -> Iterator[Item | ItemError]:
        handed = [_without_hidden(item) if is_keyed(item.stamp) else item for item in items]
        for scanned, full in zip(items, self.adapter.read(handed), strict=True):
            yield _as_read(scanned, full) if is_keyed(scanned.stamp) else full

    def select(self, sql: str) -> Iterator[Value]:
        self._allow(sql)
        return self.adapter.select(sql)

    def look_up(self, sql: str, parameters: Mapping[str, Value]) -> list[Value]:
        self._allow(sql)
        return self.adapter.look_up(sql, parameters)

    def _check_query(self, sql: str) -> None:
        if name := self.adapter.exposed_by(sql, self.marks):
            raise Refused(
                f"The query could read {name}, which is sensitive. Name only other columns, "
                "with no * and no whole rows."
            )
        if self.marks:
            # A misspelt mark would protect nothing.
            self.describe()

    def remarks(self) -> list[str]:
        return list(dict.fromkeys(map(self._sensitive.withhold, self.adapter.remarks())))

    def has_decimal_commas(self) -> bool:
        return self.adapter.has_decimal_commas()

    def traits(self) -> Traits:
        return self.adapter.traits()

    def run_script(self, call: ScriptCall) -> ScriptResult:
        return self.adapter.run_script(call)

    def foresee(self, method: str, calls: Iterable[tuple[Any, ...]]) -> None:
        self.adapter.foresee(method, calls)

    def check(self) -> str:
        return self.adapter.check()

    def store(self) -> Store:
        return self.adapter.store()

    def scan(self) -> Iterator[Item | Unseen]:
        return self.adapter.scan()

    def rescan(self, ids: Iterable[str]) -> Iterator[Item | Unseen]:
        return self.adapter.rescan(ids)

    def position(self) -> str:
        return self.adapter.position()

    def changed(self, since: str, until: str) -> Collection[str] | None:
        return self.adapter.changed(since, until)

    def identity(self, item: Item) -> str | None:
        return self.adapter.identity(item)

    def could_see(self, id: str) -> bool:
        return self.adapter.could_see(id)

    def tags(self) -> list[Tag]:
        return self.adapter.tags()

    def pin(self) -> str:
        return self.adapter.pin()

    def close(self) -> None:
        self.adapter.close()


def _hidden(item: Item) -> list[str]:
    return [name for name in item.deferred or () if item.attributes.get(name) == HIDDEN]


def _without_hidden(item: Item) -> Item:
    """An adapter may build on the item that it is handed, and HIDDEN must not reach a target."""
    hidden = _hidden(item)
    return replace(item, attributes={n: v for n, v in item.attributes.items() if n not in hidden})


def _as_read(scanned: Item, full: Item | ItemError) -> Item | ItemError:
    hidden = _hidden(scanned)
    if isinstance(full, ItemError):
        full.args = (Sensitive(hidden).withhold(str(full)),)
        return full
    if is_keyed(full.stamp) and (lacking := [n for n in hidden if n not in full.attributes]):
        return ItemError(
            f"The adapter does not read {lacking[0]} again, and the catalog does not hold it. "
            "It cannot be sensitive on this connector."
        )
    return replace(full, stamp=keyed(full.stamp))
