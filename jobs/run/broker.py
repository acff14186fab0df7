"""django-q2's queue in the database, made fit for several machines."""

import logging
import time
from datetime import timedelta
from typing import Any

from django.db import Error, connection
from django.db.models import QuerySet
from django_q.brokers.orm import ORM
from django_q.conf import Conf
from django_q.models import OrmQ

from connectors import clock, sessions
from jobs.run import background

logger = logging.getLogger(__name__)

_LOOK_SECONDS = 1.0


class Broker(ORM):
    """First in, first out, by the database's clock. It outlasts a restart of the database."""

    looked = 0.0
    away = False

    @staticmethod
    def get_connection(list_key: str | None = None) -> QuerySet[OrmQ]:
        """django-q2's would connect anew for each poll, and end a runner's session."""
        return OrmQ.objects.all()

    def enqueue(self, task: str) -> int:
        return OrmQ.objects.create(key=self.list_key, payload=task, lock=clock.now()).pk

    def dequeue(self) -> list[tuple[int, str]]:
        try:
            taken = self._take()
        except Error as fault:
            if not self.away:
                cause = " ".join(str(fault).split())
                logger.warning("The workers wait for Motion's own database: %s", cause)
            self.away = True
            connection.close()
            time.sleep(_LOOK_SECONDS)
            return []
        self.away = False
        return taken

    def delete(self, task_id: Any) -> None:
        sessions.patiently(OrmQ.objects.filter(pk=task_id).delete)

    def has_free_worker(self) -> bool:
        return True

    def _take(self) -> list[tuple[int, str]]:
        if looking := time.monotonic() - self.looked > _LOOK_SECONDS:
            self.looked = time.monotonic()
            sessions.end_silent_blockers()
        # A task that waited here for a worker would be kept from a cluster that has one.
        if not self.has_free_worker():
            time.sleep(Conf.POLL / 4)
            return []
        if looking:
            # Nobody else would tell of a lease that has run out, or of a foreground run's end.
            background.call_workers()
        now = clock.now()
        if not (row := OrmQ.objects.filter(key=self.list_key, lock__lte=now).first()):
            time.sleep(Conf.POLL)
            return []
        untaken = OrmQ.objects.filter(pk=row.pk, lock=row.lock)
        won = untaken.update(lock=now + timedelta(seconds=Conf.RETRY))
        return [(row.pk, row.payload)] if won else []
