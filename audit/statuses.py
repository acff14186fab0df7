"""Where an item stands, in an execution and in the audit trail."""

from django.db import models


class ItemStatus(models.TextChoices):
    COMPUTED = "computed"
    EXCLUDED = "excluded"
    EXPORTED = "exported"
    TRANSFORMED = "transformed"
    VALIDATED = "validated"
    IMPORTED = "imported"
    PARTIALLY_IMPORTED = "partially_imported"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    NOT_MATCHED = "not_matched"
    CONFLICT = "conflict"
    FAILED = "failed"
    FAILED_BY_REFERENCE = "failed_by_reference"
    DELETED = "deleted"
    NOT_PRESENT = "not_present"
    ORPHANED = "orphaned"
    EQUAL = "equal"
    DIFFERENT = "different"
    MISSING = "missing"
    EXTRA = "extra"
    PROCESSED = "processed"
