"""Windows security descriptors and SIDs, as MS-DTYP 2.4 lays them out."""

import re
import struct
from collections.abc import Sequence
from typing import NamedTuple, Self

EVERYONE, CREATOR_OWNER, CREATOR_GROUP, OWNER_RIGHTS = "S-1-1-0", "S-1-3-0", "S-1-3-1", "S-1-3-4"

READ_DATA, WRITE_DATA, APPEND_DATA, TRAVERSE, DELETE_CHILD = 0x1, 0x2, 0x4, 0x20, 0x40
READ_ATTRIBUTES, WRITE_ATTRIBUTES = 0x80, 0x100
DELETE, READ_CONTROL, WRITE_DAC, WRITE_OWNER = 0x10000, 0x20000, 0x40000, 0x80000
FULL = 0x1F01FF
_GENERIC = {1 << 28: FULL, 1 << 29: 0x1200A0, 1 << 30: 0x120116, 1 << 31: 0x120089}

# The flags of an entry. The first is for both files and folders.
PASSED_ON, INHERIT_ONLY, INHERITED = 0x3, 0x8, 0x10

_ALLOWED, _DENIED, _ALLOWED_IF, _DENIED_IF = 0, 1, 9, 10
_HAS_LIST, _PROTECTED, _SELF_RELATIVE = 0x4, 0x1000, 0x8000
_HEADER = struct.Struct("<BxHIIII")
_SID = re.compile(r"S-1(-\d{1,10}){2,16}", re.A)


class Ace(NamedTuple):
    sid: str
    mask: int
    denies: bool = False
    flags: int = 0


class Descriptor(NamedTuple):
    owner: str | None
    # In the order in which the server tries them. None where they cannot be told.
    aces: list[Ace] | None

    @classmethod
    def parse(cls, data: bytes) -> Self:
        try:
            _, control, owner_at, _, _, list_at = _HEADER.unpack_from(data)
            owner = read_sid(data, owner_at) if owner_at else None
            if not control & _HAS_LIST:
                return cls(owner, None)
            # An empty list lets nobody in, but a null one everybody.
            return cls(owner, _read_aces(data, list_at) if list_at else [Ace(EVERYONE, FULL)])
        except struct.error:
            return cls(None, None)


def _read_aces(data: bytes, at: int) -> list[Ace] | None:
    aces, (count,) = [], struct.unpack_from("<H", data, at + 4)
    at += 8
    for _ in range(count):
        kind, flags, size, mask = struct.unpack_from("<BBHI", data, at)
        # Nobody else can test a condition. So such a denial always holds, and an allowance never.
        if kind in (_ALLOWED, _DENIED, _DENIED_IF):
            for generic, meant in _GENERIC.items():
                mask |= meant if mask & generic else 0
            aces.append(Ace(read_sid(data, at + 8), mask & FULL, kind != _ALLOWED, flags))
        elif kind != _ALLOWED_IF:
            return None
        at += size
    return aces


def protected(aces: Sequence[Ace]) -> bytes:
    """A descriptor with this list, which takes nothing from the folder above."""
    body = b""
    for ace in aces:
        sid = pack_sid(ace.sid)
        body += struct.pack("<BBHI", ace.denies, ace.flags, 8 + len(sid), ace.mask) + sid
    header = _HEADER.pack(1, _SELF_RELATIVE | _PROTECTED | _HAS_LIST, 0, 0, 0, _HEADER.size)
    return header + struct.pack("<BxHHxx", 2, 8 + len(body), len(aces)) + body


def without_owner(data: bytes) -> bytes:
    """Only a privileged account may give a file away."""
    return data[:4] + bytes(8) + data[12:]


def is_sid(text: str) -> bool:
    return bool(_SID.fullmatch(text)) and all(int(n) < 2**32 for n in text.split("-")[1:])


def read_sid(data: bytes, at: int) -> str:
    revision, count, authority = struct.unpack_from("<BB6s", data, at)
    parts = struct.unpack_from(f"<{count}I", data, at + 8)
    return "-".join(map(str, ["S", revision, int.from_bytes(authority), *parts]))


def pack_sid(sid: str) -> bytes:
    revision, authority, *parts = map(int, sid.split("-")[1:])
    return struct.pack(f"<BB6s{len(parts)}I", revision, len(parts), authority.to_bytes(6), *parts)
