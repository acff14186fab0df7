from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from simple_history.models import HistoricalRecords


class Script(models.Model):
    """Python that any number of jobs can run. Only administrators write it."""

    class Kind(models.TextChoices):
        MIGRATION = "migration"
        COMPARISON = "comparison"
        ERROR_HANDLING = "error_handling"
        JOB = "job"
        TRACE = "trace"

    name = models.CharField(max_length=200, unique=True)
    description = models.TextField(blank=True)
    kind = models.CharField(max_length=16, choices=Kind, default=Kind.MIGRATION.value)
    code = models.TextField()
    seconds = models.PositiveIntegerField(
        default=30,
        validators=[MinValueValidator(1), MaxValueValidator(3600)],
        help_text="How long it may take over one item.",
    )
    megabytes = models.PositiveIntegerField(
        default=512,
        validators=[MinValueValidator(64), MaxValueValidator(65536)],
        help_text="How much memory it may use.",
    )
    on_engine = models.BooleanField(
        default=False, help_text="Run a job script here, even if its connector is a remote one."
    )

    history = HistoricalRecords()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def freeze(self) -> dict[str, Any]:
        """The arguments of a `jobs.scripts.program.Program`."""
        names = ("name", "kind", "code", "seconds", "megabytes", "on_engine")
        return {name: getattr(self, name) for name in names}
