from datetime import timedelta

from django.db import models
from django.db.models.functions import Now

HEARTBEAT = timedelta(seconds=10)


class ClusterQuerySet(models.QuerySet["Cluster"]):
    def alive(self) -> "ClusterQuerySet":
        return self.filter(seen_at__gt=Now() - 4 * HEARTBEAT)


class Cluster(models.Model):
    """The workers of one `motion serve` or `motion worker`, for as long as they answer."""

    machine = models.CharField(max_length=300)
    pid = models.IntegerField()
    workers = models.IntegerField()
    started_at = models.DateTimeField(db_default=Now())
    seen_at = models.DateTimeField(db_default=Now())

    objects = ClusterQuerySet.as_manager()

    class Meta:
        ordering = ["machine", "pid"]

    def __str__(self) -> str:
        return f"{self.workers} worker{'s' * (self.workers != 1)} on {self.machine}"
