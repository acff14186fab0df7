"""A folder as a target."""

import hashlib
import os
import stat
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from connectors import values
from connectors.adapter import Target
from connectors.adapters.filesystem import items, permissions, staging
from connectors.adapters.filesystem.folders import Folder, check_id, split
from connectors.adapters.filesystem.items import FILE, FOLDER, SPECIAL, SYMLINK
from connectors.adapters.filesystem.source import STAGED_NAME, FilesystemSource
from connectors.adapters.filesystem.staging import Staged, Staging
from connectors.description import Capabilities
from connectors.errors import Conflict, ItemError, Stop, Unsupported
from connectors.item import Attachment, Item
from connectors.writing import Change, Transfer, Written

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


class FilesystemAdapter(FilesystemSource, Target):
    """Files, folders and symbolic links on this machine."""

    capabilities = Capabilities(transactions=True, parallel_writes=True)
    transfer: Transfer

    @cached_property
    def batch(self) -> Staging:
        return Staging(self.folders, self.transfer.mark if self.transfer else "0")

    @cached_property
    def from_files(self) -> bool:
        """Only then do attributes such as `mode` mean what they mean here."""
        return "root" in self.transfer.source.metadata

    def review(self) -> list[str]:
        if self.from_files:
            return []
        return ["A folder keeps only each item's path, time and attachment, or else its body."]

    def place(self, change: Change) -> str:
        item = change.item
        if self.from_files and item.type == SPECIAL:
            raise Unsupported("Sockets, pipes and devices have no content to move.")
        if not item.path:
            raise ItemError("The item has no path, so it has no place in a folder.")
        return check_id(item.path.removeprefix("/"))

    def keeps_items_apart(self) -> bool:
        return self.from_files and not self._folds_names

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
                digests[id] = _digest(item.type, _checksum(full), facts["mtime_ns"], *owners)
            except ItemError as error:
                digests[id] = error
        return digests

    def _in_full(self, existing: Item) -> Item:
        full = self.read_one(existing)
        if isinstance(full, ItemError):
            raise full
        return full

    def compare(self, change: Change) -> list[str]:
        """Times, and permissions that are no wider, do not count."""
        item, existing = change.item, change.existing
        assert existing is not None
        kind = self._kind(item)
        if kind != existing.type:
            return [f"type (it is a {existing.type})"]
        if kind == FILE and self.from_files and item.size != existing.size:
            return ["content"]
        held = self._in_full(existing)
        if _checksum(held) != (_content(item).checksum() if kind == FILE else _checksum(item)):
            return ["content"]
        if self._keeps_permissions and kind != SYMLINK:
            return list(filter(None, [permissions.excess(item.attributes, held.attributes)]))
        return []

    @cached_property
    def _keeps_permissions(self) -> bool:
        return self.from_files and self.transfer.keep_permissions

    def _kind(self, item: Item) -> str:
        if item.type == FOLDER or (item.type == SYMLINK and self.from_files):
            return item.type
        return FILE

    def begin(self) -> None:
        if self.root.is_dir():
            return
        try:
            self.root.mkdir(0o700 if self._keeps_permissions else 0o777, parents=True)
            if self._keeps_permissions:
                facts, anyone = self.transfer.source.metadata["root"], permissions.Reach()
                facts = facts | {"mode": facts["mode"] | stat.S_IRWXU, "folder_access": anyone.bits}
                permissions.apply(self.folders.open("").descriptor, facts, anyone)
                self.folders.close()
        except OSError as error:
            raise Stop(f"Cannot make the folder {self.root}: {error.strerror}.") from None

    def write(self, changes: Sequence[Change]) -> list[Written | ItemError]:
        self.folders.close()
        results: list[Written | ItemError] = []
        for change in changes:
            try:
                results.append(self._write(change))
            except OSError as error:
                results.append(items.failure("write", change.target_id or "", error))
            except ItemError as error:
                results.append(error)
        return results

    def _write(self, change: Change) -> Written:
        item, existing = change.item, change.existing
        id = change.target_id or self.place(change)
        kind = self._kind(item)
        if existing and (existing.type == FOLDER) != (kind == FOLDER):
            raise Conflict(f"/{id} is a {existing.type}. Motion does not replace it with a {kind}.")
        made = self.batch.made_folders
        before = len(made)
        folder = self.folders.open(split(id)[0], self._make_missing)
        self.batch.touch(folder)
        written = Written(id, "", also_created=made[before:])
        may_unlock = self._keeps_permissions and not item.attributes["folder_access"] & stat.S_IWUSR
        if kind == FOLDER:
            self._write_folder(change, written, folder, may_unlock)
            return written
        staged = Staged(self.batch.new_name(), written, existing, may_unlock)
        self.batch.files.append(staged)
        try:
            (self._stage_file if kind == FILE else self._stage_link)(item, staged, folder)
        except (OSError, ItemError):
            staging.discard(folder, self.batch.files.pop().name)
            raise
        return written

    def _make_missing(self, parent: Folder, id: str) -> None:
        with suppress(FileExistsError):
            os.mkdir(split(id)[1], dir_fd=parent.descriptor)
            self.batch.made_folders.append(id)

    def _write_folder(self, change: Change, written: Written, parent: Folder, unlock: bool) -> None:
        name, here = split(written.id)[1], parent.descriptor
        staging.require_unchanged(parent, name, change.existing)
        if not change.existing:
            mode = 0o700 if self._keeps_permissions else 0o777
            staging.unlocking(parent, unlock, lambda: os.mkdir(name, mode, dir_fd=here))
            self.batch.made_folders.append(written.id)
        descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=here)
        try:
            status = self._dress(descriptor, change.item, written, parent, FOLDER)
        finally:
            os.close(descriptor)
        written.stamp = items.stamp_of(name, status, parent)

    def _stage_file(self, item: Item, staged: Staged, folder: Folder) -> None:
        content, here = _content(item), folder.descriptor
        mode = 0o600 if self._keeps_permissions else 0o666
        if staged.existing and not self._keeps_permissions:
            mode &= staged.existing.attributes["mode"]
        descriptor = staging.unlocking(
            folder, staged.may_unlock, lambda: os.open(staged.name, _CREATE, mode, dir_fd=here)
        )
        try:
            staging.write_all(descriptor, content.chunks())
            self._dress(descriptor, item, staged.written, folder, FILE, content.checksum())
        finally:
            os.close(descriptor)

    def _stage_link(self, item: Item, staged: Staged, folder: Folder) -> None:
        facts, name, here = item.attributes, staged.name, folder.descriptor
        staging.unlocking(
            folder, staged.may_unlock, lambda: os.symlink(facts["link_target"], name, dir_fd=here)
        )
        if self._keeps_permissions:
            with suppress(OSError):
                os.chown(name, facts["uid"], facts["gid"], dir_fd=here, follow_symlinks=False)
        os.utime(name, ns=(facts["mtime_ns"],) * 2, dir_fd=here, follow_symlinks=False)
        status = os.lstat(name, dir_fd=here)
        owners = (0, status.st_uid, status.st_gid, None)
        staged.written.digest = _digest(SYMLINK, _checksum(item), status.st_mtime_ns, *owners)

    def _dress(
        self,
        descriptor: int,
        item: Item,
        written: Written,
        folder: Folder,
        kind: str,
        checksum: str = "",
    ) -> os.stat_result:
        """Set permissions and time, and fill in the digest and what was not kept."""
        if self._keeps_permissions:
            written.note = " ".join(permissions.apply(descriptor, item.attributes, folder.reach))
        if (modified := items.modified_ns(item)) is not None:
            os.utime(descriptor, ns=(modified, modified))
        status = os.fstat(descriptor)
        if self._keeps_permissions and status.st_mode & ~item.attributes["mode"] & 0o077:
            raise ItemError(
                "The target's file system would leave it more open than at the source. "
                "To accept that, give the job `permissions: target`."
            )
        if modified is not None and abs(status.st_mtime_ns - modified) > 2 * 10**9:
            written.altered = ["The target's file system cannot hold its modification time."]
        bare = self._keeps_permissions and "xattrs" not in item.attributes
        xattrs = None if bare else permissions.read_xattrs(descriptor)
        owners = (status.st_mode, status.st_uid, status.st_gid, xattrs)
        written.digest = _digest(kind, checksum, status.st_mtime_ns, *owners)
        return status

    def commit(self) -> dict[str, ItemError]:
        return self.batch.commit()

    def rollback(self) -> None:
        self.batch.rollback()

    def delete(self, items: Sequence[Item]) -> list[ItemError | None]:
        self.folders.close()
        return [self._delete(item) for item in items]

    def _delete(self, item: Item) -> ItemError | None:
        parent, name = split(check_id(item.id))
        try:
            folder = self.folders.open(parent)
            staging.require_unchanged(folder, name, item)
            self.batch.touch(folder)
            if item.type != FOLDER:
                os.unlink(name, dir_fd=folder.descriptor)
            elif os.listdir(self.folders.open(item.id).descriptor):
                return Conflict(f"The folder /{item.id} is not empty.")
            else:
                os.rmdir(name, dir_fd=self.folders.open(parent).descriptor)
        except OSError as error:
            return items.failure("delete", item.id, error)
        except Conflict as conflict:
            return conflict
        return None

    def sweep(self) -> None:
        self.folders.close()
        waiting = [""]
        while waiting:
            id = waiting.pop()
            with suppress(OSError):
                folder = self.folders.open(id)
                with os.scandir(folder.descriptor) as entries:
                    for entry in entries:
                        staged = STAGED_NAME.fullmatch(entry.name)
                        if entry.is_dir(follow_symlinks=False):
                            waiting.append(f"{id}/{entry.name}".removeprefix("/"))
                        elif staged and staged[1] == self.transfer.mark:
                            staging.discard(folder, entry.name)

    def seal(self, changes: Sequence[Change]) -> None:
        self.folders.close()
        for change in changes:
            assert change.target_id is not None
            modified = items.modified_ns(change.item)
            # A folder that has gone, or is no longer Motion's to touch, shows in the next run.
            with suppress(OSError):
                descriptor = self.folders.open(change.target_id).descriptor
                status = os.fstat(descriptor)
                if modified is not None and modified != status.st_mtime_ns:
                    os.utime(descriptor, ns=(status.st_atime_ns, modified))
                if self._keeps_permissions:
                    wrong = (status.st_mode ^ change.item.attributes["mode"]) & stat.S_IWUSR
                    if wrong:
                        os.fchmod(descriptor, stat.S_IMODE(status.st_mode) ^ wrong)

    def close(self) -> None:
        self.batch.rollback()


def _content(item: Item) -> Attachment:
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


def _checksum(item: Item) -> str:
    """Of what a file or a link holds."""
    if item.type == SYMLINK:
        return hashlib.sha256(os.fsencode(item.attributes["link_target"])).hexdigest()
    return item.attachments[0].checksum() if item.type == FILE else ""


def _digest(
    kind: str, checksum: str, modified: int, mode: int, uid: int, gid: int, xattrs: object
) -> str:
    if kind == FOLDER:
        modified, mode = 0, mode | stat.S_IWUSR
    mode = 0 if kind == SYMLINK else stat.S_IMODE(mode)
    more = values.fingerprint(xattrs) if xattrs else ""
    return f"{kind}:{checksum}:{modified}:{mode}:{uid}:{gid}:{more}"
