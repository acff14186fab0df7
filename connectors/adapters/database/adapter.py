from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from audit.errors import did_you_mean
from connectors.adapter import Target
from connectors.adapters.database import ids, schema, urls
from connectors.adapters.database.destination import Destination
from connectors.adapters.database.dialects import Rejected, open_database
from connectors.adapters.database.queries import Queries
from connectors.adapters.database.rows import Rows
from connectors.adapters.database.settings import DatabaseSettings
from connectors.description import Capabilities, Description, Store, Tag
from connectors.errors import ItemError, Refused, Stop
from connectors.item import Item, Unseen
from connectors.traits import Traits
from connectors.values import Value, fingerprint
from connectors.writing import Change, Written

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database
    from connectors.adapters.database.look_ups import LookUps

_SCOPE = ("tables", "items", "references", "attachments", "attachment_root", "timezone")
_HIDDEN = (
    "Row-level security may hide rows of table {}. Use an account that bypasses it, or an "
    "`items` query to take just the visible rows."
)
# For the whole session, so that it outlasts a commit by a script.
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}


@contextmanager
def _stopping() -> Iterator[None]:
    """A rejection that no item is to blame for means that the database cannot be used."""
    try:
        yield
    except Rejected as error:
        raise _stop(error) from None


def _stop(error: Rejected) -> Stop:
    return Stop(f"The database refused: {error}")


