"""Rows without a key on a target. Nothing can index their hashes, so they are counted on disk."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

from connectors import values
from connectors.adapters.database import ids, loading
from connectors.adapters.database.dialects import Rejected
from connectors.adapters.database.rows import TableReader
from connectors.item import Item
from connectors.spool import open_spool


class Census:
    """How many copies of each row a table holds. Taken again when others change the table."""

    def __init__(self, reader: TableReader) -> None:
        self.reader = reader
        self.database = reader.database
        self.table = reader.table
        self.spool = open_spool("CREATE TABLE seen (id PRIMARY KEY, n, item)")
        self.version: Any = None

    def close(self) -> None:
        self.spool.close()

    def find(self, wanted: Sequence[str]) -> dict[str, Item]:
        self._refresh()
        found = {}
        for id in wanted:
            sql = "SELECT item FROM seen WHERE id = ? AND n >= ?"
            for (record,) in self.spool.execute(sql, ids.split_copy(id) or ("", 0)):
                found[id] = replace(Item.from_record(values.loads(record)), id=id)
        return found

    def add(self, insert: Callable[[], None]) -> list[Item]:
        """Call `insert`, and return the rows that it made, in full and with their ids."""
        database, order = self.database, self.database.insertion_order
        self._refresh()
        self.version = None
        if order:
            [(last,)] = database.run(f"SELECT max({order}) FROM {database.relation(self.table)} t")
            insert()
            rows = self.reader.select("" if last is None else f"{order} > {int(last)}")
            added = [self.reader.item(row, full=True) for row in rows]
        else:
            insert()
            added = self._uncounted()
        for item in added:
            if ids.split_copy(f"{item.id},1"):
                item.id += f",{self._count(_as_scanned(item))}"
        self.version = database.version(self.table)
        return added

    def remove(self, id: str) -> None:
        """Delete one copy. The copies are alike, so the id that goes is the highest."""
        address = self.database.row_address
        if not address:
            raise Rejected(f"A row of {self.table.name} cannot be singled out: it has no key.")
        content, self.version = id.rpartition(",")[0], None
        rows = self.reader.keyless(extra=[f"t.{name}" for name in address])
        places = [row[-len(address) :] for row in rows if self.reader.item(row).id == content]
        self.database.delete(self.table, address, places[-1:])

    def _refresh(self) -> None:
        version = self.database.version(self.table)
        if version is None or version != self.version:
            self.version = None
            self.spool.execute("DELETE FROM seen")
            for item in self._items():
                self._count(item)
            self.version = version

    def _items(self, full: bool = False) -> Iterable[Item]:
        return (self.reader.item(row, full) for row in self.reader.keyless())

    def _count(self, item: Item) -> int:
        [(count,)] = self.spool.execute(
            "INSERT INTO seen VALUES (?, 1, ?) "
            "ON CONFLICT (id) DO UPDATE SET n = n + 1 RETURNING n",
            [item.id, values.dumps(item.record())],
        )
        return count

    def _uncounted(self) -> list[Item]:
        """The rows beyond those counted, for a database that cannot tell which are newest."""
        self.spool.execute("CREATE TABLE rest AS SELECT id, n FROM seen")
        self.spool.execute("CREATE INDEX rest_id ON rest (id)")
        try:
            sql = "UPDATE rest SET n = n - 1 WHERE id = ? AND n > 0"
            return [i for i in self._items(True) if not self.spool.execute(sql, [i.id]).rowcount]
        finally:
            self.spool.execute("DROP TABLE rest")


def _as_scanned(item: Item) -> Item:
    return item if item.whole else loading.defer(replace(item))
