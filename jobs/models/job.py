from typing import Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from simple_history.models import HistoricalRecords

from connectors.models import Connector
from connectors.models.fields import AnyTextJSONField
from jobs.models.rules import RuleSet
from jobs.models.script import Script


def _script(related_name: str, help_text: str) -> "models.ForeignKey[Script | None]":
    return models.ForeignKey(
        Script,
        models.PROTECT,
        related_name=related_name,
        null=True,
        blank=True,
        help_text=help_text,
    )


class Job(models.Model):
    """What to select and what to do with it. Its revisions are its history rows."""

    class Type(models.TextChoices):
        MIGRATION = "migration"
        SYNC = "sync"
        COMPUTATION = "computation"
        COMPARISON = "comparison"
        DELETION = "deletion"
        SCRIPT = "script"

    class Aspect(models.TextChoices):
        EXISTENCE = "existence"
        TIME = "time"
        ATTRIBUTES = "attributes"
        BODY = "body"
        ATTACHMENTS = "attachments"

    class Conflict(models.TextChoices):
        PROTECT = "protect"
        IGNORE = "ignore"
        OVERWRITE = "overwrite"
        OVERWRITE_IF_NEWER = "overwrite_if_newer"
        OVERWRITE_IF_DIFFERS = "overwrite_if_differs"

    class Permissions(models.TextChoices):
        SOURCE = "source"
        TARGET = "target"

    class Audit(models.TextChoices):
        NONE = "none"
        AUDIT = "audit"
        TRACE = "trace"

    class LogLevel(models.TextChoices):
        DEBUG = "debug"
        INFO = "info"
        WARNING = "warning"
        ERROR = "error"

    name = models.CharField(max_length=200, unique=True)
    description = models.TextField(blank=True)
    type = models.CharField(max_length=16, choices=Type, default=Type.MIGRATION)
    source = models.ForeignKey(Connector, models.PROTECT, related_name="source_jobs")
    source_tag = models.CharField(max_length=200, blank=True)
    source_options = models.JSONField(default=dict, blank=True)
    target = models.ForeignKey(
        Connector, models.PROTECT, related_name="target_jobs", null=True, blank=True
    )
    target_tag = models.CharField(max_length=200, blank=True)
    target_options = models.JSONField(default=dict, blank=True)

    roots = models.TextField(blank=True, help_text="A clause. With no roots, all items are taken.")
    root_ids = AnyTextJSONField(default=list, blank=True, help_text="Ids, in place of a clause.")
    references = models.JSONField(default=list, blank=True, help_text="Reference types to follow.")
    expand_strong = models.BooleanField(default=True, help_text="Take what the items require.")
    filter_while = models.TextField(blank=True, help_text="Expand only through matching items.")
    filter_after = models.TextField(blank=True, help_text="Keep only matching items.")

    rules = models.ForeignKey(
        RuleSet,
        models.PROTECT,
        related_name="jobs",
        null=True,
        blank=True,
        help_text="Reshapes and validates each item.",
    )
    script = _script("jobs", "Edits, compares or processes each item, by the job's type.")
    error_script = _script("handled_jobs", "Gets each item that fails, and may ask for a retry.")
    trace_script = _script("traced_jobs", "With `audit: trace`, picks the items to trace.")

    conflict = models.CharField(
        max_length=24,
        choices=Conflict,
        default=Conflict.PROTECT,
        help_text="What to do with a target item that Motion did not write, or that has changed.",
    )
    system_item_overwrite_allowed = models.BooleanField(default=False)
    mark_failed_by_reference = models.BooleanField(
        default=True, help_text="Hold back an item when one that it requires has failed."
    )
    permissions = models.CharField(
        max_length=8,
        choices=Permissions,
        default=Permissions.SOURCE,
        help_text="Keep the source's permissions, or let the target give its own.",
    )
    compare = models.JSONField(default=list, blank=True, help_text="What a comparison goes by.")
    mirror = models.BooleanField(
        default=False, help_text="Also repair edits made on the target, and remove extras there."
    )
    transactional = models.BooleanField(default=False, help_text="Sync all of it or nothing.")
    batch_size = models.PositiveIntegerField(
        default=50,
        validators=[MinValueValidator(1), MaxValueValidator(2000)],
        help_text="How many items a sync takes at a time.",
    )
    allow_deletes = models.PositiveBigIntegerField(
        default=0, help_text="How many deletes never need a confirmation."
    )
    keep_originals = models.PositiveIntegerField(
        default=30,
        validators=[MaxValueValidator(36500)],
        help_text="For how many days an undo can restore what is replaced. With 0, none is saved.",
    )
    read_back = models.BooleanField(default=False, help_text="Check each item after its write.")
    retries = models.PositiveSmallIntegerField(
        default=3, validators=[MaxValueValidator(20)], help_text="After a passing fault."
    )
    patience = models.PositiveIntegerField(
        default=60,
        validators=[MaxValueValidator(86400)],
        help_text="Seconds to wait for a system that has gone away.",
    )
    runners = models.PositiveSmallIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(1), MaxValueValidator(64)],
        help_text="The most processes at once. By default all workers, or four in a command.",
    )
    audit = models.CharField(max_length=8, choices=Audit, default=Audit.AUDIT)
    log_level = models.CharField(max_length=8, choices=LogLevel, default=LogLevel.INFO)

    schedule = models.JSONField(default=dict, blank=True, help_text="When it runs by itself.")
    trigger_job = models.ForeignKey(
        "self",
        models.PROTECT,
        related_name="triggering_jobs",
        null=True,
        blank=True,
        help_text="Starts after this one has succeeded.",
    )
    trigger_statuses = models.JSONField(
        default=list, blank=True, help_text="Items with these are handed on as that job's roots."
    )
    report = models.JSONField(default=dict, blank=True, help_text="Who hears how it went.")

    history = HistoricalRecords()

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    @property
    def has_roots(self) -> bool:
        return bool(self.roots or self.root_ids)

    @property
    def names_last_success(self) -> bool:
        """Whether a clause may do so. It is not parsed for this."""
        clauses = (self.roots, self.filter_while, self.filter_after)
        return any("last_success" in text.lower() for text in clauses)

    def freeze(self) -> dict[str, Any]:
        """Its fields as JSON data, from which `Job(**frozen)` makes an unsaved copy."""
        return {field.attname: getattr(self, field.attname) for field in self._meta.fields}
