import json
import uuid
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from typing import Any

from django.db import models
from django.db.models.functions import Coalesce
from django.utils import timezone
from simple_history.models import HistoricalRecords

from audit.actors import Channel
from audit.statuses import ItemStatus
from connectors import sql, values
from connectors.models import Catalog, CatalogItem, CatalogRevision, Connector
from connectors.models.catalog import BLOCK
from connectors.models.fields import AnyTextJSONField, RowKeyField
from jobs.models.job import Job
from jobs.rules.reshaped import Reshaped


class Execution(models.Model):
    """One run of a job, with a frozen copy of what it ran with."""

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        COMPUTED = "computed"
        TRANSFORMED = "transformed"
        VALIDATED = "validated"
        PLANNED = "planned"
        HELD = "held"
        COMPLETED = "completed"
        COMPLETED_WITH_ERRORS = "completed_with_errors"
        ABORTED = "aborted"
        FAILED = "failed"

    class Type(models.TextChoices):
        MIGRATION = "migration"
        SYNC = "sync"
        COMPUTATION = "computation"
        COMPARISON = "comparison"
        DELETION = "deletion"
        SCRIPT = "script"
        ADOPTION = "adoption"
        VERIFICATION = "verification"
        RECONCILIATION = "reconciliation"
        UNDO = "undo"

    # These write source items to the target; these change a target by the job's own run.
    MOVING = (Type.MIGRATION, Type.SYNC)
    CHANGING = (*MOVING, Type.DELETION)

    ACTIVE = (Status.QUEUED, Status.RUNNING)
    PAUSED = (Status.COMPUTED, Status.TRANSFORMED, Status.VALIDATED, Status.PLANNED, Status.HELD)
    ENDED = (Status.COMPLETED, Status.COMPLETED_WITH_ERRORS)

    uid = models.UUIDField(default=uuid.uuid4, editable=False)
    job = models.ForeignKey(Job, models.PROTECT, related_name="executions")
    type = models.CharField(max_length=16, choices=Type)
    status = models.CharField(max_length=24, choices=Status, default=Status.QUEUED, db_index=True)
    frozen = AnyTextJSONField(help_text="Job, connectors, rules and scripts; no secrets.")
    revision = models.IntegerField(default=0, help_text="The job's, at launch.")
    launched_by = models.CharField(max_length=200, help_text="Or who last resumed or retried it.")
    channel = models.CharField(max_length=8, choices=Channel)
    verifies = models.ForeignKey("self", models.CASCADE, null=True, related_name="verifications")
    undoes = models.ForeignKey("self", models.SET_NULL, null=True, related_name="undos")
    triggered_by = models.ForeignKey("self", models.SET_NULL, null=True, related_name="triggered")

    source = models.ForeignKey(Connector, models.PROTECT, related_name="source_executions")
    target = models.ForeignKey(
        Connector, models.PROTECT, related_name="target_executions", null=True
    )
    catalog = models.ForeignKey(Catalog, models.PROTECT, related_name="executions")
    pair = models.ForeignKey("jobs.Pair", models.SET_NULL, null=True, related_name="executions")
    source_pin = models.CharField(max_length=200, blank=True)
    target_pin = models.CharField(max_length=200, blank=True)
    encoded_source = models.TextField(blank=True, help_text="The source's description and store.")
    encoded_shape = models.TextField(blank=True, help_text="What its rules make of that.")
    update_number = models.BigIntegerField(null=True, help_text="The catalog's, when computed.")

    selection = models.BinaryField(default=b"", help_text="A sync's Standings, packed.")

    background = models.BooleanField(default=False, help_text="Workers run it.")
    scans = models.BooleanField(default=True)
    until = models.CharField(max_length=12, blank=True, help_text="The phase to pause after.")
    until_before = models.CharField(max_length=12, blank=True, help_text="Before a checksum step.")
    reselect = models.BooleanField(default=False, help_text="Compute again if the source changed.")
    from_plan = models.BooleanField(default=False, help_text="Do only what was decided before.")
    allow_deletes = models.BigIntegerField(default=0, help_text="How many somebody has allowed.")
    sample = models.PositiveIntegerField(null=True, help_text="Take only this many roots.")

    created_at = models.DateTimeField(default=timezone.now)
    requested_at = models.DateTimeField(default=timezone.now, help_text="Its place in the queue.")
    woken_at = models.DateTimeField(null=True, help_text="When a worker last took it up.")
    finished_at = models.DateTimeField(null=True)

    total = models.BigIntegerField(default=0)
    hashed = models.BigIntegerField(default=0, help_text="Job items that have a content hash.")
    counts = models.JSONField(default=dict, help_text="Job items by status.")
    actions = models.JSONField(default=dict, help_text="Writes that were made, by action.")
    due = models.JSONField(default=dict, help_text="Writes that are still to make, by action.")
    plan = models.JSONField(default=dict, help_text="Its plan's numbers, until an item changes.")
    phases = models.JSONField(default=dict, help_text="Times, items, errors and bytes by phase.")
    unseen = models.JSONField(default=list, help_text="What its scan could not see.")
    dropped = AnyTextJSONField(default=list, help_text="What its rules left out of the items.")
    notes = models.JSONField(default=list)
    closing_notes = models.JSONField(default=list, help_text="The target's, when it last ended.")
    error = models.TextField(blank=True)
    refused = models.BooleanField(default=False, help_text="It failed on a fault in the request.")

    history = HistoricalRecords(
        excluded_fields=[
            *("uid", "frozen", "catalog", "pair", "encoded_source", "encoded_shape"),
            *("update_number", "dropped", "until_before", "selection", "from_plan", "plan"),
            *(
                "hashed",
                "reselect",
                "created_at",
                "requested_at",
                "woken_at",
                "finished_at",
                "phases",
                "unseen",
            ),
        ]
    )

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Execution {self.pk}"

    @cached_property
    def spec(self) -> Job:
        """The job as it was at launch, with the ends that this execution has."""
        return Job(**self.frozen["job"] | self.frozen.get("ends", {}))

    @property
    def is_in_place(self) -> bool:
        """Whether it deletes a connector's own items, so that no link is involved."""
        job, end = self.spec, self.source.tag_or_default
        same = job.source_id == job.target_id and end(job.source_tag) == end(job.target_tag)
        return same and job.type == Job.Type.DELETION

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def writes_snapshot(self) -> bool:
        return bool(self.target and self.target.traits.snapshots)

    @property
    def predates_reset(self) -> bool:
        return self.pair is not None and self.pk <= self.pair.reset_after

    @property
    def base(self) -> int:
        return self.pk * BLOCK

    @property
    def is_decided(self) -> bool:
        """Whether it shows what it would do, and waits."""
        return self.status in (self.Status.PLANNED, self.Status.HELD)

    @property
    def all_notes(self) -> list[str]:
        unseen = dict.fromkeys(reason for _, reason, _ in self.unseen)
        notes = [*unseen, *self.notes, *self.closing_notes]
        if self.dropped:
            notes.insert(0, f"Source attributes that the rules drop: {', '.join(self.dropped)}.")
        return notes

    @property
    def needs_attention(self) -> bool:
        return bool(
            self.status in (self.Status.ABORTED, self.Status.FAILED, self.Status.HELD)
            or self.unseen
            or any(self.counts.get(status) for status in JobItem.ATTENTION)
        )

    def learn_traits(self, end: str) -> None:
        """Freeze what its `source` or `target` now says of itself, without saving."""
        connector = getattr(self, end)
        connector.learn_traits()
        if connector.learnt:
            traits = self.frozen.get("traits", {}) | {end: connector.learnt}
            self.frozen = self.frozen | {"traits": traits}

    def recall_traits(self) -> None:
        """Let its connectors go by the frozen traits, whatever they have learnt since."""
        for end, learnt in self.frozen.get("traits", {}).items():
            getattr(self, end).learnt = learnt

    def has_revision_of(self, job: Job) -> bool:
        """Whether it runs with the job as that now stands."""
        return self.frozen["job"] == job.freeze()

    def change(self, **fields: object) -> None:
        """Store these fields alone, with a history row. Runners update the others meanwhile."""
        for name, value in fields.items():
            setattr(self, name, value)
        self.save(update_fields=list(fields))

    def items_between(self, first: int = 0, end: int = BLOCK) -> "JobItemQuerySet":
        """Job items by position, which is their dependency order."""
        return JobItem.objects.filter(pk__gte=self.base + first, pk__lt=self.base + end)

    def all_findings(self) -> "models.QuerySet[Any]":
        return self.findings.model.objects.filter(pk__gte=self.base, pk__lt=self.base + BLOCK)

    def tally(self, changes: Mapping[tuple[str, str], int], *, afresh: bool = False) -> None:
        """Add numbers of job items, by status and action, to the counts. Needs a transaction."""
        this = Execution.objects.filter(pk=self.pk)
        stored = this.select_for_update().values_list("counts", "actions", "due").get()
        counts, actions, due = (Counter({} if afresh else numbers) for numbers in stored)
        for (status, action), change in changes.items():
            counts[status] += change
            if action:
                (due if status == JobItem.Status.VALIDATED else actions)[action] += change
        self.counts, self.actions, self.due = dict(+counts), dict(+actions), dict(+due)
        self.total, self.plan = counts.total(), {}
        this.update(
            total=self.total, counts=self.counts, actions=self.actions, due=self.due, plan={}
        )

    def recount(self) -> None:
        # Grouping sorts the rows, and after a computation nearly all are alike.
        items, computed = self.items_between().order_by(), JobItem.Status.COMPUTED.value
        untouched = models.Q(status=computed, action="")
        others = items.exclude(untouched).values_list("status", "action")
        groups = others.annotate(number=models.Count("pk"))
        numbers = {(status, action): number for status, action, number in groups}
        self.tally(numbers | {(computed, ""): items.filter(untouched).count()}, afresh=True)
        self.hashed = self.hashed_items().count()
        # Items lose their hash when they are computed or read again.
        outdated = Execution.objects.filter(pk=self.pk).exclude(hashed=self.hashed)
        if outdated.update(hashed=self.hashed):
            self.shared_contents.all().delete()
            self.list_shared(self.hashed_items())

    def hashed_items(self) -> "JobItemQuerySet":
        return JobItem.objects.filter(execution=self).exclude(content_hash="").order_by()

    def list_shared(self, items: "JobItemQuerySet") -> None:
        """Record the contents that several of these items have."""
        contents = items.exclude(content_hash=JobItem.NO_CONTENT).values("content_hash")
        shared = contents.annotate(number=models.Count("pk")).filter(number__gt=1)
        own = models.Value(self.pk)
        sql.insert_from(SharedContent, shared, execution=own, content_hash="content_hash")


