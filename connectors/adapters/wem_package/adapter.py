import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property, partial

from connectors import text, values
from connectors.adapter import Adapter
from connectors.adapters.wem_package.index import Index
from connectors.adapters.wem_package.items import Items
from connectors.adapters.wem_package.packages import open_package
from connectors.adapters.wem_package.settings import WemPackageSettings
from connectors.description import Description, Store
from connectors.documents.vocabulary import CONTENT
from connectors.errors import ItemError
from connectors.item import Attachment, Item, Unseen


class WemPackageAdapter(Adapter):
    """An export package of OpenText Web Experience Management, as a folder or a ZIP file."""

    Settings = WemPackageSettings

    @cached_property
    def _opened(self) -> ExitStack:
        return ExitStack()

    @cached_property
    def index(self) -> Index:
        keep, limit = self._opened.enter_context, self.settings["max_expansion"]
        paths = [self.settings["path"], *self.settings["updates"]]
        packages = [keep(closing(open_package(path, limit))) for path in paths]
        return keep(closing(Index(packages, self.settings)))

    @cached_property
    def items(self) -> Items:
        return Items(self.index.objects, self.settings)

    def check(self) -> str:
        return f"WEM package {self.settings['path']}, with {len(self.describe().item_types)} types"

    def describe(self) -> Description:
        return self.index.description

    def store(self) -> Store:
        """A package holds what somebody chose to export, so another choice is another scope."""
        path = os.path.realpath(self.settings["path"])
        extent = "" if self.settings["complete"] else self.index.extent
        return Store(path, "package", values.fingerprint(extent), path)

    def remarks(self) -> list[str]:
        return self.index.remarks

    def scan(self) -> Iterator[Item | Unseen]:
        bulky = {
            kind.name: {each.name for each in kind.attributes if each.deferred}
            for kind in self.describe().item_types
        }
        for object in self.index.objects:
            item, _, faults = self.items.build(object)
            deferred = sorted(bulky[item.type] & item.attributes.keys())
            attributes = {n: value for n, value in item.attributes.items() if n not in deferred}
            yield replace(item, attributes=attributes, deferred=deferred or None, body=None)
            if faults and not object.fault:
                # So no sync takes the item for one that no longer matches.
                yield Unseen(item.id, f"{object.place}: {' '.join(faults)}")

    def read(self, items: Sequence[Item]) -> list[Item | ItemError]:
        return [self._read(item.id) for item in items]

    def _read(self, id: str) -> Item | ItemError:
        if not (object := self.index.objects.get(id)):
            return ItemError("It is no longer in the package.")
        item, _, faults = self.items.build(object)
        if faults:
            return ItemError(f"{object.place}: {' '.join(faults)}")
        if object.file:
            source = partial(self.index.packages[object.package].chunks, text.unescape(object.file))
            item.attachments = [Attachment(CONTENT, source, object.size, object.sha256)]
        return item

    def close(self) -> None:
        self._opened.close()
        for name in ("index", "items"):
            self.__dict__.pop(name, None)
