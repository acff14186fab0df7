from django.db import models
from simple_history.models import HistoricalRecords


class Navigator(models.Model):
    """A way to see any catalog as a tree: where it starts, and which references lead down."""

    name = models.CharField(max_length=200, unique=True)
    description = models.TextField(blank=True)
    roots = models.TextField(
        blank=True,
        help_text="A clause. With none, the tree starts at items that are under no other.",
    )
    references = models.JSONField(default=list, blank=True, help_text="Reference types to follow.")

    history = HistoricalRecords()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
