from django.db import models


class StoredChunk(models.Model):
    """A part of a file, where the database is the storage."""

    folder = models.CharField(max_length=200, db_index=True)
    name = models.CharField(max_length=200)
    start = models.BigIntegerField(help_text="Its position in the file.")
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint("folder", "name", "start", name="one_chunk")]

    def __str__(self) -> str:
        return f"{self.folder}/{self.name} from byte {self.start}"


class StorageMark(models.Model):
    """The one row that ties the database to a storage. There is none for the default storage."""

    name = models.CharField(max_length=200, help_text="Of a file that only that storage has.")
    place = models.TextField(help_text="The value of MOTION_STORAGE when it was made.")

    def __str__(self) -> str:
        return self.place
