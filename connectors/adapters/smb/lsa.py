"""Names for SIDs and SIDs for names, from the server's `lsarpc` pipe (MS-LSAT over DCE/RPC)."""

import struct
import threading
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

from connectors.adapters.smb import descriptors as nt
from connectors.adapters.smb import messages
from connectors.adapters.smb.share import Share
from connectors.documents.permissions import GROUP, USER

_LSA = UUID("12345778-1234-abcd-ef00-0123456789ab").bytes_le + struct.pack("<I", 0)
_NDR = UUID("8a885d04-1ceb-11c9-9fe8-08002b104860").bytes_le + struct.pack("<I", 2)
_REQUEST, _RESPONSE, _BIND = 0, 2, 11
_LOOK_UP_NAMES, _LOOK_UP_SIDS, _OPEN_POLICY, _GET_USER_NAME = 14, 15, 44, 45
# Any number but zero stands for a pointer, whose value follows the structure that holds it.
_POINTER = 0x20000
# An empty list for the results, the widest search, and a count of zero.
_TO_BE_FILLED = struct.pack("<4I", 0, 0, 1, 0)
_KINDS = {1: USER, 2: GROUP, 4: GROUP, 5: GROUP, 9: USER}
_LONGEST_NAME = 512


class Principal(NamedTuple):
    kind: str
    name: str
    sid: str


class _Reply:
    def __init__(self, data: bytes) -> None:
        self.data, self.at = data, 0

    def numbers(self, count: int) -> tuple[int, ...]:
        start = self.at + -self.at % 4
        self.at = start + 4 * count
        return struct.unpack_from(f"<{count}I", self.data, start)

    def text(self) -> str:
        size = 2 * self.numbers(3)[2]
        self.at += size
        return self.data[self.at - size : self.at].decode("utf-16-le", "replace")

    def domain(self) -> tuple[str, str]:
        """The name and SID of the one domain that the result refers to."""
        *_, has_name, _ = self.numbers(8)
        name = self.text() if has_name else ""
        (parts,) = self.numbers(1)
        sid = nt.read_sid(self.data, self.at)
        self.at += 8 + 4 * parts
        return name, sid


class Lsa:
    """Each method gives None where the server does not know, or does not tell this account."""

    def __init__(self, share: Share) -> None:
        self._share = share
        self._lock = threading.RLock()

    def _exchange(self, pipe: bytes, kind: int, body: bytes) -> bytes:
        header = struct.pack("<4BIHHI", 5, 0, kind, 3, 0x10, 16 + len(body), 0, 1)
        (reply,) = self._share.send(messages.transceive(pipe, header + body), share="IPC$")
        return messages.output_in(reply)

    def _call(self, pipe: bytes, operation: int, arguments: bytes) -> _Reply | None:
        body = struct.pack("<IHH", len(arguments), 0, operation) + arguments
        reply = self._exchange(pipe, _REQUEST, body)
        return _Reply(reply[24:]) if reply[2] == _RESPONSE and reply[-4:] == bytes(4) else None

    @cached_property
    def _policy(self) -> tuple[bytes, bytes] | None:
        opening = messages.create("lsarpc", nt.READ_DATA | nt.WRITE_DATA, 0)
        try:
            pipe = messages.handle_in(*self._share.send(opening, share="IPC$"))
            offer = struct.pack("<HHIIHH", 4280, 4280, 0, 1, 0, 1) + _LSA + _NDR
            self._exchange(pipe, _BIND, offer)
            reply = self._call(pipe, _OPEN_POLICY, struct.pack("<II20xI", 0, 24, 0x800))
        except OSError:
            return None
        return (pipe, reply.data[:20]) if reply else None

    def _look_up(self, operation: int, what: bytes) -> _Reply | None:
        with self._lock:
            if not self._policy:
                return None
            pipe, policy = self._policy
            return self._call(pipe, operation, policy + what + _TO_BE_FILLED)

    def by_sid(self, sid: str) -> Principal | None:
        packed = nt.pack_sid(sid)
        asked = struct.pack("<5I", 1, _POINTER, 1, _POINTER + 4, packed[1]) + packed
        if not (reply := self._look_up(_LOOK_UP_SIDS, asked)):
            return None
        domain, _ = reply.domain()
        *_, use, _, has_name, _ = reply.numbers(7)
        if not (kind := _KINDS.get(use & 0xFFFF)) or not has_name:
            return None
        return Principal(kind, "\\".join(filter(None, [domain, reply.text()])), sid)

    def by_name(self, name: str) -> Principal | None:
        text = name.encode("utf-16-le", "replace")
        size = len(text)
        if size > 2 * _LONGEST_NAME or "\0" in name:
            return None
        asked = struct.pack("<IIHH4I", 1, 1, size, size, _POINTER, size // 2, 0, size // 2)
        if not (reply := self._look_up(_LOOK_UP_NAMES, asked + text + bytes(size % 4))):
            return None
        _, domain = reply.domain()
        *_, use, number, _ = reply.numbers(6)
        kind = _KINDS.get(use & 0xFFFF)
        return Principal(kind, name, f"{domain}-{number}") if kind else None

    def account(self) -> Principal | None:
        """Whom the server takes us for."""
        with self._lock:
            asked = struct.pack("<4I", 0, 0, _POINTER, 0)
            if not self._policy or not (
                reply := self._call(self._policy[0], _GET_USER_NAME, asked)
            ):
                return None
        reply.numbers(3)
        user = reply.text()
        reply.numbers(4)
        return self.by_name(f"{reply.text()}\\{user}")
