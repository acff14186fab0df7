from django.db import models
from django.utils import timezone

from jobs.models.job import Job
from jobs.models.link import Pair


class SyncState(models.Model):
    """How far a sync job has come."""

    job = models.OneToOneField(Job, models.CASCADE, related_name="sync_state")
    pair = models.ForeignKey(Pair, models.CASCADE, related_name="sync_states")
    client = models.CharField(max_length=16)
    position = models.BigIntegerField(default=0, help_text="The catalog's update number.")
    standings = models.BinaryField(default=b"", help_text="Of the items at that position, packed.")
    unsettled = models.BigIntegerField(default=0, help_text="How many of those are due.")
    oldest_due = models.BigIntegerField(null=True, help_text="Their lowest update number.")
    routes = models.JSONField(default=list, help_text="The routes taken so far, with their types.")
    computed_at = models.DateTimeField(null=True, help_text="When that position was read.")
    version = models.BigIntegerField(default=0, help_text="Goes up when a sync or a person acts.")
    writer = models.BigIntegerField(default=0, help_text="The execution that began this version.")

    def __str__(self) -> str:
        return self.token

    @property
    def token(self) -> str:
        return f"{self.client}:{self.pair.catalog.store_id}:{self.position}"


class Token(models.Model):
    """One entry in the history of a sync's token."""

    class Reason(models.TextChoices):
        SYNCED = "synced"
        ADOPTED = "adopted"
        UPLOADED = "uploaded"
        ROLLED_BACK = "rolled_back"
        UNDONE = "undone"

    job = models.ForeignKey(Job, models.CASCADE, related_name="tokens")
    value = models.TextField()
    position = models.BigIntegerField()
    previous = models.BigIntegerField(help_text="The position before.")
    reason = models.CharField(max_length=12, choices=Reason)
    execution_id = models.BigIntegerField(null=True)
    username = models.TextField()
    recorded_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return self.value


class Orphan(models.Model):
    """A target item that is due to be deleted, and that others still refer to."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="orphans", db_index=False)
    source_id = models.TextField()
    target_id = models.TextField()
    place = models.CharField(max_length=200)
    referrers = models.JSONField(default=list, help_text="The target ids of the first few.")
    remark = models.TextField()
    update_number = models.BigIntegerField(help_text="Of the token when it was first found.")
    since = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint("job", "place", name="one_orphan_per_place")]

    def __str__(self) -> str:
        return self.target_id
