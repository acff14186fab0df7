"""Take from an old copy that has to stay the rights that its source has lost."""

import os
from collections.abc import Sequence

from connectors.adapters.filesystem import permissions, staging
from connectors.adapters.filesystem.folders import split
from connectors.adapters.filesystem.items import FILE, FOLDER
from connectors.adapters.filesystem.looking import FilesystemLookout
from connectors.documents.narrowing import NARROWED, STILL_OPEN
from connectors.errors import ItemError
from connectors.writing import Change

# Those of the group and of others.
_SHARED = 0o077


class FilesystemCloser(FilesystemLookout):
    def is_too_open(self, change: Change) -> bool:
        return bool(self._surplus(change))

    def restrict(self, changes: Sequence[Change]) -> list[str]:
        self.folders.close()
        return list(map(self._restrict, changes))

    def same_but_for_access(self, before: str, now: str) -> bool:
        """Only where rights were lost. A mode also shows in an access list, so that may differ."""
        if not before.startswith((FILE, FOLDER)):
            return False
        *old, old_mode, uid, gid, _ = before.split(":")
        *new, mode, new_uid, new_gid, _ = now.split(":")
        changed = int(old_mode) ^ int(mode)
        is_narrower = bool(changed) and changed & int(old_mode) & _SHARED == changed
        return is_narrower and (old, uid, gid) == (new, new_uid, new_gid)

    def _surplus(self, change: Change) -> int:
        assert change.existing is not None
        held = change.existing.attributes
        if change.existing.type not in (FILE, FOLDER):
            return 0
        if self._is_closed(change):
            return held["mode"] & _SHARED
        if not self._keeps_permissions:
            return 0
        facts = self._as_file(change).attributes
        allowed = permissions.wanted_mode(facts, permissions.Reach.of(held))
        if facts.get("gid") != held["gid"]:
            allowed = permissions.ungrouped(allowed)
        return held["mode"] & ~allowed & _SHARED

    def _restrict(self, change: Change) -> str:
        assert change.existing is not None
        parent, name = split(change.existing.id)
        try:
            surplus, folder = self._surplus(change), self.folders.open(parent)
            staging.require_unchanged(folder, name, change.existing)
            descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=folder.descriptor)
            try:
                os.fchmod(descriptor, change.existing.attributes["mode"] & ~surplus)
                os.fsync(descriptor)
                return STILL_OPEN if os.fstat(descriptor).st_mode & surplus else NARROWED
            finally:
                os.close(descriptor)
        except (OSError, ItemError):
            return STILL_OPEN
