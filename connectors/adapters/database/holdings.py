"""What a target holds, by target id."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from connectors.adapters.database import ids, loading
from connectors.adapters.database.content import SideTables
from connectors.adapters.database.keyless import Census
from connectors.adapters.database.layout import Layout
from connectors.adapters.database.rows import Rows
from connectors.adapters.database.schema import Names, Table
from connectors.item import Item

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database


class Holdings:
    def __init__(self, database: "Database", layout: Layout, scripted: bool) -> None:
        self.scripted = scripted
        self.layout = layout
        self.rows = Rows(database)
        self.sides = SideTables(database)
        self._censuses: dict[Table, Census] = {}

    def census(self, table: Table) -> Census:
        if table not in self._censuses:
            self._censuses[table] = Census(self.rows[table])
        return self._censuses[table]

    def find(self, table: Table, wanted: Sequence[str], *, full: bool = False) -> dict[str, Item]:
        """`full` includes bulky values, and within a write it locks the rows."""
        reader = self.rows[table]
        if full:
            found = reader.by_id(wanted, full=True, lock=reader.database.writing)
        else:
            copies = {id for id in wanted if ids.split_copy(id)}
            found = reader.by_id([id for id in wanted if id not in copies])
            if copies:
                found |= self.census(table).find(list(copies))
        self.complete(table, found)
        return found

    def complete(self, table: Table, items: Mapping[str, Item]) -> None:
        if table.name not in self.layout.row_tables:
            self.sides.attach(items)

    def own_columns(self, table: Table) -> frozenset[str] | None:
        """Those that Motion may write, where the table has others."""
        return self.layout.named(table) if self.layout.ruled and not self.scripted else None

    def unfilled(self, table: Table) -> Names:
        """The columns that the transfer is known to leave alone. A script may fill any."""
        named = self.own_columns(table) if self.layout.ruled else self.layout.copied(table)
        if named is None or self.scripted or not table.key:
            return ()
        return tuple(name for name in table.columns if name not in named and name not in table.key)

    def digest(self, table: Table, item: Item) -> str:
        """Under rules, an edit of a column that they leave alone is no edit of Motion's row."""
        if (named := self.own_columns(table)) is None:
            return loading.digest(item.stamp)
        if named.intersection(item.deferred or ()):
            item = self.rows[table].by_id([item.id], full=True).get(item.id, item)
        return loading.weigh({n: value for n, value in item.attributes.items() if n in named})[0]

    def forget(self) -> None:
        while self._censuses:
            self._censuses.popitem()[1].close()
