"""Write under temporary names, and rename a whole batch once it is on disk."""

import ctypes
import errno
import fcntl
import itertools
import os
import secrets
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from connectors import fencing
from connectors.adapters.filesystem import items
from connectors.adapters.filesystem.folders import Folder, Folders, split
from connectors.errors import Conflict, ItemError, Stop
from connectors.item import Item
from connectors.writing import Written

T = TypeVar("T")
_MOST_UNFLUSHED = 8 * 2**20
_libc = ctypes.CDLL(None, use_errno=True)


@dataclass(slots=True)
class Staged:
    name: str
    written: Written
    existing: Item | None
    # The source's folder is read-only too, so the target's may be unlocked for this item.
    may_unlock: bool
    # The target's own file, to be renamed in place of a staged one.
    moved: Item | None = None


class Staging:
    def __init__(self, folders: Folders, mark: str) -> None:
        self.folders = folders
        self.files: list[Staged] = []
        self.made_folders: list[str] = []
        self._prefix = f".motion-{mark}-{secrets.token_hex(6)}"
        self._numbers = itertools.count()
        self._devices: dict[int, int] = {}

    def new_name(self) -> str:
        return f"{self._prefix}-{next(self._numbers)}.part"

    def is_own(self, name: str) -> bool:
        return name.startswith(self._prefix)

    def touch(self, folder: Folder) -> None:
        """Note that this folder's file system has something to flush."""
        if folder.device not in self._devices:
            self._devices[folder.device] = os.dup(folder.descriptor)

    def commit(self) -> dict[str, ItemError]:
        # The first flush keeps a power cut from leaving an empty file under its final name.
        if self.files:
            self.flush()
        self.folders.close()
        errors = {}
        for staged in self.files:
            try:
                self._publish(staged)
            except (OSError, Conflict) as error:
                id = staged.written.id
                errors[id] = (
                    items.failure("write", id, error) if isinstance(error, OSError) else error
                )
                self._remove(staged)
        self.files, self.made_folders = [], []
        self.flush()
        self.rollback()
        return errors

    def rollback(self) -> None:
        while self.files:
            self._remove(self.files.pop())
        if self.made_folders and not fencing.stands():
            # A successor has found them there, and counts them as arrived.
            self.made_folders.clear()
        while self.made_folders:
            parent, name = split(self.made_folders.pop())
            with suppress(OSError):
                os.rmdir(name, dir_fd=self.folders.open(parent).descriptor)
        while self._devices:
            os.close(self._devices.popitem()[1])
        self.folders.close()

    def _publish(self, staged: Staged) -> None:
        parent, name = split(staged.written.id)
        folder = self.folders.open(parent)
        existing, moved = staged.existing, staged.moved
        require_unchanged(folder, existing.name if existing else name, existing)
        if moved and not existing:
            require_unchanged(self.folders.open(split(moved.id)[0]), moved.name, moved)
            self.move(split(moved.id), (parent, name), staged.may_unlock)
            folder = self.folders.open(parent)
        else:
            # Where case is ignored, a rename may keep the old spelling, so that has to go first.
            # After a kill in between, the next run writes the file again.
            if moved:
                rename(folder, moved.name, staged.name, staged.may_unlock)
            elif existing and existing.name != name:
                discard(folder, existing.name)
            rename(folder, staged.name, name, staged.may_unlock)
        status = os.lstat(name, dir_fd=folder.descriptor)
        staged.written.stamp = items.stamp_of(name, status, folder)

    def move(self, old: tuple[str, str], new: tuple[str, str], may_unlock: bool) -> None:
        """Rename across folders. Each end is a folder's id and a name."""
        if old[0] == new[0]:
            return rename(self.folders.open(old[0]), old[1], new[1], may_unlock)
        start = self.folders.open(old[0])
        # Opening the other folder may close this one.
        start = start._replace(descriptor=os.dup(start.descriptor))
        try:
            end = self.folders.open(new[0])
            ends = {"src_dir_fd": start.descriptor, "dst_dir_fd": end.descriptor}
            step = partial(os.rename, old[1], new[1], **ends)
            # In one order, so that two runners never wait for each other's lock.
            first, second = (start, end) if old < new else (end, start)
            return unlocking(first, may_unlock, partial(unlocking, second, may_unlock, step))
        finally:
            os.close(start.descriptor)

    def _remove(self, staged: Staged) -> None:
        with suppress(OSError):
            discard(self.folders.open(split(staged.written.id)[0]), staged.name)

    def flush(self) -> None:
        """One call for the batch costs far less than an fsync for each file."""
        for descriptor in self._devices.values():
            if not hasattr(_libc, "syncfs"):
                os.sync()
            elif _libc.syncfs(descriptor):
                reason = os.strerror(ctypes.get_errno())
                raise Stop(f"The disk under {self.folders.root} did not store the files: {reason}.")


def require_unchanged(folder: Folder, name: str, existing: Item | None) -> None:
    try:
        stamp = items.own_stamp(os.lstat(name, dir_fd=folder.descriptor))
    except FileNotFoundError:
        stamp = None
    # The rest of a stamp is about the folders above, which this batch may have updated.
    expected = existing and existing.stamp.partition("|")[0]
    if stamp != expected:
        raise Conflict(f"Something else has just changed {name!r} on the target.")


def unlocking(folder: Folder, allowed: bool, change: Callable[[], T]) -> T:
    """Change a folder's contents. If `allowed`, a read-only one is unlocked for the moment."""
    try:
        return change()
    except PermissionError as error:
        if not allowed or error.errno != errno.EACCES:
            raise
    fcntl.flock(folder.descriptor, fcntl.LOCK_EX)
    try:
        mode = stat.S_IMODE(os.fstat(folder.descriptor).st_mode)
        os.fchmod(folder.descriptor, mode | stat.S_IWUSR)
        try:
            return change()
        finally:
            os.fchmod(folder.descriptor, mode)
    finally:
        fcntl.flock(folder.descriptor, fcntl.LOCK_UN)


def rename(folder: Folder, old: str, new: str, may_unlock: bool) -> None:
    here = folder.descriptor
    unlocking(folder, may_unlock, lambda: os.rename(old, new, src_dir_fd=here, dst_dir_fd=here))


def discard(folder: Folder, name: str) -> None:
    with suppress(FileNotFoundError):
        unlocking(folder, True, lambda: os.unlink(name, dir_fd=folder.descriptor))


def write_all(descriptor: int, chunks: Iterator[bytes]) -> None:
    unflushed = 0
    for chunk in chunks:
        done = os.write(descriptor, chunk)
        while done < len(chunk):
            done += os.write(descriptor, chunk[done:])
        unflushed += done
        if unflushed >= _MOST_UNFLUSHED and hasattr(_libc, "sync_file_range"):
            # Start the disk on a large file now, so that the flush has little left to wait for.
            _libc.sync_file_range(descriptor, ctypes.c_int64(0), ctypes.c_int64(0), 2)
            unflushed = 0
