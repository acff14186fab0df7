import os
import re
import sqlite3
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import datetime
from decimal import Decimal
from functools import cached_property
from typing import Any
from urllib.parse import quote

import sqlalchemy as sa

from connectors.adapters.database import constraints, schema, urls
from connectors.adapters.database.annotations import updates_of
from connectors.adapters.database.dialects import Rejected, ddl
from connectors.adapters.database.dialects.generic import Database, Values
from connectors.adapters.database.dialects.session import Row
from connectors.adapters.database.schema import Column, ForeignKey, Names, Table
from connectors.description import Kind, Store
from connectors.errors import Retry, Stop

_SURROGATE = re.compile("[\ud800-\udfff]")
_PASSING = {sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED}
_FATAL = {
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_READONLY,
}
# In each list, the first pattern found in the declared type decides. Affinities are SQLite's rule.
_AFFINITIES: list[tuple[str, Any]] = [
    ("INT", "integer"),
    ("CHAR|CLOB|TEXT", "text"),
    ("BLOB|^$", "blob"),
    ("REAL|FLOA|DOUB", "real"),
    ("", "numeric"),
]
_KINDS: list[tuple[str, Kind]] = [
    (r"\b(TINY|SMALL|MEDIUM|BIG)?INT(EGER|\d+)?\b", "integer"),
    ("^(DECIMAL|NUMERIC|NUMBER|MONEY)", "decimal"),
    ("CHAR|CLOB|TEXT|^JSON", "text"),
    ("BLOB|BINARY|BYTEA", "bytes"),
    ("REAL|FLOA|DOUB", "float"),
    ("^BOOL", "boolean"),
    ("DATETIME|TIMESTAMP", "datetime"),
    ("^DATE", "date"),
    ("^TIME", "time"),
    ("", "any"),
]
_TYPES = {"integer": "INTEGER", "bytes": "BLOB", "boolean": "BOOLEAN", "date": "DATE"}
_TYPES |= {"time": "TIME", "float": "REAL", "datetime": "DATETIME"}


