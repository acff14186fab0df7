"""Working tables of `connectors.clauses`. Their rows are derived, and can be deleted when idle."""

from django.db import models

from connectors.models.catalog import Catalog


class ValueIndex(models.Model):
    """The values that one term of a clause, such as `lower(title)`, has in one catalog."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="value_indexes")
    signature = models.CharField(max_length=32, help_text="A hash of the term and the time zone.")
    update_number = models.BigIntegerField(default=0, help_text="Changes up to this one are in.")
    kinds = models.CharField(max_length=16, blank=True, help_text="A letter per kind ever seen.")

    class Meta:
        constraints = [models.UniqueConstraint("catalog", "signature", name="one_index_per_term")]

    def __str__(self) -> str:
        return f"Index {self.signature} of {self.catalog}"


class IndexedValue(models.Model):
    """One value of one item. Found by item alone, so a key can be of any length."""

    index = models.ForeignKey(ValueIndex, models.CASCADE, related_name="entries", db_index=False)
    item = models.BigIntegerField()
    kind = models.CharField(max_length=1)
    key = models.TextField(help_text="Text that sorts as the value does.")

    class Meta:
        indexes = [models.Index(fields=["index", "item"], name="indexed_value_by_item")]

    def __str__(self) -> str:
        return self.key


class ValueList(models.Model):
    """The right side of an IN, kept while its clause is in use."""

    catalog = models.ForeignKey(Catalog, models.CASCADE, related_name="value_lists")

    def __str__(self) -> str:
        return f"List {self.pk} of {self.catalog}"


class ListedValue(models.Model):
    # At four bytes a character, this stays under PostgreSQL's 2,704 bytes for an index row.
    PREFIX_LENGTH = 500

    list = models.ForeignKey(ValueList, models.CASCADE, related_name="entries", db_index=False)
    kind = models.CharField(max_length=1)
    prefix = models.CharField(max_length=PREFIX_LENGTH, help_text="The start of the key.")
    key = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["list", "prefix"], name="listed_value_by_prefix")]

    def __str__(self) -> str:
        return self.key
