"""Settle single job items by hand, between the computation and the write."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

from django.db import transaction
from django.utils import timezone

from audit import revisions
from audit.models import Revision
from connectors import browsing, values
from connectors.bodies import check_syntax
from connectors.errors import Refused
from connectors.item import Body, Item
from connectors.text import escape, unescape
from jobs.models import Correction, Execution, JobItem, Phase

Status = JobItem.Status
UNWRITTEN = (Status.COMPUTED, Status.VALIDATED, *JobItem.UNSETTLED)


def scanned(item: JobItem) -> Item:
    stored: Any = JobItem.objects.filter(pk=item.pk).with_data().get()
    return Item.from_record(values.loads(stored.data))


def opened(item: JobItem) -> AbstractContextManager[Item]:
    """The item with its body and attachments, as the source has it now."""
    execution = item.execution
    options = execution.spec.source_options
    return browsing.in_full(scanned(item), execution.source, execution.source_pin, options)


def edited_body(item: JobItem) -> str | None:
    correction = item.execution.corrections.filter(catalog_item=item.catalog_item_id).first()
    return unescape(correction.body) if correction and correction.body else None


def body_of(item: JobItem) -> Body:
    """The body that the item would be written with."""
    body = _source_body(item)
    return Body(body.format, edited_body(item) or body.text)


def is_open(execution: Execution) -> bool:
    """Whether its items can be corrected."""
    return execution.type == Execution.Type.MIGRATION and execution.status not in Execution.ACTIVE


def exclude(item: JobItem) -> None:
    """Leave it out. What requires it is still written, where the target allows that."""
    with _correcting(item, UNWRITTEN, "excluded") as changes:
        _require_open_selection(item.execution)
        changes["status"] = [item.status, Status.EXCLUDED]
        _correct(item, excluded=True)
        _restart(item, Status.EXCLUDED)
        execution = item.execution
        if execution.status in Execution.ENDED and not execution.needs_attention:
            execution.change(status=Execution.Status.COMPLETED)


def include(item: JobItem) -> None:
    with _correcting(item, (Status.EXCLUDED,), "included") as changes:
        execution = item.execution
        _require_open_selection(execution)
        changes["status"] = [item.status, Status.COMPUTED]
        _correct(item, excluded=False)
        _restart(item, Status.COMPUTED)
        execution.tasks.exclude(phase__in=[Phase.SCAN, Phase.COMPUTE]).update(done=False)
        if execution.status in Execution.ENDED:
            execution.change(status=Execution.Status.COMPUTED)


def edit_body(item: JobItem, text: str) -> None:
    """Have this execution write `text` in place of the source's body."""
    original = _source_body(item)
    check_syntax(Body(original.format, text))
    with _correcting(item, UNWRITTEN, "edited") as changes:
        changes["body"] = [edited_body(item) or original.text, text]
        fingerprint = values.fingerprint(original.text)
        _correct(item, body=escape(text), original=fingerprint, edited_at=timezone.now())


def restore_body(item: JobItem) -> None:
    with _correcting(item, UNWRITTEN, "edited") as changes:
        if (text := edited_body(item)) is None:
            raise Refused("Its body has not been edited.")
        changes["body"] = [text, None]
        _correct(item, body="", original="", edited_at=None)


def _source_body(item: JobItem) -> Body:
    with opened(item) as full:
        if full.body is None:
            raise Refused("This item has no body.")
        return full.body


@contextmanager
def _correcting(item: JobItem, statuses: tuple[str, ...], verb: str) -> Iterator[dict[str, Any]]:
    with transaction.atomic():
        execution = Execution.objects.select_for_update().get(pk=item.execution_id)
        item.refresh_from_db()
        item.execution = execution
        if execution.type != Execution.Type.MIGRATION:
            raise Refused(f"Only the items of a migration can be {verb}.")
        if not is_open(execution) or execution.runners.exists():
            raise Refused(f"Execution {execution.pk} is running. Wait for it, or abort it.")
        if item.status not in statuses:
            raise Refused(f"An item that is {item.status.replace('_', ' ')} cannot be {verb}.")
        changes: dict[str, Any] = {}
        yield changes
        name = f"{item.source_id} in execution {execution.pk}"
        revisions.record(item, name, Revision.Type.CHANGED, changes)


def _require_open_selection(execution: Execution) -> None:
    if (
        execution.writes_snapshot
        and execution.tasks.filter(phase=Phase.BEGIN, fence__gt=0).exists()
    ):
        raise Refused(
            "Its snapshot has been started, and must hold all that was selected then. "
            "Leave the item out with the job's filters, and run the job again."
        )


def _correct(item: JobItem, **fields: Any) -> None:
    Correction.objects.update_or_create(
        execution=item.execution, catalog_item_id=item.catalog_item_id, defaults=fields
    )


def _restart(item: JobItem, status: JobItem.Status) -> None:
    item.execution.tally({(item.status, item.action): -1, (status.value, ""): 1})
    JobItem.objects.filter(pk=item.pk).update(status=status, action="", **JobItem.CLEARED)
    item.refresh_from_db(fields=["status", "action", *JobItem.CLEARED])
