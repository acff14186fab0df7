"""Content Server as a target."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from connectors.adapter import Target
from connectors.adapters.opentext import (
    deleting,
    differences,
    given,
    nodes,
    parts,
    placing,
    restoring,
    vocabulary,
)
from connectors.adapters.opentext.drafting import KEPT_ANYWAY, Drafter
from connectors.adapters.opentext.importing import Importer
from connectors.adapters.opentext.items import split_id
from connectors.adapters.opentext.source import OpenTextSource
from connectors.adapters.opentext.staging import Staging
from connectors.adapters.opentext.writer import Writer
from connectors.description import Capabilities
from connectors.documents import vocabulary as shared
from connectors.documents.narrowing import STILL_OPEN
from connectors.documents.permissions import RIGHTS
from connectors.errors import ItemError, Retry, Stop, Unsupported
from connectors.item import COLUMNS, Item, Unseen
from connectors.values import Value
from connectors.writing import Change, Written

if TYPE_CHECKING:
    from connectors.conformance import Samples

T = TypeVar("T")
_HELD_AS = {vocabulary.COMPOUND: shared.FOLDER, vocabulary.EMAIL: shared.DOCUMENT}
# The filesystem's ways of saying what the item's name, content and time say too.
_RESTATED = {"extension", "size", "mtime_ns", "folder_access", "folder_gates"}


class OpenTextAdapter(OpenTextSource, Target):
    """Documents, versions and folders in OpenText Content Server."""

    capabilities = Capabilities(references=True, versions=True, chooses_ids=True, unique_names=True)

    @cached_property
    def importer(self) -> Importer:
        assert self.transfer is not None
        drafter = Drafter(self.server, self.options, self.transfer)
        staging = Staging(self.server, self.transfer.mark, is_strict=self.transfer.keep_permissions)
        writer = Writer(self.server, self.options, staging)
        return Importer(
            writer, drafter, self.items, placing.Places(self.items, drafter.from_opentext)
        )

    # Looking

    @classmethod
    def faults(cls, attributes: Mapping[str, Value]) -> dict[str, str]:
        return given.faults(attributes)

    def review(self) -> list[str]:
        if not self._placeless:
            return []
        return [
            f"Content Server has no place for {', '.join(self._placeless)}. "
            "To keep any of them, map it to a category's attribute by a rule."
        ]

    @cached_property
    def _placeless(self) -> list[str]:
        assert self.transfer is not None
        placed = vocabulary.placed_names(self.categories()) | {*COLUMNS, *_RESTATED}
        source = self.transfer.source
        names = {a.name for kind in source.item_types for a in kind.attributes if a.kind != "bytes"}
        # Those with a # are a category's or a physical item's, maybe under another server's id.
        return sorted(n for n in names if n.casefold() not in placed and "#" not in n)

    def expect(self, items: Sequence[Item]) -> None:
        self.importer.writer.forget()

    def place(self, change: Change) -> str:
        self.importer.drafter.foresee(change)
        return self.importer.places.place(change)

    def fold(self, target_id: str) -> str:
        return target_id if self.settings["case_sensitive_names"] else target_id.lower()

    def find(self, ids: Sequence[str]) -> dict[str, Item | ItemError]:
        return self._each(ids, self.items.find)

    def digest(self, ids: Sequence[str]) -> dict[str, str | ItemError]:
        def digest(id: str) -> str | None:
            node = self.items.node_of(id)
            return self.items.digest(node, split_id(id)[1]) if node else None

        return self._each(ids, digest)

    def compare(self, change: Change) -> list[str]:
        assert change.existing is not None
        importer, (id, number) = self.importer, split_id(change.existing.id)
        node, draft = self.server.nodes.require(id), importer.drafter.of(change)
        previous = placing.previous_in(change, node)
        return differences.in_all(importer.writer, node, draft, number, previous)

    def can_update(self, change: Change) -> bool:
        if change.existing is None or given.SAVED in change.item.attributes:
            return True
        try:
            kind = given.kind_of(change, self.importer.drafter.from_opentext)
        except Unsupported:
            return False
        return kind == vocabulary.PHYSICAL or _HELD_AS.get(kind, kind) == change.existing.type

    def could_write(self, item: Item) -> bool:
        """Earlier versions and parts go only with their document."""
        if str(item.attributes.get(shared.DESCRIPTION)).startswith(parts.MARK):
            return False
        own = (vocabulary.SHORTCUT, vocabulary.URL) if self.importer.drafter.from_opentext else ()
        return item.type in (shared.FOLDER, shared.DOCUMENT, *own) and not item.version_of

    def wrote_last(self, found: Item) -> bool:
        ids = {self.server.id_of(""), *self.server.impersonated}
        return found.modifier in map(self.server.members.name_of, ids)

    def is_too_open(self, change: Change) -> bool:
        return self.importer.is_too_open(change)

    def keeps_anyway(self) -> Collection[str]:
        return KEPT_ANYWAY

    def stores(self, change: Change, field: str) -> bool:
        return field == "path" and given.Given(change.item.attributes)["ParentFolder"] is None

    def originals(self, items: Sequence[Item]) -> list[Item | ItemError]:
        return [_outcome(partial(restoring.original, self.items, item.id)) for item in items]

    def versions(self, id: str) -> list[Item]:
        numbers = self.server.nodes.require(split_id(id)[0]).numbers
        return [self.items.in_full(shared.version_id(id, number))[1] for number in numbers]

    def clues(self, changes: Sequence[Change]) -> list[str]:
        return list(map(self.importer.places.clue, changes))

    def recognise(self, clues: Sequence[str]) -> list[list[Item]]:
        self.server.impersonated |= placing.creators_in(clues)
        return self.importer.places.recognise(clues)

    def mend(self, clues: Sequence[str]) -> None:
        self.server.impersonated |= placing.creators_in(clues)

    # Writing

    def write(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        importer, told = self.importer, {*self._placeless, *_RESTATED}
        importer.writer.forget()
        return [importer.attempt(partial(importer.write, change, told)) for change in changes]

    def restore(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        importer = self.importer
        importer.writer.forget()
        return [importer.attempt(partial(restoring.restore, importer, each)) for each in changes]

    def restrict(self, changes: Sequence[Change]) -> list[str]:
        self.importer.writer.forget()
        outcomes = (_outcome(partial(self.importer.restrict, change)) for change in changes)
        return [each if isinstance(each, str) else f"{STILL_OPEN} {each}" for each in outcomes]

    def delete(self, items: Sequence[Item]) -> list[ItemError | None]:
        self.importer.writer.forget()
        return [_outcome(partial(deleting.delete, self.items, item)) for item in items]

    def sweep(self) -> None:
        try:
            self.importer.writer.staging.sweep()
        except ItemError as error:
            raise Stop(f"Cannot remove Motion's staging folder from the root. {error}") from None

    def end(self, missing: Iterable[Unseen]) -> list[str]:
        if self.importer.writer.staging.is_used:
            self.sweep()
        return []

    def close(self) -> None:
        if "importer" in vars(self):
            # Otherwise the end of the execution sweeps.
            with suppress(Stop):
                self.end(())
        super().close()

    # Selftest

    def samples(self) -> "Samples":
        from connectors.conformance import document_samples

        own = f"allow:user:{self.server.session.account['name']}:{','.join(RIGHTS)}"
        return document_samples(lists=[[own], ["allow:everyone::read", own]])

    def make_scratch(self, name: str) -> Mapping[str, Any]:
        body = {"type": nodes.FOLDER, "parent_id": self.settings["root"], "name": name}
        try:
            made = self.server.session.send("POST", "v2/nodes", body)
        except ItemError as error:
            raise Stop(f"Cannot make the folder {name!r}. {error}") from None
        return {"root": made["results"]["data"]["properties"]["id"]}

    def remove_scratch(self, name: str) -> None:
        try:
            if id := self.server.tree.child(self.settings["root"], name):
                Staging(self.server, "").remove(id)
        except ItemError as error:
            raise Stop(f"Cannot remove the folder {name!r}. {error}") from None

    def _each(
        self, ids: Sequence[str], look: Callable[[str], T | None]
    ) -> dict[str, T | ItemError]:
        self.server.tree.forget()
        found = {id: _outcome(partial(look, id)) for id in ids}
        for result in found.values():
            # Nothing can be decided about an item while the server is out of reach.
            if isinstance(result, Retry):
                raise result
        return {id: result for id, result in found.items() if result is not None}


def _outcome(act: Callable[[], T]) -> T | ItemError:
    try:
        return act()
    except ItemError as error:
        return error
