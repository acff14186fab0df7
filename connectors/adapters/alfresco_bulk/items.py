"""A folder, or a document and its earlier versions, as items."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any

from connectors import values
from connectors.adapters.alfresco_bulk import modes, sidecars
from connectors.adapters.alfresco_bulk.history import Remark, Version, history_of
from connectors.adapters.alfresco_bulk.names import id_of, role_of
from connectors.adapters.alfresco_bulk.properties import (
    ASPECTS,
    FIELDS,
    NAME,
    OF_ONE_VERSION,
    VERSION_TYPE,
    Properties,
    attribute_name,
)
from connectors.adapters.filesystem.folders import split
from connectors.adapters.filesystem.items import FILE, modified_ns
from connectors.documents import vocabulary
from connectors.documents.vocabulary import CONTENT, DOCUMENT, FOLDER, PARENT, PREVIOUS_VERSION
from connectors.errors import ItemError
from connectors.item import Attachment, Item, Reference
from connectors.values import Value

_FOLDER_TYPES = ("cm:folder", "cm:systemfolder")


class Group:
    """The files that belong to one name, as the filesystem adapter reads them."""

    def __init__(self, path: str, files: Sequence[Item], folder_path: str, remark: Remark) -> None:
        """`folder_path` is that of the folder above, under the names that sidecars give."""
        self.id, (self.folder, self.name) = id_of(path), split(path)
        self.files = sorted(files, key=attrgetter("name"))
        self.folder_path, self.remark = folder_path, remark
        self.main = next((file for file in files if file.name == self.name), self.files[0])
        self.access = modes.access_to(self.main, files)

    def items(self, properties: Properties) -> list[Item]:
        """Oldest first. Raises ItemError, since versions can be neither placed nor completed
        without each other's sidecars."""
        if odd := next((file for file in self.files if file.type not in (FILE, FOLDER)), None):
            raise ItemError(f"{odd.path} is a link, pipe or device, which Motion does not follow.")
        history = history_of(self.name, self.files, self.remark)
        if self.main.type == FOLDER and len(history) > 1:
            self.remark("Folders have no versions, so their numbered sidecars are left out")
            history = history[-1:]
        states = list(_states(history, properties))
        name = states[-1].get(NAME) or self.name
        has_content = any(version.content for version in history)
        names_a_folder = not has_content and states[-1].get("type") in _FOLDER_TYPES
        if self.main.type == FOLDER or names_a_folder:
            return [self._folder(name, history[-1], states[-1])]
        self._review(history, properties.settings)
        items: list[Item] = []
        content = None
        for version, state in zip(history, states, strict=True):
            content = version.content or content
            item = self._document(name, version, content, state)
            if items:
                item.references.append(Reference(PREVIOUS_VERSION, items[-1].id))
            if version is not history[-1]:
                item.id, item.version_of = vocabulary.version_id(self.id, version.key), self.id
            items.append(_stamped(item, content))
        return items

    def stand_in(self, error: ItemError) -> Item:
        """What a scan gives for a group that `read` will refuse."""
        kind = FOLDER if self.main.type == FOLDER else DOCUMENT
        item = self._item(kind, self.name, self.main, {})
        return replace(item, stamp=values.fingerprint([str(error), *(f.stamp for f in self.files)]))

    def _review(self, history: Sequence[Version], settings: Mapping[str, Any]) -> None:
        if not any(version.content for version in history):
            if settings["without_content"] == "fail":
                raise ItemError(
                    f"{self.main.path} has no content file {self.name!r} beside it. Put that "
                    "there, or set `without_content: empty`."
                )
        elif not history[0].content:
            self.remark("The first version has no content file, so it is empty")
        if history[-1].number:
            self.remark("No file is without a number, so the highest version is the document")
        if role_of(self.name).owner != self.name:
            self.remark("Named like a version or a sidecar, but read as a document of its own")

    def _folder(self, name: str, version: Version, state: Mapping[str, Value]) -> Item:
        item = self._item(FOLDER, name, self.main, state)
        if not version.content:
            # Whoever may read its sidecar may enter it.
            item.attributes["mode"] |= (item.attributes["mode"] & 0o444) >> 2
        # A folder's own time moves with its contents.
        steady = {name: value for name, value in item.attributes.items() if name != "mtime_ns"}
        item.stamp = values.fingerprint([item.path, steady, dict(state)])
        return item

    def _document(
        self, name: str, version: Version, content: Item | None, state: Mapping[str, Value]
    ) -> Item:
        item = self._item(DOCUMENT, name, version.content or version.sidecar or self.main, state)
        facts = item.attributes
        facts[vocabulary.MIME_TYPE] = vocabulary.mime_type_of(item)
        is_minor = str(state.get(VERSION_TYPE)).strip().upper() == "MINOR"
        facts[vocabulary.VERSION_MAJOR] = version.is_major and not is_minor
        if version.number:
            facts.setdefault(vocabulary.VERSION_LABEL, version.number)
        item.size = content.size if content else 0
        source = content.attachments[0].source if content else list
        item.attachments = [Attachment(CONTENT, source)]
        return item

    def _item(self, kind: str, name: str, dated: Item, state: Mapping[str, Value]) -> Item:
        given = {key: value for key, value in state.items() if value is not None}
        fields = {field: given.pop(key) for key, field in FIELDS.items() if key in given}
        item = Item(
            **{"modified": dated.modified} | fields | {"name": name},
            id=self.id,
            type=kind,
            stamp="",
            path=f"{self.folder_path}/{name}",
            attributes={attribute_name(key): value for key, value in given.items()} | self.access,
            references=[Reference(PARENT, id_of(self.folder))] if self.folder else [],
        )
        item.attributes["mtime_ns"] = modified_ns(item if "modified" in fields else dated)
        return item


def _states(history: Sequence[Version], properties: Properties) -> Iterator[dict[str, Value]]:
    """Each version's properties. As in Alfresco, a sidecar adds to those before it."""
    state: dict[str, Value] = {}
    for version in history:
        given = properties.read(sidecars.load(version.sidecar)) if version.sidecar else {}
        if aspects := [*(state.get(ASPECTS) or ()), *(given.get(ASPECTS) or ())]:
            given[ASPECTS] = list(dict.fromkeys(aspects))
        state = {key: value for key, value in state.items() if key not in OF_ONE_VERSION} | given
        yield state


def _stamped(item: Item, content: Item | None) -> Item:
    item.stamp = values.fingerprint([item.record(), content and content.stamp])
    return item
