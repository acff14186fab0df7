"""After the batches: delete what has become free, until nothing more does."""

from django.db.models import Q

from connectors import sql
from connectors.item import Item
from connectors.text import unescape
from jobs.models import JobItem, Link, Orphan, SideCreation
from jobs.removing.deleting import delete_items
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import Work
from jobs.undo import journal

Status, Removal = JobItem.Status, JobItem.Removal


def clear(run: Run, lease: Lease, *, last: bool) -> Work:
    """With `last`, what is still referred to ends as orphaned."""
    total = Work()
    while True:
        work = _delete_postponed(run, lease, last=False)
        total += Work(written=work.written)
        if not (_prune_side_creations(run, lease) or work.written):
            break
    return total + _delete_postponed(run, lease, last=True) if last else total


def _delete_postponed(run: Run, lease: Lease, *, last: bool) -> Work:
    waiting = run.execution.items.filter(status__in=JobItem.WAITING).exclude(removal="")
    postponed = waiting.filter(Q(blocks=True) | Q(removal=Removal.COPY))
    total = Work()
    for pks in sql.chunked(list(postponed.values_list("pk", flat=True))):
        total += delete_items(run, lease, JobItem.objects.filter(pk__in=pks), last=last)
    return total


def _prune_side_creations(run: Run, lease: Lease) -> int:
    """Remove the containers that Motion made for items which have left. Returns how many."""
    execution = run.execution
    emptying = execution.items_between().filter(~Q(removal="") | Q(action=JobItem.Action.UPDATE))
    if not (execution.pair and execution.pair.side_creations.exists() and emptying.exists()):
        return 0
    made = run.pair.side_creations.exclude(
        place__in=Link.objects.filter(pair=run.pair).values("place")
    )
    containers = {kind.name for kind in run.target.describe().item_types if kind.container}
    number = 0
    # What lies inside another was made after it.
    for chunk in sql.chunked(list(made.order_by("-pk").values_list("pk", "target_id"))):
        found = run.target.find([unescape(id) for _, id in chunk])
        items = [i for i in found.values() if isinstance(i, Item) and i.type in containers]
        keep = journal.before_pruning(run, lease, items)
        errors = run.target.delete(items) if items else []
        gone = {item.id for item, error in zip(items, errors, strict=True) if error is None}
        keep(gone)
        if run.staged is None:
            gone -= run.target.commit().keys()
            pks = [pk for pk, id in chunk if unescape(id) in gone or unescape(id) not in found]
            with lease.holding():
                SideCreation.objects.filter(pk__in=pks).delete()
        number += len(gone)
    return number


def forget_freed_orphans(run: Run) -> None:
    still = run.execution.items.filter(status=Status.ORPHANED).values("place")
    Orphan.objects.filter(job=run.execution.job_id).exclude(place__in=still).delete()
