"""An undo's job items: one for each place that the undone execution touched."""

import json
from array import array
from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import Exists, F, Max, Min, OuterRef, Q, QuerySet, Value

from connectors import sql, values
from connectors.item import Item
from connectors.models import CatalogItem
from connectors.text import unescape
from jobs.graph.edges import Edges
from jobs.graph.ordering import Ordering, order
from jobs.models import Execution, JobItem, Phase, Reversal, Task
from jobs.run import clues
from jobs.run.batches import Batches, TaskList
from jobs.run.computing import start_over
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import COPIED_FROM_CATALOG, Work
from jobs.undo.checking import require_same_store, undone_by

_LISTED = ("id", "execution", "removal", "level", "cycle", "requires", "target_id", "place")
# A node, and the place of something that it requires.
Need = tuple[int, str]


def list_places(run: Run, lease: Lease) -> Work:
    execution = run.execution
    if execution.update_number is not None:
        return Work()
    require_same_store(execution, run.target)
    if execution.pair:
        clues.follow(run, lease)
    start_over(run, lease)
    with lease.holding():
        execution.reversals.all().delete()
        for query, fields in _traces(undone_by(execution)):
            shared = {"undo": Value(execution.pk), "place": "place", "target_id": "target_id"}
            sql.insert_from(Reversal, query, **shared, **fields)
    tasks = TaskList(lease.task)
    tasks.add(Phase.BEGIN)
    _Lister(run, lease, tasks).add_all()
    tasks.add_closing()
    with lease.holding():
        Task.objects.bulk_create(tasks.tasks)
        execution.recount()
        run.update(update_number=execution.catalog.update_number)
    return Work(execution.total)


def _traces(undone: Execution) -> Iterator[tuple[QuerySet[Any], dict[str, Any]]]:
    """All that tells of a place, the best witness first. Job items alone would not do: a crash
    leaves writes unrecorded, and a new computation drops the earlier ones."""
    originals, former = undone.originals.all(), undone.former_links.all()
    if (pair := undone.pair) is None:
        yield originals, {"catalog_item_id": "catalog_item_id"}
        return
    written = {"written": Value(True), "stamp": "target_stamp", "digest": "digest"}
    own = pair.all_links().filter(execution_id=undone.pk)
    linked = {"catalog_item_id": F("pk") - pair.link_offset}
    writes = own.exclude(action="")
    vacant = Q(target_stamp="") | Q(digest=F("digest_before"))
    intent = linked | written | {"other_digest": "digest_before", "expected": ~vacant}
    yield writes.filter(intended=True), intent

    items = undone.items_between().filter(status__in=JobItem.ARRIVED).exclude(action="")
    confirmed = [
        (writes, linked | written | {"expected": Value(True)}),
        (items, {"catalog_item_id": "catalog_item"} | written | {"expected": Value(True)}),
    ]
    # Under rules, a link's stamp goes along with edits of what they leave alone.
    yield from reversed(confirmed) if undone.encoded_shape else confirmed

    remnants = pair.remnants.filter(execution_id=undone.pk)
    saved, older = (Exists(each.filter(place=OuterRef("place"))) for each in (originals, former))
    named = {"catalog_item_id": "catalog_item_id"}
    yield remnants.exclude(digest="").filter(saved | ~older), named | written
    yield pair.side_creations.filter(execution_id=undone.pk), {"written": Value(True)}
    yield originals, named
    yield remnants, named
    yield own, linked
    yield former, {"catalog_item_id": F("link_id") - pair.link_offset}


