"""A backup's file: a tar.gz that is written and read as a stream, and ends with its checksum."""

import gzip
import hashlib
import io
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from audit import limits, outputs
from audit.errors import Refused

_CHECKSUM = "SHA256"


class _Hashed(io.RawIOBase):
    def __init__(self, file: IO[bytes], hash: Any) -> None:
        self.file, self.hash = file, hash

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.file.read(len(buffer))
        buffer[: len(data)] = data
        self.hash.update(data)
        return len(data)


def _hashed(member: tarfile.TarInfo, file: IO[bytes], hash: Any) -> IO[bytes]:
    hash.update(f"{member.name!a} {member.size}\n".encode())
    return io.BufferedReader(_Hashed(file, hash)) if member.size else io.BytesIO()


class Writer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self.tar, self.hash = tar, hashlib.sha256()

    def add(self, name: str, data: bytes) -> None:
        self.add_file(name, io.BytesIO(data), len(data))

    def add_file(self, name: str, file: IO[bytes], size: int) -> None:
        """Its first `size` bytes, even if it is growing."""
        member = tarfile.TarInfo(name)
        member.size, member.mode = size, 0o600
        self.tar.addfile(member, _hashed(member, _First(file, size), self.hash))  # type: ignore[arg-type]
        _forget_members(self.tar)


class _First:
    def __init__(self, file: IO[bytes], size: int) -> None:
        self.file, self.left = file, size

    def read(self, size: int) -> bytes:
        data = self.file.read(min(size, self.left))
        self.left -= len(data)
        return data


def _forget_members(tar: Any) -> None:
    """tarfile would remember each one."""
    tar.members.clear()


@contextmanager
def writing(path: Path, *, overwrite: bool) -> Iterator[Writer]:
    with (
        outputs.new_file(path, overwrite=overwrite) as file,
        # At this level not even zeros shrink by as much as BACKUP_EXPANSION.
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as packed,
        tarfile.open(fileobj=packed, mode="w|") as tar,
    ):
        yield (writer := Writer(tar))
        writer.add(_CHECKSUM, writer.hash.hexdigest().encode())


@contextmanager
def reading(path: Path) -> Iterator[Iterator[tuple[str, int, IO[bytes]]]]:
    """Gives each member's name, size and content. Damage may show only after the last."""
    most = max(limits.UNPACKED_BYTES, path.stat().st_size * limits.BACKUP_EXPANSION)
    try:
        # `_First` also ends a header that has no end.
        with (
            gzip.open(path) as packed,
            tarfile.open(fileobj=_First(packed, most), mode="r|") as tar,  # type: ignore
        ):
            yield _members(tar, most)
    except (tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError):
        raise damaged(path) from None


def damaged(path: Path) -> Refused:
    return Refused(f"{path} is damaged, or is not a backup of Motion. Take another backup.")


def _members(tar: tarfile.TarFile, most: int) -> Iterator[tuple[str, int, IO[bytes]]]:
    hash = hashlib.sha256()
    while (member := tar.next()) and member.isfile() and (file := tar.extractfile(member)):
        if (most := most - member.size) < 0:
            raise Refused(
                f"That file unpacks to more than {limits.BACKUP_EXPANSION} times its size, which "
                "no whole backup does. It is cut short, or is not from `motion backup`. Take "
                "another backup."
            )
        if member.name == _CHECKSUM:
            if file.read(100) == hash.hexdigest().encode() and not tar.next():
                return
            break
        content = _hashed(member, file, hash)
        yield member.name, member.size, content
        while content.read(1024 * 1024):
            pass
        _forget_members(tar)
    raise tarfile.ReadError
