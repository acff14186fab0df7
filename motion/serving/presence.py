"""Tell the dashboard that a cluster of workers is alive."""

import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from django.db import DatabaseError, connection
from django.db.models.functions import Now

from jobs.models import Cluster
from jobs.models.cluster import HEARTBEAT


@contextmanager
def announced(pid: int, workers: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call whenever the cluster has answered."""
    this = {"machine": socket.gethostname(), "pid": pid, "workers": workers}
    due = 0.0

    def beat() -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + HEARTBEAT.total_seconds()
            with suppress(DatabaseError):
                Cluster.objects.exclude(pk__in=Cluster.objects.alive()).delete()
                if not Cluster.objects.filter(**this).update(seen_at=Now()):
                    Cluster.objects.create(**this)
            connection.close()

    try:
        yield beat
    finally:
        with suppress(DatabaseError):
            Cluster.objects.filter(**this).delete()
