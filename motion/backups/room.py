"""Whether the disks can hold a backup. A database server or a bucket does not tell."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from django.conf import settings
from django.core.files.storage import default_storage
from django.db import connection

from audit import limits
from audit.errors import Refused


class Room:
    def __init__(self) -> None:
        # By device, the bytes that were free and those that are spoken for.
        self.free: dict[int, int] = {}
        self.needed: dict[int, int] = {}
        self.storage: Path | None = None
        with suppress(NotImplementedError):
            top = Path(default_storage.path(""))
            self.storage = next(filter(os.path.isdir, [top, *top.parents]))

    def for_rows(self, size: int) -> None:
        """As JSON. With their indexes and SQLite's log they take more."""
        if connection.vendor == "sqlite":
            self._take(settings.MOTION_HOME, size)

    def for_file(self, name: str, size: int) -> None:
        # An earlier attempt may have left it.
        if self.storage and not default_storage.exists(name):
            self._take(self.storage, size)

    def _take(self, folder: Path, size: int) -> None:
        if (device := folder.stat().st_dev) not in self.free:
            self.free[device], self.needed[device] = shutil.disk_usage(folder).free, 0
        self.needed[device] += size
        if self.needed[device] > self.free[device]:
            raise Refused(
                f"That backup needs more than the {limits.megabytes(self.free[device])} that "
                f"{folder} has free. Make room there, or restore it elsewhere. With --check, this "
                "command tells its size."
            )
