import zlib
from functools import cached_property

from django.db import models

from connectors.description import Store
from connectors.models import Catalog, Connector
from connectors.models.catalog import BLOCK
from connectors.models.fields import RowKeyField
from connectors.text import escape
from jobs.models.job import Job


class Pair(models.Model):
    """A source tag and a target tag. All jobs between the two share its links."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="pairs")
    target = models.ForeignKey(Connector, models.CASCADE, related_name="pairs")
    target_tag = models.CharField(max_length=200)
    source_location = models.TextField()
    source_instance = models.TextField(blank=True)
    target_location = models.TextField()
    target_instance = models.TextField(blank=True)
    reset_after = models.BigIntegerField(default=0, help_text="The last execution before a reset.")
    readdressed = models.BooleanField(default=False, help_text="A write has changed a URL.")
    unswept = models.BooleanField(default=False, help_text="A runner broke off while writing.")

    # After `motion restore`. See `jobs.restored`.
    restore_id = models.BigIntegerField(default=0, help_text="The last that it has heard of.")
    doubts = models.BinaryField(default=b"", help_text="A byte for each catalog item, packed.")
    trusted_until = models.BigIntegerField(default=0, help_text="The last execution before those.")

    class Meta:
        constraints = [
            models.UniqueConstraint("catalog", "target", "target_tag", name="one_pair_per_tags")
        ]

    def __str__(self) -> str:
        return f"{self.catalog} to {self.target}:{self.target_tag}"

    @property
    def base(self) -> int:
        return self.pk * BLOCK

    @property
    def link_offset(self) -> int:
        """A link has its catalog item's number, so its id is that item's id plus this."""
        return self.base - self.catalog_id * BLOCK

    @cached_property
    def doubted(self) -> bytearray:
        """By node, whether an execution that a restore has lost may have created the item."""
        return bytearray(zlib.decompress(self.doubts) if self.doubts else b"")

    def is_doubted(self, catalog_item: int) -> bool:
        node = catalog_item - self.catalog_id * BLOCK
        return 0 <= node < len(self.doubted) and bool(self.doubted[node])

    def save_doubts(self) -> None:
        self.doubts = zlib.compress(self.doubted) if any(self.doubted) else b""
        self.save(update_fields=["restore_id", "doubts", "trusted_until"])

    def bind(self, source: Store, target: Store) -> None:
        """Say which stores the links describe. The caller saves."""
        self.source_location, self.source_instance = escape(source.location), source.instance
        self.target_location, self.target_instance = escape(target.location), target.instance

    def all_links(self) -> "models.QuerySet[Link]":
        return Link.objects.filter(pk__gte=self.base, pk__lt=self.base + BLOCK)


class Link(models.Model):
    """This source item is that target item."""

    id = RowKeyField(primary_key=True)
    pair = models.ForeignKey(Pair, models.CASCADE, related_name="links", db_index=False)
    target_id = models.TextField()
    place = models.CharField(max_length=200, help_text="The key of the folded target id.")
    created = models.BooleanField(help_text="Motion made the target item; it did not adopt it.")
    revision = models.BigIntegerField(help_text="Of the catalog item that was last written.")
    source_stamp = models.TextField()
    target_stamp = models.TextField()
    digest = models.TextField()
    checksums = models.TextField()
    shortfall = models.TextField(help_text="What of the item did not arrive.")
    incomplete = models.BooleanField(help_text="A strong reference is still left out.")
    stale = models.BooleanField(help_text="Due to be written again, though the source is the same.")

    unresolved = models.TextField(default="", help_text="For the link report.")
    addresses = models.TextField(default="", help_text="A fingerprint of those that bodies use.")

    # The last write. A plain number, since links outlive executions.
    execution_id = models.BigIntegerField()
    action = models.CharField(max_length=8)
    # While that write is only intended, `target_stamp` and `digest_before` describe what it will
    # replace, and are empty if that is nothing of Motion's.
    intended = models.BooleanField()
    digest_before = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["pair", "place"], name="link_by_place"),
            models.Index(
                fields=["pair", "id"], condition=~models.Q(unresolved=""), name="unresolved_links"
            ),
        ]

    def __str__(self) -> str:
        return self.target_id


class Hold(models.Model):
    """A job selected this item and saw it arrive."""

    pk = models.CompositePrimaryKey("link", "job")
    link = models.ForeignKey(Link, models.CASCADE, related_name="holds", db_index=False)
    job = models.ForeignKey(Job, models.CASCADE, related_name="holds", db_index=False)

    def __str__(self) -> str:
        return f"{self.job} holds {self.link}"


class AwaitedReference(models.Model):
    """A reference that was left out of a write, to be filled in when its item arrives."""

    link = models.ForeignKey(Link, models.CASCADE, related_name="awaited")
    to_key = models.CharField(max_length=200)

    def __str__(self) -> str:
        return f"{self.link} awaits {self.to_key}"


class Clue(models.Model):
    """A creation whose outcome is not recorded yet, on a target that chooses the id."""

    # That of the link that is to come of it.
    id = RowKeyField(primary_key=True)
    pair = models.ForeignKey(Pair, models.CASCADE, related_name="clues")
    text = models.TextField(help_text="What the target recognises the item by.")
    revision = models.BigIntegerField()
    source_stamp = models.TextField()
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    execution_id = models.BigIntegerField()
    followed = models.BooleanField(help_text="The item has been looked for.")

    def __str__(self) -> str:
        return self.text


class LateClue(models.Model):
    """A creation that its runner may have sent after it had lost its lease."""

    execution = models.ForeignKey("jobs.Execution", models.CASCADE, related_name="late_clues")
    job_item_id = models.BigIntegerField()
    text = models.TextField(help_text="What the target recognises the item by.")

    def __str__(self) -> str:
        return self.text


class SideCreation(models.Model):
    """Something that Motion made for an item's sake, such as a missing folder."""

    pair = models.ForeignKey(Pair, models.CASCADE, related_name="side_creations", db_index=False)
    target_id = models.TextField()
    place = models.CharField(max_length=200)
    execution_id = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["pair", "place"], name="side_creation_by_place")]

    def __str__(self) -> str:
        return self.target_id


class Remnant(models.Model):
    """An item's copy at a place that it has left. A sync deletes it once the item has arrived."""

    pair = models.ForeignKey(Pair, models.CASCADE, related_name="remnants", db_index=False)
    catalog_item_id = models.BigIntegerField()
    target_id = models.TextField()
    place = models.CharField(max_length=200)
    target_stamp = models.TextField()
    digest = models.TextField()
    in_the_way = models.BooleanField(help_text="The item cannot arrive until this has gone.")
    job = models.ForeignKey(Job, models.CASCADE, related_name="remnants")
    execution_id = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint("pair", "place", name="one_remnant_per_place")]

    def __str__(self) -> str:
        return self.target_id
