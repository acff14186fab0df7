from collections import Counter

from django.db import models

from connectors.models.connector import Connector
from connectors.models.fields import AnyTextJSONField


class SelfTest(models.Model):
    """The last run of the conformance checks on a connector's own system."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        PASSED = "passed"
        FAILED = "failed"

    connector = models.OneToOneField(Connector, models.CASCADE, related_name="selftest")
    status = models.CharField(max_length=8, choices=Status, default=Status.QUEUED)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    scope = models.TextField(blank=True, help_text="What the checks ran on.")
    # Each has `check`, `status` and `message`.
    results = AnyTextJSONField(default=list)
    scratch = models.TextField(blank=True, help_text="The scratch folder, until it is removed.")
    error = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Self-test of {self.connector}"

    @property
    def is_active(self) -> bool:
        return self.status in (self.Status.QUEUED, self.Status.RUNNING)

    @property
    def counts(self) -> dict[str, int]:
        return dict(Counter(result["status"] for result in self.results))
