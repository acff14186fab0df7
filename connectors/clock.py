"""The time that all machines agree on: their database's."""

import time
from datetime import datetime, timedelta
from functools import lru_cache

from django.db import connection
from django.utils import timezone


def now() -> datetime:
    return timezone.now() + lag()


def lag() -> timedelta:
    """How far this machine's clock is behind the database's."""
    if connection.vendor != "postgresql":
        return timedelta()
    return _measured(int(time.time() // 60))


@lru_cache(maxsize=1)
def _measured(minute: int) -> timedelta:
    with connection.cursor() as cursor:
        before = time.time()
        [theirs] = cursor.execute("SELECT clock_timestamp()").fetchone()
        after = time.time()
    # Within the time that the answer took, nothing shows that the clocks differ.
    seconds = theirs.timestamp()
    return timedelta(seconds=seconds - min(max(seconds, before), after))
