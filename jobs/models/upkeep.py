"""What has been done to Motion's own records."""

from django.db import models
from django.utils import timezone


class Restore(models.Model):
    """The database came from a backup, and executions that it does not know may have run since."""

    taken_at = models.DateTimeField(help_text="When the backup was.")
    restored_at = models.DateTimeField(default=timezone.now)
    # The highest ids in the backup.
    last_execution = models.BigIntegerField()
    last_job = models.BigIntegerField()
    last_pair = models.BigIntegerField()

    def __str__(self) -> str:
        return f"the backup of {self.taken_at:%Y-%m-%d %H:%M} UTC"


class Pruning(models.Model):
    """The one row that says when old executions were last pruned."""

    day = models.DateField()

    def __str__(self) -> str:
        return f"Pruned on {self.day}"
