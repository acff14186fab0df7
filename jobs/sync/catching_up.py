"""After a sync's writes and deletes: what had to wait for one or the other."""

from functools import partial

from django.db.models import Max

from connectors import sql
from connectors.models import CatalogItem
from connectors.text import unescape
from jobs.models import JobItem, Phase, Remnant
from jobs.removing import clearing, listing
from jobs.run.context import Run
from jobs.run.finishing import fill_in_references
from jobs.run.leases import Lease
from jobs.run.links import Links
from jobs.run.rows import COPIED_FROM_CATALOG, Work
from jobs.run.writing import write_items
from jobs.sync.standings import OUT, Standings
from jobs.sync.writer import SyncWriter, Turn

Status, Removal = JobItem.Status, JobItem.Removal
# Each frees the places for the next. A longer chain of moves is ended by writing over them.
_TURNS = (Turn.AGAIN, Turn.AGAIN, Turn.LAST)
_COPY = ("id", "execution", "removal", "source_id", "target_id", "place", "partner")
_COPIED = {name: field for name, field in COPIED_FROM_CATALOG.items() if name not in _COPY}


def catch_up(run: Run, lease: Lease) -> Work:
    execution, total = run.execution, Work()
    postponed = execution.items.filter(status=Status.VALIDATED, removal="", blocks=True)
    for turn in _TURNS:
        if not postponed.exists():
            break
        _list_copies(run, lease)
        total += clearing.clear(run, lease, last=False)
        for first, end in execution.tasks.filter(phase=Phase.WRITE).values_list("first", "end"):
            batch = execution.items_between(first, end)
            due = batch.filter(status=Status.VALIDATED, blocks=True)
            if pks := list(due.values_list("pk", flat=True)):
                batch = batch.filter(pk__in=pks)
                total += write_items(run, lease, batch, batch, partial(SyncWriter, turn=turn))
    deleted = execution.items.filter(status=Status.DELETED)
    if run.target.capabilities.chooses_ids and deleted.exists():
        _queue_altered(run, lease)
    total += fill_in_references(run, lease, partial(SyncWriter, turn=Turn.LATE))
    _list_copies(run, lease)
    total += clearing.clear(run, lease, last=True)
    _take_up_the_rest(run, lease)
    return total


def _queue_altered(run: Run, lease: Lease) -> None:
    """The target may have given them another name, since what has now gone had theirs."""
    written = run.pair.all_links().filter(execution_id=run.execution.pk, incomplete=False)
    with lease.holding():
        written.exclude(shortfall="").update(stale=True)


def _take_up_the_rest(run: Run, lease: Lease) -> None:
    """The job items that it has added are a batch of their own in the history."""
    batched = run.execution.tasks.filter(phase__in=[Phase.WRITE, Phase.DELETE])
    first = batched.aggregate(end=Max("end"))["end"] or 0
    if (end := listing.next_id(run) - run.execution.base) > first:
        with lease.holding():
            run.execution.tasks.filter(phase=Phase.CATCH_UP).update(first=first, end=end)


def _list_copies(run: Run, lease: Lease) -> None:
    """Give a job item to each copy that a move has left, and that is still there."""
    execution = run.execution
    copies = execution.items_between().filter(removal=Removal.COPY)
    listed = copies.exclude(status=Status.NOT_PRESENT).values("place")
    remnants = run.pair.remnants.filter(job=execution.job_id).exclude(place__in=listed)
    standings = Standings.unpack(execution.selection, execution.catalog.length).of
    # The newest first, since a container moves before its contents do.
    for pks in sql.chunked(list(remnants.order_by("-pk").values_list("pk", flat=True))):
        chunk = list(Remnant.objects.filter(pk__in=pks).order_by("-pk"))
        found = run.target.find([unescape(remnant.target_id) for remnant in chunk])
        claimed = Links(run.pair).at(remnant.place for remnant in chunk)
        rows: list[tuple[object, ...]] = []
        void = []
        first = listing.next_id(run)
        for remnant in chunk:
            link, item = claimed.get(remnant.place), remnant.catalog_item_id
            staged = link and link.id - run.pair.link_offset in (run.staged or ())
            if unescape(remnant.target_id) not in found or staged or (link and link.target_stamp):
                void.append(remnant.pk)
                continue
            waits = not remnant.in_the_way and standings[item - execution.catalog.base] != OUT
            own = (first + len(rows), execution.pk, Removal.COPY.value)
            where = (remnant.target_id, remnant.target_id, remnant.place)
            rows.append((*own, *where, item if waits else None, item))
        with lease.holding():
            if run.staged is None:
                Remnant.objects.filter(pk__in=void).delete()
            sql.insert_copies(JobItem, _COPY, rows, CatalogItem, _COPIED)
            execution.tally({(Status.COMPUTED.value, ""): len(rows)})
