"""Items with the same content. The oldest of each group is the original."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from django.db.models import Count, F, QuerySet
from django.db.models.functions import Coalesce

from connectors.errors import Refused
from jobs.models import Correction, Execution, JobItem
from jobs.run import exclusions
from jobs.workbench.changing import audit_execution, changing, require_open_selection

Status = JobItem.Status
# These do not go to the target, so none of them can stand in for its copies.
_LEFT_OUT = (Status.EXCLUDED, Status.NOT_MATCHED, Status.NOT_PRESENT, Status.SKIPPED)


def unread(execution: Execution) -> int:
    """How many items `operations.checksum` has yet to read."""
    return execution.total - _read(execution).count()


def _read(execution: Execution) -> QuerySet[JobItem]:
    return execution.items.exclude(content_hash="").order_by()


def groups(execution: Execution) -> Iterator[list[JobItem]]:
    """Each starts with its original: by creation time, or else by modification time."""
    read = _read(execution).exclude(content_hash=JobItem.NO_CONTENT)
    shared = read.values("content_hash").annotate(number=Count("pk")).filter(number__gt=1)
    age = Coalesce("catalog_item__creationtime", "catalog_item__lastmodificationtime")
    members = read.filter(content_hash__in=shared.values("content_hash")).annotate(age=age)
    ordered = members.order_by("content_hash", F("age").asc(nulls_last=True), "pk")
    for _, group in groupby(ordered.iterator(), attrgetter("content_hash")):
        yield sorted(group, key=lambda item: _is_left_out(execution, item))


def _is_left_out(execution: Execution, item: JobItem) -> bool:
    return item.status in _LEFT_OUT or not exclusions.is_routed(execution, item.route)


def exclude_duplicates(execution: Execution) -> int:
    """Returns how many. One comes back if it or its original changes, or that does not arrive."""
    with changing(execution, "excluded"):
        require_open_selection(execution)
        if waiting := unread(execution):
            raise Refused(f"{waiting} items have no checksum yet. Read them first.")
        corrections = [
            Correction(
                job_id=execution.job_id,
                catalog_item_id=copy.catalog_item_id,
                duplicate_of_id=original.catalog_item_id,
                own_revision=copy.revision,
                original_revision=original.revision,
            )
            for original, *copies in groups(execution)
            for copy in copies
            if copy.status in JobItem.UNWRITTEN and not _is_left_out(execution, original)
        ]
        Correction.objects.bulk_create(
            corrections,
            batch_size=500,
            update_conflicts=True,
            unique_fields=["job", "catalog_item"],
            update_fields=["excluded", "duplicate_of", "own_revision", "original_revision"],
        )
        number, _ = exclusions.apply(execution, execution.items_between())
        audit_execution(execution, {"duplicates excluded": [None, number]})
        return number
