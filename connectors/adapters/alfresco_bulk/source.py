"""A bulk import folder as a source."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import groupby
from operator import itemgetter

from connectors.adapter import Adapter
from connectors.adapters.alfresco_bulk import names, sidecars
from connectors.adapters.alfresco_bulk.files import Files
from connectors.adapters.alfresco_bulk.items import Group
from connectors.adapters.alfresco_bulk.listing import Listing
from connectors.adapters.alfresco_bulk.properties import (
    ASPECTS,
    FIELDS,
    NAME,
    Properties,
)
from connectors.adapters.alfresco_bulk.settings import AlfrescoBulkSettings
from connectors.adapters.filesystem import items as file_items
from connectors.adapters.filesystem.folders import check_id, lineage, split
from connectors.adapters.filesystem.reshaped import OWN
from connectors.description import Attribute, Description, ItemType, Store
from connectors.documents import vocabulary
from connectors.documents.vocabulary import DOCUMENT, FOLDER
from connectors.errors import ItemError, Stop
from connectors.findings import Findings
from connectors.item import Item, Unseen

_OF_FILES = [each for each in file_items.ITEM_TYPES[0].attributes if each.name in OWN]


class AlfrescoBulkSource(Adapter):
    Settings = AlfrescoBulkSettings

    @cached_property
    def files(self) -> Files:
        """The same folder, file by file."""
        settings = {"include": [], "metadata": None} | {
            name: self.settings[name] or [] for name in ("path", "exclude")
        }
        return Files(settings, transfer=self.transfer)

    @cached_property
    def properties(self) -> Properties:
        return Properties(self.settings)

    @cached_property
    def _findings(self) -> Findings:
        return Findings()

    @cached_property
    def _listing(self) -> Listing:
        return Listing(self.files.folders)

    def check(self) -> str:
        return self.files.check()

    def store(self) -> Store:
        return self.files.store()

    def describe(self) -> Description:
        """No model says which properties there are, so this reads the sidecars."""
        keys = {"type", ASPECTS, *([] if self.transfer else self._keys())} - {*FIELDS, "separator"}
        found = [self.properties.describe(key) for key in sorted(keys)]

        def attributes(shared: list[Attribute]) -> list[Attribute]:
            return list({each.name: each for each in [*shared, *found, *_OF_FILES]}.values())

        known = [a for a in vocabulary.DOCUMENT_ATTRIBUTES if a.name != vocabulary.FILE_NAME]
        types = [
            ItemType(FOLDER, attributes(vocabulary.FOLDER_ATTRIBUTES), container=True),
            ItemType(DOCUMENT, attributes(known)),
        ]
        metadata = self.files.describe().metadata | {"system": "alfresco-bulk"}
        return Description(types, vocabulary.REFERENCE_TYPES, metadata)

    def _keys(self) -> set[str]:
        keys: set[str] = set()
        with suppress(Stop):
            for file in self.files.scan():
                if isinstance(file, Item) and names.role_of(file.name).is_sidecar:
                    # The scan reports what cannot be read.
                    with suppress(ItemError):
                        if file.type == file_items.FILE:
                            keys.update(sidecars.load(self._file(file.id)).entries)
        return keys

    def could_see(self, id: str) -> bool:
        return self.files.could_see(names.path_of(id)[0])

    def remarks(self) -> list[str]:
        return self._findings.lines()

    def scan(self) -> Iterator[Item | Unseen]:
        self.files.folders.close()
        self._findings = Findings()
        # Each folder's path on disk, and the path that the names in sidecars give it.
        waiting = [("", "")]
        with closing(Listing(self.files.folders)) as listing:
            while waiting:
                folder, named = waiting.pop()
                try:
                    listing.load(folder)
                except OSError as error:
                    if not folder:
                        raise Stop(f"Cannot list {self.files.root}: {error.strerror}.") from None
                    reason = str(file_items.failure("list", folder, error))
                    yield Unseen(folder + "/", reason, prefix=True)
                    continue
                for owner, members in listing.groups():
                    path = os.path.join(folder, owner)
                    if not self.files.could_see(path):
                        continue
                    for found in self._scan(path, members, named):
                        if isinstance(found, Item) and found.type == FOLDER and owner in members:
                            waiting.append((path, self._named(path, named)))
                        yield found

    def _scan(self, path: str, members: list[str], named: str) -> Iterator[Item | Unseen]:
        id = names.id_of(path)
        try:
            group = self._group(path, members, named, partial(self._remark, path))
        except ItemError as error:
            yield Unseen(id, str(error))
            yield from (Unseen(start, str(error), prefix=True) for start in (f"{id}@", f"{path}/"))
            return
        try:
            found = group.items(self.properties)
        except ItemError as error:
            found = [group.stand_in(error)]
            # So no sync deletes its versions, or takes the item for one that no longer matches.
            yield Unseen(f"{id}@", str(error), prefix=True)
        for item in found:
            item.attributes.pop("xattrs", None)
            yield replace(item, attachments=[])

    def _remark(self, path: str, finding: str) -> None:
        self._findings.add(finding, f"/{path}")

    def read(self, items: Sequence[Item]) -> list[Item | ItemError]:
        self.files.folders.close()
        found: dict[str, Item | ItemError] = {}
        wanted = sorted((*split(names.path_of(item.id)[0]), item.id) for item in items)
        for folder, inside in groupby(wanted, itemgetter(0)):
            found |= self._read_in(folder, [(owner, id) for _, owner, id in inside])
        return [found[item.id] for item in items]

    def _read_in(self, folder: str, wanted: list[tuple[str, str]]) -> dict[str, Item | ItemError]:
        try:
            named = self._enter(folder)
        except ItemError as error:
            return {id: error for _, id in wanted}
        found: dict[str, Item | ItemError] = {}
        for owner, of_owner in groupby(wanted, itemgetter(0)):
            failure, held = ItemError(f"/{os.path.join(folder, owner)} no longer has it."), {}
            try:
                held = {item.id: item for item in self._read_group(folder, owner, named)}
            except ItemError as error:
                failure = error
            found |= {id: held.get(id, failure) for _, id in of_owner}
        return found

    def _enter(self, folder: str) -> str:
        """List the folder, and give its path under the names in the sidecars."""
        named = ""
        for step in lineage(check_id(folder)) if folder else ():
            named = self._named(step, named)
        try:
            self._listing.load(folder)
        except OSError as error:
            raise file_items.failure("list", folder, error) from None
        return named

    def _read_group(self, folder: str, owner: str, named: str) -> list[Item]:
        if not (members := self._listing.group(owner)):
            return []
        group = self._group(os.path.join(folder, owner), members, named, lambda finding: None)
        return group.items(self.properties)

    def _group(
        self, path: str, members: list[str], named: str, remark: Callable[[str], None]
    ) -> Group:
        files = [self._file(os.path.join(split(path)[0], name)) for name in members]
        return Group(path, files, named, remark)

    def _named(self, folder: str, above: str) -> str:
        """A folder's path, with the name that its sidecar gives it. A fault there is its own."""
        name = split(folder)[1]
        with suppress(ItemError):
            if (file := self._file(folder + names.SIDECAR)).type == file_items.FILE:
                entries = sidecars.load(file).entries
                named = sidecars.Sidecar({NAME: entries[NAME]} if NAME in entries else {})
                name = self.properties.read(named).get(NAME) or name
        return f"{above}/{name}"

    def _file(self, path: str) -> Item:
        if not (file := self.files.at(path)):
            raise ItemError(f"/{path} has just gone.")
        return file

    def close(self) -> None:
        if listing := self.__dict__.pop("_listing", None):
            listing.close()
        self.files.close()
