"""Writing to a folder."""

import os
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from connectors.adapters.filesystem import items, permissions, staging
from connectors.adapters.filesystem.folders import Folder, check_id, split
from connectors.adapters.filesystem.items import FILE, FOLDER, SYMLINK
from connectors.adapters.filesystem.looking import (
    FilesystemLookout,
    checksum_of,
    content_of,
    digest_of,
)
from connectors.adapters.filesystem.source import STAGED_NAME
from connectors.adapters.filesystem.staging import Staged, Staging
from connectors.description import Capabilities
from connectors.errors import Conflict, ItemError, Orphaned, Stop
from connectors.item import Item
from connectors.writing import Change, Written

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL


class FilesystemAdapter(FilesystemLookout):
    """Files, folders and symbolic links on this machine."""

    capabilities = Capabilities(transactions=True, parallel_writes=True)

    @cached_property
    def batch(self) -> Staging:
        return Staging(self.folders, self.transfer.mark if self.transfer else "0")

    def digest(self, ids: Sequence[str]) -> dict[str, str | ItemError]:
        """These may now count as arrived, and whoever wrote them may not have flushed them."""
        digests = super().digest(ids)
        for id in digests:
            try:
                self.batch.touch(self.folders.open(split(id)[0]))
            except OSError as error:
                digests[id] = items.failure("look at", id, error)
        if digests:
            self.batch.flush()
        return digests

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
        item, existing = self._as_file(change), change.existing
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
            self._write_folder(replace(change, item=item), written, folder, may_unlock)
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
        content, here = content_of(item), folder.descriptor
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
        staged.written.digest = digest_of(SYMLINK, checksum_of(item), status.st_mtime_ns, *owners)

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
        written.digest = digest_of(kind, checksum, status.st_mtime_ns, *owners)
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
                return Orphaned(f"The folder /{item.id} is not empty.")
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
            item = self._as_file(change)
            modified = items.modified_ns(item)
            # A folder that has gone, or is no longer Motion's to touch, shows in the next run.
            with suppress(OSError):
                descriptor = self.folders.open(change.target_id).descriptor
                status = os.fstat(descriptor)
                if modified is not None and modified != status.st_mtime_ns:
                    os.utime(descriptor, ns=(status.st_atime_ns, modified))
                if self._keeps_permissions:
                    wrong = (status.st_mode ^ item.attributes["mode"]) & stat.S_IWUSR
                    if wrong:
                        os.fchmod(descriptor, stat.S_IMODE(status.st_mode) ^ wrong)

    def close(self) -> None:
        self.batch.rollback()
