"""A database in standard SQL and SQLAlchemy's reflection. SQLite and PostgreSQL refine it.

Row statements carry the driver's own values: SQLAlchemy's column types would round and coerce.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import sqlalchemy as sa

from connectors.adapters.database import schema
from connectors.adapters.database.dialects import Rejected, ddl
from connectors.adapters.database.dialects.session import Row, Session
from connectors.adapters.database.schema import ByName, Column, ForeignKey, Names, Referrer, Table
from connectors.description import Kind, Store
from connectors.errors import Stop

Values = Mapping[str, Any]

_KINDS: list[tuple[Any, Kind]] = [
    (sa.Boolean, "boolean"),
    (sa.Integer, "integer"),
    (sa.Float, "float"),
    (sa.Numeric, "decimal"),
    (sa.DateTime, "datetime"),
    (sa.Date, "date"),
    (sa.Time, "time"),
    (sa.String, "text"),
    (sa.LargeBinary | sa.BINARY | sa.VARBINARY, "bytes"),
]


class Database(Session):
    # SQL for a number that grows with each insertion, and for a row's physical address.
    insertion_order: str | None = None
    row_address: Names = ()
    recursive_with = "WITH"
    row_lock = ""
    # Whether a name written without quotes misses one that was created in mixed case.
    folds_names = False

    # The store.

    @property
    def dialect(self) -> str:
        return self.engine.dialect.name

    def exists(self) -> bool:
        return self.schema is None or self.schema in self.schemas()

    def check(self) -> str:
        with self.looking():
            if not self.exists() and not self.may_create():
                raise Stop(f"The database has no schema {self.schema!r}. Check the tag.")
            version = self.connection.dialect.server_version_info or ()
            return f"{self.dialect} {'.'.join(map(str, version))} at {self.store().location}"

    def may_create(self) -> bool:
        return self.writable and self.settings["create_tables"]

    def store(self) -> Store:
        url = self.url
        with self.looking():
            name = self.schema or self.connection.dialect.default_schema_name
        port = f":{url.port}" if url.port else ""
        location = f"{self.dialect}://{(url.host or '').lower()}{port}/{url.database}/{name}"
        return Store(location, scope=url.username or "")

    def schemas(self) -> list[str]:
        with self.looking(), self.translating():
            names = sa.inspect(self.connection).get_schema_names()
        return [name for name in names if name != "information_schema"]

    # Tables.

    @cached_property
    def tables(self) -> ByName[Table]:
        if not self.exists():
            return ByName()
        with self.looking(), self.translating():
            return schema.link(self.reflect())

    def forget_tables(self) -> None:
        self.__dict__.pop("tables", None)

    def reflect(self) -> list[Table]:
        inspector, where = sa.inspect(self.connection), self.schema
        tables = []
        for name in sorted(inspector.get_table_names(where)):
            columns = schema.columns_by_name(map(_column, inspector.get_columns(name, where)))
            key = inspector.get_pk_constraint(name, where)["constrained_columns"]
            unique = [i["column_names"] for i in inspector.get_indexes(name, where) if i["unique"]]
            table = Table(name, columns, tuple(key), [tuple(map(str, names)) for names in unique])
            table.foreign_keys = [
                ForeignKey(
                    tuple(k["constrained_columns"]),
                    k["referred_table"],
                    tuple(k["referred_columns"]),
                )
                for k in inspector.get_foreign_keys(name, where)
                if k["referred_schema"] in (None, where)
            ]
            tables.append(table)
        return tables

    def hides_rows(self, table: Table) -> bool:
        """Whether a SELECT by this account can leave out rows without saying so."""
        return False

    def referrers(self, table: Table) -> list[Referrer]:
        return [
            Referrer(self.schema, child.name, key.columns, key.referred)
            for child in self.tables.values()
            for key in child.foreign_keys
            if key.parent == table.name
        ]

    def adopt(self, column: Column, dialect: str) -> Column:
        """The column to create here for one of another database."""
        if dialect == "sqlite":
            # SQLite does not enforce declared sizes, so its values may exceed them.
            column = replace(column, length=None, precision=None, scale=None)
        if column.multiple or column.kind == "any":
            return Column(column.name, "text", nullable=column.nullable)
        return replace(column, declared="")

    def create(self, tables: Sequence[Table]) -> None:
        with self.translating():
            if self.schema and not self.exists():
                self.connection.execute(sa.schema.CreateSchema(self.schema))
            ddl.create(self.connection, self.schema, tables, self.tables)

    def create_store(self) -> None:
        """Make the database itself, where that is only a file."""

    # Pieces of statements.

    def quote(self, name: str) -> str:
        return self.engine.dialect.identifier_preparer.quote_identifier(name)

    def qualify(self, name: str, schema: str | None = None) -> str:
        schema = schema or self.schema
        return f"{self.quote(schema)}.{self.quote(name)}" if schema else self.quote(name)

    def relation(self, table: Table) -> str:
        """The table, for reading or changing its own rows."""
        return self.qualify(table.name)

    def embed(self, sql: str) -> str:
        """A user's query as part of a statement that has parameters."""
        return sql.replace("%", "%%") if self._placeholder == "%s" else sql

    def refers(self, parent: str, child: str) -> str:
        return f"{parent} = {child}"

    @cached_property
    def _placeholder(self) -> str:
        style = self.engine.dialect.paramstyle
        return {"qmark": "?", "format": "%s", "pyformat": "%s"}.get(style, "")

    def bind(self, value: Any, parameters: list[Any]) -> str:
        """Add a parameter, and return its placeholder."""
        parameters.append(value)
        return self._placeholder or f":{len(parameters)}"

    def equal(self, columns: Sequence[str], key: Row, parameters: list[Any]) -> str:
        pairs = zip(columns, key, strict=True)
        return " AND ".join(f"{name} = {self.bind(value, parameters)}" for name, value in pairs)

    def matching(self, columns: Names, keys: Sequence[Row]) -> Iterator[tuple[str, list[Any]]]:
        """Conditions on the alias `t`, with their parameters, that together match the keys."""
        names = [f"t.{self.quote(name)}" for name in columns]
        size = 900 if len(names) == 1 else 100
        for start in range(0, len(keys), size):
            chunk = keys[start : start + size]
            parameters: list[Any] = []
            if len(names) == 1:
                marks = ", ".join(self.bind(key[0], parameters) for key in chunk)
                yield f"{names[0]} IN ({marks})", parameters
            else:
                yield (
                    " OR ".join(f"({self.equal(names, k, parameters)})" for k in chunk),
                    parameters,
                )

    # Users' queries.

    def column_names(self, sql: str) -> list[str]:
        with self.translating():
            options = {"no_parameters": True}
            probe = f"SELECT * FROM (\n{sql}\n) t WHERE 1 = 0"
            with self.connection.exec_driver_sql(probe, (), options) as result:
                return list(result.keys())

    def views(self) -> dict[str, str]:
        """Their definitions, by name."""
        with self.translating():
            inspector = sa.inspect(self.connection)
            names = inspector.get_view_names(self.schema)
            with suppress(NotImplementedError):
                names += inspector.get_materialized_view_names(self.schema)
            return {name: inspector.get_view_definition(name, self.schema) for name in names}

    def comparable(self, value: Any) -> Any:
        """A rule's value, as a parameter that a column can be compared with."""
        return value

    def limit_select(self, seconds: float) -> None:
        """Have the database cancel this transaction's statements after so long, if it can."""

    # Writing.

    def verb(self, verb: str, table: Table) -> str:
        return verb

    def insert_head(self, table: Table, columns: Names) -> str:
        names = ", ".join(map(self.quote, columns))
        return f"{self.verb('INSERT', table)} INTO {self.qualify(table.name)} ({names})"

    def insert(self, table: Table, rows: Sequence[Values]) -> None:
        shapes = defaultdict(list)
        for row in rows:
            parameters: list[Any] = []
            marks = ", ".join([self.bind(value, parameters) for value in row.values()])
            shapes[tuple(row), marks].append(parameters)
        for (columns, marks), batch in shapes.items():
            self.run_many(f"{self.insert_head(table, columns)} VALUES ({marks})", batch)

    def insert_together(self, rows: Sequence[tuple[Table, Values]]) -> None:
        """Insert rows that require each other. Here that needs deferred constraints."""
        for table, row in rows:
            self.insert(table, [row])

    def update(self, table: Table, rows: Sequence[tuple[Row, Values]]) -> None:
        """Set the given values in the row with each key."""
        key_columns = [self.quote(name) for name in table.key]
        shapes = defaultdict(list)
        for key, row in rows:
            parameters: list[Any] = []
            sets = ", ".join(
                f"{self.quote(n)} = {self.bind(v, parameters)}" for n, v in row.items()
            )
            shapes[f"{sets} WHERE {self.equal(key_columns, key, parameters)}"].append(parameters)
        for tail, batch in shapes.items():
            self.run_many(f"{self.verb('UPDATE', table)} {self.relation(table)} SET {tail}", batch)

    def delete(self, table: Table, columns: Names, keys: Sequence[Row]) -> None:
        shapes = defaultdict(list)
        for key in keys:
            parameters: list[Any] = []
            shapes[self.equal([*map(self.quote, columns)], key, parameters)].append(parameters)
        for condition, batch in shapes.items():
            self.run_many(f"DELETE FROM {self.relation(table)} WHERE {condition}", batch)

    def delete_together(self, keys: Mapping[Table, Sequence[Row]]) -> None:
        """Delete rows that require each other. Here that needs deferred constraints."""
        for table, each in keys.items():
            self.delete(table, table.key, each)

    def lock_against_referrers(self, table: Table, keys: Sequence[Row]) -> None:
        """Keep others from referring to these rows until the transaction ends, if it can."""

    @contextmanager
    def counting_altered(self, tables: Sequence[Table]) -> Iterator[Callable[[], int]]:
        """While deleting from `tables`, count the rows of any table that are deleted or updated.

        Gives 0 where that cannot be told, or where only known foreign keys could reach others.
        """
        yield int

    @contextmanager
    def checking_constraints(self, tables: Sequence[Table], updates: bool) -> Iterator[None]:
        """Raise for what the enclosed writes break, instead of leaving that to the commit."""
        yield

    def new_keys(self, table: Table, count: int) -> Sequence[Any]:
        """Keys for rows to come. Known before the insert, they let rows refer to each other."""
        [(highest,)] = self.run(
            f"SELECT max({self.quote(table.key[0])}) FROM {self.relation(table)}"
        )
        if not isinstance(highest, int | None):
            raise Rejected(f"Table {table.name} has keys that are not numbers. Use `keys: keep`.")
        return range((highest or 0) + 1, (highest or 0) + 1 + count)

    def reuses_keys(self, table: Table) -> bool:
        """Whether a new row may get the key of a deleted one."""
        column = table.columns[table.key[0]]
        return not (column.generator or column.sequence)

    def trigger_text(self, table: Table) -> str:
        """The code of the triggers that may write to the table."""
        return ""

    def advance_sequences(self, table: Table) -> None:
        """Move the table's sequences past the values that it holds."""

    def version(self, table: Table) -> Any:
        """Something that differs once the table's rows do, or None if that cannot be told."""
        return None


def _column(reflected: Any) -> Column:
    type_ = reflected["type"]
    kind: Kind = next((kind for base, kind in _KINDS if isinstance(type_, base)), "any")
    return Column(
        reflected["name"],
        kind,
        form="zoned" if getattr(type_, "timezone", False) else "",
        nullable=reflected["nullable"],
        length=type_.length if kind == "text" else None,
        precision=type_.precision if kind == "decimal" else None,
        scale=type_.scale if kind == "decimal" else None,
        computed="computed" in reflected,
        automatic=reflected.get("autoincrement") is True,
        has_default=reflected.get("default") is not None,
        default=reflected.get("default") or "",
        allowed=tuple(getattr(type_, "enums", ())),
    )
