"""The delete guard. A source that has vanished looks just like one that was emptied."""

from connectors.models.connector import is_deleted_tag
from jobs.models import Execution, Hold, JobItem, Orphan

Removal = JobItem.Removal
MOST_UNASKED = 1000
_FEW = 10


def deletes(execution: Execution) -> int:
    """How many items it is about to delete, other than moved ones and known orphans."""
    due = execution.items.filter(status=JobItem.Status.VALIDATED, action=JobItem.Action.DELETE)
    known = Orphan.objects.filter(job=execution.job_id).values("place")
    return due.filter(partner=None).exclude(place__in=known).count()


def objection(execution: Execution) -> str:
    """Its `cause`, if it has one, with the command that overrules it."""
    if not (why := cause(execution)):
        return ""
    return f"{why} To go ahead: motion resume {execution.pk} --allow-deletes {deletes(execution)}"


def cause(execution: Execution) -> str:
    """Why its deletes need somebody's word. Empty where they do not, or have it."""
    number, job = deletes(execution), execution.spec
    if number <= max(execution.allow_deletes, job.allow_deletes) or not _is_guarded(execution):
        return ""
    if execution.pair is None:
        linked = execution.catalog.present_items().count()
    elif execution.type == Execution.Type.SYNC:
        linked = Hold.objects.filter(link__pair=execution.pair, job=execution.job_id).count()
    else:
        linked = execution.pair.all_links().count()
    items = execution.items_between()
    kind = Removal.OWN if execution.is_in_place else Removal.LINKED
    leaving = items.filter(removal=kind, partner=None)
    if execution.type == Execution.Type.DELETION:
        leaving = leaving.exclude(target_id="")
    staying = items.filter(removal="", status=JobItem.Status.VALIDATED)
    # A source that has brought an item again has not vanished.
    leaving = leaving.exclude(place__in=staying.exclude(place="").values("place"))
    # With nothing linked, a mirror of an empty source would empty its target.
    if leaving.count() >= linked and (linked or not staying.exists()):
        extent = "which is all that the job has on the target"
    elif number > _FEW and 4 * number > linked:
        extent = f"more than a quarter of the {linked:,} that the job has on the target"
    elif number > MOST_UNASKED:
        extent = f"which is more than {MOST_UNASKED:,}"
    else:
        return ""
    return (
        f"It would delete {number:,} item{'s' * (number != 1)}, {extent}. "
        "Check that the source is complete."
    )


def _is_guarded(execution: Execution) -> bool:
    """A deletion job with roots of its own deletes what a person chose."""
    job = execution.spec
    handed_on = not (job.roots or job.root_ids) or execution.frozen.get("handed_on")
    return bool(job.type == job.Type.SYNC or handed_on or is_deleted_tag(job.source_tag))
