"""A Django storage in Motion's own database: the one place that all machines are sure to share."""

import errno
import io
import os
import posixpath
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.files import File
from django.core.files.storage import Storage
from django.db.models import BinaryField, F, IntegerField, QuerySet, Sum
from django.db.models.functions import Cast, Length, Substr

from jobs.models import StoredChunk

_CHUNK_SIZE = 1024 * 1024


class DatabaseStorage(Storage):
    def room_for(self, folder: str) -> int:
        """In bytes. PostgreSQL does not tell how full its disk is, and may stop when that is."""
        chunks = StoredChunk.objects.filter(folder__startswith=f"{folder}/")
        used = chunks.aggregate(used=Sum(Length("data"), default=0))["used"]
        return max(0, int(settings.MOTION_ORIGINALS_GB * 1024**3) - used)

    def _save(self, name: str, content: File) -> str:
        """In no transaction, which would have to last while the content streams."""
        start, (folder, base) = 0, posixpath.split(name)
        for data in content.chunks(_CHUNK_SIZE):
            StoredChunk.objects.create(folder=folder, name=base, start=start, data=data)
            start += len(data)
        if not self.exists(name):
            StoredChunk.objects.create(folder=folder, name=base, start=0, data=b"")
        return name

    def _open(self, name: str, mode: str = "rb") -> File:
        return File(io.BufferedReader(_Reader(_chunks(name), self.size(name))), name)

    def exists(self, name: str) -> bool:
        return _chunks(name).exists()

    def size(self, name: str) -> int:
        for start, length in _chunks(name).values_list("start", Length("data"))[:1]:
            return int(start + length)
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT), name)

    def delete(self, name: str) -> None:
        _chunks(name).delete()

    def listdir(self, path: str) -> tuple[list[str], list[str]]:
        path = path.rstrip("/")
        prefix, firsts = path and f"{path}/", StoredChunk.objects.filter(start=0)
        below: Iterable[str] = (
            firsts.filter(folder__startswith=prefix).values_list("folder", flat=True).distinct()
        )
        folders = {each.removeprefix(prefix).partition("/")[0] for each in below if each}
        return sorted(folders), list(firsts.filter(folder=path).values_list("name", flat=True))


def _chunks(name: str) -> QuerySet[StoredChunk]:
    """The last first."""
    folder, base = posixpath.split(name)
    return StoredChunk.objects.filter(folder=folder, name=base).order_by("-start")


class _Reader(io.RawIOBase):
    """Fetches only the bytes that are asked for, since one original is a small part of a pack."""

    def __init__(self, chunks: QuerySet[StoredChunk], size: int) -> None:
        self.chunks, self.size, self.position = chunks, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position

    def readinto(self, buffer: Any) -> int:
        if self.position >= self.size:
            return 0
        first = Cast(self.position + 1 - F("start"), IntegerField())
        part = Substr("data", first, min(len(buffer), _CHUNK_SIZE), output_field=BinaryField())
        data = self.chunks.filter(start__lte=self.position).values_list(part, flat=True).first()
        if not data:
            raise OSError(errno.EIO, "A part of the file is missing")
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)
