"""Have psycopg load as text whatever it would not load exactly: JSON, intervals, ranges…"""

from datetime import UTC, datetime
from typing import Any

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader
from psycopg.pq import Format
from psycopg.types.string import TextLoader

_EXACT = {"bool", "bytea", "float4", "float8", "int2", "int4", "int8", "numeric", "uuid"}
_EXACT |= {"bpchar", "text", "varchar"}
_TEMPORAL = {"date", "time", "timetz", "timestamp", "timestamptz"}


class ExactLoader(Loader):
    """Psycopg's loader, but text for infinite and BC times and for arrays with other bounds."""

    def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
        super().__init__(oid, context)
        standard = psycopg.adapters.get_loader(oid, Format.TEXT)
        assert standard is not None
        self.standard = standard(oid, context)

    def load(self, data: Buffer) -> Any:
        try:
            if data[:1] != b"[":
                value = self.standard.load(data)
                zoned = isinstance(value, datetime) and value.tzinfo
                return value.astimezone(UTC) if zoned else value
        except (psycopg.DataError, OverflowError):
            pass
        return bytes(data).decode()


def register(connection: psycopg.Connection[Any]) -> None:
    adapters = connection.adapters
    for info in psycopg.adapters.types:
        if info.name in _TEMPORAL:
            adapters.register_loader(info.oid, ExactLoader)
        elif info.name not in _EXACT:
            adapters.register_loader(info.oid, TextLoader)
        if info.array_oid:
            # Boxes are separated by semicolons, which a list would not remember.
            listed = info.delimiter == "," and psycopg.adapters.get_loader(
                info.array_oid, Format.TEXT
            )
            adapters.register_loader(info.array_oid, ExactLoader if listed else TextLoader)