_ATTENTION = (
    *("failed", "failed_by_reference", "conflict", "partially_imported", "orphaned"),
    *("different", "missing", "extra"),
)
# Spelt out, since SQLite does not match a list of parameters with an index's condition.
TROUBLED = models.Q(*(("status", status) for status in _ATTENTION), _connector=models.Q.OR)


class JobItemQuerySet(models.QuerySet["JobItem"]):
    def restart(self) -> int:
        """Take them back to `computed`. The caller counts the execution's items again."""
        return self.update(status=JobItem.Status.COMPUTED, action="", **JobItem.CLEARED)

    def with_data(self) -> "JobItemQuerySet":
        """Annotate `data`: the item as its execution saw it, whatever later scans have found."""
        replaced = CatalogRevision.objects.filter(pk=models.OuterRef("revision")).values("data")
        return self.annotate(
            data=Coalesce("newer_data", models.Subquery(replaced), "catalog_item__data")
        )


class JobItem(models.Model):
    """One item in one execution. Text is held as `text.escape` gives it."""

    Status = ItemStatus

    class Action(models.TextChoices):
        CREATE = "create"
        UPDATE = "update"
        DELETE = "delete"

    class Removal(models.TextChoices):
        """What is to leave the target."""

        LINKED = "linked", "the item that it is linked to"
        COPY = "copy", "its copy at a place that it has left"
        OWN = "own", "the item itself, which is from the target's catalog"

    UNTRANSFORMED = (Status.COMPUTED, Status.EXPORTED)
    UNVALIDATED = (*UNTRANSFORMED, Status.TRANSFORMED)
    WAITING = (*UNVALIDATED, Status.VALIDATED)
    ARRIVED = (Status.IMPORTED, Status.PARTIALLY_IMPORTED, Status.UNCHANGED)
    UNSETTLED = (Status.FAILED, Status.FAILED_BY_REFERENCE, Status.CONFLICT)
    UNWRITTEN = (*WAITING, *UNSETTLED, Status.NOT_MATCHED)
    ATTENTION = tuple(map(Status, _ATTENTION))
    # What an item that starts again leaves behind.
    CLEARED = {"step": "", "error": "", "cause": "", "note": "", "blocks": False}
    CLEARED |= {"place": "", "reshaped": "", "faults": "", "target_attributes": ""}
    CLEARED |= {"differences": ""}
    NO_CONTENT = "-"

    id = RowKeyField(primary_key=True)
    execution = models.ForeignKey(Execution, models.CASCADE, related_name="items", db_index=False)
    # The catalog outlives its executions, so these two need neither an index nor a constraint.
    catalog_item = models.ForeignKey(
        CatalogItem, models.DO_NOTHING, related_name="+", db_index=False, db_constraint=False
    )
    via = models.ForeignKey(
        CatalogItem,
        models.DO_NOTHING,
        related_name="+",
        null=True,
        db_index=False,
        db_constraint=False,
        help_text="The item through which it came in. A root has none.",
    )
    via_item = models.ForeignKey(
        "self",
        models.DO_NOTHING,
        related_name="+",
        null=True,
        db_index=False,
        db_constraint=False,
        help_text="The nearest job item on its way in. That is `via`, unless a filter took it out.",
    )
    via_reference = models.TextField(db_default="")

    source_id = models.TextField()
    name = models.TextField()
    type = models.TextField()
    size = models.BigIntegerField()
    revision = models.BigIntegerField(help_text="Of the catalog item, when it was selected.")
    newer_data = models.TextField(null=True, help_text="The item, if newer than its scan.")  # noqa: DJ001

    content_hash = models.CharField(
        max_length=64, db_default="", help_text="Empty until it is read."
    )

    level = models.IntegerField(db_default=0)
    cycle = models.IntegerField(null=True, help_text="Shared by items that require each other.")
    requires = models.TextField(db_default="", help_text="Positions, separated by spaces.")

    removal = models.CharField(max_length=6, choices=Removal, db_default="")
    partner = models.BigIntegerField(
        null=True, help_text="The catalog item that it was, or is now."
    )

    route = models.SmallIntegerField(null=True, help_text="Of the first that matches, from 0.")
    reshaped = models.TextField(db_default="", help_text="What the rules made of it, encoded.")
    faults = models.TextField(db_default="", help_text="What is wrong by attribute, as JSON.")

    status = models.CharField(max_length=24, choices=Status, db_default=Status.COMPUTED)
    action = models.CharField(max_length=8, choices=Action, db_default="")
    step = models.CharField(max_length=12, db_default="", help_text="The step that failed.")
    error = models.TextField(db_default="")
    cause = models.TextField(db_default="", help_text="The error, without what is its own.")
    note = models.TextField(db_default="")
    blocks = models.BooleanField(db_default=False, help_text="What requires it cannot arrive.")

    target_id = models.TextField(db_default="")
    place = models.TextField(db_default="", help_text="The target id, as the target folds it.")
    target_stamp = models.TextField(db_default="")
    digest = models.TextField(db_default="", help_text="The target's content after the write.")
    checksums = models.TextField(db_default="", help_text="SHA-256 by attachment name, as JSON.")
    target_attributes = models.TextField(db_default="", help_text="Where the target chose some.")
    target_size = models.BigIntegerField(db_default=0, help_text="Of what a plan would replace.")
    differences = models.TextField(db_default="", help_text="Names and both values, as JSON.")

    objects = JobItemQuerySet.as_manager()

    class Meta:
        ordering = ["pk"]
        # Each costs every copy time, so most leave out an item that is simply created.
        indexes = [
            models.Index(fields=["execution", "status", "id"], name="job_item_by_status"),
            models.Index(fields=["execution", "catalog_item"], name="job_item_by_catalog_item"),
            models.Index(
                fields=["execution", "status", "action", "id"],
                condition=models.Q(action="update") | models.Q(action="delete"),
                name="job_item_by_action",
            ),
            models.Index(
                fields=["execution", "status", "cause", "id"],
                condition=TROUBLED,
                name="job_item_by_cause",
            ),
            models.Index(
                fields=["execution", "content_hash"],
                condition=~models.Q(content_hash=""),
                name="job_item_by_content",
            ),
        ]

    def __str__(self) -> str:
        return self.source_id

    @property
    def result(self) -> Reshaped | None:
        """None where the target gets the source's item as it is."""
        return Reshaped(**values.loads(self.reshaped)) if self.reshaped else None

    @property
    def fault_by_attribute(self) -> dict[str, str]:
        return json.loads(self.faults or "{}")


class SharedContent(models.Model):
    """Several of an execution's items have this content."""

    execution = models.ForeignKey(
        Execution, models.CASCADE, related_name="shared_contents", db_index=False
    )
    content_hash = models.CharField(max_length=64)

    class Meta:
        ordering = ["pk"]
        indexes = [models.Index(fields=["execution", "id"], name="shared_by_execution")]
        constraints = [
            models.UniqueConstraint("execution", "content_hash", name="one_group_per_content")
        ]

    def __str__(self) -> str:
        return self.content_hash
