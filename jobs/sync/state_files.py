"""The file that says at which token a source was copied, and what the job selected then."""

import base64
import json
import zlib
from dataclasses import asdict, dataclass
from typing import Self

from audit import limits
from connectors.errors import Refused
from connectors.models import Catalog

FORMAT = "motion-sync-state-1"
_NOT_ONE = "This is not a sync state file. Get one with `motion sync download JOB`."


@dataclass(frozen=True)
class StateFile:
    store: str
    position: int
    # A byte for each item of the catalog, compressed.
    selected: str

    @classmethod
    def of(cls, catalog: Catalog, selected: bytearray) -> Self:
        packed = base64.b64encode(zlib.compress(selected)).decode()
        return cls(catalog.store_id, catalog.update_number, packed)

    def dumps(self) -> str:
        return json.dumps({"format": FORMAT} | asdict(self), indent=2) + "\n"

    @classmethod
    def loads(cls, data: bytes, catalog: Catalog) -> Self:
        if len(data) > limits.FILE_BYTES:
            raise Refused(f"{_NOT_ONE} It is larger than {limits.megabytes(limits.FILE_BYTES)}.")
        try:
            record = json.loads(data)
            if record.pop("format") != FORMAT:
                raise Refused(_NOT_ONE)
            file = cls(**record)
            if file.store != catalog.store_id or not 0 <= file.position <= catalog.update_number:
                raise Refused(
                    "This state is of another source, or of another installation of Motion. "
                    "Adopt what matches instead: motion sync adopt JOB"
                )
            file.flags(catalog.length)
        except (ValueError, TypeError, KeyError, AttributeError, RecursionError, zlib.error):
            raise Refused(_NOT_ONE) from None
        return file

    def flags(self, length: int) -> bytearray:
        packed, reader = base64.b64decode(self.selected, validate=True), zlib.decompressobj()
        flags = reader.decompress(packed, length + 1)
        if len(flags) > length or not reader.eof:
            raise ValueError("It does not fit the catalog.")
        return bytearray(flags).ljust(length, b"\0")
