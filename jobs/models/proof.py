from django.db import models

from connectors.models.catalog import BLOCK
from connectors.models.fields import RowKeyField
from jobs.models.execution import Execution


class Finding(models.Model):
    """One line of a reconciliation. It holds plain values, so that its report never changes."""

    class Kind(models.TextChoices):
        VERIFIED = "verified", "Verified"
        SOURCE_CHANGED = "source_changed", "Changed at the source since"
        TARGET_CHANGED = "target_changed", "Changed or corrupted on the target"
        MISSING = "missing", "Missing from the target"
        FAILED = "failed", "Failed"
        CONFLICT = "conflict", "In conflict"
        PARTIAL = "partially_imported", "Partially imported"
        UNSEEN = "unseen", "Not seen by the scan"
        EXCLUDED = "excluded", "Excluded"
        NOT_MATCHED = "not_matched", "Matched by no route"
        KEPT = "kept", "Kept as the target has it"
        UNSUPPORTED = "unsupported", "Has nothing that the target can hold"
        OUTSIDE = "outside", "Outside the job's selection"
        OUT_OF_SCOPE = "out_of_scope", "No longer reached by the connector"

        UNSCANNED = "unscanned", "Part of the source that could not be listed"
        LEFT = "left", "Left the source, still on the target"
        ORPHANED = "orphaned", "Orphaned on the target"
        EXTRA = "extra", "Extra on a mirror"
        UNREACHED = "unreached", "No longer reached, still on the target"
        TARGET_ONLY = "target_only", "Only on the target"

    # Every other kind is a class of the source's items.
    BESIDES = (
        *(Kind.UNSCANNED, Kind.LEFT, Kind.ORPHANED, Kind.EXTRA),
        *(Kind.UNREACHED, Kind.TARGET_ONLY),
    )
    EXCEPTIONS = (
        *(Kind.SOURCE_CHANGED, Kind.TARGET_CHANGED, Kind.MISSING, Kind.FAILED, Kind.CONFLICT),
        *(Kind.PARTIAL, Kind.UNSEEN, Kind.UNSCANNED, Kind.LEFT, Kind.ORPHANED, Kind.EXTRA),
    )
    # A source item's finding has that item's number. The others are numbered from here.
    FIRST_BESIDES = BLOCK // 2

    id = RowKeyField(primary_key=True)
    execution = models.ForeignKey(
        Execution, models.CASCADE, related_name="findings", db_index=False
    )
    kind = models.CharField(max_length=20, choices=Kind, help_text="Empty until it is read.")
    source_id = models.TextField(db_default="")
    target_id = models.TextField(db_default="")
    type = models.TextField(db_default="")
    size = models.BigIntegerField(db_default=0)
    source_checksum = models.CharField(max_length=64, db_default="")
    target_checksum = models.CharField(max_length=64, db_default="")
    last_execution = models.BigIntegerField(
        null=True, help_text="The one that it failed in, or else that wrote it."
    )
    remark = models.TextField(db_default="")

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["execution", "kind", "id"], name="finding_by_kind")]

    def __str__(self) -> str:
        return self.source_id or self.target_id


class Proof(models.Model):
    """What a reconciliation's report says besides its findings."""

    execution = models.OneToOneField(Execution, models.CASCADE, related_name="proof")
    source_location = models.TextField()
    target_location = models.TextField()
    links_tag = models.CharField(max_length=200, help_text="The target tag of the links.")
    history_id = models.BigIntegerField(help_text="The executions' last history row, at the scan.")
    scanned_at = models.DateTimeField()

    sealed_at = models.DateTimeField(null=True, help_text="When all was accounted for.")
    totals = models.JSONField(default=dict, help_text="Items and bytes by kind of finding.")
    digest = models.CharField(max_length=64, blank=True, help_text="Of the list of findings.")
    version = models.CharField(max_length=40, blank=True, help_text="Motion's.")

    def __str__(self) -> str:
        return f"Proof {self.execution_id}"
