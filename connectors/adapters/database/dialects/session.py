"""One connection: its transactions, and its errors in the terms of the adapter contract."""

import re
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import Any, Self
from weakref import WeakSet

import sqlalchemy as sa

from connectors.adapters.database.dialects import Rejected
from connectors.errors import Away, Retry, Stop

Row = Sequence[Any]


class Session:
    def __init__(self, settings: Mapping[str, Any], schema: str | None, writable: bool) -> None:
        self.settings = settings
        self.schema = schema
        self.writable = writable
        self.writing = False
        # The transfer's. Only one runner at a time writes under it.
        self.mark = ""
        self._connection: sa.Connection | None = None
        self._reached = False
        self._spoiled = False
        self._looking = False
        self._streams: WeakSet[Generator[Row]] = WeakSet()

    # What a dialect may replace.

    def make_engine(self) -> sa.Engine:
        return sa.create_engine(self.url, poolclass=sa.NullPool)

    def configure(self) -> None:
        """Set up a new connection."""

    def open_transaction(self, write: bool) -> None:
        """Run what must come first in a transaction."""

    def note_predecessor(self) -> None:
        """Before a look: see whether an earlier runner's transaction could still commit."""

    def classify(self, error: BaseException) -> type[Exception]:
        """What a driver's error means: Retry, Stop or Rejected."""
        passing = re.search("deadlock|lock (wait|request) time", str(error), re.I)
        return Retry if passing else Rejected

    def is_away(self, error: BaseException) -> bool:
        """Whether a failure to connect means that the server is down, and not that it refuses."""
        return False

    def explain(self, error: BaseException) -> str:
        return str(error)

    def fetch(self, sql: str, parameters: Row | None) -> Iterator[Row]:
        options = {"stream_results": True, "no_parameters": parameters is None}
        with self.connection.exec_driver_sql(sql, tuple(parameters or ()), options) as result:
            yield from result

    # Connecting.

    @cached_property
    def url(self) -> sa.URL:
        url = sa.make_url(self.settings["url"])
        return url.set(
            drivername=url.drivername.lower(), password=self.settings["password"] or None
        )

    @cached_property
    def engine(self) -> sa.Engine:
        try:
            return self.make_engine()
        except ImportError as error:
            name = "mysqlclient" if error.name == "MySQLdb" else error.name or '"psycopg[binary]"'
            raise Stop(f"The database's driver is not installed. Run: pip install {name}") from None
        except (sa.exc.ArgumentError, ValueError) as error:
            raise Stop(f"The URL cannot be used: {self._message(error)}") from None

    @property
    def connection(self) -> sa.Connection:
        if self._connection is None:
            engine = self.engine
            try:
                self._connection = engine.connect()
            except (sa.exc.SQLAlchemyError, TypeError, ValueError) as error:
                kind = Away if self._reached or self.is_away(error) else Stop
                raise kind(f"Cannot connect to the database: {self._message(error)}") from None
            try:
                with self.translating():
                    self.configure()
                    self._connection.commit()
            except BaseException:
                self.close()
                raise
            self._reached = True
        return self._connection

    @property
    def _driver(self) -> Any:
        return self.connection.connection.driver_connection

    def close(self) -> None:
        self._close_streams()
        connection, self._connection = self._connection, None
        self.writing = self._spoiled = False
        if connection is not None:
            with suppress(sa.exc.SQLAlchemyError):
                connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    # Statements.

    def run(self, sql: str, parameters: Row = ()) -> Sequence[Row]:
        with self.translating():
            result = self.connection.exec_driver_sql(sql, tuple(parameters))
            return result.all() if result.returns_rows else []

    def run_many(self, sql: str, rows: Sequence[Row]) -> None:
        with self.translating():
            self.connection.exec_driver_sql(sql, [tuple(row) for row in rows])

    def stream(self, sql: str, parameters: Row | None = None) -> Iterator[Row]:
        """Yield rows as they arrive. With no `parameters`, nothing in `sql` is a placeholder."""

        def rows() -> Generator[Row]:
            with self.translating():
                yield from self.fetch(sql, parameters)

        stream = rows()
        self._streams.add(stream)
        return stream

    def _close_streams(self) -> None:
        """A stream that is left half read keeps the connection busy."""
        for stream in list(self._streams):
            stream.close()

    # Transactions.

    @contextmanager
    def looking(self) -> Iterator[None]:
        """Read from the open transaction, or else from a read-only snapshot of its own."""
        if self.writing or self._looking:
            yield
            return
        self._looking = True
        try:
            self.open_transaction(write=False)
            yield
        finally:
            self._looking = False
            self.rollback()

    def start_writing(self) -> None:
        if self._spoiled:
            raise Retry("The transaction was lost, and nothing of it was written.")
        if not self.writing:
            try:
                self.open_transaction(write=True)
            except BaseException:
                self.rollback()
                raise
            self.writing = True

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        with self.translating():
            savepoint = self.connection.begin_nested()
        try:
            yield
        except Exception as error:
            self._close_streams()
            try:
                savepoint.rollback()
            except sa.exc.SQLAlchemyError:
                self._spoiled = self.writing
                if not isinstance(error, Retry | Stop):
                    raise Stop(f"The database ended the whole transaction: {error}") from None
            raise
        with self.translating():
            savepoint.commit()

    def commit(self) -> None:
        if not self.writing:
            return
        try:
            self.start_writing()
            with self.translating():
                self.connection.commit()
        except BaseException:
            # SQLite keeps a transaction open when its commit fails.
            self.close()
            raise
        self.writing = False

    def rollback(self) -> None:
        self._close_streams()
        self.writing = self._spoiled = False
        if self._connection is None:
            return
        try:
            self._connection.rollback()
        except sa.exc.SQLAlchemyError:
            # Or the pool would try to roll back again, and log a traceback.
            self._connection.invalidate()
            self.close()
        else:
            # SQLAlchemy would reconnect by itself, and skip `configure`.
            if self._connection.invalidated:
                self.close()

    # Errors.

    @contextmanager
    def translating(self) -> Iterator[None]:
        driver_error = self.engine.dialect.loaded_dbapi.Error
        try:
            yield
        except (sa.exc.SQLAlchemyError, driver_error, UnicodeError, OverflowError) as error:
            lost = self._connection is not None and self._connection.invalidated
            kind = Retry if lost else self.classify(getattr(error, "orig", None) or error)
            if kind is not Rejected:
                self._spoiled = self.writing
            raise kind(self._message(error)) from None

    def _message(self, error: BaseException) -> str:
        """The driver's words on one line, without the statement or the password."""
        text = self.explain(getattr(error, "orig", None) or error)
        if password := self.settings["password"]:
            text = text.replace(password, "***")
        return " ".join(text.split())[:500].rstrip(".") + "."
