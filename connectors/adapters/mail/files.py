"""The bytes of a message, read from its file whenever they are wanted."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from connectors.adapters.filesystem.folders import Folders, check_id, split
from connectors.adapters.filesystem.items import failure, own_stamp
from connectors.errors import Retry
from connectors.item import CHUNK_SIZE

# By the format of an mbox: the lines that were given a `>` in front.
QUOTED = {"mboxrd": rb"\n>(?=>*From )", "mboxo": rb"\n>(?=From )", "none": None}
_READ = os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK


class File(NamedTuple):
    folders: Folders
    id: str

    @contextmanager
    def open(self) -> Iterator[int]:
        parent, name = split(check_id(self.id))
        try:
            descriptor = os.open(name, _READ, dir_fd=self.folders.open(parent).descriptor)
            try:
                yield descriptor
            finally:
                os.close(descriptor)
        except OSError as error:
            raise failure("read", self.id, error) from None


def stamp_of(descriptor: int) -> str:
    return own_stamp(os.fstat(descriptor))


@dataclass(slots=True)
class Span:
    """A message's place in a file, and what was there."""

    file: File
    # The file's stamp when the bytes were last known to be there.
    seen: str
    quoting: str
    start: int
    end: int
    size: int
    sha256: str

    @classmethod
    def whole(cls, file: File) -> "Span":
        with file.open() as descriptor:
            seen, end = stamp_of(descriptor), os.fstat(descriptor).st_size
            return cls(file, seen, "none", 0, end, *measure(between(descriptor, 0, end)))

    def chunks(self) -> Iterator[bytes]:
        with self.file.open() as descriptor:
            for chunk in self._read(descriptor):
                self._require_same(descriptor)
                yield chunk
            self._require_same(descriptor)

    def _read(self, descriptor: int) -> Iterator[bytes]:
        return unquoted(between(descriptor, self.start, self.end), self.quoting)

    def _require_same(self, descriptor: int) -> None:
        """Mail that arrives meanwhile changes the file, and not this message."""
        if (now := stamp_of(descriptor)) != self.seen:
            if measure(self._read(descriptor)) != (self.size, self.sha256):
                raise Retry(f"/{self.file.id} changed while it was read.")
            self.seen = now


def between(descriptor: int, start: int, end: int) -> Iterator[bytes]:
    while start < end and (chunk := os.pread(descriptor, min(end - start, CHUNK_SIZE), start)):
        start += len(chunk)
        yield chunk


def measure(chunks: Iterable[bytes]) -> tuple[int, str]:
    size, checksum = 0, hashlib.sha256()
    for chunk in chunks:
        size += len(chunk)
        checksum.update(chunk)
    return size, checksum.hexdigest()


def unquoted(chunks: Iterable[bytes], quoting: str) -> Iterator[bytes]:
    if not (pattern := QUOTED[quoting]):
        yield from chunks
        return
    rest = b""
    for chunk in chunks:
        data = rest + chunk
        # The last line may go on in the next chunk.
        cut = last if (last := data.rfind(b"\n", -1000)) >= 0 else len(data)
        yield re.sub(pattern, b"\n", data[:cut])
        rest = data[cut:]
    yield re.sub(pattern, b"\n", rest)
