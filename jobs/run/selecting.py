"""Feed the graph algorithms from a catalog: edges, roots and filters as arrays."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import OuterRef, QuerySet, Subquery

from connectors import sql
from connectors.adapter import Adapter
from connectors.browsing import matching
from connectors.errors import Refused
from connectors.models import Catalog, CatalogItem
from connectors.text import escape, index_key
from jobs.graph.edges import Edges
from jobs.graph.expansion import ROOT, Expansion, expand
from jobs.graph.ordering import Ordering, order
from jobs.models import Job
from jobs.run.preflight import about

PRESENT = CatalogItem.State.PRESENT


@dataclass
class Selection:
    edges: Edges
    type_names: list[str]
    expansion: Expansion
    ordering: Ordering

    def via(self, node: int) -> tuple[int | None, str]:
        """The node and reference type through which a node came in. A root has neither."""
        edge = self.expansion.reached_by[node]
        if edge == ROOT:
            return None, ""
        return self.edges.sources[edge], self.type_names[self.edges.types[edge]]


def select(job: Job, catalog: Catalog, source: Adapter) -> Selection:
    kinds = catalog.description.reference_types
    strong = {number for number, kind in enumerate(kinds) if kind.strong}
    yielding = {number for number, kind in enumerate(kinds) if kind.weak_on_cycle}
    chosen = {number for number, kind in enumerate(kinds) if kind.name in job.references}

    # By stored type, the types that it stands for when read forwards and backwards.
    forwards = {escape(kinds[n].name): n for n in strong | chosen if not kinds[n].reverse_of}
    backwards = {escape(name): n for n in chosen if (name := kinds[n].reverse_of)}
    edges = Edges(catalog.length, _edges(catalog, forwards, backwards))

    def passes(name: str) -> bytearray | None:
        if not getattr(job, name):
            return None
        flags = bytearray(catalog.length)
        for node in _matching(job, name, catalog, source):
            flags[node] = True
        return flags

    expansion = expand(
        edges,
        _roots(job, catalog, source),
        chosen,
        strong if job.expand_strong else (),
        passes("filter_while"),
        passes("filter_after"),
    )
    ordering = order(edges, expansion.selected, strong, yielding)
    return Selection(edges, [escape(kind.name) for kind in kinds], expansion, ordering)


def _edges(
    catalog: Catalog, forwards: dict[str, int], backwards: dict[str, int]
) -> Iterator[tuple[int, int, int]]:
    base = catalog.base
    far_end = CatalogItem.objects.filter(catalog=catalog, key=OuterRef("to_key"), state=PRESENT)
    stored = catalog.present_references().filter(type__in=[*forwards, *backwards])
    ends = stored.values_list("item", Subquery(far_end.values("pk")), "type")
    for near, far, name in ends.iterator():
        if far is not None:
            if name in forwards:
                yield near - base, far - base, forwards[name]
            if name in backwards:
                yield far - base, near - base, backwards[name]


def _roots(job: Job, catalog: Catalog, source: Adapter) -> "array[int]":
    if job.roots:
        return _matching(job, "roots", catalog, source)
    if not job.root_ids:
        return _nodes(catalog, catalog.present_items())
    keys = {index_key(id): id for id in job.root_ids}
    rows = sql.fetch(
        CatalogItem, ("key", "id"), "key", keys, catalog=catalog.pk, state=PRESENT.value
    )
    found = dict(rows)
    if unknown := [repr(id) for key, id in keys.items() if key not in found]:
        example = catalog.present_items().values_list("systemid", flat=True).last()
        raise Refused(
            f"root_ids: The source has no item {', '.join(unknown[:10])}."
            + (f" Its ids look like {example!r}." if example else "")
        )
    return array("i", (found[key] - catalog.base for key in keys))


def _matching(job: Job, name: str, catalog: Catalog, source: Adapter) -> "array[int]":
    with about(name), matching(getattr(job, name), catalog, source) as items:
        return _nodes(catalog, items)


def _nodes(catalog: Catalog, items: QuerySet[CatalogItem]) -> "array[int]":
    base = catalog.base
    return array(
        "i", (pk - base for pk in items.order_by("pk").values_list("pk", flat=True).iterator())
    )
