"""Items with the same content. The oldest of each group is the original."""

from array import array
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from django.db.models.functions import Coalesce

from connectors import sql
from connectors.errors import Refused
from jobs.models import Correction, Execution, JobItem
from jobs.run import exclusions
from jobs.workbench.changing import audit_execution, changing, require_open_selection

Status = JobItem.Status
# These do not go to the target, so none of them can stand in for its copies.
_LEFT_OUT = (Status.EXCLUDED, Status.NOT_MATCHED, Status.NOT_PRESENT, Status.SKIPPED)


def unread(execution: Execution) -> int:
    """How many items `operations.checksum` has yet to read."""
    total, hashed = Execution.objects.values_list("total", "hashed").get(pk=execution.pk)
    return total - hashed


def groups(execution: Execution, keys: Iterable[int] | None = None) -> Iterator[list[JobItem]]:
    """Of all shared contents, or those with these keys.

    Each starts with its original: by creation time, or else by modification time.
    """
    if keys is None:
        keys = array("q", execution.shared_contents.values_list("pk", flat=True).iterator())
    age = Coalesce("catalog_item__creationtime", "catalog_item__lastmodificationtime")
    items = execution.hashed_items().annotate(age=age)
    for chunk in sql.chunked(keys):
        shared = execution.shared_contents.filter(pk__in=chunk)
        members: dict[str, list[JobItem]] = {each.content_hash: [] for each in shared}
        for item in items.filter(content_hash__in=members):
            members[item.content_hash].append(item)
        for group in members.values():
            if len(group) > 1:
                yield sorted(group, key=partial(_precedence, execution))


def _precedence(execution: Execution, item: Any) -> tuple[Any, ...]:
    return _is_left_out(execution, item), item.age is None, item.age or 0, item.pk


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
