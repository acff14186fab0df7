"""What an undo needs: saved originals, and links as they were."""

from django.db import models

from connectors.models import Connector
from jobs.models.execution import Execution


class Journal(models.Model):
    """Of an execution that has saved originals, or has been undone."""

    execution = models.OneToOneField(Execution, models.CASCADE, primary_key=True)
    kept_until = models.DateTimeField(null=True, db_index=True, help_text="None once purged.")
    undone = models.BooleanField(default=False, help_text="An undo has been launched.")

    def __str__(self) -> str:
        return f"Journal of execution {self.pk}"


class Original(models.Model):
    """What was at a place before an execution overwrote, moved or deleted it.

    The row outlives the content, since it is what tells an undo that the item is no creation.
    """

    execution = models.ForeignKey(Execution, models.CASCADE, related_name="originals")
    place = models.CharField(max_length=200)
    target_id = models.TextField()
    catalog_item_id = models.BigIntegerField(null=True, help_text="A side creation has none.")
    type = models.TextField()
    size = models.BigIntegerField()
    stamp = models.TextField()
    digest = models.TextField()
    references = models.TextField(help_text="Their types and places, as JSON.")
    claims = models.TextField(help_text="The remnant or side creation that it was, as JSON.")

    heir = models.CharField(max_length=200, help_text="The place that the item went to.")
    moved = models.BooleanField(help_text="Its attachments are there, and were not saved.")

    pack = models.TextField(help_text="The file in the storage. Empty if it is not kept.")
    start = models.BigIntegerField(help_text="Of its record in that file.")
    length = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint("place", "execution", name="one_original_per_place")]
        indexes = [models.Index(fields=["execution", "heir"], name="original_by_heir")]

    def __str__(self) -> str:
        return self.target_id


class FormerLink(models.Model):
    """A link before an execution replaced or dropped it."""

    execution = models.ForeignKey(
        Execution, models.CASCADE, related_name="former_links", db_index=False
    )
    link_id = models.BigIntegerField()
    place = models.CharField(max_length=200)
    target_id = models.TextField()
    state = models.TextField(help_text="Its fields, holds and awaited references, as JSON.")

    class Meta:
        constraints = [
            models.UniqueConstraint("execution", "place", "link_id", name="one_former_link")
        ]

    def __str__(self) -> str:
        return self.target_id


class FormerAddress(models.Model):
    """The id or a URL that a target's item had before an undo brought it back under a new id."""

    target = models.ForeignKey(Connector, models.CASCADE, related_name="+", db_index=False)
    tag = models.CharField(max_length=200)
    key = models.CharField(max_length=200)
    role = models.TextField()
    item = models.TextField(help_text="Its id now.")

    class Meta:
        constraints = [models.UniqueConstraint("target", "tag", "key", name="one_former_address")]

    def __str__(self) -> str:
        return self.key


class Reversal(models.Model):
    """A place that an undo attends to, with what the undone execution left there.

    Links tell the same, but the undo changes them as it goes.
    """

    undo = models.ForeignKey(Execution, models.CASCADE, related_name="reversals", db_index=False)
    place = models.CharField(max_length=200)
    target_id = models.TextField()
    catalog_item_id = models.BigIntegerField(null=True)
    job_item_id = models.BigIntegerField(null=True, db_index=True, help_text="The undo's.")

    written = models.BooleanField(db_default=False, help_text="It wrote there, or meant to.")
    expected = models.BooleanField(db_default=False, help_text="If that is gone, others took it.")
    stamp = models.TextField(db_default="")
    digest = models.TextField(db_default="", help_text="A container may have none.")
    other_digest = models.TextField(db_default="", help_text="Where a write was cut short.")
    clue = models.TextField(db_default="", help_text="To a restore whose outcome is not recorded.")

    class Meta:
        constraints = [models.UniqueConstraint("undo", "place", name="one_reversal_per_place")]

    def __str__(self) -> str:
        return self.target_id
