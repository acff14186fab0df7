"""A CMIS repository as a target."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from connectors.adapter import Target
from connectors.adapters.cmis import acls, closing, deleting, drafts, placing, recognising
from connectors.adapters.cmis.browser import ALFRESCO
from connectors.adapters.cmis.items import checksum_of, content_of, digest_of, item_of
from connectors.adapters.cmis.schema import BASES, TYPE
from connectors.adapters.cmis.source import CmisSource
from connectors.adapters.cmis.tree import Node
from connectors.adapters.cmis.writer import Write
from connectors.description import Capabilities
from connectors.documents import narrowing, permissions
from connectors.documents.permissions import ACL, EVERYONE, READ, USER, Entry
from connectors.documents.vocabulary import DOCUMENT, FOLDER
from connectors.errors import Conflict, ItemError, Retry, Stop, Unsupported
from connectors.item import Item
from connectors.writing import Change, Transfer, Written

if TYPE_CHECKING:
    from connectors.conformance import Samples

_CHANGED = "It has just been changed on the target."


class CmisAdapter(CmisSource, Target):
    """Documents, versions and folders in a CMIS repository."""

    capabilities = Capabilities(references=True, versions=True, chooses_ids=True, unique_names=True)

    # Looking

    def review(self) -> list[str]:
        known = self.tree.schema.types[BASES[DOCUMENT]].get("propertyDefinitions", {})
        is_fixed = known.get("cmis:creationDate", {}).get("updatability", "readonly") == "readonly"
        made = "created and last changed" if is_fixed else "last changed"
        return [f"The repository records for itself when and by whom an item was {made}."]

    def expect(self, items: Sequence[Item]) -> None:
        self.tree.forget()

    def place(self, change: Change) -> str | None:
        drafts.require_holdable(change)
        return placing.place(self.tree, change)

    def fold(self, target_id: str) -> str:
        folds = target_id.startswith(placing.FREE) and self.browser.product == ALFRESCO
        return target_id.casefold() if folds else target_id

    def wrote_last(self, found: Item) -> bool:
        return self.browser.is_account(found.modifier)

    def is_too_open(self, change: Change) -> bool:
        assert self.transfer is not None
        assert change.existing is not None
        if (ceiling := narrowing.ceiling(change, self.transfer)) is None:
            return False
        found = self._locate(change.existing.id)
        return bool(found and closing.exceeds(found[0], change, self.transfer, ceiling))

    def keeps_anyway(self) -> Collection[str]:
        return (ACL, TYPE)

    def stores(self, change: Change, field: str) -> bool:
        return field == "path"

    def could_write(self, item: Item) -> bool:
        """Each update leaves an earlier version, which stays or goes with its document."""
        return not item.version_of

    def can_update(self, change: Change) -> bool:
        assert change.existing is not None
        return drafts.is_folder(change, self.tree.schema) == (change.existing.type == FOLDER)

    def find(self, ids: Sequence[str]) -> Mapping[str, Item | ItemError]:
        self.tree.forget()
        found: dict[str, Item | ItemError] = {}
        for id in ids:
            try:
                if not id.startswith(placing.FREE) and (held := self._locate(id)):
                    found[id] = item_of(*held)
            except ItemError as fault:
                found[id] = fault
        return found

    def digest(self, ids: Sequence[str]) -> Mapping[str, str | ItemError]:
        self.tree.forget()
        found: dict[str, str | ItemError] = {}
        for id in ids:
            try:
                if not id.startswith(placing.FREE) and (held := self._locate(id)):
                    found[id] = digest_of(*held, checksum_of(content_of(*held)))
            except ItemError as fault:
                found[id] = fault
        return found

    def compare(self, change: Change) -> list[str]:
        assert change.existing is not None
        if not (held := self._locate(change.existing.id)):
            raise Retry("It has just left the target.")
        return Write(change, self.tree, self.transfer).differences(*held)

    def originals(self, items: Sequence[Item]) -> Iterable[Item | ItemError]:
        self.tree.forget()
        for item in items:
            try:
                yield self._in_full(*self._unchanged(item))
            except ItemError as fault:
                yield fault

    def versions(self, id: str) -> Sequence[Item]:
        node = self.tree.require(id)
        return [self._in_full(node, ordinal) for ordinal in range(1, len(node.history) + 1)]

    def _in_full(self, node: Node, ordinal: int | None) -> Item:
        item = item_of(node, ordinal)
        item.attachments = list(filter(None, [content_of(node, ordinal)]))
        if node.history and not ordinal:
            item.attributes[drafts.HISTORY] = list(node.version_ids)
        if node.acl and ACL in item.attributes:
            item.attributes[drafts.OWN_ACES] = acls.recorded(node.acl.direct)
        return item

    def _unchanged(self, item: Item) -> tuple[Node, int | None]:
        held = self._locate(item.id)
        if not held or item_of(*held).stamp != item.stamp:
            raise Conflict(_CHANGED)
        return held

    # Creating exactly once

    def clues(self, changes: Sequence[Change]) -> Sequence[str]:
        self.tree.forget()
        return [recognising.clue_for(self.tree, change) for change in changes]

    def recognise(self, clues: Sequence[str]) -> Sequence[Sequence[Item]]:
        self.tree.forget()
        try:
            return [recognising.recognise(self.tree, text) for text in clues]
        except ItemError as fault:
            raise Retry(f"Cannot tell what became of an earlier write. {fault}") from None

    def mend(self, clues: Sequence[str]) -> None:
        for text in clues:
            recognising.mend(self.tree, text)

    # Writing

    def begin(self) -> None:
        if not self._root(needed=False):
            self._make(self.settings["root"])

    def _make(self, path: str) -> Node:
        above, _, name = path.rpartition("/")
        try:
            found = self.tree.at(path or "/")
            return found or placing.make_folder(self.tree, self._make(above), name)
        except Retry:
            raise
        except ItemError as fault:
            raise Stop(f"root: Cannot create {path}. {fault}") from None

    def write(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        self.tree.forget()
        return [self._closed(each, self._outcome(each, self.transfer)) for each in changes]

    def _closed(self, change: Change, result: Written | ItemError) -> Written | ItemError:
        """Where a write has failed, the copy keeps no more access than it should."""
        if isinstance(result, Written | Conflict | Retry | Unsupported):
            return result
        outcome = self._narrow(change)
        return result if outcome is None else narrowing.failure(change, result, outcome)

    def restrict(self, changes: Sequence[Change]) -> Sequence[str]:
        return [self._narrow(change) or "" for change in changes]

    def _narrow(self, change: Change) -> str | None:
        """None where there is no copy, or no limit to its access."""
        assert self.transfer is not None
        held, known = change.existing, placing.document_id(change)
        ceiling = narrowing.ceiling(change, self.transfer)
        if ceiling is None or not (id := held.id if held else known):
            return None
        try:
            self.tree.forget()
            found = self._locate(id)
            outcome = closing.narrow(found[0], change, self.transfer, ceiling) if found else ""
        except ItemError as fault:
            outcome = f"{narrowing.STILL_OPEN} {fault}"
        self.tree.forget()
        return outcome

    def restore(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        """What was deleted comes back under a new id."""
        self.tree.forget()
        renamed: dict[str, str] = {}
        results = []
        for change in changes:
            links = {to: renamed.get(to, to) for _, to in change.item.references}
            results.append(result := self._outcome(replace(change, links=links), None))
            if isinstance(result, Written):
                renamed[change.item.id] = result.id
        return results

    def _outcome(self, change: Change, transfer: Transfer | None) -> Written | ItemError:
        try:
            node, ordinal = None, None
            if change.existing:
                node, ordinal = self._unchanged(change.existing)
            elif change.target_id and self._locate(change.target_id):
                raise Conflict(f"The target has {change.target_id} already.")
            return Write(change, self.tree, transfer).carry_out(node, ordinal)
        except ItemError as fault:
            return fault

    def delete(self, items: Sequence[Item]) -> Sequence[ItemError | None]:
        # All are looked at first, since a relationship goes with whichever end goes first.
        found = self.find([item.id for item in items])
        same = {i.id for i in items if getattr(found.get(i.id), "stamp", None) == i.stamp}
        results: list[ItemError | None] = []
        for item in items:
            try:
                if isinstance(now := found.get(item.id), ItemError):
                    raise now
                if now and item.id not in same:
                    raise Conflict(_CHANGED)
                if now and (held := self._locate(item.id)):
                    deleting.delete(*held, same)
                results.append(None)
            except ItemError as fault:
                results.append(fault)
        return results

    # Trying the user's own system

    def samples(self) -> "Samples":
        from connectors.conformance import document_samples

        root = self._root()
        if not (root and root.acl and self.browser.can("ACL") == "manage"):
            return document_samples()
        # Whatever the root allows, all below it inherits.
        own = Entry.allow(USER, self.settings["username"], *permissions.RIGHTS)
        narrow = [own, *self.tree.acls.entries(root.acl.aces)]
        if permissions.lets_everyone_read(narrow):
            return document_samples()
        wide = [*narrow, Entry.allow(EVERYONE, "", READ)]
        return document_samples(lists=[permissions.spell(narrow), permissions.spell(wide)])

    def make_scratch(self, name: str) -> Mapping[str, Any]:
        self._root()
        self._make(path := self._below_root(name))
        return {"root": path}

    def remove_scratch(self, name: str) -> None:
        try:
            if folder := self.tree.at(path := self._below_root(name)):
                left = self.browser.post("deleteTree", folder.id, {"allVersions": "true"})
                if left and left.get("ids"):
                    raise Stop(f"The repository did not delete all of {path}.")
        except ItemError as fault:
            raise Stop(f"Cannot remove {self._below_root(name)}. {fault}") from None

    def _below_root(self, name: str) -> str:
        return f"{self.settings['root'].rstrip('/')}/{name}"
