"""Named locks among all processes that share Motion's database.

A crash releases them. With PostgreSQL, so does a holder's silence for as long as a lease.
"""

import fcntl
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.conf import settings
from django.db import connection

from audit.errors import Refused
from connectors import sessions


@contextmanager
def exclusive(name: str, *, patience: float | None = None, busy: str = "") -> Iterator[None]:
    """Wait for the lock and hold it, or refuse after `patience` seconds. Not re-entrant."""
    deadline = time.monotonic() + (patience or 0)
    with (_advisory if connection.vendor == "postgresql" else _file)(name) as take:
        while not take(patience is None):
            if time.monotonic() > deadline:
                raise Refused(busy)
            time.sleep(0.05)
        yield


@contextmanager
def _advisory(name: str) -> Iterator[Callable[[bool], bool]]:
    number, held = zlib.crc32(f"motion:{name}".encode()), False

    def take(wait: bool) -> bool:
        nonlocal held
        cursor.execute(f"SELECT pg_{'' if wait else 'try_'}advisory_lock(%s)", [number])
        held = wait or cursor.fetchone()[0]
        return held

    with sessions.attended(), connection.cursor() as cursor:
        try:
            yield take
        finally:
            if held and not sessions.is_broken():
                cursor.execute("SELECT pg_advisory_unlock(%s)", [number])


@contextmanager
def _file(name: str) -> Iterator[Callable[[bool], bool]]:
    def take(wait: bool) -> bool:
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
            return True
        return False

    folder = settings.MOTION_HOME / "locks"
    folder.mkdir(exist_ok=True)
    with open(folder / name, "w") as file:
        yield take
