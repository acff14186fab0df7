"""Sessions with Motion's own PostgreSQL, whose locks must not outlast a process that froze.

A process that may hold a lock for long has a thread that vouches for its session. A session that
is in another's way, has been silent for a lease, and has nobody to vouch for it, is ended.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, TypeVar

from django.conf import settings
from django.db import Error, OperationalError, connection

T = TypeVar("T")
_BEATS_PER_LEASE = 6
_LEASES_OF_PATIENCE = 5
_DEADLOCK = "40P01"
_OURS = "datname = current_database() AND usename = current_user"
_END_SILENT_BLOCKERS = f"""
    WITH ours AS (
        SELECT *, state_change < now() - %s * interval '1 second' AS silent FROM pg_stat_activity
        WHERE {_OURS} AND starts_with(application_name, 'motion')
    )
    SELECT pg_terminate_backend(pid) FROM ours holder
    WHERE silent AND wait_event_type = 'Client'
    AND pid IN (SELECT unnest(pg_blocking_pids(pid)) FROM ours WHERE wait_event_type = 'Lock')
    AND NOT EXISTS (
        SELECT FROM ours WHERE application_name = 'motion vouches for ' || holder.pid AND NOT silent
    )
"""


class Broken(OperationalError):
    """The session has ended, and with it its locks and its open transaction."""

    def __init__(self) -> None:
        super().__init__("The connection to Motion's own database was lost.")


class _Pin:
    """Django would connect again without a word, and go on without the locks."""

    def __init__(self) -> None:
        connection.ensure_connection()
        self.session = connection.connection
        if self.broken:
            raise Broken

    @property
    def broken(self) -> bool:
        return connection.connection is not self.session or self.session.closed

    def __call__(self, execute: Callable[..., Any], *query: Any) -> Any:
        if self.broken:
            raise Broken
        return execute(*query)


def is_broken() -> bool:
    """Whether the session that `attended` began with has ended."""
    return any(pin.broken for pin in _pins())


def is_deadlock(error: BaseException) -> bool:
    return isinstance(error, Error) and getattr(error.__cause__, "sqlstate", "") == _DEADLOCK


@contextmanager
def attended(beat: Callable[[], object] | None = None) -> Iterator[None]:
    """Keep to one session, or raise Broken. Meanwhile a thread vouches for it, ends those that
    would block it for ever, and calls `beat` several times in a lease."""
    with ExitStack() as stack:
        pid = None
        if connection.vendor == "postgresql" and not _pins():
            stack.enter_context(connection.execute_wrapper(pin := _Pin()))
            pid = pin.session.info.backend_pid
        if pid or beat:
            stack.enter_context(_watching(pid, beat))
        try:
            yield
        except Error as error:
            if is_broken():
                connection.close()
                raise Broken from error
            raise


@contextmanager
def named(name: str) -> Iterator[None]:
    """So that `end` can find it."""
    _name(name)
    try:
        yield
    finally:
        with suppress(Error):
            _name("")


def end(name: str) -> bool:
    """End another process's session. True once it has gone, and so can commit nothing more."""
    query = (
        "SELECT pg_terminate_backend(pid, 2000) FROM pg_stat_activity "
        f"WHERE {_OURS} AND pid <> pg_backend_pid() AND application_name = %s"
    )
    return all(ended for (ended,) in _ask(query, f"motion {name}"))


def end_silent_blockers() -> None:
    _ask(_END_SILENT_BLOCKERS, settings.MOTION_LEASE_SECONDS)


def patiently(step: Callable[[], T]) -> T:
    """Take a step that can be repeated, waiting for a database that restarts or is out of reach."""
    patience = _LEASES_OF_PATIENCE * settings.MOTION_LEASE_SECONDS
    deadline, pause = time.monotonic() + patience, 0.0
    while True:
        try:
            with attended():
                return step()
        except OperationalError as fault:
            passing = isinstance(fault, Broken) or is_deadlock(fault) or not connection.connection
            if not passing or connection.vendor != "postgresql" or connection.in_atomic_block:
                raise
            if time.monotonic() > deadline:
                raise OperationalError(
                    f"Motion's own database has not answered for {patience:g} seconds. "
                    "Once it is back, run the job again: it goes on from where it was."
                ) from fault
        connection.close()
        time.sleep(pause)
        pause = min(pause + 0.2, 2)


@contextmanager
def _watching(pid: int | None, beat: Callable[[], object] | None) -> Iterator[None]:
    stopped = threading.Event()

    def watch() -> None:
        while not stopped.wait(settings.MOTION_LEASE_SECONDS / _BEATS_PER_LEASE):
            try:
                if pid:
                    _name(f"vouches for {pid}")
                    end_silent_blockers()
                if beat:
                    beat()
            except Error:
                connection.close()
        connection.close()

    thread = threading.Thread(target=watch, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        # Not for ever, since it may be waiting for a lock that this thread has yet to release.
        thread.join(settings.MOTION_LEASE_SECONDS)


def _pins() -> list[_Pin]:
    return [each for each in connection.execute_wrappers if isinstance(each, _Pin)]


def _name(name: str) -> None:
    _ask("SELECT set_config('application_name', %s, false)", f"motion {name}".strip())


def _ask(query: str, *parameters: Any) -> list[Any]:
    if connection.vendor != "postgresql":
        return []
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return cursor.fetchall()
