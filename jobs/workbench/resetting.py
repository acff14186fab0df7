"""Take job items back to how the computation left them."""

from django.db.models import F, QuerySet

from connectors.errors import Refused
from jobs.models import Correction, Execution, JobItem, Link
from jobs.run import links
from jobs.workbench.changing import audit_execution, changing

Status = JobItem.Status


def reset_items(execution: Execution, items: QuerySet[JobItem], *, imported: bool = False) -> int:
    """Returns how many. Their edits are forgotten, and excluded items stay excluded.

    Items that have arrived are passed over, unless `imported` is set. Motion then forgets that it
    wrote them: they stay on the target, where the next import meets them as somebody else's.
    """
    with changing(execution, "reset"):
        chosen = execution.items_between().filter(pk__in=items.order_by().values("pk"))
        arrived = chosen.filter(status__in=JobItem.ARRIVED)
        due = chosen.exclude(status__in=[Status.EXCLUDED, Status.NOT_PRESENT])
        if not imported:
            due = due.exclude(status__in=JobItem.ARRIVED)
            if not due.exists() and arrived.exists():
                raise Refused(
                    "These items have been imported. Resetting them makes Motion forget that it "
                    "wrote them, and needs its own confirmation."
                )
        elif execution.pair and arrived.exists():
            if execution.writes_snapshot:
                raise Refused("A snapshot cannot take an item twice. Run the job again.")
            ids = arrived.order_by().values(link=F("catalog_item") + execution.pair.link_offset)
            links.forget(Link.objects.filter(pk__in=ids))
        edited = Correction.objects.filter(
            job=execution.job_id, catalog_item__in=due.values("catalog_item")
        )
        edited.update(attributes="", body="", original="", edited_at=None)
        forgotten = arrived.count() if imported else 0
        number = due.update(
            status=Status.COMPUTED, action="", target_id="", checksums="", **JobItem.CLEARED
        )
        changes = {"items reset": [None, number], "links forgotten": [None, forgotten]}
        audit_execution(execution, changes)
        return number
