"""Rows as items."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from datetime import datetime, tzinfo
from typing import TYPE_CHECKING, Any

from connectors.adapters.database import ids, loading
from connectors.adapters.database.dialects import Rejected
from connectors.adapters.database.schema import Table
from connectors.item import COLUMNS, Item, Reference
from connectors.spool import open_spool
from connectors.values import fingerprint

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database

# Standard columns hide attributes of the same name from clauses, so such a column fills them.
_STANDARD = {
    column: (field, datetime if column.endswith("time") else str)
    for column, field in COLUMNS.items()
    if field not in ("id", "type", "system")
}


class TableReader:
    """Reads one table, as the alias `t`. A row without a key gets its content id."""

    def __init__(self, database: "Database", table: Table, zone: tzinfo) -> None:
        self.database = database
        self.table = table
        self.names = list(table.columns)
        self.shape = loading.shape(self.names)
        self.prefix = ids.prefix(table.name)
        self.key_places = [self.names.index(name) for name in table.key]
        self.loaders = loading.loaders(table, zone)
        self.standard = [
            (column.name, *target)
            for name, target in _STANDARD.items()
            if (column := table.columns.match(name))
        ]
        self.selected = [f"t.{database.quote(name)}" for name in self.names]
        self.source = f"{database.relation(table)} t"
        self.references = [self._reference(number) for number in range(len(table.foreign_keys))]

    def _reference(self, number: int) -> tuple[str, Table, list[int], list[int], list[int]]:
        """A foreign key's name and parent, and the places in a row of its own columns, of the
        parent's key as joined, and of the parent's key as the row itself gives it.
        """
        database, quote, key = self.database, self.database.quote, self.table.foreign_keys[number]
        parent = database.tables[key.parent]
        own = [self.names.index(name) for name in key.columns]
        by_key = set(key.referred) == set(parent.key)
        given = [own[key.referred.index(name)] for name in parent.key] if by_key else []
        columns = [self.table.columns[name] for name in key.columns]
        columns += [parent.columns[name] for name in key.referred]
        if by_key and all(column.kind == "integer" for column in columns):
            return key.name, parent, own, [], given
        # Equal values of other types can be spelt differently, so the parent is asked for its key.
        condition = " AND ".join(
            database.refers(f"p{number}.{quote(referred)}", f"t.{quote(name)}")
            for name, referred in zip(key.columns, key.referred, strict=True)
        )
        self.source += f" LEFT JOIN {database.relation(parent)} p{number} ON {condition}"
        start = len(self.selected)
        self.selected += [f"p{number}.{quote(name)}" for name in parent.key]
        return key.name, parent, own, list(range(start, len(self.selected))), given

    def select(
        self, where: str = "", parameters: Sequence[Any] = (), *, extra: Sequence[str] = ()
    ) -> Iterator[Sequence[Any]]:
        sql = f"SELECT {', '.join([*self.selected, *extra])} FROM {self.source}"
        return self.database.stream(f"{sql} WHERE {where}" if where else sql, parameters)

    def item(self, row: Sequence[Any], full: bool = False) -> Item:
        attributes = dict(zip(self.names, row, strict=False))
        for name, convert in self.loaders:
            attributes[name] = convert(attributes[name])
        stamp, bulky = loading.weigh(attributes)
        key = [row[place] for place in self.key_places]
        if key and None not in key:
            id = name = ids.row_id(self.table, key)
        else:
            id, name = ids.content_id(self.table, stamp), self.table.name
        item = Item(id, self.table.name, name, stamp, attributes=attributes, whole=not bulky)
        for kind, parent, own, joined, given in self.references:
            if None in map(row.__getitem__, own):
                continue
            for places in (joined, given):
                if places and None not in (parts := [row[place] for place in places]):
                    item.references.append(Reference(kind, ids.row_id(parent, parts)))
                    break
        if len(self.selected) > len(self.names):
            item.stamp = fingerprint([stamp, [to for _, to in item.references]])
        item.stamp += self.shape
        for name, field, expected in self.standard:
            if isinstance(attributes[name], expected) and name not in bulky:
                setattr(item, field, attributes[name])
        if bulky:
            item.size = sum(bulky.values())
            if not full:
                loading.defer(item, bulky)
        return item

    def scan(self) -> Iterator[Item]:
        with closing(open_spool("CREATE TABLE seen (id PRIMARY KEY, n) WITHOUT ROWID")) as spool:
            for row in self.select():
                item = self.item(row)
                if item.id.startswith("#", len(self.prefix)):
                    [(occurrence,)] = spool.execute(
                        "INSERT INTO seen VALUES (?, 1) "
                        "ON CONFLICT (id) DO UPDATE SET n = n + 1 RETURNING n",
                        [item.id],
                    )
                    item.id += f",{occurrence}"
                yield item

    def by_key(
        self, keys: Sequence[Sequence[Any]], *, full: bool = False, lock: bool = False
    ) -> dict[str, Item]:
        found = {}
        for where, parameters in self.database.matching(self.table.key, keys):
            for row in self.select(where + (self.database.row_lock if lock else ""), parameters):
                item = self.item(row, full)
                found[item.id] = item
        return found

    def keyless(self, *, extra: Sequence[str] = ()) -> Iterator[Sequence[Any]]:
        """The rows without a key. SQLite lets a primary key be NULL."""
        nulls = " OR ".join(f"t.{self.database.quote(name)} IS NULL" for name in self.table.key)
        return self.select(nulls, extra=extra)

    def by_id(
        self, wanted: Sequence[str], *, full: bool = False, lock: bool = False
    ) -> dict[str, Item]:
        """Look up ids, of which some may name no possible row."""
        keys = [key for id in wanted if (key := ids.key_of(self.table, id))]
        found = self._tolerantly(keys, full, lock) if keys else {}
        copies = {id: copy for id in wanted if (copy := ids.split_copy(id))}
        if copies:
            counts = dict.fromkeys((content for content, _ in copies.values()), 0)
            samples = {}
            for row in self.keyless():
                if (item := self.item(row, full)).id in counts:
                    counts[item.id] += 1
                    samples[item.id] = item
            for id, (content, occurrence) in copies.items():
                if occurrence <= counts[content]:
                    found[id] = replace(samples[content], id=id)
        return {id: found[id] for id in wanted if id in found}

    def _tolerantly(self, keys: Sequence[Sequence[Any]], full: bool, lock: bool) -> dict[str, Item]:
        try:
            with self.database.savepoint():
                return self.by_key(keys, full=full, lock=lock)
        except Rejected:
            # Raises if the table is at fault. Otherwise a key is no value of its column's type.
            list(self.select("1 = 0" + (self.database.row_lock if lock else "")))
            if len(keys) == 1:
                return {}
        half = len(keys) // 2
        return self._tolerantly(keys[:half], full, lock) | self._tolerantly(keys[half:], full, lock)


class Rows:
    """The readers of a database's tables."""

    def __init__(self, database: "Database") -> None:
        self.database = database
        self._readers: dict[Table, TableReader] = {}

    def __getitem__(self, table: Table) -> TableReader:
        if table not in self._readers:
            zone = self.database.settings["timezone"]
            self._readers[table] = TableReader(self.database, table, zone)
        return self._readers[table]

    def by_table(self, wanted: Iterable[str]) -> dict[Table, list[str]]:
        """Group ids by table, leaving out those of tables that are not there."""
        groups = defaultdict(list)
        for id in wanted:
            if table := self.database.tables.get(ids.table_name(id)):
                groups[table].append(id)
        return groups
