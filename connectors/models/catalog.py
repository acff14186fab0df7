import copy
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Self

from django.db import models

from connectors import values
from connectors.description import Description
from connectors.item import Item
from connectors.locks import exclusive
from connectors.models.connector import DELETED, Connector, is_deleted_tag
from connectors.models.fields import RowKeyField

# Tables with a row per item number their rows from 0 within their owner, and use
# `owner's id * BLOCK + number` as the primary key. Rows can then be inserted in sets without
# reading keys back, a number indexes the graph's arrays, and a batch is a range of keys.
BLOCK = 2**32


class Catalog(models.Model):
    """What the scans of one connector's tag found."""

    connector = models.ForeignKey(Connector, models.CASCADE, related_name="catalogs")
    tag = models.CharField(max_length=200)
    uid = models.UUIDField(default=uuid.uuid4, editable=False)
    pin = models.CharField(max_length=200, blank=True, help_text="What a moving tag stood for.")
    location = models.TextField(blank=True)
    instance = models.TextField(blank=True)
    scope = models.TextField(blank=True)
    position = models.TextField(blank=True, help_text="How far it has followed a change log.")
    bound = models.BooleanField(default=False, help_text="Links rely on its location.")
    encoded_description = models.TextField(blank=True)
    length = models.BigIntegerField(default=0, help_text="Items ever found, tombstones included.")
    update_number = models.BigIntegerField(default=0)
    scanned_at = models.DateTimeField(null=True, help_text="When its last finished scan began.")

    class Meta:
        constraints = [models.UniqueConstraint("connector", "tag", name="one_catalog_per_tag")]

    def __str__(self) -> str:
        return f"{self.connector}:{self.tag}"

    @property
    def base(self) -> int:
        return self.pk * BLOCK

    @property
    def store_id(self) -> str:
        """The middle of a sync token. Update numbers mean nothing in another catalog."""
        return self.uid.hex[:12]

    @property
    def description(self) -> Description:
        if not self.encoded_description:
            return Description()
        return Description.from_record(values.loads(self.encoded_description))

    def as_seen_by(self, tag: str) -> Self:
        """For a `-deleted` tag, a view in which the tombstones are present. Never save that."""
        if not is_deleted_tag(tag) or self.shows_deleted:
            return self
        view = copy.copy(self)
        view.tag += DELETED
        return view

    @property
    def shows_deleted(self) -> bool:
        return is_deleted_tag(self.tag)

    @property
    def shown_state(self) -> "CatalogItem.State":
        return CatalogItem.State.DELETED if self.shows_deleted else CatalogItem.State.PRESENT

    def presence(self) -> models.Q:
        """An id that has returned does not count as deleted."""
        if not self.shows_deleted:
            return models.Q(state=self.shown_state)
        returned = self.items.filter(key=models.OuterRef("key")).exclude(state=self.shown_state)
        return models.Q(~models.Exists(returned), state=self.shown_state)

    def all_items(self) -> "models.QuerySet[CatalogItem]":
        items = CatalogItem.objects.filter(pk__gte=self.base, pk__lt=self.base + BLOCK)
        return items.filter(self.presence()) if self.shows_deleted else items

    def present_items(self) -> "models.QuerySet[CatalogItem]":
        return self.all_items() if self.shows_deleted else self.all_items().filter(self.presence())

    def present_references(self) -> "models.QuerySet[CatalogReference]":
        """Those that present items hold."""
        return CatalogReference.objects.filter(
            item__gte=self.base, item__lt=self.base + BLOCK, item__state=self.shown_state
        )

    @contextmanager
    def locked(self, *, patience: float | None = None, busy: str = "") -> Iterator[None]:
        """Keep scans and clauses away, and read its fields as the last of them left them."""
        with exclusive(f"catalog-{self.pk}", patience=patience, busy=busy):
            tag = self.tag
            self.refresh_from_db()
            self.tag = tag
            yield


