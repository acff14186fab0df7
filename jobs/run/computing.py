"""The first two phases: refresh the catalog, then turn the job's selection into job items."""

import logging
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from connectors import scanning, sql
from connectors.models import Catalog, CatalogItem, Scan
from connectors.text import escape
from jobs.graph.edges import numbers
from jobs.models import Execution, JobItem, Pair, Phase, Task
from jobs.restored import doubts
from jobs.run import clues, exclusions, links, routing
from jobs.run.batches import Batches, TaskList
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.preflight import Survey, survey
from jobs.run.refreshing import refresh_waiting_items
from jobs.run.rows import COPIED_FROM_CATALOG, Work
from jobs.run.selecting import Selection, select

_MOST_REMARKS = 100
_ITEMS_PER_COMMIT = 100_000
_COMPUTED = ("id", "execution", "via", "via_item", "via_reference", "level", "cycle", "requires")


def scan(run: Run, lease: Lease) -> Work:
    execution = run.execution
    found = survey(execution)
    if execution.catalog.tag != execution.source.live_tag(run.job.source_tag):
        # It was launched before its source had told the name of its default tag.
        run.update(catalog=scanning.catalog_of(execution.source, run.job.source_tag))
    if execution.scans:
        record = scanning.scan(execution.catalog, run.source, progress=run.scanned)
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
            frozen=execution.frozen,
            source_pin=execution.source_pin,
            target_pin=execution.target_pin,
            encoded_source=execution.encoded_source,
            pair=_pair(execution, found),
            unseen=record.unseen,
        )
    if execution.pair:
        clues.follow(run, lease)
    for _, reason, _ in record.unseen:
        run.log.write(logging.ERROR, reason)
    return Work(record.seen if execution.scans else 0, len(record.unseen))


def _pair(execution: Execution, found: Survey) -> Pair | None:
    if found.target_store is None or execution.is_in_place:
        return None
    pair, _ = Pair.objects.get_or_create(
        catalog=execution.catalog, target=execution.target, target_tag=found.target_tag
    )
    # The survey has checked these wherever links depend on them.
    pair.bind(found.source_store, found.target_store)
    pair.save()
    return pair


class Computation:
    """A migration's, or that of a job without a target. Other types override its steps."""

    def __init__(self, run: Run, lease: Lease) -> None:
        self.run, self.lease, self.execution = run, lease, run.execution
        self.catalog = run.execution.catalog
        self.batches = Batches(run.rate_limit)
        self.has_cycles = False

    @classmethod
    def phase(cls, run: Run, lease: Lease) -> Work:
        work = cls(run, lease).compute()
        links_items = run.execution.type in (*Execution.MOVING, Execution.Type.ADOPTION)
        if links_items and (run.pair.doubts or doubts.unheard_restore(run.execution)):
            # Imported here, since most installations were never restored.
            from jobs.restored.relinking import relink

            relink(run, lease)
        return work

    def compute(self) -> Work:
        run, lease, execution, catalog = self.run, self.lease, self.execution, self.catalog
        with catalog.locked():
            if execution.update_number == catalog.update_number:
                self._route_again()
                run.update(reselect=False)
                return Work()
            if execution.update_number is not None and not execution.reselect:
                work = refresh_waiting_items(run, lease)
                self._route_again()
                return work
            start_over(run, lease)
            # Only as much as its indexes take, since the process keeps what it has once used.
            with sql.caching(megabytes=min(16 + catalog.length // 20_000, 64)):
                self.list_items()
            self.route()

        tasks = TaskList(lease.task)
        self.lay_out(tasks)
        with lease.holding():
            Task.objects.bulk_create(tasks.tasks)
            exclusions.apply(execution, execution.items_between().filter(removal=""))
            execution.recount()
            run.update(update_number=catalog.update_number, reselect=False, from_plan=False)
        return Work(execution.total)

    def _route_again(self) -> None:
        self.route()
        with self.lease.holding():
            exclusions.reconsider_duplicates(self.execution)

    def list_items(self) -> None:
        self.insert(select(self.run))

    def insert(self, selection: Selection) -> None:
        if not any(selection.expansion.selected):
            return
        self.has_cycles = bool(selection.ordering.cycles)
        self.batches.spread(self.execution, len(selection.ordering.nodes))
        items = _job_items(self.execution, self.catalog, selection, self.batches)
        # Each commit writes most of the index by catalog item again, so there are few.
        for _ in range(0, len(selection.ordering.nodes), _ITEMS_PER_COMMIT):
            with self.lease.holding():
                for rows in sql.chunked(islice(items, _ITEMS_PER_COMMIT), 5000):
                    sql.insert_copies(JobItem, _COMPUTED, rows, CatalogItem, COPIED_FROM_CATALOG)

    def route(self, also: Iterable[routing.Taken] = ()) -> None:
        if self.run.job.rules_id and self.execution.target:
            routing.assign(self.run, self.lease, self.execution.items_between())
            routing.announce_shape(self.run, self.lease, also)

    def lay_out(self, tasks: TaskList) -> None:
        if self.execution.target:
            tasks.add_decisions(self.batches, self.execution.until, needed=self.decides_first())
            tasks.add(Phase.BEGIN)
            tasks.add_writes(self.batches, parallel=self.run.target.capabilities.parallel_writes)
            tasks.add(Phase.FINISH)

    def decides_first(self) -> bool:
        """Each batch decides before it writes. Deciding about all items first takes a tenth longer,
        and is needed for a plan, and for faults that show only in the whole set."""
        run = self.run
        apart = run.target.keeps_items_apart() and not (run.book.moves_items or run.has_edits)
        return bool(self.execution.until or self.has_cycles or not apart)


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

    required, previous = ordering.requires.translated(positions), None
    for position, node in enumerate(ordering.nodes):
        cycle, requires = ordering.cycles.get(node), required[node]
        batches.add(sizes[node], requires, inseparable=cycle is not None and cycle == previous)
        previous = cycle
        via, reference = selection.via(node)
        kept = via
        while kept is not None and not selection.expansion.selected[kept]:
            kept = None if selection.narrowed else selection.via(kept)[0]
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
