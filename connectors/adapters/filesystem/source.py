"""A folder as a source."""

import os
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
from django.conf import settings as site_settings

from connectors import values
from connectors.adapter import Adapter
from connectors.adapters.filesystem import items, permissions
from connectors.adapters.filesystem.folders import STAGED_NAME, Folders, lineage, split
from connectors.adapters.filesystem.patterns import Patterns
from connectors.adapters.filesystem.settings import FilesystemSettings
from connectors.description import Description, Store
from connectors.errors import ItemError, Retry, Stop
from connectors.item import CHUNK_SIZE, Attachment, Item, Unseen

if TYPE_CHECKING:
    from connectors.adapters.filesystem.metadata import Metadata

# Without O_NONBLOCK, opening a file that has just become a named pipe would hang.
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK
# Pieces that stay in the processor's cache while they are hashed and written take half the time.
_PIECE = CHUNK_SIZE // 4
_CAN_PREFETCH = hasattr(os, "posix_fadvise")


class FilesystemSource(Adapter):
    Settings = FilesystemSettings

    @classmethod
    def settings_for(cls, url: str, base: Path) -> dict[str, Any] | None:
        return {"path": url.removeprefix("file://")} if url.startswith("file:///") else None

    @cached_property
    def root(self) -> Path:
        return Path(os.path.realpath(self.settings["path"]))

    @cached_property
    def folders(self) -> Folders:
        return Folders(self.root)

    @cached_property
    def metadata(self) -> "Metadata | None":
        if self.transfer or not self.settings["metadata"]:
            return None
        # Imported here, since loading the table reader would slow every copy.
        from connectors.adapters.filesystem.metadata import Metadata

        return Metadata(self.settings["metadata"], self.root, lambda id: os.listdir(self.root / id))

    def check(self) -> str:
        existing = self.root
        try:
            while self.transfer and not existing.exists() and not existing.is_symlink():
                existing = existing.parent
            os.close(os.open(existing, os.O_RDONLY | os.O_DIRECTORY))
        except NotADirectoryError:
            raise Stop(f"{existing} is a file, not a folder. Name a folder.") from None
        except OSError as error:
            raise Stop(
                f"Cannot open the folder {existing}: {error.strerror}. Check the path."
            ) from None
        if self.transfer and existing != self.root and not os.access(existing, os.W_OK):
            raise Stop(f"Cannot make the folder {self.root}: {existing} is not writable.")
        if self.metadata:
            return f"Folder {self.root}, with {self.metadata.check()}"
        return f"Folder {self.root}"

    def describe(self) -> Description:
        metadata = {}
        with suppress(OSError):
            self.folders.close()
            descriptor = self.folders.open("").descriptor
            status = os.fstat(descriptor)
            metadata["root"] = {
                "mode": stat.S_IMODE(status.st_mode),
                "uid": status.st_uid,
                "gid": status.st_gid,
                "xattrs": permissions.read_xattrs(descriptor),
            }
        types = self.metadata.describe() if self.metadata else items.ITEM_TYPES
        return Description(types, items.REFERENCE_TYPES, metadata)

    def store(self) -> Store:
        scope = [
            self.settings["include"],
            self.settings["exclude"],
            os.geteuid(),
            self._mount_points(),
        ]
        instance = ""
        if os.path.isdir(self.root):
            # The roots of two disks have the same inode. Device numbers change with each mount.
            instance = f"{os.statvfs(self.root).f_fsid:x}:{self.root.stat().st_ino}"
        return Store(str(self.root), instance, values.fingerprint(scope), str(self.root))

    def _mount_points(self) -> list[str]:
        below = os.path.join(self.root, "")
        mounts = {disk.mountpoint for disk in psutil.disk_partitions(all=True)}
        return sorted(mount for mount in mounts if mount.startswith(below))

    @cached_property
    def mounts(self) -> set[str]:
        """The ids of the folders that other file systems are mounted at."""
        return {os.path.relpath(path, self.root) for path in self._mount_points()}

    @cached_property
    def _patterns(self) -> Patterns:
        # Opening Motion's own database from here would drop SQLite's locks on it.
        home = os.path.relpath(os.path.realpath(site_settings.MOTION_HOME), self.root)
        return Patterns(self.settings, hidden=home)

    def scan(self) -> Iterator[Item | Unseen]:
        return self.metadata.scan(self._walk()) if self.metadata else self._walk()

    def identity(self, item: Item) -> str | None:
        """Inode, size and modification time. A folder's inode alone may well be a reused one."""
        parts = item.stamp.split(":")
        return ":".join(parts[:3]) if item.type != items.FOLDER and len(parts) > 3 else None

    def could_see(self, id: str) -> bool:
        if not self._patterns.allow(id):
            return False
        # A scan does not follow a link, or get into a folder that is shut.
        for step in lineage(id):
            try:
                status = self.folders.stat(step)[1]
            except OSError as error:
                return isinstance(error, FileNotFoundError | NotADirectoryError)
            if stat.S_ISLNK(status.st_mode) and step != id:
                return False
        return True

    def has_decimal_commas(self) -> bool:
        return bool(self.metadata and self.metadata.has_decimal_commas())

    def remarks(self) -> list[str]:
        return self.metadata.remarks if self.metadata else []

    def _walk(self) -> Iterator[Item | Unseen]:
        self.folders.close()
        yield from self._patterns.walk(self._list)

    def _list(self, parent: str) -> Iterator[Item | Unseen]:
        prefix = parent + "/" if parent else ""
        try:
            folder = self.folders.open(parent)
            with os.scandir(folder.descriptor) as entries:
                for entry in entries:
                    name = entry.name
                    if name[0] == "." and STAGED_NAME.fullmatch(name):
                        continue
                    id = prefix + name
                    try:
                        yield items.item_from(id, entry.stat(follow_symlinks=False), folder)
                    except FileNotFoundError:
                        continue
                    except (OSError, OverflowError) as error:
                        reason = f"Cannot read /{id}: {getattr(error, 'strerror', error)}."
                        yield from (Unseen(id, reason), Unseen(id + "/", reason, prefix=True))
        except OSError as error:
            if not parent:
                raise Stop(f"Cannot list the folder {self.root}: {error.strerror}.") from None
            yield Unseen(prefix, str(items.failure("list", parent, error)), prefix=True)

    def read(self, items: Sequence[Item]) -> list[Item | ItemError]:
        self.folders.close()
        found = [self.read_one(item) for item in items]
        return self.metadata.read(found) if self.metadata else found

    def read_one(self, item: Item) -> Item | ItemError:
        id = item.id
        try:
            folder, status = self.folders.stat(id)
            if not stat.S_ISREG(status.st_mode) or item.stamp != items.stamp_of(
                item.name, status, folder
            ):
                item = items.item_from(id, status, folder)
            if item.type in (items.FILE, items.FOLDER):
                descriptor = os.open(item.name, _READ, dir_fd=folder.descriptor)
                try:
                    if xattrs := permissions.read_xattrs(descriptor):
                        item.attributes["xattrs"] = xattrs
                    if item.size and _CAN_PREFETCH:
                        # The disk then fetches a whole batch at once, not a file at a time.
                        os.posix_fadvise(descriptor, 0, CHUNK_SIZE, os.POSIX_FADV_WILLNEED)
                finally:
                    os.close(descriptor)
        except OSError as error:
            return items.failure("read", id, error)
        if item.type == items.FILE:
            item.attachments = [Attachment("content", partial(self._stream, id, status))]
        return item

    def _stream(self, id: str, expected: os.stat_result) -> Iterator[bytes]:
        _outwait_clock_tick(expected)
        parent, name = split(id)
        try:
            descriptor = os.open(name, _READ, dir_fd=self.folders.open(parent).descriptor)
            try:
                left = expected.st_size
                # One byte more than expected, so that the end shows without another call.
                while chunk := os.read(descriptor, min(left + 1, _PIECE)):
                    yield chunk
                    left -= len(chunk)
                    if left < 0 or (left == 0 and len(chunk) < _PIECE):
                        break
                status = os.fstat(descriptor)
            finally:
                os.close(descriptor)
        except OSError as error:
            raise items.failure("read", id, error) from None
        if left or items.signature_of(status) != items.signature_of(expected):
            raise Retry(f"/{id} kept changing while it was read.")

    def close(self) -> None:
        self.folders.close()
        if metadata := self.__dict__.pop("metadata", None):
            metadata.close()


def _outwait_clock_tick(status: os.stat_result) -> None:
    """A second edit within one tick of the file system's clock would leave the stamp as it is."""
    tick = 0.02 if status.st_ctime_ns % 10_000_000 else 2.0
    age = time.time() - status.st_ctime
    if 0 <= age < tick:
        time.sleep(tick - age)
