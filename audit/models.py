"""The audit trail. Its rows hold plain values, so they outlive their subjects."""

from django.db import models
from django.utils import timezone

from audit.actors import Channel


class Revision(models.Model):
    """Somebody created, changed or deleted a piece of configuration, an execution or a job item."""

    class Type(models.TextChoices):
        CREATED = "created"
        CHANGED = "changed"
        DELETED = "deleted"

    entity = models.CharField(max_length=40, help_text="What kind of thing, such as `job`.")
    object_id = models.BigIntegerField()
    name = models.TextField(help_text="The thing's name. For an execution, its job's.")
    number = models.IntegerField(help_text="Counts from 1 for each thing.")
    type = models.CharField(max_length=8, choices=Type)
    changes = models.TextField(help_text="Old and new value by field, as JSON.")
    username = models.TextField()
    channel = models.CharField(max_length=8, choices=Channel)
    recorded_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["entity", "object_id"], name="revision_by_subject")]

    def __str__(self) -> str:
        return f"{self.entity.capitalize()} {self.name}, revision {self.number}"


class ItemRecord(models.Model):
    """What an execution did with one item."""

    execution_id = models.BigIntegerField()
    job_id = models.BigIntegerField()
    job_name = models.TextField()
    username = models.TextField(help_text="Who launched, resumed or retried the execution.")
    channel = models.CharField(max_length=8, choices=Channel)
    source = models.TextField()
    source_tag = models.TextField()
    target = models.TextField()
    target_tag = models.TextField()
    source_id = models.TextField()
    target_id = models.TextField(blank=True)
    name = models.TextField()
    type = models.TextField()
    status = models.CharField(max_length=24)
    action = models.CharField(max_length=8, blank=True)
    error = models.TextField(blank=True)
    checksums = models.TextField(blank=True, help_text="SHA-256 by attachment name, as JSON.")
    traced = models.BooleanField()
    script_id = models.BigIntegerField(null=True)
    script_name = models.TextField(db_default="")
    # The times of its batch.
    computed_at = models.DateTimeField(null=True)
    fetched_at = models.DateTimeField(null=True)
    written_at = models.DateTimeField(null=True)
    recorded_at = models.DateTimeField()

    class Meta:
        ordering = ["-pk"]
        indexes = [models.Index(fields=["execution_id", "id"], name="record_by_execution")]

    def __str__(self) -> str:
        return f"{self.source_id} in execution {self.execution_id}"


class Trace(models.Model):
    """In trace mode: an item as it was fetched, and as it went to the target."""

    record = models.OneToOneField(ItemRecord, models.CASCADE, primary_key=True)
    item = models.TextField(help_text="Its columns, attributes and references, as JSON.")
    body_format = models.CharField(max_length=4, blank=True)
    fetched_body = models.TextField(blank=True)
    transformed_body = models.TextField(blank=True)
    transformed_at = models.DateTimeField(null=True)
    fetched_checksums = models.TextField()
    transformed_checksums = models.TextField()

    def __str__(self) -> str:
        return f"Trace of {self.record}"
