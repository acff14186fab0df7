"""Settle conflicts and failures by saying which side wins. The job remembers it."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from connectors import sql
from connectors.errors import Refused
from connectors.text import escape
from jobs import operations
from jobs.models import Execution, JobItem, Resolution
from jobs.restored.doubts import predates_restore
from jobs.run import rows as job_rows
from jobs.run import verdicts
from jobs.run.deciding import DIFFERS
from jobs.sync import tokens
from jobs.workbench.changing import audit_execution

Status, Side = JobItem.Status, Resolution.Side
RESOLVABLE = (*JobItem.UNSETTLED, Status.ORPHANED)


def resolve(execution: Execution, keep: str, items: QuerySet[JobItem] | None = None) -> int:
    """Returns how many. Without `items`, it takes all conflicts. A retry or a run then acts on it.

    Keeping the target also settles a failed or orphaned item: it is passed over until it changes.
    """
    if execution.type not in Execution.CHANGING:
        raise Refused("Only a migration, a sync or a deletion has conflicts to settle.")
    operations.require_idle(execution)
    chosen = execution.items.filter(status=Status.CONFLICT)
    if items is not None:
        chosen = execution.items.filter(pk__in=items.order_by().values("pk"))
        if settled := chosen.exclude(status__in=RESOLVABLE).first():
            status = settled.status.replace("_", " ")
            raise Refused(f"{settled.source_id} is {status}, so there is nothing to settle.")
    if keep == Side.SOURCE and (other := chosen.exclude(status=Status.CONFLICT).first()):
        raise Refused(
            f"{other.source_id} is not in conflict: {other.error} Put that right and retry, or "
            "keep the target."
        )
    steps = dict(chosen.values_list("pk", "step"))
    if not steps:
        raise Refused(f"Execution {execution.pk} has no conflicts. Name an item to settle another.")
    with transaction.atomic():
        for pks in sql.chunked(steps):
            rows = job_rows.load(JobItem.objects.filter(pk__in=pks))
            resolutions = [
                Resolution(
                    job_id=execution.job_id,
                    catalog_item_id=row.catalog_item,
                    removal=row.removal,
                    keep=keep,
                    leaves_out=steps[row.pk] != DIFFERS,
                    overruled_stamp=row.target_stamp if keep == Side.SOURCE else row.source.stamp,
                )
                for row in rows
            ]
            Resolution.objects.bulk_create(
                resolutions,
                batch_size=200,
                update_conflicts=True,
                unique_fields=["job", "catalog_item", "removal"],
                update_fields=["keep", "leaves_out", "overruled_stamp"],
            )
            if keep == Side.TARGET:
                verdicts.forget_lapsed(execution, rows)
        audit_execution(execution, {f"items resolved for the {keep}": [None, len(steps)]})
    return len(steps)


def named(execution: Execution, ids: Sequence[str]) -> QuerySet[JobItem]:
    """Its items with these source ids. An id that has left and returned has two."""
    items = execution.items.filter(source_id__in=list(map(escape, ids)))
    known = set(items.values_list("source_id", flat=True))
    if unknown := [id for id in ids if escape(id) not in known]:
        raise Refused(
            f"Execution {execution.pk} has no item {unknown[0]!r}. "
            f"List its items with: motion items {execution.pk}"
        )
    unsettled = items.filter(status__in=RESOLVABLE)
    return unsettled | items.exclude(source_id__in=unsettled.values("source_id"))


def can_act_now(execution: Execution) -> bool:
    """Whether a retry of it is open, and would write only what has been asked for."""
    ended = execution.status in Execution.ENDED and not execution.predates_reset
    return ended and tokens.is_current(execution) and not predates_restore(execution)
