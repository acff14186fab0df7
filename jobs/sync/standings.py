"""Where each item of a catalog stands with a sync, in a byte each."""

import json
import zlib
from dataclasses import dataclass, field
from typing import Self

# Not selected; still to be settled; on the target; selected, but rightly not written.
OUT, DUE, ARRIVED, LEFT_OUT = range(4)


@dataclass
class Standings:
    of: bytearray = field(default_factory=bytearray)
    # Of all that decides what becomes of an unchanged item.
    fingerprint: str = ""
    # The SyncState's, when they were worked out.
    version: int = 0

    def pack(self) -> bytes:
        head = json.dumps([self.fingerprint, self.version]).encode()
        return zlib.compress(head + b"\n" + self.of)

    @classmethod
    def unpack(cls, packed: bytes | memoryview, length: int = 0) -> Self:
        """For at least `length` items."""
        head, _, rest = zlib.decompress(packed).partition(b"\n") if packed else (b"[]", b"", b"")
        return cls(bytearray(rest).ljust(length, bytes([OUT])), *json.loads(head))
