from django.db import models

from connectors.models import CatalogItem
from jobs.models.execution import Execution


class Correction(models.Model):
    """What somebody settled by hand for an item. It outlasts a new computation."""

    execution = models.ForeignKey(Execution, models.CASCADE, related_name="corrections")
    catalog_item = models.ForeignKey(
        CatalogItem, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False
    )
    excluded = models.BooleanField(default=False)
    body = models.TextField(blank=True, help_text="To write in place of the source's; escaped.")
    original = models.CharField(
        max_length=32, blank=True, help_text="The edited body's fingerprint."
    )
    edited_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint("execution", "catalog_item", name="one_correction_per_item")
        ]

    def __str__(self) -> str:
        return f"Correction in execution {self.execution_id}"


class Exclusion(models.Model):
    """A job leaves out the items that have one of these values, now and later."""

    job = models.ForeignKey("jobs.Job", models.CASCADE, related_name="exclusions")
    attribute = models.TextField()
    value = models.TextField(blank=True, help_text="As text; escaped. Empty for having none.")

    class Meta:
        ordering = ["attribute", "value"]

    def __str__(self) -> str:
        return f"{self.attribute} = {self.value}"
