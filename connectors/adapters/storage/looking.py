"""Network storage as a target, as far as that changes nothing: placing, finding and comparing."""

import stat
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress

from connectors.adapters.filesystem import items, permissions, reshaped
from connectors.adapters.filesystem.folders import STAGED_NAME
from connectors.adapters.filesystem.items import FILE, FOLDER, SPECIAL, SYMLINK
from connectors.adapters.filesystem.permissions import Reach
from connectors.adapters.filesystem.placing import TreeTarget, content_of
from connectors.adapters.storage.backend import Entry, Wanted
from connectors.adapters.storage.items import Stamp
from connectors.adapters.storage.reading import checksum_of
from connectors.adapters.storage.source import StorageSource
from connectors.adapters.storage.tree import changed
from connectors.documents import access, vocabulary
from connectors.errors import ItemError, Unsupported
from connectors.item import Item
from connectors.values import Value
from connectors.writing import Change

# What every file has of itself.
_OWN = {*reshaped.OWN, "size", "extension"}


class StorageLookout(StorageSource, TreeTarget):
    def review(self) -> list[str]:
        limits, source = self.backend.limits, self.transfer.source
        names = {each.name for kind in source.item_types for each in kind.attributes}
        lost = limits.losses(links=self.from_files)
        if not limits.attributes and (others := sorted(names - _OWN - {"acl"})):
            more = f" and {len(others) - 5:,} more" if len(others) > 5 else ""
            lost.append(f"The target keeps no attributes: {', '.join(others[:5])}{more}.")
        if self.transfer.keep_permissions and not limits.permissions:
            lost.append(
                "The target has no permissions for single items: whoever may read there can "
                "read them all."
            )
        elif self._keeps_permissions and limits.modes:
            lost.append(f"{permissions.NO_OWNERS} Extended attributes are not kept.")
        return [*lost, *self.backend.review()]

    def keeps_anyway(self) -> Collection[str]:
        limits = self.backend.limits
        kept = {"mode", "folder_access", "folder_gates"} if limits.permissions else set()
        kept |= {"mtime_ns"} if limits.tick_ns else set()
        kept |= {"link_target"} if limits.symlinks else set()
        return kept if self.from_files else ()

    def place(self, change: Change) -> str:
        id, limits = super().place(change), self.backend.limits
        is_link = self.from_files and (change.unshaped or change.item).type == SYMLINK
        if is_link and not limits.symlinks:
            raise Unsupported("The target cannot hold symbolic links.")
        # One that has arrived as a file must still take that file's place.
        is_needless = not (limits.empty_folders or change.linked)
        if is_needless and vocabulary.is_folder(change.item, change.unshaped):
            raise Unsupported("The target has a folder only for as long as that holds a file.")
        fault = limits.fault(id) or self.backend.fault(id)
        if any(map(STAGED_NAME.fullmatch, id.split("/"))):
            fault = "a name like those of Motion's temporary files"
        if fault:
            raise ItemError(f"The target cannot hold {fault}. Rename it, or give `path` a rule.")
        return id

    def keeps_items_apart(self) -> bool:
        limits = self.backend.limits
        return self._has_distinct_paths and not (limits.folds_case or limits.folds_unicode)

    def fold(self, target_id: str) -> str:
        return self.backend.limits.fold(target_id)

    def find(self, ids: Sequence[str]) -> Mapping[str, Item | ItemError]:
        return self.tree.look(ids, self.tree.item)

    def digest(self, ids: Sequence[str]) -> Mapping[str, str | ItemError]:
        return self.tree.look(ids, self._digest)

    def _digest(self, entry: Entry) -> str | None:
        # A folder that its files only imply is no item here, though it may have a deleted one's id.
        if entry.type == FOLDER and not self.backend.limits.empty_folders:
            return None
        checksum = checksum_of(self.backend.stream(entry)) if entry.type == FILE else ""
        return self.tree.shaper.digest(entry, checksum)

    def same_but_for_access(self, before: str, now: str) -> bool:
        # A digest ends in the attributes. Where none are kept, those only tell of access.
        is_same = before.rpartition(":")[0] == now.rpartition(":")[0]
        return is_same and before.startswith(FILE) and not self.backend.limits.attributes

    def could_write(self, item: Item) -> bool:
        limits = self.backend.limits
        return (
            item.type == FILE
            or (item.type == FOLDER and limits.empty_folders)
            or (item.type == SYMLINK and limits.symlinks and self.from_files)
        )

    def originals(self, items: Sequence[Item]) -> list[Item | ItemError]:
        return [
            ItemError("A socket, pipe or device cannot be saved.") if item.type == SPECIAL else full
            for item, full in zip(items, self.read(items), strict=True)
        ]

    def compare(self, change: Change) -> list[str]:
        """Times, and permissions that are no wider, do not count."""
        item, existing = self._as_file(change), change.existing
        assert existing is not None
        if self._kind(item) != existing.type:
            return [f"type (it is a {existing.type})"]
        try:
            if not (held := self.tree.entry(existing.id)):
                raise changed(existing.id)
            wanted = self.wanted(change, self.tree.reach(existing.id))
            same = self._has_content(held, existing, change)
            excess = self._excess(held, wanted)
        except OSError as error:
            raise items.failure("read", existing.id, error) from None
        return [name for name in (None if same else "content", excess) if name]

    def is_too_open(self, change: Change) -> bool:
        """Where attributes are kept, access is not an item's own, and `excess` is about those."""
        assert change.existing is not None
        id = change.existing.id
        if change.existing.type != FILE or self.backend.limits.attributes:
            return False
        try:
            held, wanted = self.tree.entry(id), self.wanted(change, self.tree.reach(id))
            return bool(held and self._excess(held, wanted))
        except OSError as error:
            raise items.failure("look at", id, error) from None

    def _has_content(self, held: Entry, existing: Item, change: Change) -> bool:
        item = self._as_file(change)
        if held.type != FILE:
            link = held.attributes.get("link_target")
            return held.type == FOLDER or link == item.attributes["link_target"]
        if None not in (size := self.size_of(change), held.size) and size != held.size:
            return False
        checksum = Stamp.of(existing).checksum or checksum_of(self.backend.stream(held))
        return checksum == content_of(item).checksum()

    def _excess(self, held: Entry, wanted: Wanted) -> str | None:
        if wanted.mode is None or not (mode := held.attributes["mode"]) & ~wanted.mode & 0o077:
            return self.backend.excess(held, wanted)
        return f"mode ({mode:o} is more open than {wanted.mode:o})"

    def size_of(self, change: Change) -> int | None:
        """Of a full item's content, where the source is certain of it."""
        item, own = change.item, change.unshaped or change.item
        if (size := content_of(item).size) is None and self.from_files and own.attachments:
            return own.attributes.get("size") if item.attachments == own.attachments else None
        return size

    def wanted(self, change: Change, reach: Reach) -> Wanted:
        """What a full item is to have in a folder of that reach."""
        item, limits = self._as_file(change), self.backend.limits
        kind = self._kind(item)
        own = _OWN if self._is_of_a_tree else ()
        wanted = Wanted(
            items.modified_ns(item),
            closed=access.is_closed(change, self.transfer),
            attributes={k: v for k, v in change.item.attributes.items() if k not in own},
            mime_type=vocabulary.mime_type_of(change.item) if kind == FILE else "",
        )
        if not limits.modes:
            with suppress(ItemError):
                wanted.acl = access.demanded(change, self.transfer)
            return wanted
        if kind == SYMLINK:
            return wanted
        if self._keeps_permissions and not access.is_closed_by_list(change, self.transfer):
            given = (change.unshaped or item).attributes["mode"]
            wanted.mode = self.mode_for(item.attributes, kind, reach, given)
            if wanted.mode != item.attributes["mode"]:
                wanted.notes.append(
                    f"Its mode is {wanted.mode:o}, not {item.attributes['mode']:o}."
                )
        elif wanted.closed:
            wanted.mode = 0o700 if kind == FOLDER else 0o600
            wanted.notes.append("Only its owner may read it, since it is restricted at the source.")
        return wanted

    @staticmethod
    def mode_for(facts: Mapping[str, Value], kind: str, reach: Reach, given: int) -> int:
        """`given` is the source's mode. Any other is a rule's, and meant for this server."""
        # A group of the same number is another group here, so no gate counts as kept.
        mode = permissions.wanted_mode(facts, reach._replace(gates=()))
        if facts["mode"] == given:
            mode = permissions.ungrouped(mode)
        if permissions.ACCESS_ACL in (facts.get("xattrs") or {}):
            mode &= ~0o077
        return mode | stat.S_IRWXU if kind == FOLDER else mode

    def as_it_was(self, original: Item) -> Wanted:
        derived = ("size", "extension", "mtime_ns", "folder_access", "folder_gates")
        facts = {k: v for k, v in original.attributes.items() if k not in derived}
        mode = facts["mode"] if self.backend.limits.modes else None
        return Wanted(items.modified_ns(original), mode=mode, attributes=facts, restoring=True)
