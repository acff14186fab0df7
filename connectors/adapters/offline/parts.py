"""A part is one commit: an index and numbered blobs, in a ZIP file or in a folder."""

import os
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, ZipFile

from audit.flushing import flush
from connectors import zips
from connectors.adapters.offline import disk
from connectors.adapters.offline.ledger import Damage, Ledger, reading, sealed

INDEX = "index.jsonl"


class Seal(NamedTuple):
    """What a manifest records about a part."""

    # Of the index, which in turn holds the checksum of every blob.
    sha256: str
    # Of the ZIP file. None for a folder.
    size: int | None


class Part:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._zip: ZipFile | None = None

    @property
    def index_path(self) -> Path:
        """The file to blame for a bad index."""
        return self.path / INDEX if self.path.is_dir() else self.path

    def open(self, name: str) -> IO[bytes]:
        if self.path.suffix != ".zip":
            return open(self.path / name, "rb")
        self._zip = self._zip or ZipFile(self.path)
        if not zips.is_bounded(entry := self._zip.getinfo(name)):
            raise ValueError("it is not compressed by Deflate")
        return self._zip.open(entry)

    def lines(self, expected: Seal | None = None) -> Iterator[bytes]:
        """Yield the index. At its end, `seal` is set and has been checked against `expected`."""
        with reading(self.index_path):
            with self.open(INDEX) as file:
                yield from (ledger := Ledger(file))
            self.seal = Seal(ledger.sha256, self.path.stat().st_size if self._zip else None)
        if expected not in (None, self.seal):
            raise Damage(self.path, "is not the part that was written")

    def verify(self, expected: Seal | None = None) -> Seal:
        with closing(self):
            for _ in self.lines(expected):
                pass
        return self.seal

    def close(self) -> None:
        """Blobs that are being read stay open, and `open` works again afterwards."""
        if self._zip:
            self._zip.close()
            self._zip = None


class StagedPart(ABC):
    """A part that is being written under a temporary name."""

    suffix = ""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lines: list[bytes] = []
        self.blobs = 0

    def add_blob(self, chunks: Iterable[bytes]) -> int:
        number = self.blobs
        self.blobs += 1
        self._add(str(number), chunks)
        return number

    def savepoint(self) -> tuple[int, int]:
        return len(self.lines), self.blobs

    def roll_back(self, savepoint: tuple[int, int]) -> None:
        lines, blobs = savepoint
        self._drop_blobs(blobs)
        del self.lines[lines:]
        self.blobs = blobs

    def finish(self) -> None:
        self._add(INDEX, [b"".join(sealed(self.lines))])
        self._flush()

    def abandon(self) -> None:
        disk.remove(self.path)

    @abstractmethod
    def _add(self, name: str, chunks: Iterable[bytes]) -> None: ...

    @abstractmethod
    def _drop_blobs(self, first: int) -> None: ...

    @abstractmethod
    def _flush(self) -> None: ...


class StagedFolder(StagedPart):
    def __init__(self, path: Path) -> None:
        super().__init__(path)
        path.mkdir(0o700)

    def _add(self, name: str, chunks: Iterable[bytes]) -> None:
        with disk.create(self.path / name) as file:
            file.writelines(chunks)

    def _drop_blobs(self, first: int) -> None:
        for number in range(first, self.blobs):
            (self.path / str(number)).unlink(missing_ok=True)

    def _flush(self) -> None:
        for path in [*self.path.iterdir(), self.path]:
            flush(path)


class StagedZip(StagedPart):
    suffix = ".zip"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._file = disk.create(path)
        self._zip = ZipFile(self._file, "w", compresslevel=1)

    def _add(self, name: str, chunks: Iterable[bytes]) -> None:
        rest = iter(chunks)
        first = next(rest, b"")
        self._zip.compression = ZIP_DEFLATED if _shrinks(first) else ZIP_STORED
        with self._zip.open(name, "w", force_zip64=True) as member:
            for chunk in chain([first], rest):
                member.write(chunk)

    def _drop_blobs(self, first: int) -> None:
        # zipfile cannot remove members, but the last ones can be cut off the end of the file.
        archive = self._zip
        while len(archive.filelist) > first:
            member = archive.filelist.pop()
            del archive.NameToInfo[member.filename]
            archive.start_dir = member.header_offset
        self._file.seek(archive.start_dir)
        self._file.truncate()

    def _flush(self) -> None:
        self._zip.close()
        os.fsync(self._file.fileno())
        self._file.close()

    def abandon(self) -> None:
        # Closing writes, which fails again on a full disk.
        for stream in (self._zip, self._file):
            with suppress(OSError, ValueError):
                stream.close()
        super().abandon()


def _shrinks(chunk: bytes) -> bool:
    """Judged by a sample from the middle, since even media files start with plain headers."""
    start = max(0, len(chunk) // 2 - 512)
    sample = chunk[start : start + 1024]
    return len(sample) > 200 and len(zlib.compress(sample, 1, wbits=-10)) < 0.85 * len(sample)
