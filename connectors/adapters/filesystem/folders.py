"""Reach folders below a root by descriptor, one name at a time.

No symbolic link is followed on the way, so no name leads outside the root, and a path may be longer
than the system's limit for one call.
"""

import os
import re
import stat
from collections.abc import Callable
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from connectors.adapters.filesystem import permissions
from connectors.errors import ItemError
from connectors.item import Reference

# A file on its way to its final name. The group is the transfer's mark.
STAGED_NAME = re.compile(r"\.motion-([0-9a-f]+)-[0-9a-f]{12}-\d+\.part")
_FOLDER = os.O_RDONLY | os.O_DIRECTORY
_MOST_OPEN = 64


class Folder(NamedTuple):
    descriptor: int
    device: int
    reach: permissions.Reach
    # The `folder_access` of each item in it: the reach's bits, and whether its owner may write.
    access: int
    # From each item in it.
    reference: Reference
    # The end of the stamp of each item in it, so that a change of reach is a change of the item.
    stamp: str


def split(id: str) -> tuple[str, str]:
    """The parent's id, which is empty for the root, and the name."""
    parent, _, name = id.rpartition("/")
    return parent, name


def lineage(id: str) -> list[str]:
    """The ids of the folders above an item, from the top, and its own."""
    return list(accumulate(id.split("/"), "{}/{}".format))


def check_id(id: str) -> str:
    if "\0" in id or not {"", ".", ".."}.isdisjoint(id.split("/")):
        raise ItemError(f"{id!r} is not a path below the root folder.")
    return id


class Folders:
    """A small cache of open folders. A descriptor is good until the next call."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._open: dict[str, Folder] = {}

    def open(self, id: str, make: Callable[[Folder, str], None] | None = None) -> Folder:
        """Raises OSError. `make(parent, id)` is called for each folder that is missing."""
        if folder := self._open.get(id):
            return folder
        below = []
        while id and id not in self._open:
            below.append(id)
            id = split(id)[0]
        folder = self._open.get(id) or self._keep("", os.open(self.root, _FOLDER), None)
        for id in reversed(below):
            name, flags = split(id)[1], _FOLDER | os.O_NOFOLLOW
            try:
                descriptor = os.open(name, flags, dir_fd=folder.descriptor)
            except FileNotFoundError:
                if make is None:
                    raise
                make(folder, id)
                descriptor = os.open(name, flags, dir_fd=folder.descriptor)
            folder = self._keep(id, descriptor, folder)
        return folder

    def stat(self, id: str) -> tuple[Folder, os.stat_result]:
        parent, name = split(id)
        folder = self.open(parent)
        return folder, os.lstat(name, dir_fd=folder.descriptor)

    def close(self) -> None:
        """Forget all folders, so that the next call sees the tree as it then is."""
        while self._open:
            os.close(self._open.popitem()[1].descriptor)

    def _keep(self, id: str, descriptor: int, parent: Folder | None) -> Folder:
        if len(self._open) >= _MOST_OPEN:
            self.close()
        status = os.fstat(descriptor)
        reach = (parent.reach if parent else permissions.Reach()).within(descriptor, status)
        access = reach.bits | status.st_mode & stat.S_IWUSR
        stamp = " ".join([str(reach.bits), *reach.gates])
        folder = Folder(descriptor, status.st_dev, reach, access, Reference("parent", id), stamp)
        self._open[id] = folder
        return folder
