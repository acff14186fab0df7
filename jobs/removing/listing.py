"""Job items for what is to leave the target, and the tasks that delete them."""

from collections.abc import Iterator

from django.db.models import Max

from connectors import sql
from connectors.models import Catalog, CatalogItem, CatalogReference
from connectors.text import escape
from jobs.graph.edges import Edges
from jobs.graph.ordering import order
from jobs.models import JobItem, Phase, Task
from jobs.run.batches import CLOSING, Batches, TaskList
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import COPIED_FROM_CATALOG
from jobs.run.selecting import Selection, nodes_in

Removal = JobItem.Removal
_FIELDS = ("id", "execution", "removal", "level", "cycle", "via", "via_reference")


def next_id(run: Run) -> int:
    last = run.execution.items_between().order_by("-pk").values_list("pk", flat=True).first()
    return run.execution.base if last is None else last + 1


def add(
    run: Run,
    lease: Lease,
    catalog: Catalog,
    leaving: bytearray,
    removal: str,
    selection: Selection | None = None,
) -> None:
    """Append them from the top level down. The caller counts the execution's items again."""
    if not any(leaving):
        return
    # A reference that is weak on a cycle still keeps its item from being deleted alone.
    ordering = order(Edges(catalog.length, _edges(catalog, leaving)), leaving, {0}, ())

    def rows(first: int) -> Iterator[tuple[object, ...]]:
        for pk, node in enumerate(reversed(ordering.nodes), first):
            via, reference = selection.via(node) if selection else (None, "")
            where = (ordering.levels[node], ordering.cycles.get(node))
            way_in = (None if via is None else catalog.base + via, reference)
            yield pk, run.execution.pk, str(removal), *where, *way_in, catalog.base + node

    for chunk in sql.chunked(rows(next_id(run)), 20_000):
        with lease.holding():
            sql.insert_copies(JobItem, _FIELDS, chunk, CatalogItem, COPIED_FROM_CATALOG)


def _edges(catalog: Catalog, leaving: bytearray) -> Iterator[tuple[int, int, int]]:
    """Among tombstones too, where one id can stand for several items."""
    base = catalog.base
    strong = {escape(kind.name) for kind in catalog.description.reference_types if kind.strong}
    for pks in sql.chunked(base + node for node in nodes_in(leaving)):
        held = sql.fetch(CatalogReference, ("item", "type", "to_key"), "item", pks)
        referrers: dict[str, list[int]] = {}
        for near, kind, key in held:
            if kind in strong:
                referrers.setdefault(key, []).append(near - base)
        for far, key in sql.fetch(CatalogItem, ("id", "key"), "key", referrers, catalog=catalog.pk):
            yield from ((near, far - base, 0) for near in referrers[key])


def add_tasks(run: Run, lease: Lease, most: int | None = None) -> None:
    """For the items that have none yet. The target's own go first: they may lie in others."""
    execution = run.execution
    covered = execution.tasks.filter(phase=Phase.DELETE).aggregate(end=Max("end"))["end"] or 0
    tasks = TaskList(execution.tasks.filter(number__lt=CLOSING).latest("number"))
    for removal in (Removal.OWN, Removal.LINKED):
        items = execution.items_between(covered).filter(removal=removal)
        batches, first, previous = Batches(run.rate_limit, most), 0, None
        for pk, cycle in items.values_list("pk", "cycle").iterator():
            first = first if batches.length else pk - execution.base
            batches.add(0, inseparable=cycle is not None and cycle == previous)
            previous = cycle
        for start, end in batches.ranges():
            tasks.add(Phase.DELETE, first=first + start, end=first + end)
    with lease.holding():
        Task.objects.bulk_create(tasks.tasks)
