import math
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import sqlalchemy as sa

from connectors import fencing
from connectors.adapters.database.annotations import updates_of
from connectors.adapters.database.dialects import Rejected, ddl, postgresql_catalog
from connectors.adapters.database.dialects.generic import Database, Values
from connectors.adapters.database.dialects.session import Row
from connectors.adapters.database.schema import Column, Names, Referrer, Table
from connectors.description import Store
from connectors.errors import Retry, Stop
from connectors.extras import require

# SQLSTATE codes and classes: connection, deadlock, lock timeout, too many connections, shutdown.
_PASSING = ("08", "40", "55P03", "53300", "57")
# A read-only server, no disk or memory, input or output, corruption.
_FATAL = ("25006", "53", "58", "XX")
_TYPES = {"integer": "bigint", "decimal": "numeric", "float": "double precision", "date": "date"}
_TYPES |= {"boolean": "boolean", "bytes": "bytea"}
_ALTERED = """
SELECT coalesce(sum(pg_stat_get_xact_tuples_updated(oid) + pg_stat_get_xact_tuples_deleted(oid)), 0)
FROM pg_class WHERE relkind = 'r' AND relnamespace <> 'pg_catalog'::regnamespace
"""
_END_WRITER = """
SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
WHERE locktype = 'advisory' AND (classid, objid, objsubid) = (%s::oid, %s::oid, 2)
AND mode = 'ExclusiveLock' AND granted AND datname = current_database() AND usename = session_user
"""


