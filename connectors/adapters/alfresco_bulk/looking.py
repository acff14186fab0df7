"""A bulk import folder as a target, as far as that changes nothing."""

import unicodedata
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import TypeVar

from connectors.adapter import Target
from connectors.adapters.alfresco_bulk import drafts, names
from connectors.adapters.alfresco_bulk.bundles import Bundle
from connectors.adapters.alfresco_bulk.drafts import Draft
from connectors.adapters.alfresco_bulk.properties import ASPECTS, RENAMED
from connectors.adapters.alfresco_bulk.source import AlfrescoBulkSource
from connectors.adapters.filesystem.folders import split
from connectors.adapters.filesystem.items import FILE, SPECIAL, SYMLINK
from connectors.documents import vocabulary
from connectors.documents.permissions import ACL
from connectors.documents.vocabulary import DOCUMENT, FOLDER, PREVIOUS_VERSION, is_folder
from connectors.errors import ItemError, Unsupported
from connectors.item import Item
from connectors.writing import Change, Transfer

T = TypeVar("T")


class AlfrescoBulkLookout(AlfrescoBulkSource, Target):
    transfer: Transfer

    def review(self) -> list[str]:
        source = self.transfer.source
        given = {each.name for kind in source.item_types for each in kind.attributes}
        given -= drafts.OF_FILES if self.files.from_files else set()
        notes = ["Alfresco's importer sets no permissions. Items inherit them where they arrive."]
        if lost := sorted(given & drafts.NOT_PROPERTIES - {ACL, vocabulary.VERSION_MAJOR}):
            notes.append(f"Alfresco's importer decides these itself: {', '.join(lost)}.")
        unknown = given - drafts.NOT_PROPERTIES - {*RENAMED.values(), ASPECTS}
        if bare := sorted(name for name in unknown if ":" not in name):
            notes.append(
                "Alfresco ignores properties that are not in its model. Give these a name such "
                f"as acme:{bare[0]} with a rule: {', '.join(bare)}."
            )
        kinds = {each.name for each in source.reference_types}
        if others := sorted(kinds - {each.name for each in vocabulary.REFERENCE_TYPES}):
            notes.append(f"The layout has no place for these references: {', '.join(others)}.")
        return notes

    def keeps_anyway(self) -> Collection[str]:
        return {ACL, *self.files.keeps_anyway()}

    def stores(self, change: Change, field: str) -> bool:
        return field == "path"

    def fold(self, target_id: str) -> str:
        """Alfresco ignores case, whatever this file system does."""
        return unicodedata.normalize("NFD", target_id).casefold()

    def place(self, change: Change) -> str:
        source = change.unshaped or change.item
        if self.files.from_files and source.type in (SYMLINK, SPECIAL):
            raise Unsupported("Alfresco has no place for links, sockets, pipes and devices.")
        id = names.id_of(drafts.path_for(change))
        if not source.version_of:
            return id
        self.files.folders.close()
        return vocabulary.version_id(id, self._number_for(change, Bundle(self.files, id)))

    def _number_for(self, change: Change, document: Bundle) -> int:
        """A version keeps its number. A new one comes after all that its document has."""
        source = change.unshaped or change.item
        if own := names.path_of(change.linked or "")[1]:
            return own
        is_delta, previous = source.version_of in change.links, self._previous(change)
        if previous is None:
            # For the plan alone: it is placed again when the version before it has arrived.
            return vocabulary.number_for(source.id) if is_delta else vocabulary.ordinal_of(source)
        numbers = document.numbers(max([previous, *document.replaced]))
        return next(n for n in numbers if not (is_delta and document.version(n).content))

    def _previous(self, change: Change) -> int | None:
        """The number of the version before it: 0 if it has none, None if that has not arrived."""
        id = vocabulary.referred(change.unshaped or change.item, PREVIOUS_VERSION)
        return names.path_of(change.links.get(id, ""))[1] if id else 0

    def find(self, ids: Sequence[str]) -> dict[str, Item | ItemError]:
        return self._of_each(ids, lambda held: held.item(self.properties))

    def digest(self, ids: Sequence[str]) -> dict[str, str | ItemError]:
        # What has arrived must be on disk, and whoever wrote it may not have flushed it.
        self.files.digest([names.files_of(*names.path_of(id))[1] for id in ids])
        return self._of_each(ids, lambda held: held.digest() if held.content else None)

    def _of_each(
        self, ids: Sequence[str], look: Callable[[Bundle], T | None]
    ) -> dict[str, T | ItemError]:
        self.files.folders.close()
        found: dict[str, T | ItemError] = {}
        for id in ids:
            try:
                if result := look(Bundle(self.files, id)):
                    found[id] = result
            except ItemError as error:
                found[id] = error
        return found

    def wrote_last(self, found: Item) -> bool:
        return self.files.is_half_done(names.files_of(*names.path_of(found.id))[0])

    def can_update(self, change: Change) -> bool:
        assert change.existing is not None
        return is_folder(change.existing) == is_folder(change.item, change.unshaped)

    def could_write(self, item: Item) -> bool:
        path, number = names.path_of(item.id)
        if number and number in Bundle(self.files, names.id_of(path)).replaced:
            return False
        is_ours = item.type in (FOLDER, DOCUMENT)
        return is_ours and self.files.could_write(replace(item, id=path, type=FILE))

    def compare(self, change: Change) -> list[str]:
        """Modification times, and permissions that are no wider, do not count."""
        assert change.existing is not None
        if not self.can_update(change):
            return [f"type (it is a {change.existing.type})"]
        held = Bundle(self.files, change.existing.id)
        wanted = Draft.of(change, split(held.owner)[1], self.transfer).texts
        texts = {key: entry.text for key, entry in held.metadata.entries.items()}
        keys = sorted((wanted.keys() | texts.keys()) - {"cm:modified"})
        differing = [key for key in keys if wanted.get(key) != texts.get(key)]
        return self._compare_content(change, held) + differing

    def _compare_content(self, change: Change, held: Bundle) -> list[str]:
        if not held.content:
            raise ItemError("It has just left the target.")
        # Rules and scripts may have replaced the content, so the scan's size says nothing.
        item = replace(self._as_content(change), size=held.content.size)
        return self.files.compare(Change(item, existing=held.content))

    def _as_content(self, change: Change) -> Item:
        """As the filesystem adapter takes it."""
        item = self.files.as_file(change)
        if is_folder(change.item, change.unshaped):
            return replace(item, type=FOLDER)
        if not (content := vocabulary.content_of(item)):
            raise ItemError("It has no attachment or body, and Alfresco needs a content file.")
        return replace(item, type=FILE, attachments=[content], body=None)

    def originals(self, items: Sequence[Item]) -> list[Item | ItemError]:
        found = self._of_each([item.id for item in items], self._original)
        return [found.get(item.id) or ItemError("It has just left the target.") for item in items]

    def _original(self, held: Bundle) -> Item | None:
        """The files as they are, byte for byte."""
        if not (item := held.item(self.properties)):
            return None
        if any(file.type == SPECIAL for file in held.files):
            raise ItemError("A socket, pipe or device cannot be saved.")
        saved = {"files": [file.record() for file in held.files], "unused": held.first_unused()}
        item.attributes = held.files[-1].attributes | saved
        item.attachments = [replace(a, name=f.name) for f in held.files for a in f.attachments]
        return item

    def versions(self, id: str) -> list[Item]:
        folder, owner = split(names.path_of(id)[0])
        self.files.folders.close()
        return self._read_group(folder, owner, self._enter(folder))