class CatalogItem(models.Model):
    """An item as last scanned. Text is held as `text.escape` gives it; `data` has it exactly.

    An id that returns after its tombstone gets a new row, and so inherits no link. A
    tombstone's `lastmodificationtime` is when a scan found the item gone.
    """

    class State(models.TextChoices):
        PRESENT = "present"
        # The last scan failed where this item is. A later one finds it, or finds it deleted.
        UNSEEN = "unseen"
        # Scans no longer reach it, so its absence from them says nothing.
        OUT_OF_SCOPE = "out_of_scope"
        DELETED = "deleted"

    id = RowKeyField(primary_key=True)
    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="items", db_index=False)
    key = models.CharField(max_length=200, help_text="The id, as `text.index_key` gives it.")
    state = models.CharField(max_length=12, choices=State)
    update_number = models.BigIntegerField()
    revision = models.BigIntegerField(
        help_text="The catalog's base plus the update that set `data`."
    )
    stamp = models.TextField()
    size = models.BigIntegerField()
    data = models.TextField()

    # The standard columns. Clauses tell NULL from empty text.
    systemid = models.TextField()
    name = models.TextField()
    objecttypename = models.TextField()
    lastmodificationtime = models.DateTimeField(null=True)
    lastmodifier = models.TextField(null=True)  # noqa: DJ001
    creationtime = models.DateTimeField(null=True)
    creator = models.TextField(null=True)  # noqa: DJ001
    path = models.TextField(null=True)  # noqa: DJ001
    placementpath = models.TextField(null=True)  # noqa: DJ001
    locale = models.TextField(null=True)  # noqa: DJ001
    systemitem = models.BooleanField()
    approvalstatus = models.TextField(null=True)  # noqa: DJ001

    class Meta:
        indexes = [
            models.Index(fields=["catalog", "key"], name="catalog_item_by_key"),
            models.Index(fields=["catalog", "update_number"], name="catalog_item_by_update"),
        ]

    def __str__(self) -> str:
        return self.systemid

    @cached_property
    def item(self) -> Item:
        return Item.from_record(values.loads(self.data))


class CatalogRevision(models.Model):
    """An item's `data` before a scan replaced it. Job items name a revision, and hold no copy."""

    id = RowKeyField(primary_key=True)
    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="revisions", db_index=False)
    data = models.TextField()

    def __str__(self) -> str:
        return f"Update {self.pk % BLOCK}"


class CatalogReference(models.Model):
    """An edge. It names its far end by key, since that item may be found later, or never."""

    item = models.ForeignKey(CatalogItem, models.CASCADE, related_name="references")
    type = models.TextField()
    to_key = models.CharField(max_length=200)

    class Meta:
        indexes = [models.Index(fields=["to_key"], name="reference_by_far_end")]

    def __str__(self) -> str:
        return f"{self.type} to {self.to_key}"


class CatalogAddress(models.Model):
    """What a body can call an item: a URL or an id that it has, or had at an earlier scan."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="addresses", db_index=False)
    key = models.CharField(max_length=200, help_text="The same for all spellings of the address.")
    address = models.TextField()
    systemid = models.TextField()
    role = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint("catalog", "key", name="one_item_per_address")]

    def __str__(self) -> str:
        return self.address


class Scan(models.Model):
    """One entry in a catalog's history."""

    class Kind(models.TextChoices):
        FULL = "full"
        DELTA = "delta"

    class Status(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        COMPLETED = "completed"
        COMPLETED_WITH_ERRORS = "completed_with_errors"
        FAILED = "failed"

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="scans")
    kind = models.CharField(max_length=8, choices=Kind)
    status = models.CharField(max_length=24, choices=Status, default=Status.RUNNING)
    started_at = models.DateTimeField(auto_now_add=True)
    finished_at = models.DateTimeField(null=True)
    seen = models.BigIntegerField(default=0)
    added = models.BigIntegerField(default=0)
    changed = models.BigIntegerField(default=0)
    deleted = models.BigIntegerField(default=0)
    update_number = models.BigIntegerField(default=0, help_text="The catalog's, at the end.")
    latest_change = models.DateTimeField(null=True, help_text="By the times of what it stored.")
    # Each is an Unseen, as a list of escaped id, reason and prefix.
    unseen = models.JSONField(default=list)
    remarks = models.JSONField(default=list, help_text="Those of a run's scan are its notes.")
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["-pk"]

    def __str__(self) -> str:
        return f"Scan {self.pk} of {self.catalog}"

    @property
    def is_active(self) -> bool:
        return self.status in (self.Status.QUEUED, self.Status.RUNNING)
