"""The first two phases: refresh the catalog, then turn the job's selection into job items."""

import logging
from array import array
from collections.abc import Callable, Iterator
from typing import Any

from connectors import scanning, sql
from connectors.models import Catalog, CatalogItem, Scan
from connectors.text import escape
from jobs.graph.edges import numbers
from jobs.models import Execution, JobItem, Pair, Task
from jobs.run import exclusions, links, routing
from jobs.run.batches import Batches, TaskList
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.preflight import Survey, survey
from jobs.run.rows import Work
from jobs.run.selecting import Selection, select

COPIED_FROM_CATALOG = {
    "catalog_item": "id",
    "source_id": "systemid",
    "name": "name",
    "type": "objecttypename",
    "size": "size",
    "revision": "revision",
}
_MOST_REMARKS = 100
_COMPUTED = ("id", "execution", "via", "via_item", "via_reference", "level", "cycle", "requires")


def scan(run: Run, lease: Lease, progress: Callable[[int], None]) -> Work:
    execution = run.execution
    found = survey(execution)
    if execution.scans:
        record = scanning.scan(execution.catalog, run.source, progress=progress)
    else:
        record = execution.catalog.scans.exclude(
            status__in=[Scan.Status.QUEUED, Scan.Status.RUNNING, Scan.Status.FAILED]
        ).latest("pk")
    remarks = run.source.remarks() if execution.scans else []
    for remark in remarks:
        run.log.write(logging.WARNING, remark)
    if more := len(remarks[_MOST_REMARKS:]):
        remarks[_MOST_REMARKS:] = [f"The log has {more} more: motion log {execution.pk}"]
    with lease.holding():
        run.update(
            notes=list(map(escape, [*found.notes, *remarks])),
            source_pin=execution.source_pin,
            target_pin=execution.target_pin,
            encoded_source=execution.encoded_source,
            pair=_pair(execution, found),
            unseen=record.unseen,
        )
    for _, reason, _ in record.unseen:
        run.log.write(logging.ERROR, reason)
    return Work(record.seen if execution.scans else 0, len(record.unseen))


def _pair(execution: Execution, found: Survey) -> Pair | None:
    if found.target_store is None:
        return None
    pair, _ = Pair.objects.get_or_create(
        catalog=execution.catalog, target=execution.target, target_tag=found.target_tag
    )
    # The survey has checked these wherever links depend on them.
    pair.bind(found.source_store, found.target_store)
    pair.save()
    return pair


def compute(run: Run, lease: Lease) -> Work:
    execution, catalog = run.execution, run.execution.catalog
    with catalog.locked():
        if execution.update_number == catalog.update_number:
            _route(run, lease)
            run.update(reselect=False)
            return Work()
        if execution.update_number is not None and not execution.reselect:
            work = _refresh_waiting_items(run, lease)
            _route(run, lease)
            return work
        start_over(run, lease)
        batches = Batches(run.rate_limit)
        selection = select(run.job, catalog, run.source)
        for rows in sql.chunked(_job_items(execution, catalog, selection, batches), 20_000):
            with lease.holding():
                sql.insert_copies(JobItem, _COMPUTED, rows, CatalogItem, COPIED_FROM_CATALOG)
        _route(run, lease)

    tasks = TaskList(lease.task)
    if execution.target:
        # Each batch decides before it writes. Deciding about all items first takes a tenth longer,
        # and is needed for a plan, and for faults that show only in the whole set.
        apart = run.target.keeps_items_apart() and not (run.book.moves_items or run.has_edits)
        decide_first = bool(execution.until or selection.ordering.cycles or not apart)
        parallel = run.target.capabilities.parallel_writes
        tasks.add_migration(batches, execution.until, decide_first=decide_first, parallel=parallel)
    with lease.holding():
        Task.objects.bulk_create(tasks.tasks)
        number, _ = exclusions.apply(execution, execution.items_between())
        counts = {("computed", ""): batches.length - number, ("excluded", ""): number}
        execution.tally(counts, afresh=True)
        run.update(update_number=catalog.update_number, reselect=False)
    return Work(batches.length)


def _route(run: Run, lease: Lease) -> None:
    if run.job.rules_id and run.execution.target:
        routing.assign(run, lease, run.execution.items_between())
        routing.announce_shape(run, lease)


def start_over(run: Run, lease: Lease) -> None:
    """Drop an earlier computation. What it wrote has links, so is not written again."""
    execution = run.execution
    rewinding = execution.update_number is not None and execution.type == Execution.Type.MIGRATION
    if rewinding and run.target.capabilities.snapshots:
        # A snapshot holds one selection and nothing more.
        run.target.discard()
        with lease.holding():
            links.forget(run.pair.all_links())
    with lease.holding():
        run.update(update_number=None)
        execution.items_between().delete()
        execution.tasks.filter(number__gt=lease.task.number).delete()


def _job_items(
    execution: Execution, catalog: Catalog, selection: Selection, batches: Batches
) -> Iterator[tuple[Any, ...]]:
    ordering, base, first = selection.ordering, catalog.base, execution.base
    sizes = array("q", [0]) * catalog.length
    for pk, size in catalog.present_items().filter(size__gt=0).values_list("pk", "size").iterator():
        sizes[pk - base] = size
    positions = numbers(catalog.length)
    for position, node in enumerate(ordering.nodes):
        positions[node] = position

    previous = None
    for position, node in enumerate(ordering.nodes):
        cycle = ordering.cycles.get(node)
        requires = [positions[required] for required in ordering.requires[node]]
        batches.add(sizes[node], requires, inseparable=cycle is not None and cycle == previous)
        previous = cycle
        via, reference = selection.via(node)
        kept = via
        while kept is not None and not selection.expansion.selected[kept]:
            kept, _ = selection.via(kept)
        yield (
            first + position,
            execution.id,
            None if via is None else base + via,
            None if kept is None else first + positions[kept],
            reference,
            ordering.levels[node],
            cycle,
            " ".join(map(str, requires)),
            base + node,
        )


def _refresh_waiting_items(run: Run, lease: Lease) -> Work:
    """For a retry: give the items that failed what the source holds now."""
    execution = run.execution
    waiting = execution.items.filter(status=JobItem.Status.COMPUTED)
    pairs = list(waiting.values_list("pk", "catalog_item__key"))
    for chunk in sql.chunked(pairs):
        found = sql.fetch(
            CatalogItem,
            ("key", "state", *COPIED_FROM_CATALOG.values()),
            "key",
            (key for _, key in chunk),
            catalog=execution.catalog_id,
        )
        living = {
            key: fields for key, state, *fields in found if state != CatalogItem.State.DELETED
        }
        with lease.holding():
            rows = [(*living[key], None, "", pk) for pk, key in chunk if key in living]
            sql.update(JobItem, [*COPIED_FROM_CATALOG, "newer_data", "content_hash"], rows)
            JobItem.objects.filter(pk__in=[pk for pk, key in chunk if key not in living]).update(
                status=JobItem.Status.NOT_PRESENT, note="It has been deleted at the source."
            )
    with lease.holding():
        execution.recount()
    return Work(len(pairs))