class SQLite(Database):
    insertion_order = "t._rowid_"
    row_address = ("_rowid_",)
    recursive_with = "WITH RECURSIVE"

    _definitions: dict[str, str]

    @cached_property
    def path(self) -> str:
        return os.path.realpath(urls.sqlite_path(self.settings["url"]) or "")

    def make_engine(self) -> sa.Engine:
        if self.schema:
            raise Stop(f"SQLite has no schemas, so there is no tag {self.schema!r}.")
        return sa.create_engine("sqlite://", creator=self._connect, poolclass=sa.NullPool)

    def _connect(self) -> sqlite3.Connection:
        if not os.path.isfile(self.path):
            raise Stop(f"There is no SQLite database at {self.path}. Check the URL.")
        connection = sqlite3.connect(
            f"file:{quote(os.fsencode(self.path))}?mode={'rw' if self.writable else 'ro'}",
            uri=True,
            timeout=self.settings["lock_timeout"],
            isolation_level=None,
            check_same_thread=False,
        )
        # SQLite does not check that text is UTF-8.
        connection.text_factory = lambda data: data.decode(errors="surrogateescape")
        return connection

    def configure(self) -> None:
        self.run("PRAGMA foreign_keys = ON")
        if not self.writable:
            # Opening read-only does not cover ATTACH and VACUUM INTO, which make other files.
            self._driver.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)

    def open_transaction(self, write: bool) -> None:
        self.run("BEGIN IMMEDIATE" if write else "BEGIN")

    def classify(self, error: BaseException) -> type[Exception]:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        return Retry if code in _PASSING else Stop if code in _FATAL else Rejected

    def explain(self, error: BaseException) -> str:
        return str(error) if self.classify(error) is Rejected else f"{self.path}: {error}"

    def exists(self) -> bool:
        """A source must, so for a source the attempt to connect gives the answer."""
        return not self.writable or os.path.exists(self.path)

    def check(self) -> str:
        self.engine  # noqa: B018 (refuses a tag)
        if self.exists():
            return f"SQLite {sqlite3.sqlite_version} at {self.path}, {len(self.tables)} tables"
        if not self.may_create():
            raise Stop(
                f"There is no SQLite database at {self.path}. Check the URL, or set "
                "`create_tables: true`."
            )
        if not os.access(folder := os.path.dirname(self.path), os.W_OK) or os.path.isfile(folder):
            raise Stop(f"Cannot create {self.path}: its folder is missing or not writable.")
        return f"SQLite {sqlite3.sqlite_version} at {self.path}, to be created"

    def store(self) -> Store:
        inode = str(os.stat(self.path).st_ino) if os.path.exists(self.path) else ""
        return Store(f"sqlite:///{self.path}", inode, path=self.path)

    def schemas(self) -> list[str]:
        return []

    def create_store(self) -> None:
        # Only if it is missing: closing any descriptor of a file drops the process's locks on it.
        if not os.path.exists(self.path):
            try:
                os.close(os.open(self.path, os.O_CREAT | os.O_WRONLY, 0o600))
            except OSError as error:
                raise Stop(f"Cannot create {self.path}: {error.strerror}.") from None

    def reflect(self) -> list[Table]:
        """By pragmas, since SQLAlchemy's reflection does not keep a type as it was declared."""
        entries = self.run("SELECT type, name, tbl_name, sql FROM sqlite_master ORDER BY name")
        triggered = {owner.lower() for kind, _, owner, _ in entries if kind == "trigger"}
        # A virtual table, such as a full-text index, keeps its data in shadow tables.
        shadows = {row[1] for row in self.run("PRAGMA main.table_list") if row[2] == "shadow"}
        self._definitions = {
            name: sql
            for kind, name, _, sql in entries
            if kind == "table" and not name.startswith("sqlite_") and name not in shadows
        }
        return [self._table(name, name.lower() in triggered) for name in self._definitions]

    def _table(self, name: str, triggers: bool) -> Table:
        rows = self.run(
            'SELECT name, type, "notnull", pk, hidden, dflt_value '
            "FROM pragma_table_xinfo(?) WHERE hidden <> 1",
            [name],
        )
        key = tuple(row[0] for row in sorted(rows, key=lambda row: row[3]) if row[3])
        strict = re.search(r"\)[^)]*\bSTRICT\b[^)]*$", self._definitions[name], re.I)
        allowed = constraints.allowed_in(self._definitions[name])
        columns = []
        for column_name, declared, required, _, hidden, default in rows:
            column = _column(column_name, "" if strict and declared == "ANY" else declared)
            rowid = key == (column_name,) and declared.upper() == "INTEGER"
            nullable = not (required or rowid)
            listed = allowed.get(column_name.casefold(), ())
            column = replace(column, has_default=default not in (None, "NULL"), allowed=listed)
            column = replace(column, default=default or "")
            columns.append(replace(column, nullable=nullable, computed=hidden > 1, automatic=rowid))
        table = Table(name, schema.columns_by_name(columns), key, triggers=triggers)
        table.unique, table.foreign_keys = self._unique(name), self._foreign_keys(name)
        return table

    def _unique(self, table: str) -> list[Names]:
        indexes = defaultdict(list)
        for index, column in self.run(
            "SELECT i.name, c.name FROM pragma_index_list(?) i, pragma_index_info(i.name) c "
            "WHERE i.\"unique\" AND NOT i.partial AND i.origin <> 'pk' ORDER BY i.name, c.seqno",
            [table],
        ):
            indexes[index].append(column)
        return [tuple(columns) for columns in indexes.values() if None not in columns]

    def _foreign_keys(self, table: str) -> list[ForeignKey]:
        keys: dict[int, ForeignKey] = {}
        for id, parent, column, referred in self.run(
            'SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY -id, seq',
            [table],
        ):
            key = keys.get(id, ForeignKey((), parent, ()))
            referred = (*key.referred, referred) if referred else ()
            keys[id] = ForeignKey((*key.columns, column), parent, referred)
        return list(keys.values())

    def adopt(self, column: Column, dialect: str) -> Column:
        if dialect == "sqlite" and ddl.TYPE_NAME.fullmatch(column.declared or "untyped"):
            declared = column.declared
        elif column.multiple or column.form == "json":
            # With TEXT in the name, SQLite does not turn the document `1.10` into a number.
            declared = "JSON_TEXT"
        elif column.kind == "decimal":
            # A float holds 15 digits exactly.
            fits = column.precision and column.precision <= 15 and (column.scale or 0) >= 0
            declared = (
                f"NUMERIC({column.precision},{column.scale or 0})" if fits else "DECIMAL_TEXT"
            )
        elif column.kind == "datetime" and column.form == "zoned":
            declared = "TIMESTAMPTZ"
        elif column.kind == "time" and column.form == "zoned":
            declared = "TIMETZ"
        else:
            declared = _TYPES.get(column.kind, "TEXT")
        return replace(_column(column.name, declared), nullable=column.nullable)

    def refers(self, parent: str, child: str) -> str:
        # The plus lets the parent's affinity decide, as it does when SQLite checks the key.
        return f"{parent} = +{child}"

    def bind(self, value: Any, parameters: list[Any]) -> str:
        if type(value) is str and not value.isascii() and _SURROGATE.search(value):
            parameters.append(value.encode(errors="surrogateescape"))
            return "CAST(? AS TEXT)"
        parameters.append(value)
        return "?"

    def comparable(self, value: Any) -> Any:
        if isinstance(value, list | dict):
            raise Rejected("SQLite takes one value for a parameter, and this is several.")
        if isinstance(value, Decimal):
            return (
                int(value) if value == value.to_integral() and abs(value) < 2**63 else float(value)
            )
        if isinstance(value, datetime):
            return str(value.replace(tzinfo=None))
        return value if isinstance(value, int | float | str | bytes | None) else str(value)

    def limit_select(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        self.run("PRAGMA case_sensitive_like = ON")
        self._driver.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)

    def verb(self, verb: str, table: Table) -> str:
        # A table's own ON CONFLICT REPLACE would delete the row that is in the way.
        overridden = re.search(r"ON\s+CONFLICT", self._definitions[table.name], re.I)
        return f"{verb} OR ABORT" if overridden else verb

    def insert_together(self, rows: Sequence[tuple[Table, Values]]) -> None:
        with self._deferring():
            super().insert_together(rows)

    def delete_together(self, keys: Mapping[Table, Sequence[Row]]) -> None:
        with self._deferring():
            super().delete_together(keys)

    @contextmanager
    def _deferring(self) -> Iterator[None]:
        # Switching this off forgets violations, but Motion has looked for parents and referrers.
        self.run("PRAGMA defer_foreign_keys = ON")
        try:
            yield
        finally:
            self.run("PRAGMA defer_foreign_keys = OFF")

    @contextmanager
    def counting_altered(self, tables: Sequence[Table]) -> Iterator[Callable[[], int]]:
        """By triggers that only this connection has, and that a rollback drops too.

        SQLite's own count would take in a trigger's inserts, and the upkeep of a full-text index.
        """
        # A row whose key is NULL can still be referred to by another of its columns.
        hidden = (key.referred != table.key for table in tables for key in self.referrers(table))
        if not (any(table.triggers for table in tables) or any(hidden)):
            yield int
            return
        altered: set[tuple[Any, ...]] = set()
        self._driver.create_function("motion_altered", -1, lambda *row: altered.add(row))
        names = []
        for number, (name, sql) in enumerate(self._definitions.items()):
            keyed = re.search(r"\)[^)]*WITHOUT\s+ROWID[^)]*$", sql, re.I)
            address = self.tables[name].key if keyed else self.row_address
            row = ", ".join(f"hex(OLD.{self.quote(column)})" for column in address)
            for verb in () if sql.startswith("CREATE VIRTUAL") else ("UPDATE", "DELETE"):
                names.append(f"motion_{verb}_{number}")
                self.run(
                    f"CREATE TEMP TRIGGER {names[-1]} AFTER {verb} ON main.{self.quote(name)} "
                    f"BEGIN SELECT motion_altered({number}, {row}); END"
                )
        yield altered.__len__
        for name in names:
            self.run(f"DROP TRIGGER temp.{name}")

    @contextmanager
    def checking_constraints(self, tables: Sequence[Table], updates: bool) -> Iterator[None]:
        """SQLite cannot check deferred keys early, except by reading every table.

        The writer finds missing parents itself. That leaves triggers, and updates of a unique
        column that other rows refer to.
        """
        risky = any(
            table.triggers
            or (updates and any(key.referred != table.key for key in self.referrers(table)))
            for table in tables
        )
        if not risky or not any("DEFERRED" in sql.upper() for sql in self._definitions.values()):
            yield
            return
        before = set(self.run("PRAGMA foreign_key_check"))
        yield
        for child, _, parent, _ in set(self.run("PRAGMA foreign_key_check")) - before:
            raise Rejected(f"A row of {child} would refer to a row of {parent} that is not there.")

    def new_keys(self, table: Table, count: int) -> Sequence[Any]:
        keys = super().new_keys(table, count)
        if self.reuses_keys(table):
            return keys
        used = self.run("SELECT seq FROM sqlite_sequence WHERE name = ?", [table.name])
        first = max(keys[0], used[0][0] + 1 if used else 0)
        return range(first, first + count)

    def reuses_keys(self, table: Table) -> bool:
        return "AUTOINCREMENT" not in self._definitions[table.name].upper()

    def trigger_text(self, table: Table) -> str:
        found = self.run("SELECT sql FROM sqlite_master WHERE type = 'trigger'")
        return "\n".join(updates_of(table, (sql for (sql,) in found)))

    def version(self, table: Table) -> Any:
        [row] = self.run(f"SELECT count(*), max(_rowid_) FROM {self.relation(table)}")
        # The pragma moves when another connection commits, and means nothing on a new one.
        return (*row, self.run("PRAGMA data_version")[0][0], self._driver)


def _column(name: str, declared: str) -> Column:
    words = declared.upper()
    affinity = next(affinity for pattern, affinity in _AFFINITIES if re.search(pattern, words))
    kind = next(kind for pattern, kind in _KINDS if re.search(pattern, words))
    column = Column(name, kind, declared, affinity=affinity)
    if words.startswith("JSON"):
        return replace(column, form="json")
    if kind == "text" and (size := re.search(r"\(\s*(\d+)\s*\)", words)):
        return replace(column, length=int(size[1]))
    if kind in ("datetime", "time") and re.search("TZ|WITH TIME ZONE", words):
        return replace(column, form="zoned")
    return column
