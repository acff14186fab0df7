"""Which rows refer to a row: by a foreign key of any schema, or in the side table of references."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from connectors.adapters.database import content, ids
from connectors.adapters.database.rows import Rows
from connectors.adapters.database.schema import Referrer, Table
from connectors.errors import Orphaned

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database

Keys = Mapping[str, tuple[Any, ...]]


class Referrers:
    """Of some rows, by id. It knows all that are among `company`, and of others the first few."""

    def __init__(self, database: "Database", rows: Rows, company: Container[str] = ()) -> None:
        self.database, self.rows, self.company = database, rows, company
        self.inside: dict[str, set[str]] = defaultdict(set)
        self.outside: dict[str, list[str]] = defaultdict(list)
        # By row, how many outsiders each table has. Those of another schema have no id here.
        self.counts: dict[str, Counter[str]] = defaultdict(Counter)

    def look_for(self, table: Table, keys: Keys) -> None:
        """Locks the rows, so that nothing comes to refer to them before the transaction ends."""
        self.database.lock_against_referrers(table, list(keys.values()))
        for referrer in self.database.referrers(table):
            if referrer.schema == self.database.schema and referrer.table in self.database.tables:
                for id, child in self._children(table, keys, referrer):
                    self._add(id, child)
            else:
                for id, _ in self._joined(table, keys, referrer, ()):
                    self.counts[id][f"{referrer.schema}.{referrer.table}"] += 1

    def look_in_side_table(self, wanted: list[str]) -> None:
        database = self.database
        if not (table := database.tables.get(content.REFERENCES)):
            return
        names = ", ".join(f"t.{database.quote(name)}" for name in ("target", "item"))
        head = f"SELECT DISTINCT {names} FROM {database.relation(table)} t"
        for where, parameters in database.matching(("target",), [(id,) for id in wanted]):
            for id, child in database.stream(f"{head} WHERE {where}", parameters):
                self._add(id, child)

    def _add(self, id: str, child: str) -> None:
        if child == id or child in self.outside.get(id, ()):
            return
        if child in self.company:
            self.inside[id].add(child)
            return
        self.counts[id][ids.table_name(child)] += 1
        if len(self.outside[id]) < Orphaned.MOST:
            self.outside[id].append(child)

    def _children(self, table: Table, keys: Keys, referrer: Referrer) -> Iterator[tuple[str, str]]:
        child, without_key = self.database.tables[referrer.table], set()
        for id, key in self._joined(table, keys, referrer, child.key):
            if key and None not in key:
                yield id, ids.row_id(child, key)
            else:
                without_key.add(id)
        for id in without_key:
            yield from ((id, found) for found in self._keyless(table, keys[id], referrer))

    def _joined(
        self, table: Table, keys: Keys, referrer: Referrer, columns: tuple[str, ...]
    ) -> Iterator[tuple[str, tuple[Any, ...]]]:
        database, quote, width = self.database, self.database.quote, len(table.key)
        names = [f"t.{quote(n)}" for n in table.key] + [f"c.{quote(n)}" for n in columns]
        head = (
            f"SELECT {', '.join(names)} FROM {database.relation(table)} t, "
            f"{database.qualify(referrer.table, referrer.schema)} c "
            f"WHERE {self._link(referrer, 't', 'c')}"
        )
        for where, parameters in database.matching(table.key, list(keys.values())):
            for row in database.stream(f"{head} AND ({where})", parameters):
                yield ids.row_id(table, row[:width]), tuple(row[width:])

    def _keyless(self, table: Table, key: tuple[Any, ...], referrer: Referrer) -> Iterator[str]:
        database, parameters = self.database, list[Any]()
        reader, seen = self.rows[database.tables[referrer.table]], Counter[str]()
        own = database.equal([f"p.{database.quote(n)}" for n in table.key], key, parameters)
        parent = f"{database.relation(table)} p WHERE {self._link(referrer, 'p', 't')} AND {own}"
        for row in reader.select(f"EXISTS (SELECT 1 FROM {parent})", parameters):
            if ids.split_copy(f"{(id := reader.item(row).id)},1"):
                seen[id] += 1
                yield f"{id},{seen[id]}"

    def _link(self, referrer: Referrer, parent: str, child: str) -> str:
        quote = self.database.quote
        return " AND ".join(
            self.database.refers(f"{parent}.{quote(referred)}", f"{child}.{quote(name)}")
            for name, referred in zip(referrer.columns, referrer.referred, strict=True)
        )