class DatabaseAdapter(Target):
    """Rows of a SQL database, or the items that queries on it return."""

    Settings = DatabaseSettings
    capabilities = Capabilities(
        transactions=True, references=True, cycles=True, chains=True, atomic=True, moves=True
    )

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        # Elsewhere, a table may have no transactions at all.
        if urls.backend(self.settings["url"]) not in ("sqlite", "postgresql", "postgres"):
            self.capabilities = replace(self.capabilities, atomic=False)

    @classmethod
    def settings_for(cls, url: str, base: Path) -> dict[str, Any] | None:
        if urls.backend(url) not in urls.BACKENDS:
            return None
        return cls.Settings.prepare({"url": url, "create_tables": True}, base)

    def _open(self, writable: bool = False) -> "Database":
        return open_database(
            self.settings, None if self.tag == self.default_tag else self.tag, writable
        )

    @cached_property
    def _database(self) -> "Database":
        return self._open(writable=self.transfer is not None)

    @cached_property
    def _destination(self) -> Destination:
        return Destination(self._database, self.transfer)

    @cached_property
    def _look_ups(self) -> "LookUps":
        from connectors.adapters.database.look_ups import LookUps

        return LookUps(self._open(), self.tag)

    @contextmanager
    def _snapshot(self) -> Iterator["Database"]:
        """A read-only connection of its own, so that other calls can go on while a scan streams."""
        with _stopping(), self._open() as database, database.looking():
            database.check()
            yield database

    def close(self) -> None:
        if destination := self.__dict__.pop("_destination", None):
            destination.rollback()
        if database := self.__dict__.pop("_database", None):
            database.close()
        if look_ups := self.__dict__.pop("_look_ups", None):
            look_ups.database.close()

    # As a source.

    @_stopping()
    def check(self) -> str:
        health = self._database.check()
        if self.transfer is None:
            with self._database.looking():
                if self.settings["items"]:
                    Queries(self._database).check()
                else:
                    self._tables(self._database)
        elif (
            self.settings["items"]
            and self.transfer.source_store.location == self._database.store().location
        ):
            raise Stop(
                "The items of a query are no rows, so they cannot be changed in place. Use a "
                "connector without `items`."
            )
        return health

    @_stopping()
    def store(self) -> Store:
        store = self._database.store()
        scope = [store.scope, *(self.settings[name] for name in _SCOPE)]
        plain = [part if isinstance(part, list | dict) else str(part) for part in scope]
        return replace(store, scope=fingerprint(plain))

    @_stopping()
    def tags(self) -> list[Tag]:
        return [Tag(name) for name in dict.fromkeys([self.default_tag, *self._database.schemas()])]

    def describe(self) -> Description:
        if self.transfer and not self._database.exists():
            return Description()
        # On SQLite, a large open transaction locks every other connection out.
        with (
            nullcontext(self._database) if self._database.writing else self._snapshot() as database
        ):
            if self.settings["items"]:
                description = Queries(database).describe()
            else:
                zone = str(self.settings["timezone"])
                description = schema.describe(self._tables(database), database.dialect, zone)
            return replace(description, metadata={"dialect": database.dialect})

    def scan(self) -> Iterator[Item | Unseen]:
        if self.transfer and not self._database.exists():
            return
        with self._snapshot() as database:
            if self.settings["items"]:
                yield from Queries(database).scan()
                return
            rows = Rows(database)
            for table in self._tables(database):
                try:
                    with database.savepoint():
                        yield from rows[table].scan()
                        if database.hides_rows(table):
                            reason = _HIDDEN.format(table.name)
                            yield Unseen(ids.prefix(table.name), reason, prefix=True)
                except Rejected as error:
                    yield Unseen(ids.prefix(table.name), str(error), prefix=True)

    @_stopping()
    def read(self, items: Sequence[Item]) -> Iterable[Item | ItemError]:
        database = self._database
        with database.looking():
            if self.settings["items"]:
                return Queries(database).read(items)
            rows = Rows(database)
            found: dict[str, Item | ItemError] = {}
            for table, wanted in rows.by_table(item.id for item in items).items():
                found |= rows[table].by_id(wanted, full=True)
        return [found.get(item.id) or ItemError("The row is no longer there.") for item in items]

    @_stopping()
    def identity(self, item: Item) -> str | None:
        """All of a row's values but its key, where a unique one shows that it is the same row."""
        table = None if self.settings["items"] else self._database.tables.get(item.type)
        if not table or not table.key or item.deferred:
            return None
        rest = {n: v for n, v in item.attributes.items() if n not in table.key and v is not None}
        is_singled_out = any(rest.keys() >= set(columns) for columns in table.unique)
        return fingerprint([table.name, rest]) if is_singled_out else None

    def traits(self) -> Traits:
        # Queries give their items ids that are no table's.
        return replace(super().traits(), finds_ids=not self.settings["items"])

    def select(self, sql: str) -> Iterator[Value]:
        from connectors.adapters.database.subselect import SubSelect

        with self._open() as database:
            yield from SubSelect(database, self.tag).run(sql)

    def look_up(self, sql: str, parameters: Mapping[str, Value]) -> list[Value]:
        return self._look_ups.ask(sql, parameters)

    @contextmanager
    def datasource(self, read_only: bool) -> Iterator[Any]:
        from sqlalchemy import event

        with self._open(writable=not read_only) as database:
            opened = database.connection
            if read_only:
                if database.dialect not in _READ_ONLY:
                    raise Refused(f"A {database.dialect} session cannot be kept read-only.")
                opened.exec_driver_sql(_READ_ONLY[database.dialect])
                opened.commit()
            event.listen(opened, "begin", lambda _: database.open_transaction(not read_only))
            yield opened

    def exposed_by(self, sql: str, marks: Sequence[str]) -> str | None:
        if not marks:
            return None
        from connectors.adapters.database.exposure import Exposure

        statement = self._look_ups.without_parameters(sql)
        with self._snapshot() as database:
            return Exposure(database, self._look_ups.dialect, marks).of(statement)

    def _tables(self, database: "Database") -> list[schema.Table]:
        chosen = {}
        for name in self.settings["tables"] or database.tables:
            if not (table := database.tables.match(name)):
                raise Stop(
                    f"tables: There is no table {name!r}. {did_you_mean(name, database.tables)}"
                )
            chosen[table.name] = table
        return list(chosen.values())

    # As a target.

    @_stopping()
    def review(self) -> list[str]:
        return self._destination.layout.review()

    def place(self, change: Change) -> str | None:
        # Called for each item, where `_stopping` would take longer than the rest.
        try:
            return self._destination.drafter.place(change)
        except Rejected as error:
            raise _stop(error) from None

    @_stopping()
    def could_place(self, change: Change, target_id: str) -> bool:
        table = self._destination.layout.match(change.item.type)
        return table is None or table.name == ids.table_name(target_id)

    @_stopping()
    def keeps_items_apart(self) -> bool:
        return self._destination.drafter.keys.are_distinct()

    @_stopping()
    def is_still(self, found: Item, item: Item) -> bool:
        return self._destination.drafter.keys.is_still(found, item)

    @_stopping()
    def serial(self, item: Item) -> int | None:
        return self._destination.drafter.keys.serial(item)

    @_stopping()
    def stores(self, change: Change, field: str) -> bool:
        """A row has only its attributes, and the target's keys for its references."""
        layout = self._destination.layout
        return not layout.takes_rows(change.item.type, layout.reshapes(change))

    @_stopping()
    def find(self, ids: Sequence[str]) -> Mapping[str, Item | ItemError]:
        return self._destination.find(ids)

    @_stopping()
    def digest(self, ids: Sequence[str]) -> Mapping[str, str | ItemError]:
        return self._destination.digest(ids)

    @_stopping()
    def compare(self, change: Change) -> list[str]:
        return self._destination.compare(change)

    @_stopping()
    def could_write(self, item: Item) -> bool:
        in_table = ids.table_name(item.id) == item.type
        return in_table and item.type in self._destination.layout.written_tables

    @_stopping()
    def originals(self, items: Sequence[Item]) -> Iterable[Item | ItemError]:
        return self._destination.originals(items)

    @_stopping()
    def begin(self) -> None:
        self._destination.begin()

    @_stopping()
    def write(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        return self._destination.write(changes)

    @_stopping()
    def write_cycle(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        return self._destination.write_cycle(changes)

    @_stopping()
    def restore(self, changes: Sequence[Change]) -> Sequence[Written | ItemError]:
        return self._destination.restore(changes)

    @_stopping()
    def delete(self, items: Sequence[Item]) -> Sequence[ItemError | None]:
        return self._destination.delete(items)

    def commit(self) -> Mapping[str, ItemError]:
        return self._destination.commit()

    def rollback(self) -> None:
        if "_destination" in self.__dict__:
            self._destination.rollback()
