"""Motion's own tables as JSON that SQLite and PostgreSQL both take.

It goes past the models, which an older backup's tables need not fit, and which are far slower.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, date, datetime
from typing import Any
from uuid import UUID

from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

from connectors import sql

# These describe the installation, or hold files, which are copied through the storage.
_NOT_COPIED = {"motion_installation", "jobs_storagemark", "jobs_storedchunk"}
_PART_BYTES = 4 * 1024 * 1024
_ROWS_AT_ONCE = 100


def names() -> list[str]:
    own = connection.introspection.django_table_names(only_existing=True)
    return sorted(set(own) - _NOT_COPIED)


def migrations() -> list[tuple[str, str]]:
    return sorted(MigrationRecorder(connection).applied_migrations())


@contextmanager
def snapshot() -> Iterator[None]:
    """Read all as it was at one moment, and hold up no writer. `atomic` would, on SQLite."""
    if connection.in_atomic_block:
        yield
        return
    mode = "DEFERRED" if connection.vendor == "sqlite" else "ISOLATION LEVEL REPEATABLE READ"
    with connection.cursor() as cursor:
        cursor.execute(f"BEGIN {mode}")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump(table: str) -> Iterator[bytes]:
    """In parts of JSON lines, each of which starts with the columns."""
    with connection.chunked_cursor() as cursor:
        cursor.execute(f"SELECT * FROM {_quoted(table)}")
        part = bytearray()
        while rows := cursor.fetchmany(_ROWS_AT_ONCE):
            part = part or bytearray(_line([column[0] for column in cursor.description]))
            part += _line(rows)
            if len(part) > _PART_BYTES:
                yield bytes(part)
                part.clear()
        if part:
            yield bytes(part)


def load(table: str, part: bytes) -> None:
    columns, *chunks = (json.loads(line, object_hook=_bytes) for line in part.splitlines())
    listed, marks = ", ".join(map(_quoted, columns)), ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        rows = [row for chunk in chunks for row in chunk]
        cursor.executemany(f"INSERT INTO {_quoted(table)} ({listed}) VALUES ({marks})", rows)


def clear() -> None:
    """Needs a transaction."""
    with connection.cursor() as cursor:
        for table in names():
            cursor.execute(f"DELETE FROM {_quoted(table)}")


def last_ids() -> dict[str, int]:
    """By table, the last id given out. Links and the audit trail name rows that are long gone."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            cursor.execute("SELECT name, seq FROM sqlite_sequence")
        else:
            cursor.execute(f"SELECT name, pg_sequence_last_value(sequence) FROM ({_SEQUENCES}) s")
        own = names()
        return {table: last for table, last in cursor.fetchall() if last and table in own}


def continue_after(ids: Mapping[str, int]) -> None:
    with connection.cursor() as cursor:
        for table, last in ids.items():
            if connection.vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
            else:
                query = f"SELECT setval(sequence, %s) FROM ({_SEQUENCES}) s WHERE name = %s"
                cursor.execute(query, [last, table])


_SEQUENCES = """
    SELECT t.relname AS name, s.oid::regclass AS sequence FROM pg_class s
    JOIN pg_depend d ON d.objid = s.oid AND d.classid = 'pg_class'::regclass
    JOIN pg_class t ON t.oid = d.refobjid AND d.refclassid = 'pg_class'::regclass
    WHERE s.relkind = 'S' AND pg_table_is_visible(t.oid)
"""


def _quoted(name: str) -> str:
    if not name.isidentifier():
        raise ValueError(f"{name!r} is no name of a table or column")
    return connection.ops.quote_name(name)


def _line(value: Any) -> bytes:
    return json.dumps(value, default=_plain, separators=(",", ":")).encode() + b"\n"


def _plain(value: Any) -> Any:
    """As Django stores it on SQLite."""
    if isinstance(value, datetime):
        return sql.timestamp(value if value.tzinfo else value.replace(tzinfo=UTC))
    if isinstance(value, date):
        return value.isoformat()
    return value.hex if isinstance(value, UUID) else {"hex": value.hex()}


def _bytes(value: dict[str, str]) -> bytes:
    return bytes.fromhex(value["hex"])
