"""When an execution goes on after a new scan: what that means for the items that still wait."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Q

from connectors import sql
from connectors.models import CatalogItem
from connectors.text import index_key
from jobs.models import JobItem
from jobs.run import recording
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import COPIED_FROM_CATALOG, Work

Status, Removal = JobItem.Status, JobItem.Removal


def refresh_waiting_items(run: Run, lease: Lease) -> Work:
    items = run.execution.items_between()
    waiting = items.filter(status__in=JobItem.UNTRANSFORMED, removal="")
    pairs = list(waiting.values_list("pk", "catalog_item__key"))
    for chunk in sql.chunked(pairs):
        _bring_up_to_date(run, lease, chunk)
    with lease.holding():
        run.execution.recount()
    decided = Q(removal=Removal.OWN if run.execution.is_in_place else Removal.LINKED)
    if run.execution.from_plan:
        decided |= Q(removal="", status=Status.VALIDATED)
    pks = items.filter(decided, status__in=JobItem.WAITING).values_list("pk", flat=True)
    for some in sql.chunked(list(pks)):
        _hold_back_changed(run, lease, some)
    return Work(len(pairs))


def _living(run: Run, fields: Sequence[str], keys: Sequence[str]) -> dict[str, Any]:
    found = sql.fetch(
        CatalogItem, ("key", "state", *fields), "key", keys, catalog=run.execution.catalog_id
    )
    return {key: rest for key, state, *rest in found if state != CatalogItem.State.DELETED}


def _bring_up_to_date(run: Run, lease: Lease, chunk: Sequence[tuple[int, str]]) -> None:
    """For a retry: give the items that failed what the source holds now."""
    living = _living(run, [*COPIED_FROM_CATALOG.values()], [key for _, key in chunk])
    with lease.holding():
        rows = [(*living[key], None, "", pk) for pk, key in chunk if key in living]
        sql.update(JobItem, [*COPIED_FROM_CATALOG, "newer_data", "content_hash"], rows)
        JobItem.objects.filter(pk__in=[pk for pk, key in chunk if key not in living]).update(
            status=Status.NOT_PRESENT, note="It has been deleted at the source."
        )


def _hold_back_changed(run: Run, lease: Lease, pks: Sequence[int]) -> None:
    rows = job_rows.load(JobItem.objects.filter(pk__in=pks))
    keys = [index_key(row.source.id) for row in rows]
    living, changed = _living(run, ("id", "stamp", "update_number"), keys), []
    for row, key in zip(rows, keys, strict=True):
        pk, stamp, number = living.get(key, (None, None, 0))
        other = (pk, stamp) != (row.catalog_item, row.source.stamp)
        # What it has deleted from a folder is no change of that folder.
        if (
            row.removal
            and number > run.execution.update_number
            and (other or row.removal != Removal.OWN)
        ):
            row.end(
                Status.SKIPPED, note="It has changed at the source since. The next run decides."
            )
            changed.append(row)
        elif not row.removal and other:
            row.hold_back("at the source")
            row.blocks = not row.target_stamp
            changed.append(row)
    if changed:
        recording.record(run, lease, changed)
