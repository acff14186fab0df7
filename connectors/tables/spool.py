"""A table's rows on disk, to be found by key while memory stays flat."""

import os
import pickle
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from connectors.spool import open_spool
from connectors.tables.reading import Row, Table
from connectors.values import Value


class Record(NamedTuple):
    number: int
    # By column, without the empty ones.
    cells: dict[str, Value]


def record_of(table: Table, row: Row) -> Record:
    cells = zip(table.header, row.cells, strict=True)
    return Record(row.number, {name: cell for name, cell in cells if cell is not None})


def name_rows(records: Sequence[Record]) -> str:
    *others, last = (str(record.number) for record in records)
    if len(others) > 10:
        others, last = others[:10], f"{len(records) - 10} more"
    return f"rows {', '.join(others)} and {last}" if others else f"row {last}"


def signature(path: Path) -> tuple[int, ...]:
    """Differs once the file does. Empty while there is none."""
    try:
        status = os.stat(path)
    except OSError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _bytes(key: str) -> bytes:
    return key.encode(errors="surrogatepass")


class Spool:
    def __init__(self) -> None:
        self._database = open_spool(
            "CREATE TABLE records (number INTEGER PRIMARY KEY, key BLOB, cells BLOB);"
            "CREATE INDEX by_key ON records (key);"
            "CREATE TABLE counts (key BLOB PRIMARY KEY, count INTEGER) WITHOUT ROWID;"
        )

    def put(self, records: Iterable[tuple[str, Record]]) -> None:
        self._database.executemany(
            "INSERT OR REPLACE INTO records VALUES (?, ?, ?)",
            ((number, _bytes(key), pickle.dumps(cells)) for key, (number, cells) in records),
        )

    def get(self, key: str) -> list[Record]:
        query = "SELECT number, cells FROM records WHERE key = ? ORDER BY number"
        found = self._database.execute(query, [_bytes(key)])
        return [Record(number, pickle.loads(cells)) for number, cells in found]

    def __iter__(self) -> Iterator[tuple[str, list[Record]]]:
        """Each key with its rows, in the order of their first."""
        found = self._database.execute(
            "SELECT one.key, other.number, other.cells FROM records one"
            " JOIN records other ON other.key = one.key"
            " WHERE one.number = (SELECT min(number) FROM records WHERE key = one.key)"
            " ORDER BY one.number"
        )
        for key, group in groupby(found, itemgetter(0)):
            records = [Record(number, pickle.loads(cells)) for _, number, cells in group]
            yield key.decode(errors="surrogatepass"), sorted(records, key=itemgetter(0))

    def last_number(self) -> int:
        return self._database.execute("SELECT max(number) FROM records").fetchone()[0] or 0

    def count(self, key: str) -> int:
        """Count one more of `key`, apart from the rows, and say how many that makes."""
        upsert = (
            "INSERT INTO counts VALUES (?, 1) ON CONFLICT (key) DO UPDATE SET count = count + 1"
        )
        self._database.execute(upsert, [_bytes(key)])
        return self.counted(key)

    def counted(self, key: str) -> int:
        query = "SELECT coalesce(max(count), 0) FROM counts WHERE key = ?"
        return self._database.execute(query, [_bytes(key)]).fetchone()[0]

    def close(self) -> None:
        self._database.close()
