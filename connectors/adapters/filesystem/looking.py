"""A folder as a target, as far as that changes nothing: placing, finding and comparing."""

import hashlib
import os
import stat
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from connectors import values
from connectors.adapter import Target
from connectors.adapters.filesystem import items, permissions, reshaped
from connectors.adapters.filesystem.folders import check_id, lineage, split
from connectors.adapters.filesystem.items import FILE, FOLDER, SPECIAL, SYMLINK
from connectors.adapters.filesystem.source import FilesystemSource
from connectors.documents import access, vocabulary
from connectors.errors import ItemError, Unsupported
from connectors.item import Attachment, Item
from connectors.writing import Change, Transfer


class FilesystemLookout(FilesystemSource, Target):
    transfer: Transfer

    @cached_property
    def from_files(self) -> bool:
        return access.is_of_files(self.transfer.source)

    def review(self) -> list[str]:
        if self.from_files:
            return []
        return ["A folder keeps only each item's path, time and attachment, or else its body."]

    def keeps_anyway(self) -> Collection[str]:
        return reshaped.OWN if self.from_files else ()

    def _as_file(self, change: Change) -> Item:
        if change.unshaped is None:
            return change.item
        return reshaped.as_file(change.item, change.unshaped, from_files=self.from_files)

    def place(self, change: Change) -> str:
        item = change.item
        if self.from_files and (change.unshaped or item).type == SPECIAL:
            raise Unsupported("Sockets, pipes and devices have no content to move.")
        own = change.unshaped or item
        if self.from_files and own.type == SYMLINK and "link_target" not in own.attributes:
            raise ItemError("Rules on its way into the archive dropped where this link leads.")
        if item.version_of and item.path == (change.unshaped or item).path:
            raise Unsupported(vocabulary.NO_PLACE_FOR_VERSION)
        if not item.path:
            raise ItemError("The item has no path, so it has no place in a folder.")
        return check_id(item.path.removeprefix("/"))

    def keeps_items_apart(self) -> bool:
        # A layout that another system has put in a folder may give two items one path.
        plain = self.from_files and "system" not in self.transfer.source.metadata
        return plain and not self._folds_names

    def stores(self, change: Change, field: str) -> bool:
        return field == "path"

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

    def can_update(self, change: Change) -> bool:
        assert change.existing is not None
        return (change.existing.type == FOLDER) == (self._kind(self._as_file(change)) == FOLDER)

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

    @cached_property
    def _keeps_permissions(self) -> bool:
        return self.from_files and self.transfer.keep_permissions

    def _is_closed(self, change: Change) -> bool:
        """Another system's users are not this machine's, so a restricted item is its owner's."""
        return not self.from_files and access.is_closed(change, self.transfer)

    def _kind(self, item: Item) -> str:
        if item.type == FOLDER or (item.type == SYMLINK and self.from_files):
            return item.type
        return FILE


def content_of(item: Item) -> Attachment:
    """A file holds one thing: the item's attachment, or else its body."""
    parts = list(item.attachments)
    if body := item.body:
        parts.append(Attachment("body", lambda: [body.text.encode()]))
    if not parts:
        raise ItemError("The item has no attachment or body to write as a file.")
    if len(item.attachments) > 1:
        names = ", ".join(attachment.name for attachment in item.attachments)
        raise ItemError(f"A file holds one attachment, and this item has several: {names}.")
    return parts[0]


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
