"""Files that wait under a hidden name until the commit, and then survive a power cut."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO
from uuid import uuid4

from audit.flushing import flush
from connectors.writing import Transfer


class Staging:
    def __init__(self, transfer: Transfer) -> None:
        self.mark = transfer.mark
        # A table cannot keep each item's permissions, so what Motion creates is its owner's alone.
        self.mask = 0o700 if transfer.keep_permissions else 0o777

    @contextmanager
    def new_file(self, folder: Path, like: Path | None = None) -> Iterator[tuple[Path, IO[bytes]]]:
        """With `like`, it gets the owner and permissions of that file."""
        self._make(folder)
        path = folder / f".motion-{self.mark}-{uuid4().hex[:12]}-0.part"
        mode = 0o600 if like else self.mask & 0o666
        try:
            with open(path, "x+b", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield path, file
                file.flush()
                if like:
                    _dress(path, like)
                os.fsync(file.fileno())
        except BaseException:
            path.unlink(missing_ok=True)
            raise

    def _make(self, folder: Path) -> None:
        if not folder.is_dir():
            self._make(folder.parent)
            folder.mkdir(self.mask, exist_ok=True)
            flush(folder.parent)

    def sweep(self, folder: Path) -> None:
        for path in list(folder.glob(f".motion-{self.mark}-*.part")):
            path.unlink(missing_ok=True)


def _dress(path: Path, like: Path) -> None:
    status = like.stat()
    for owner in (-1, status.st_uid):
        with suppress(PermissionError):
            os.chown(path, owner, status.st_gid)
    shutil.copystat(like, path)
    os.utime(path)
    if path.stat().st_gid != status.st_gid:
        path.chmod(status.st_mode & 0o707)
