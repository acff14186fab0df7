"""What all changes by hand share: an idle execution, an audit row, and tasks that run again."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from django.db import transaction
from django.utils import timezone

from audit import revisions
from audit.models import Revision
from connectors.errors import Refused
from jobs.comparing.categories import keep_count
from jobs.models import Correction, Execution, JobItem, Phase

Status = JobItem.Status


def is_open(execution: Execution) -> bool:
    """Whether its items can be corrected."""
    return execution.type in Execution.MOVING and execution.status not in Execution.ACTIVE


@contextmanager
def changing(execution: Execution, verb: str) -> Iterator[None]:
    """All or nothing. Afterwards the execution's counts and status say what is left to do."""
    with transaction.atomic():
        execution.refresh_from_db(from_queryset=Execution.objects.select_for_update())
        if execution.type not in Execution.MOVING:
            raise Refused(f"Only the items of a migration or a sync can be {verb}.")
        if not is_open(execution) or execution.runners.exists():
            raise Refused(f"Execution {execution.pk} is running. Wait for it, or abort it.")
        yield
        execution.recount()
        _restate(execution)
        keep_count(execution)


@contextmanager
def changing_item(item: JobItem, statuses: tuple[str, ...], verb: str) -> Iterator[dict[str, Any]]:
    """The block puts old and new values, by field, into what this gives."""
    execution = item.execution
    with changing(execution, verb):
        item.refresh_from_db()
        item.execution = execution
        require_status(item, statuses, verb)
        changes: dict[str, Any] = {}
        yield changes
        audit_item(item, changes)
    item.refresh_from_db()
    item.execution = execution


def require_status(item: JobItem, statuses: tuple[str, ...], verb: str) -> None:
    if item.removal:
        raise Refused(f"{item.source_id}: An item that is to leave the target cannot be {verb}.")
    if item.status not in statuses:
        status = item.status.replace("_", " ")
        raise Refused(f"{item.source_id}: An item that is {status} cannot be {verb}.")


def audit_item(item: JobItem, changes: Mapping[str, Any]) -> None:
    name = f"{item.source_id} in execution {item.execution_id}"
    revisions.record(item, name, Revision.Type.CHANGED, changes)


def audit_execution(execution: Execution, changes: Mapping[str, Any]) -> None:
    revisions.record(execution, execution.name, Revision.Type.CHANGED, changes)


def correct(item: JobItem, **fields: Any) -> Correction:
    return Correction.objects.update_or_create(
        job_id=item.execution.job_id,
        catalog_item_id=item.catalog_item_id,
        defaults=fields | {"changed_at": timezone.now()},
    )[0]


def require_open_selection(execution: Execution) -> None:
    begun = execution.tasks.filter(phase=Phase.BEGIN, fence__gt=0)
    if execution.writes_snapshot and begun.exists():
        raise Refused(
            "Its snapshot has been started, and must hold all that was selected then. "
            "Leave the item out with the job's filters, and run the job again."
        )


def _restate(execution: Execution) -> None:
    statuses, counts = Execution.Status, execution.counts
    if any(counts.get(status) for status in JobItem.WAITING):
        execution.tasks.reopen()
    if execution.status not in (*Execution.ENDED, *Execution.PAUSED):
        return
    if any(counts.get(status) for status in JobItem.UNTRANSFORMED):
        status = statuses.COMPUTED
    elif counts.get(Status.TRANSFORMED):
        status = statuses.TRANSFORMED
    elif counts.get(Status.VALIDATED) or execution.until:
        return
    elif execution.needs_attention:
        status = statuses.COMPLETED_WITH_ERRORS
    else:
        status = statuses.COMPLETED
    if status != execution.status:
        execution.change(status=status)
