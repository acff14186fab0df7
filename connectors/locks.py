"""Named locks among all processes that share Motion's database. A crash releases them."""

import fcntl
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from django.conf import settings
from django.db import connection


@contextmanager
def exclusive(name: str) -> Iterator[None]:
    """Wait for the lock and hold it. Not re-entrant."""
    if connection.vendor == "postgresql":
        number = zlib.crc32(f"motion:{name}".encode())
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_lock(%s)", [number])
            try:
                yield
            finally:
                cursor.execute("SELECT pg_advisory_unlock(%s)", [number])
    else:
        folder = settings.MOTION_HOME / "locks"
        folder.mkdir(exist_ok=True)
        with open(folder / name, "w") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            yield
