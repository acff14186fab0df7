"""Requests and replies of SFTP version 3, which every server speaks (draft-ietf-secsh-filexfer-02).

asyncssh has a client of its own, but that sends each request in an SSH packet of its own, and
takes several times as long over a small file.
"""

import errno
import os
import struct
from typing import NamedTuple

INIT, OPEN, CLOSE, READ, WRITE, LSTAT, SETSTAT, FSETSTAT = 1, 3, 4, 5, 6, 7, 9, 10
OPENDIR, READDIR, REMOVE, MKDIR, RMDIR, REALPATH, STAT, RENAME, READLINK, SYMLINK = range(11, 21)
STATUS, EXTENDED = 101, 200
VERSION = 3
# For OPEN. The second is to write, create, and not overwrite.
FOR_READING, FOR_CREATING = 0x01, 0x02 | 0x08 | 0x20
# What every server must take in one request.
BLOCK_SIZE = 32 * 1024

_OK, _END = 0, 1
_ERRORS = {2: errno.ENOENT, 3: errno.EACCES, 8: errno.ENOTSUP, 11: errno.EEXIST}
_SIZE, _OWNERS, _MODE, _TIMES, _MORE = 1, 2, 4, 8, 2**31
uint32, uint64 = struct.Struct(">I").pack, struct.Struct(">Q").pack
Request = tuple[int, bytes]


def string(value: str | bytes) -> bytes:
    data = value.encode(errors="surrogateescape") if isinstance(value, str) else value
    return uint32(len(data)) + data


def extended(name: str, arguments: bytes) -> Request:
    return EXTENDED, string(f"{name}@openssh.com") + arguments


def with_owners(uid: int, gid: int) -> bytes:
    return struct.pack(">III", _OWNERS, uid, gid)


def with_mode(mode: int | None) -> bytes:
    return uint32(0) if mode is None else struct.pack(">II", _MODE, mode)


def with_time(seconds: int) -> bytes:
    return struct.pack(">III", _TIMES, seconds, seconds)


class Facts(NamedTuple):
    """Each is None where the server leaves it out."""

    size: int | None
    uid: int | None
    gid: int | None
    mode: int | None
    mtime: int | None


class Reply:
    """Its fields are read in order."""

    __slots__ = ("_at", "_data", "_type")

    def __init__(self, type: int, data: bytes) -> None:
        self._type, self._data, self._at = type, data, 0

    def check(self) -> "Reply":
        """Raises OSError for a failure, and EOFError at the end of a file or a listing."""
        if self._type != STATUS or (code := self.number()) == _OK:
            return self
        if code == _END:
            raise EOFError
        if number := _ERRORS.get(code):
            raise OSError(number, os.strerror(number))
        # OpenSSH has no other word than this for a full disk.
        words = self.text() if self.has_more() else "Failure"
        hint = ", as for a full disk" if words == "Failure" else ""
        raise OSError(errno.EIO, f"The server says {words!r}{hint}")

    def has_more(self) -> bool:
        return self._at < len(self._data)

    def take(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size
        if self._at > len(self._data):
            raise OSError(errno.EPROTO, "The server's reply is cut short")
        return self._data[start : self._at]

    def number(self, size: int = 4) -> int:
        return int.from_bytes(self.take(size))

    def string(self) -> bytes:
        return self.take(self.number())

    def text(self) -> str:
        return self.string().decode(errors="surrogateescape")

    def facts(self) -> Facts:
        given = self.number()
        size = self.number(8) if given & _SIZE else None
        uid, gid = (self.number(), self.number()) if given & _OWNERS else (None, None)
        mode = self.number() if given & _MODE else None
        _, mtime = (self.number(), self.number()) if given & _TIMES else (None, None)
        for _ in range(2 * self.number() if given & _MORE else 0):
            self.string()
        return Facts(size, uid, gid, mode, mtime)

    def names(self) -> list[tuple[str, Facts]]:
        """Each also comes with a line as of `ls -l`."""
        found = [(self.text(), self.string(), self.facts()) for _ in range(self.number())]
        return [(name, facts) for name, _, facts in found]
