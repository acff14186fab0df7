"""What the server's status codes (MS-ERREF 2.3) mean for Motion."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager

from connectors.errors import Retry

# No more to read or list, and a link that stands in the way.
END, LINK = errno.ENODATA, errno.ELOOP
LINK_IN_THE_WAY = "A link is in the way, and Motion follows none"
# Another client has the file open.
LOCKED = errno.EBUSY

_IN_USE = (LOCKED, "Another program has it open")
_FAULTS: dict[int, tuple[int, str]] = {
    0x80000006: (END, "There is no more"),
    0x8000002D: (LINK, LINK_IN_THE_WAY),
    0xC000000F: (errno.ENOENT, ""),
    0xC0000011: (END, "There is no more"),
    0xC0000022: (errno.EACCES, ""),
    0xC0000033: (errno.EINVAL, "The server does not accept the name"),
    0xC0000034: (errno.ENOENT, ""),
    0xC0000035: (errno.EEXIST, ""),
    0xC000003A: (errno.ENOENT, ""),
    0xC0000043: _IN_USE,
    0xC0000044: (errno.EDQUOT, ""),
    0xC0000054: _IN_USE,
    0xC0000056: _IN_USE,
    0xC000006D: (errno.EACCES, "The name or the password is wrong"),
    0xC0000071: (errno.EACCES, "The password has expired"),
    0xC0000072: (errno.EACCES, "The account is disabled"),
    0xC000007F: (errno.ENOSPC, ""),
    0xC00000A2: (errno.EROFS, ""),
    0xC00000BA: (errno.EISDIR, ""),
    0xC00000BB: (errno.ENOTSUP, ""),
    0xC00000CC: (errno.ENOENT, "There is no such share"),
    0xC0000101: (errno.ENOTEMPTY, ""),
    0xC0000103: (errno.ENOTDIR, ""),
    0xC0000106: (errno.ENAMETOOLONG, ""),
    0xC0000121: (errno.EPERM, "It is read-only"),
    0xC0000224: (errno.EACCES, "The password must be changed"),
    0xC0000234: (errno.EACCES, "The account is locked out"),
    0xC0000257: (LINK, LINK_IN_THE_WAY),
}
# No file is to blame for these, and a new connection may do.
AWAY = {
    0xC000005E: "No domain controller answers",
    0xC00000B0: "The service for names has stopped",
    0xC00000B5: "It timed out",
    0xC00000C9: "The share was taken away",
    0xC00000CF: "Sharing is paused",
    0xC00000D0: "It takes no more connections",
    0xC000014B: "The service for names has stopped",
    0xC0000203: "The session was ended",
    0xC0000205: "It is out of resources",
    0xC000020C: "The connection was ended",
    0xC000035C: "The session has expired",
    0xC0000466: "It is unavailable",
}


def reason(status: int) -> str:
    return AWAY.get(status) or str(fault(status).strerror)


def fault(status: int) -> OSError:
    code, text = _FAULTS.get(status, (errno.EIO, f"The server gave the status {status:#010x}"))
    return OSError(code, text or os.strerror(code))


def sound(reply: bytes | OSError) -> bytes:
    if isinstance(reply, OSError):
        raise reply
    return reply


@contextmanager
def unless_locked(id: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno == LOCKED:
            raise Retry(f"Another program has /{id} open, and does not share it.") from None
        raise