class _Lister:
    """What is restored comes first, in dependency order, and then the rest, in reverse."""

    def __init__(self, run: Run, lease: Lease, tasks: TaskList) -> None:
        self.run, self.lease, self.tasks, self.execution = run, lease, tasks, run.execution
        self.reversals = self.execution.reversals.all()
        span = self.reversals.aggregate(first=Min("pk"), last=Max("pk"))
        # A reversal's node is its id less this.
        self.first = span["first"] or 0
        self.size = (span["last"] or 0) - self.first + 1
        self.sizes = array("q", [0]) * self.size
        self.position = 0
        own = run.target.describe().reference_types
        self.strong = run.strong_references | {kind.name for kind in own if kind.strong}

    def add_all(self) -> None:
        restored, others = bytearray(self.size), bytearray(self.size)
        ordering = self._order(self._needs_of_originals(restored), restored)
        self._add(Phase.WRITE, ordering, ordering.nodes)
        ordering = self._order(self._needs_of_others(restored, others), others)
        self._add(Phase.DELETE, ordering, ordering.nodes[::-1])

    def _nodes(self, places: Iterable[str]) -> dict[str, int]:
        rows = sql.fetch(Reversal, ("place", "id"), "place", set(places), undo=self.execution.pk)
        return {place: pk - self.first for place, pk in rows}

    def _needs_of_originals(self, chosen: bytearray) -> Iterator[list[Need]]:
        originals = undone_by(self.execution).originals
        stored = originals.values_list("place", "size", "references", "moved", "heir")
        for chunk in sql.chunked(stored.iterator()):
            nodes = self._nodes(name for place, *_, heir in chunk for name in (place, heir))
            needs = []
            for place, size, references, moved, heir in chunk:
                node = nodes[place]
                chosen[node], self.sizes[node] = True, size
                needs += [(node, to) for kind, to in json.loads(references) if kind in self.strong]
                if moved and heir in nodes:
                    needs.append((nodes[heir], place))
            yield needs

    def _needs_of_others(self, restored: bytearray, chosen: bytearray) -> Iterator[list[Need]]:
        for chunk in sql.chunked(self.reversals.values_list("pk", "target_id").iterator()):
            nodes = {unescape(id): pk - self.first for pk, id in chunk}
            nodes = {id: node for id, node in nodes.items() if not restored[node]}
            for node in nodes.values():
                chosen[node] = True
            yield [
                (nodes[id], self.run.place_of(to))
                for id, item in self.run.target.find(list(nodes)).items()
                for kind, to in (item.references if isinstance(item, Item) else ())
                if kind in self.strong
            ]

    def _order(self, needs: Iterable[list[Need]], chosen: bytearray) -> Ordering:
        def edges() -> Iterator[tuple[int, int, int]]:
            for chunk in needs:
                nodes = self._nodes(place for _, place in chunk)
                yield from ((node, nodes[place], 0) for node, place in chunk if place in nodes)

        return order(Edges(self.size, edges()), chosen, {0}, ())

    def _add(self, phase: Phase, ordering: Ordering, nodes: Iterable[int]) -> None:
        start, restores = self.position, phase == Phase.WRITE
        positions, batches = array("q", [0]) * self.size, Batches(self.run.rate_limit)
        previous = None
        for node in nodes:
            cycle, positions[node] = ordering.cycles.get(node), start + batches.length
            batches.add(self.sizes[node], inseparable=cycle is not None and cycle == previous)
            previous = cycle
        for first, end in batches.ranges():
            self.tasks.add(phase, first=start + first, end=start + end)
        self.position += batches.length

        removal = "" if restores else JobItem.Removal.LINKED.value
        for chunk in sql.chunked(nodes):
            rows = {}
            for node in chunk:
                requires = (str(positions[each]) for each in ordering.requires[node] if restores)
                own = (self.execution.base + positions[node], self.execution.pk, removal)
                where = (ordering.levels[node], ordering.cycles.get(node), " ".join(requires))
                rows[self.first + node] = (*own, *where)
            self._insert(rows)

    def _insert(self, rows: dict[int, tuple[Any, ...]]) -> None:
        fields = ("id", "target_id", "place", "catalog_item_id")
        found = list(sql.fetch(Reversal, fields, "id", rows))
        # A side creation is no catalog's item. Its job item has data of its own.
        any_item = self.execution.catalog.base
        listed = [(*rows[pk], id, place, item or any_item) for pk, id, place, item in found]
        sides = [(*self._side(id), rows[pk][0]) for pk, id, _, item in found if item is None]
        with self.lease.holding():
            sql.insert_copies(JobItem, _LISTED, listed, CatalogItem, COPIED_FROM_CATALOG)
            sql.update(JobItem, ("source_id", "name", "type", "size", "newer_data"), sides)
            sql.update(Reversal, ["job_item_id"], [(row[0], pk) for pk, row in rows.items()])

    @staticmethod
    def _side(target_id: str) -> tuple[str, str, str, int, str]:
        item = Item(unescape(target_id), "side creation", unescape(target_id), "")
        return target_id, target_id, item.type, 0, values.dumps(item.record())