class PostgreSQL(Database):
    # Each savepoint that writes gets a later transaction id.
    insertion_order = "-age(t.xmin)"
    row_address = ("tableoid", "ctid")
    recursive_with = "WITH RECURSIVE"
    row_lock = " FOR NO KEY UPDATE OF t"
    folds_names = True

    _referrers: dict[str, list[Referrer]] = {}
    _preceded = False

    def make_engine(self) -> sa.Engine:
        require("psycopg", "postgresql")
        url = self.url.set(drivername="postgresql+psycopg")
        defaults = {"connect_timeout": "15", "application_name": "motion"}
        url = url.set(query={**defaults, **url.query, "client_encoding": "utf8"})
        return sa.create_engine(url, poolclass=sa.NullPool, use_native_hstore=False)

    def configure(self) -> None:
        from connectors.adapters.database.dialects import psycopg_types

        psycopg_types.register(self._driver)
        [(current, path)] = self.run("SELECT current_schema(), current_setting('search_path')")
        self.schema = self.schema or current or "public"
        first = self.quote(self.schema).replace("%%", "%")
        # Values that travel as text must read the same whatever the server's defaults are.
        parameters = {
            "search_path": f"{first}, {path}" if path else first,
            "TimeZone": str(self.settings["timezone"]),
            "DateStyle": "ISO",
            "IntervalStyle": "postgres",
            "extra_float_digits": "3",
            "lock_timeout": str(math.ceil(self.settings["lock_timeout"] * 1000)),
            "synchronous_commit": "on",
        }
        self.run(
            "SELECT set_config(name, value, false) "
            "FROM unnest(%s::text[], %s::text[]) s (name, value)",
            [list(parameters), list(parameters.values())],
        )

    def open_transaction(self, write: bool) -> None:
        if write:
            self.run("SET CONSTRAINTS ALL IMMEDIATE")
            if self.mark:
                self._take_over()
        else:
            self.run("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")

    def note_predecessor(self) -> None:
        if not self.writing:
            with self.looking():
                self._preceded |= not self._lock("pg_try_advisory_xact_lock_shared")

    def _take_over(self) -> None:
        """End the transaction of a runner that froze or was cut off. Its late COMMIT would make
        rows twice where they get new keys, and its locks would be in the way."""
        preceded, self._preceded = self._preceded, False
        if not self._lock("pg_try_advisory_xact_lock"):
            fencing.check()
            # An account that may not end it waits for it.
            with suppress(Rejected), self.savepoint():
                preceded |= bool(self.run(_END_WRITER, self._lock_key))
            self._lock("pg_advisory_xact_lock")
        if preceded:
            raise Retry("An earlier runner's transaction was still open, so Motion looks again.")

    def _lock(self, function: str) -> bool:
        return bool(self.run(f"SELECT {function}(%s::int, %s::int)", self._lock_key)[0][0])

    @property
    def _lock_key(self) -> list[int]:
        return [zlib.crc32(f"motion:{part}".encode()) >> 1 for part in (self.schema, self.mark)]

    def classify(self, error: BaseException) -> type[Exception]:
        state = getattr(error, "sqlstate", None) or ""
        lost = not state and isinstance(error, self.engine.dialect.loaded_dbapi.OperationalError)
        if lost or state.startswith(_PASSING):
            return Retry
        return Stop if self.writing and state.startswith(_FATAL) else Rejected

    def is_away(self, error: BaseException) -> bool:
        # libpq gives no code here. The server's own words start with FATAL.
        answered = "FATAL" in str(error) and "the database system is" not in str(error)
        return isinstance(error, sa.exc.OperationalError) and not answered

    def explain(self, error: BaseException) -> str:
        report = getattr(error, "diag", None)
        if not report or not report.message_primary:
            return str(error)
        return ". ".join(filter(None, [report.message_primary, report.message_detail]))

    def fetch(self, sql: str, parameters: Row | None) -> Iterator[Row]:
        # Row by row: a server-side cursor fetches by count, however large the rows are.
        with self._driver.cursor() as cursor:
            yield from cursor.stream(sql, parameters)

    def exists(self) -> bool:
        names = self.schemas()
        return self.schema in names

    def store(self) -> Store:
        with self.looking():
            [(database, namespace, account)] = self.run(
                "SELECT oid, (SELECT oid FROM pg_namespace WHERE nspname = %s), current_user "
                "FROM pg_database WHERE datname = current_database()",
                [self.schema],
            )
            info = self._driver.info
            local = info.host.startswith("/") or info.hostaddr in ("127.0.0.1", "::1")
            host = "localhost" if local else info.host.lower()
            location = f"postgresql://{host}:{info.port}/{info.dbname}/{self.schema}"
        return Store(location, f"{database}.{namespace}" if namespace else "", account)

    def reflect(self) -> list[Table]:
        tables, self._referrers = postgresql_catalog.reflect(self, self.schema or "")
        return tables

    def hides_rows(self, table: Table) -> bool:
        [(active,)] = self.run(
            "SELECT row_security_active(format('%%I.%%I', %s::text, %s::text))",
            [self.schema, table.name],
        )
        return active

    def referrers(self, table: Table) -> list[Referrer]:
        return self._referrers.get(table.name, [])

    def adopt(self, column: Column, dialect: str) -> Column:
        if dialect == "postgresql" and ddl.TYPE_NAME.fullmatch(column.declared):
            declared = column.declared
        elif column.multiple or column.form == "json":
            declared = "json"
        elif column.kind in ("datetime", "time"):
            name = "timestamp" if column.kind == "datetime" else "time"
            declared = f"{name} {'with' if column.form == 'zoned' else 'without'} time zone"
        else:
            declared = _TYPES.get(column.kind, "text")
        made = postgresql_catalog.column_of(column.name, declared)
        return replace(made, nullable=column.nullable, automatic=column.automatic)

    def relation(self, table: Table) -> str:
        # A table that inherits is a type of its own, whereas a partition is not.
        return ("" if table.partitioned else "ONLY ") + self.qualify(table.name)

    def bind(self, value: Any, parameters: list[Any]) -> str:
        parameters.append(_untyped(value) if isinstance(value, list | float) else value)
        return "%s"

    def column_names(self, sql: str) -> list[str]:
        # Declaring a cursor runs nothing, and takes only a single query that reads.
        with self.translating(), self._driver.cursor("motion_columns") as cursor:
            return [column.name for column in cursor.execute(sql).description or ()]

    def comparable(self, value: Any) -> Any:
        return _untyped(value)

    def limit_select(self, seconds: float) -> None:
        self.run(f"SET LOCAL statement_timeout = {math.ceil(seconds * 1000)}")

    def insert_head(self, table: Table, columns: Names) -> str:
        return f"{super().insert_head(table, columns)} OVERRIDING SYSTEM VALUE"

    def insert_together(self, rows: Sequence[tuple[Table, Values]]) -> None:
        """Foreign keys are checked at the end of a statement, so one statement inserts all."""
        shapes = defaultdict(list)
        for table, row in rows:
            shapes[table, tuple(row)].append(row)
        parameters: list[Any] = []
        inserts = []
        for (table, columns), batch in shapes.items():
            tuples = (", ".join(self.bind(v, parameters) for v in row.values()) for row in batch)
            inserts.append(f"{self.insert_head(table, columns)} VALUES ({'), ('.join(tuples)})")
        if len(parameters) > 65535:
            raise Rejected("The cycle has more values than the 65,535 that one statement takes.")
        if inserts:
            steps = ", ".join(f"step{n} AS ({sql})" for n, sql in enumerate(inserts))
            self.run(f"WITH {steps} SELECT 1", parameters)

    def delete_together(self, keys: Mapping[Table, Sequence[Row]]) -> None:
        parameters: list[Any] = []
        deletes = []
        for table, each in keys.items():
            for where, more in self.matching(table.key, each):
                deletes.append(f"DELETE FROM {self.relation(table)} t WHERE {where}")
                parameters += more
        if deletes:
            steps = ", ".join(f"step{n} AS ({sql})" for n, sql in enumerate(deletes))
            self.run(f"WITH {steps} SELECT 1", parameters)

    def lock_against_referrers(self, table: Table, keys: Sequence[Row]) -> None:
        for where, parameters in self.matching(table.key, keys):
            self.run(f"SELECT FROM {self.relation(table)} t WHERE {where} FOR UPDATE", parameters)

    @contextmanager
    def counting_altered(self, tables: Sequence[Table]) -> Iterator[Callable[[], int]]:
        """Always, since a cascade also reaches rows that row-level security hides."""
        [(before,)] = self.run(_ALTERED)
        yield lambda: self.run(_ALTERED)[0][0] - before

    def commit(self) -> None:
        # The server answers the commit of a failed transaction with a silent rollback.
        if self.writing and not self._spoiled:
            self._spoiled = self._driver.info.transaction_status.name != "INTRANS"
        super().commit()

    def new_keys(self, table: Table, count: int) -> Sequence[Any]:
        column = table.columns[table.key[0]]
        if not column.generator and not column.sequence:
            return super().new_keys(table, count)
        self.advance_sequences(table)
        fresh = self.embed(column.generator) if column.generator else "nextval(%s)"
        parameters = [] if column.generator else [column.sequence]
        rows = self.run(f"SELECT {fresh} FROM generate_series(1, %s)", [*parameters, count])
        return [key for (key,) in rows]

    def trigger_text(self, table: Table) -> str:
        found = self.run(
            """SELECT tgrelid = %s::regclass, pg_get_triggerdef(g.oid) || prosrc
            FROM pg_trigger g JOIN pg_proc p ON p.oid = tgfoid WHERE NOT tgisinternal""",
            [self.qualify(table.name).replace("%%", "%")],
        )
        own = [code for is_own, code in found if is_own]
        return "\n".join([*own, *updates_of(table, (code for _, code in found))])

    def advance_sequences(self, table: Table) -> None:
        for column in table.columns.values():
            if not column.sequence:
                continue
            name = self.quote(column.name)
            self.run(
                f"""
                SELECT setval(seqrelid, greatest(least(used, seqmax), seqmin)::bigint)
                FROM pg_sequence, {self.embed(column.sequence)},
                    (SELECT min({name}) low, max({name}) high FROM {self.qualify(table.name)}) t,
                    LATERAL (SELECT CASE WHEN seqincrement > 0 THEN high ELSE low END used) u
                WHERE seqrelid = %s::regclass AND (used = last_value AND NOT is_called
                    OR sign(used::numeric - last_value) = sign(seqincrement))
                """,
                [column.sequence],
            )

    def version(self, table: Table) -> Any:
        [row] = self.run(f"SELECT count(*), sum(xmin::text::bigint) FROM {self.relation(table)}")
        return tuple(row)


def _untyped(value: Any) -> Any:
    """As text, which the server reads as the column's own type."""
    if isinstance(value, list):
        return [_untyped(element) for element in value]
    if isinstance(value, bytes):
        return f"\\x{value.hex()}"
    return None if value is None else str(value)
