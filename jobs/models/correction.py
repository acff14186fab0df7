from django.db import models
from django.utils import timezone

from connectors import values
from connectors.models import CatalogItem
from connectors.values import Value
from jobs.models.job import Job


class Correction(models.Model):
    """What somebody settled by hand for an item. It holds in all of the job's executions."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="corrections", db_index=False)
    catalog_item = models.ForeignKey(
        CatalogItem, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )
    excluded = models.BooleanField(null=True, help_text="False overrules an Exclusion.")
    # A duplicate stays out only while it and its original are as they were.
    duplicate_of = models.ForeignKey(
        CatalogItem,
        models.DO_NOTHING,
        related_name="+",
        null=True,
        db_constraint=False,
        db_index=False,
    )
    own_revision = models.BigIntegerField(null=True)
    original_revision = models.BigIntegerField(null=True)

    attributes = models.TextField(blank=True, help_text="Target attributes, encoded.")
    body = models.TextField(blank=True, help_text="To write in place of the source's; escaped.")
    original = models.CharField(
        max_length=32, blank=True, help_text="The edited body's fingerprint."
    )
    edited_at = models.DateTimeField(null=True)
    changed_at = models.DateTimeField(default=timezone.now, help_text="A sync then looks again.")

    class Meta:
        constraints = [
            models.UniqueConstraint("job", "catalog_item", name="one_correction_per_item")
        ]

    def __str__(self) -> str:
        return f"Correction in job {self.job_id}"

    @property
    def edits(self) -> dict[str, Value]:
        return values.loads(self.attributes) if self.attributes else {}


class Exclusion(models.Model):
    """A job leaves out the items that have this value, now and later."""

    job = models.ForeignKey(Job, models.CASCADE, related_name="exclusions")
    attribute = models.TextField()
    value = models.TextField(blank=True, help_text="As text; escaped. Empty for having none.")

    class Meta:
        ordering = ["attribute", "value"]

    def __str__(self) -> str:
        return f"{self.attribute} = {self.value}"


class Resolution(models.Model):
    """Which side wins for an item. It holds until the losing side changes again."""

    class Side(models.TextChoices):
        SOURCE = "source"
        TARGET = "target"

    job = models.ForeignKey(Job, models.CASCADE, related_name="resolutions", db_index=False)
    catalog_item = models.ForeignKey(
        CatalogItem, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )
    removal = models.CharField(max_length=6, blank=True, help_text="As its job item had it.")
    keep = models.CharField(max_length=6, choices=Side)
    leaves_out = models.BooleanField(default=False, help_text="Its fault was not a difference.")
    overruled_stamp = models.TextField(help_text="The losing side's.")

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "job", "catalog_item", "removal", name="one_resolution_per_item"
            )
        ]

    def __str__(self) -> str:
        return f"Keep the {self.keep}"
