"""Stage one file, link or folder, with its permissions and time."""

import os
import stat
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from connectors.adapters.filesystem import items, permissions, staging
from connectors.adapters.filesystem.folders import Folder, split
from connectors.adapters.filesystem.items import FILE, FOLDER, SYMLINK
from connectors.adapters.filesystem.looking import checksum_of, digest_of
from connectors.adapters.filesystem.placing import content_of
from connectors.adapters.filesystem.staging import Staged, Staging
from connectors.errors import Conflict, ItemError
from connectors.item import Item
from connectors.writing import Change, Written

_CREATE = os.O_WRONLY | os.O_CREAT | os.O_EXCL
Digests = Callable[[list[str]], Mapping[str, str | ItemError]]


class Writer:
    def __init__(self, batch: Staging, digests: Digests, *, keeps_permissions: bool) -> None:
        self.batch, self.folders = batch, batch.folders
        self.digests, self.keeps_permissions = digests, keeps_permissions
        self.closed = False

    def write(
        self, id: str, item: Item, kind: str, change: Change, closed: bool = False
    ) -> Written:
        """A `closed` item is for its owner only. Raises OSError or ItemError."""
        existing, self.closed = change.existing, closed
        if existing and (existing.type == FOLDER) != (kind == FOLDER):
            raise Conflict(f"/{id} is a {existing.type}. Motion does not replace it with a {kind}.")
        made = self.batch.made_folders
        before = len(made)
        try:
            folder = self.folders.open(split(id)[0])
        except FileNotFoundError:
            folder = self.folders.open(split(id)[0], partial(self._make_missing, item))
        self.batch.touch(folder)
        written = Written(id, "", also_created=made[before:])
        may_unlock = self.keeps_permissions and not item.attributes["folder_access"] & stat.S_IWUSR
        if kind == FOLDER:
            self._write_folder(item, existing, written, folder, may_unlock)
            return written
        former = change.former
        if existing:
            # The target ignores case, and has the name in another spelling.
            former = existing if existing.name != split(id)[1] else None
        staged = Staged(self.batch.new_name(), written, existing, may_unlock)
        self.batch.files.append(staged)
        try:
            if kind == SYMLINK:
                self._stage_link(item, staged, folder)
            elif not former:
                self._stage_file(item, staged, folder, existing)
            elif not self._stage_move(item, staged, former):
                self._stage_file(item, staged, self.folders.open(split(id)[0]), former)
        except (OSError, ItemError):
            staging.discard(self.folders.open(split(id)[0]), self.batch.files.pop().name)
            raise
        return written

    def _make_missing(self, item: Item, parent: Folder, id: str) -> None:
        with suppress(FileExistsError):
            os.mkdir(split(id)[1], self._mode_above(item), dir_fd=parent.descriptor)
            self.batch.made_folders.append(id)

    def _mode_above(self, item: Item) -> int:
        return 0o777

    def _write_folder(
        self, item: Item, existing: Item | None, written: Written, parent: Folder, unlock: bool
    ) -> None:
        name, here = split(written.id)[1], parent.descriptor
        staging.require_unchanged(parent, existing.name if existing else name, existing)
        if not existing:
            mode = 0o700 if self.keeps_permissions or self.closed else 0o777
            staging.unlocking(parent, unlock, lambda: os.mkdir(name, mode, dir_fd=here))
            self.batch.made_folders.append(written.id)
        elif existing.name != name:
            staging.rename(parent, existing.name, name, unlock)
        descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=here)
        try:
            status = self._dress(descriptor, item, written, parent, FOLDER)
        finally:
            os.close(descriptor)
        written.stamp = items.stamp_of(name, status, parent)

    def _stage_file(
        self, item: Item, staged: Staged, folder: Folder, old: Item | None, *, empty: bool = False
    ) -> None:
        content, here = content_of(item), folder.descriptor
        mode = 0o600 if self.keeps_permissions or self.closed else 0o666
        if old and not self.keeps_permissions:
            mode &= old.attributes["mode"]
        descriptor = staging.unlocking(
            folder, staged.may_unlock, lambda: os.open(staged.name, _CREATE, mode, dir_fd=here)
        )
        try:
            if not empty:
                staging.write_all(descriptor, content.chunks())
            self._dress(descriptor, item, staged.written, folder, FILE, content.checksum())
        finally:
            os.close(descriptor)

    def _stage_move(self, item: Item, staged: Staged, former: Item) -> bool:
        """Only a file that needs nothing but its new name is moved, since a kill between a rename
        and a chmod would leave one that is neither the old nor the intended.

        An empty stand-in shows what the file would be here, and whether a rename can get across.
        """
        parent = split(staged.written.id)[0]
        self._stage_file(item, staged, self.folders.open(parent), former, empty=True)
        ends = (parent, staged.name), (split(former.id)[0], staged.name)
        if self.digests([former.id]).get(former.id) == staged.written.digest:
            staged.may_unlock = self.keeps_permissions
            with suppress(OSError):
                self.batch.move(*ends, staged.may_unlock)
                parent, staged.moved = split(former.id)[0], former
        staging.discard(self.folders.open(parent), staged.name)
        return bool(staged.moved)

    def _stage_link(self, item: Item, staged: Staged, folder: Folder) -> None:
        facts, name, here = item.attributes, staged.name, folder.descriptor
        staging.unlocking(
            folder, staged.may_unlock, lambda: os.symlink(facts["link_target"], name, dir_fd=here)
        )
        if self.keeps_permissions:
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
        if self.keeps_permissions:
            written.note = " ".join(permissions.apply(descriptor, item.attributes, folder.reach))
        elif self.closed:
            os.fchmod(descriptor, os.fstat(descriptor).st_mode & stat.S_IRWXU)
            written.note = "Only its owner may read it, since it is restricted at the source."
        if (modified := items.modified_ns(item)) is not None:
            os.utime(descriptor, ns=(modified, modified))
        status = os.fstat(descriptor)
        barred = ~item.attributes["mode"] if self.keeps_permissions else 0o077 * self.closed
        if status.st_mode & barred & 0o077:
            raise ItemError(
                "The target's file system would leave it more open than at the source. "
                "To accept that, give the job `permissions: target`."
            )
        if modified is not None and abs(status.st_mtime_ns - modified) > 2 * 10**9:
            written.altered = ["The target's file system cannot hold its modification time."]
        bare = self.keeps_permissions and "xattrs" not in item.attributes
        xattrs = None if bare else permissions.read_xattrs(descriptor)
        owners = (status.st_mode, status.st_uid, status.st_gid, xattrs)
        written.digest = digest_of(kind, checksum, status.st_mtime_ns, *owners)
        return status


class Restorer(Writer):
    """Writes the target's own items as they were. The folders above may get their turn later."""

    def _mode_above(self, item: Item) -> int:
        reach = permissions.Reach.of(item.attributes)
        return 0o777 if reach == permissions.Reach() else 0o700

    def _dress(
        self,
        descriptor: int,
        item: Item,
        written: Written,
        folder: Folder,
        kind: str,
        checksum: str = "",
    ) -> os.stat_result:
        facts = item.attributes
        for name in permissions.read_xattrs(descriptor).keys() - facts.get("xattrs", {}).keys():
            os.removexattr(descriptor, name)
        as_it_was = folder._replace(reach=permissions.Reach.of(facts))
        status = super()._dress(descriptor, item, written, as_it_was, kind, checksum)
        if (status.st_uid, status.st_gid) != (facts["uid"], facts["gid"]):
            lost = f"Motion may not give it back to its owners, {facts['uid']}:{facts['gid']}."
            written.altered = [*written.altered, lost]
        return status
