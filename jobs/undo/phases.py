"""An undo's phases. It scans nothing, and never reads the source."""

from contextlib import suppress

from connectors import sql
from connectors.errors import ItemError
from connectors.writing import Change
from jobs.models import JobItem, Phase, Resolution
from jobs.run import finishing
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import Work
from jobs.run.writing import require_same_target
from jobs.sync import tokens
from jobs.undo import packs, recreating
from jobs.undo.checking import undone_by
from jobs.undo.listing import list_places
from jobs.undo.reverting import revert
from jobs.undo.saving import location_of


def _begin(run: Run, lease: Lease) -> Work:
    require_same_target(run)
    undone = undone_by(run.execution)
    with lease.holding():
        tokens.take_back(undone, run.execution)
        # Or the next run would write over what is restored, without asking again.
        overruled = undone.items_between().values("catalog_item")
        run.resolutions.filter(keep=Resolution.Side.SOURCE, catalog_item__in=overruled).delete()
    _sweep(run)
    return Work()


def _sweep(run: Run) -> None:
    """What a killed runner staged would keep a folder from being deleted."""
    if run.execution.pair:
        finishing.sweep(run)
    elif run.execution.tasks.filter(fence__gt=1).exists():
        run.target.sweep()


def _revert_batch(run: Run, lease: Lease) -> Work:
    return revert(run, lease, run.execution.items_between(lease.task.first, lease.task.end))


def _catch_up(run: Run, lease: Lease) -> Work:
    """Give postponed items further turns, for as long as that gets any of them anywhere."""
    require_same_target(run)
    _sweep(run)
    execution, total, last = run.execution, Work(), False
    waiting = execution.items.filter(status__in=JobItem.WAITING)
    batches = execution.tasks.filter(phase__in=[Phase.WRITE, Phase.DELETE])
    while before := waiting.count():
        for first, end in list(batches.values_list("first", "end")):
            work = revert(run, lease, execution.items_between(first, end), last=last)
            total += Work(0, work.errors, work.written, work.bytes)
        last = last or waiting.count() == before
    if run.target.capabilities.chooses_ids:
        recreating.repoint(run, lease)
    return total


def _finish(run: Run, lease: Lease) -> Work:
    require_same_target(run)
    _seal(run)
    remarks = run.target.end(())
    with lease.holding():
        # The job may have run while this was interrupted.
        tokens.take_back(undone_by(run.execution), run.execution)
        run.update(closing_notes=remarks)
    return Work()


def _seal(run: Run) -> None:
    kinds = [kind.name for kind in run.target.describe().item_types if kind.container]
    originals = undone_by(run.execution).originals.filter(type__in=kinds).exclude(pack="")
    restored = run.execution.items.filter(
        status=JobItem.Status.IMPORTED, place__in=originals.values("place")
    )
    for places in sql.chunked(list(restored.order_by("-pk").values_list("place", flat=True))):
        by_place = {each.place: each for each in originals.filter(place__in=places)}
        changes = []
        for place in places:
            with suppress(ItemError):
                item = packs.load(location_of(by_place[place]))
                changes.append(Change(item, item.id))
        run.target.seal(changes)


PHASES = {
    Phase.COMPUTE: list_places,
    Phase.BEGIN: _begin,
    Phase.WRITE: _revert_batch,
    Phase.DELETE: _revert_batch,
    Phase.CATCH_UP: _catch_up,
    Phase.FINISH: _finish,
}
