"""A folder as a target, as far as that changes nothing: placing, finding and comparing."""

import hashlib
import os
import stat
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from connectors import values
from connectors.adapters.filesystem import items, permissions
from connectors.adapters.filesystem.folders import lineage, split
from connectors.adapters.filesystem.items import FILE, FOLDER, SPECIAL, SYMLINK
from connectors.adapters.filesystem.placing import TreeTarget, content_of
from connectors.adapters.filesystem.source import FilesystemSource
from connectors.documents import access
from connectors.errors import ItemError
from connectors.item import Item
from connectors.writing import Change


class FilesystemLookout(FilesystemSource, TreeTarget):
    def review(self) -> list[str]:
        if not self.from_files:
            return ["A folder keeps only each item's path, time and attachment, or else its body."]
        return [permissions.NO_OWNERS] if self._keeps_permissions and self._is_from_afar else []

    def _as_file(self, change: Change) -> Item:
        item = super()._as_file(change)
        if not (self.from_files and self._is_from_afar):
            return item
        facts = permissions.disowned(item.attributes, (change.unshaped or item).attributes)
        return replace(item, attributes=facts)

    def keeps_items_apart(self) -> bool:
        return self._has_distinct_paths and not self._folds_names

    def fold(self, target_id: str) -> str:
        if self._folds_names:
            return unicodedata.normalize("NFD", target_id).casefold()
        return target_id

    @cached_property
    def _folds_names(self) -> bool:
        """Ask for a name that exists on the root's file system, in the other case."""
        folder = next(path for path in (self.root, *self.root.parents) if path.is_dir())
        with os.scandir(folder) as entries:
            inside = [Path(entry.path) for _, entry in zip(range(20), entries, strict=False)]
        for path in (*inside, folder, *folder.parents):
            if path.name != path.name.swapcase() and not os.path.ismount(path):
                with suppress(OSError):
                    other = path.with_name(path.name.swapcase())
                    return os.path.samestat(path.lstat(), other.lstat())
                return False
        return False

    def find(self, ids: Sequence[str]) -> dict[str, Item | ItemError]:
        self.folders.close()
        found: dict[str, Item | ItemError] = {}
        absent = None
        for id in ids:
            parent, name = split(id)
            if parent == absent:
                continue
            absent = parent
            try:
                folder = self.folders.open(parent)
                absent = None
                found[id] = items.item_from(id, os.lstat(name, dir_fd=folder.descriptor), folder)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                absent = None
                found[id] = items.failure("look at", id, error)
        return found

    def digest(self, ids: Sequence[str]) -> dict[str, str | ItemError]:
        digests: dict[str, str | ItemError] = {}
        for id, item in self.find(ids).items():
            try:
                if isinstance(item, ItemError):
                    raise item
                full = self._in_full(item)
                facts = full.attributes
                owners = (facts["mode"], facts["uid"], facts["gid"], facts.get("xattrs"))
                digests[id] = digest_of(item.type, checksum_of(full), facts["mtime_ns"], *owners)
            except ItemError as error:
                digests[id] = error
        return digests

    def could_write(self, item: Item) -> bool:
        """Nothing on a disk that is mounted inside the root, nor what a file system keeps there."""
        steps = lineage(item.id)
        if self.mounts.intersection(steps) or (
            steps[0] == "lost+found" and os.path.ismount(self.root)
        ):
            return False
        return item.type in (FILE, FOLDER) or (item.type == SYMLINK and self.from_files)

    def originals(self, items: Sequence[Item]) -> list[Item | ItemError]:
        self.folders.close()
        return [
            ItemError("A socket, pipe or device cannot be saved.")
            if item.type == SPECIAL
            else self.read_one(replace(item, attributes=dict(item.attributes)))
            for item in items
        ]

    def _in_full(self, existing: Item) -> Item:
        full = self.read_one(existing)
        if isinstance(full, ItemError):
            raise full
        return full

    def compare(self, change: Change) -> list[str]:
        """Times, and permissions that are no wider, do not count."""
        item, existing = self._as_file(change), change.existing
        assert existing is not None
        kind = self._kind(item)
        if kind != existing.type:
            return [f"type (it is a {existing.type})"]
        as_read = change.unshaped is None or item.attachments == change.unshaped.attachments
        resized = kind == FILE and self.from_files and as_read and item.size != existing.size
        held = self._in_full(existing)
        same = not resized and checksum_of(held) == (
            content_of(item).checksum() if kind == FILE else checksum_of(item)
        )
        guarded = self._keeps_permissions and kind != SYMLINK
        excess = permissions.excess(item.attributes, held.attributes) if guarded else None
        if self._is_closed(change) and held.attributes["mode"] & 0o077:
            excess = f"mode ({held.attributes['mode']:o} is not for its owner only)"
        return [name for name in (None if same else "content", excess) if name]

    def _is_closed(self, change: Change) -> bool:
        """Another system's users are not this machine's, so a restricted item is its owner's."""
        return not self.from_files and access.is_closed(change, self.transfer)


def checksum_of(item: Item) -> str:
    """Of what a file or a link holds."""
    if item.type == SYMLINK:
        return hashlib.sha256(os.fsencode(item.attributes["link_target"])).hexdigest()
    return item.attachments[0].checksum() if item.type == FILE else ""


def digest_of(
    kind: str, checksum: str, modified: int, mode: int, uid: int, gid: int, xattrs: object
) -> str:
    if kind == FOLDER:
        modified, mode = 0, mode | stat.S_IWUSR
    mode = 0 if kind == SYMLINK else stat.S_IMODE(mode)
    more = values.fingerprint(xattrs) if xattrs else ""
    return f"{kind}:{checksum}:{modified}:{mode}:{uid}:{gid}:{more}"
