"""The names in a folder, grouped by the document or folder that they belong to."""

import os
import time
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

from connectors.adapters.alfresco_bulk.names import role_of
from connectors.adapters.filesystem.folders import STAGED_NAME, Folders
from connectors.spool import open_spool

_SCHEMA = """
CREATE TABLE names (name BLOB PRIMARY KEY, owner BLOB, is_folder, is_sidecar) WITHOUT ROWID;
CREATE INDEX owners ON names (owner);
"""
# What has a sidecar or versions of its own is a document, whatever its name looks like.
_OWNERS = "UPDATE names SET owner = name WHERE name IN (SELECT owner FROM names)"
# So is a `report.v2` that nothing else belongs with, or that lies beside a folder `report`.
_LOOK_ALIKES = """
UPDATE names SET owner = name WHERE NOT is_sidecar AND owner IN (
    SELECT owner FROM names GROUP BY owner HAVING count(*) = 1 OR max(is_folder)
)
"""
# Within one tick of the file system's clock, a folder can change and keep its time.
_TICK = 2


class Listing:
    """Holds one folder at a time, on disk, since a folder may have millions of names."""

    def __init__(self, folders: Folders) -> None:
        self.folders = folders
        self._spool = open_spool(_SCHEMA)
        self._signature: tuple[int, ...] | None = None

    def load(self, folder: str) -> None:
        """Raises OSError."""
        descriptor = self.folders.open(folder).descriptor
        # By name, so that a folder which may be listed but not entered fails here.
        status = os.stat(".", dir_fd=descriptor)
        signature = (status.st_dev, status.st_ino, status.st_ctime_ns)
        if signature == self._signature:
            return
        self._signature, is_settled = None, time.time() - status.st_ctime > _TICK
        self._spool.execute("DELETE FROM names")
        with os.scandir(descriptor) as entries:
            rows = (_row(entry) for entry in entries if not STAGED_NAME.fullmatch(entry.name))
            self._spool.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?, ?)", rows)
        self._spool.execute(_OWNERS)
        self._spool.execute(_LOOK_ALIKES)
        self._signature = signature if is_settled else None

    def groups(self) -> Iterator[tuple[str, list[str]]]:
        rows = self._spool.execute("SELECT owner, name FROM names ORDER BY owner")
        for owner, group in groupby(rows, itemgetter(0)):
            yield os.fsdecode(owner), [os.fsdecode(name) for _, name in group]

    def group(self, owner: str) -> list[str]:
        rows = self._spool.execute("SELECT name FROM names WHERE owner = ?", [os.fsencode(owner)])
        return [os.fsdecode(name) for (name,) in rows]

    def close(self) -> None:
        self._spool.close()


def _row(entry: os.DirEntry[str]) -> tuple[bytes, bytes, bool, bool]:
    is_folder, role = entry.is_dir(follow_symlinks=False), role_of(entry.name)
    owner = entry.name if is_folder else role.owner
    return os.fsencode(entry.name), os.fsencode(owner), is_folder, role.is_sidecar
