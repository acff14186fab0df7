"""Rule sets and what they name. `jobs.rules.definitions` says what their JSON fields hold."""

from django.db import models
from simple_history.models import HistoricalRecords

from connectors.models import Connector


class MappingList(models.Model):
    """Keys and their values, for `MapValue` in any rule set."""

    name = models.CharField(max_length=200, unique=True)
    description = models.TextField(blank=True)
    # Pairs, since PostgreSQL keeps no order in a JSON object.
    entries = models.JSONField(default=list, blank=True)
    exact = models.BooleanField(
        default=True, help_text="Otherwise a value matches the first key that it contains."
    )
    case_sensitive = models.BooleanField(default=False)
    missing_is_error = models.BooleanField(
        default=False, help_text="Fail an item whose value has no entry."
    )

    history = HistoricalRecords()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class ObjectType(models.Model):
    """What the target demands of the items of one type."""

    name = models.CharField(max_length=200, unique=True)
    description = models.TextField(blank=True)
    attributes = models.JSONField(default=list, blank=True)

    history = HistoricalRecords()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name


class RuleSet(models.Model):
    """Ordered routes. The first enabled one whose clause matches an item reshapes it."""

    class Unmatched(models.TextChoices):
        SKIP = "skip"
        COPY = "copy"
        FAIL = "fail"

    class DateOrder(models.TextChoices):
        DMY = "dmy", "Day first"
        MDY = "mdy", "Month first"

    class DecimalMark(models.TextChoices):
        POINT = "point"
        COMMA = "comma"

    name = models.CharField(max_length=200, unique=True)
    description = models.TextField(blank=True)
    source = models.ForeignKey(
        Connector,
        models.SET_NULL,
        related_name="rule_sets",
        null=True,
        blank=True,
        help_text="Whose items the editor tries the rules on. By default a job's that uses them.",
    )
    unmatched = models.CharField(
        max_length=4,
        choices=Unmatched,
        default=Unmatched.SKIP,
        help_text="What becomes of an item that no route matches.",
    )
    date_order = models.CharField(
        max_length=3, choices=DateOrder, blank=True, help_text="Settles a text such as 03/04/2020."
    )
    decimal_mark = models.CharField(
        max_length=5, choices=DecimalMark, blank=True, help_text="Settles a text such as 1,234."
    )
    routes = models.JSONField(default=list, blank=True)
    mapping_lists = models.JSONField(
        default=dict, blank=True, help_text="Its own. They hide global lists of the same name."
    )

    history = HistoricalRecords()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name
