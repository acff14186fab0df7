"""Feed the graph algorithms from a catalog: edges, roots and filters as arrays."""

import logging
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, count

from django.db.models import QuerySet

from connectors import sql
from connectors.adapter import Adapter
from connectors.browsing import matching
from connectors.description import ReferenceType
from connectors.errors import Refused
from connectors.last_success import FIRST_RUN, LastSuccess
from connectors.models import Catalog, CatalogItem
from connectors.text import escape, index_key
from jobs.chains import outcomes
from jobs.chains.handing import handed_roots
from jobs.graph.edges import Edges, numbers
from jobs.graph.expansion import ROOT, Expansion, expand
from jobs.graph.ordering import Ordering, order
from jobs.models import Job
from jobs.run.context import Run
from jobs.run.preflight import about
from jobs.run.references import edges_of

_NARROWING = ("roots", "root_ids", "filter_while", "filter_after")
_INVERSE = bytes.maketrans(b"\0\1", b"\1\0")


@dataclass
class Selection:
    edges: Edges
    kinds: Sequence[ReferenceType]
    expansion: Expansion
    # It holds only some of what the job selects.
    narrowed: bool = False

    @cached_property
    def ordering(self) -> Ordering:
        yielding = {number for number, kind in enumerate(self.kinds) if kind.weak_on_cycle}
        return order(self.edges, self.expansion.selected, _strong(self.kinds), yielding)

    def via(self, node: int) -> tuple[int | None, str]:
        """The node and reference type through which a node came in. A root has neither."""
        edge = self.expansion.reached_by[node]
        if edge == ROOT:
            return None, ""
        return self.edges.sources[edge], escape(self.kinds[self.edges.types[edge]].name)


def takes_everything(job: Job) -> bool:
    return not any(getattr(job, name) for name in _NARROWING)


def select(run: Run, narrow: Callable[[bytearray], bytearray] | None = None) -> Selection:
    """Hold the catalog's lock. `narrow` gets what the job selects, and gives what is to be done."""
    execution, job = run.execution, run.job
    catalog = execution.catalog.as_seen_by(job.source_tag)
    if narrow is None:
        if not outcomes.is_run(execution):
            return expand_job(job, catalog, run.source)
        roots = handed_roots(run, catalog) if "handed_on" in execution.frozen else None
        since, sample = _last_success(run), execution.sample
        return expand_job(job, catalog, run.source, roots=roots, since=since, sample=sample)
    if not takes_everything(job):
        selection = expand_job(job, catalog, run.source)
        selection.expansion.selected = narrow(selection.expansion.selected)
        return replace(selection, narrowed=True)
    # Only the references of the few items that are due need be read.
    present = _present(catalog)
    due = narrow(present.copy())
    kinds = catalog.description.reference_types
    forwards = {escape(kinds[number].name): number for number in _strong(kinds)}
    chunks = sql.chunked(catalog.base + node for node in nodes_in(due))
    found = (edge for pks in chunks for edge in edges_of(catalog, present, forwards, {}, pks))
    edges = Edges(catalog.length, found)
    return Selection(edges, kinds, Expansion(due, numbers(catalog.length, ROOT)), narrowed=True)


def _last_success(run: Run) -> LastSuccess:
    if not run.job.names_last_success:
        return FIRST_RUN
    since = outcomes.last_success(run.execution.job, before=run.execution.pk)
    told = f"{since.started:%Y-%m-%d %H:%M:%S} UTC"
    if since == FIRST_RUN:
        told = "before all time, since the job has had no clean run"
    run.log.write(logging.INFO, f":last_success is {told}", always=True)
    return since


def expand_job(
    job: Job,
    catalog: Catalog,
    source: Adapter,
    *,
    roots: "array[int] | None" = None,
    since: LastSuccess = FIRST_RUN,
    sample: int | None = None,
) -> Selection:
    """`roots` take the place of the job's own, even if there are none."""
    kinds = catalog.description.reference_types
    strong = _strong(kinds)
    chosen = {number for number, kind in enumerate(kinds) if kind.name in job.references}

    # By stored type, the types that it stands for when read forwards and backwards.
    forwards = {escape(kinds[n].name): n for n in strong | chosen if not kinds[n].reverse_of}
    backwards = {escape(name): n for n in chosen if (name := kinds[n].reverse_of)}
    present = _present(catalog)
    edges = Edges(catalog.length, edges_of(catalog, present, forwards, backwards))

    def passes(name: str) -> bytearray | None:
        if not getattr(job, name):
            return None
        flags = bytearray(catalog.length)
        for node in _matching(job, name, catalog, source, since):
            flags[node] = True
        return flags

    roots = _roots(job, catalog, present, source, since) if roots is None else roots
    during, after = passes("filter_while"), passes("filter_after")
    if sample:
        # A root that the last filter takes out can still lead to others, by a chosen reference.
        roots = _sample(roots, sample, [during] if chosen else [during, after])
    expansion = expand(edges, roots, chosen, strong if job.expand_strong else (), during, after)
    return Selection(edges, kinds, expansion)


def _sample(roots: "array[int]", size: int, filters: list[bytearray | None]) -> "array[int]":
    """Spread evenly, since a source lists its items kind by kind."""
    usable = array("i", (n for n in roots if all(f is None or f[n] for f in filters)))
    size = min(size, len(usable))
    return array("i", (usable[(2 * n + 1) * len(usable) // (2 * size)] for n in range(size)))


def along_strong(catalog: Catalog, nodes: Iterable[int], *, backwards: bool = False) -> bytearray:
    """The nodes with all that they require, or `backwards`, with all that requires them."""
    kinds = catalog.description.reference_types
    names = {escape(kinds[number].name): 0 for number in _strong(kinds)}
    present = _present(catalog)
    edges = edges_of(catalog, present, {} if backwards else names, names if backwards else {})
    return expand(Edges(catalog.length, edges), nodes, {0}, ()).selected


def flags_of(catalog: Catalog, items: QuerySet[CatalogItem]) -> bytearray:
    flags, base = bytearray(catalog.length), catalog.base
    for pk in items.values_list("pk", flat=True).iterator():
        flags[pk - base] = True
    return flags


def _present(catalog: Catalog) -> bytearray:
    if catalog.shows_deleted:
        return flags_of(catalog, catalog.present_items())
    # The others are far fewer.
    absent = flags_of(catalog, catalog.all_items().exclude(catalog.presence()))
    return absent.translate(_INVERSE)


def nodes_in(flags: bytearray) -> Iterator[int]:
    return compress(count(), flags)


def _strong(kinds: Sequence[ReferenceType]) -> set[int]:
    return {number for number, kind in enumerate(kinds) if kind.strong}


def _roots(
    job: Job, catalog: Catalog, present: bytearray, source: Adapter, since: LastSuccess
) -> "array[int]":
    if job.roots:
        return _matching(job, "roots", catalog, source, since)
    if not job.root_ids:
        return array("i", nodes_in(present))
    keys = {index_key(id): id for id in job.root_ids}
    if catalog.shows_deleted:
        named = (catalog.present_items().filter(key__in=chunk) for chunk in sql.chunked(keys))
        return array("i", (node for items in named for node in _nodes(catalog, items)))
    rows = list(sql.fetch(CatalogItem, ("key", "id", "state"), "key", keys, catalog=catalog.pk))
    found = {key: pk for key, pk, state in rows if state == CatalogItem.State.PRESENT}
    # That a root has gone is a change like any other to a sync.
    known = {key for key, _, _ in rows} if job.type == Job.Type.SYNC else found
    if unknown := [repr(id) for key, id in keys.items() if key not in known]:
        example = catalog.present_items().values_list("systemid", flat=True).last()
        raise Refused(
            f"root_ids: The source has no item {', '.join(unknown[:10])}."
            + (f" Its ids look like {example!r}." if example else "")
        )
    return array("i", (found[key] - catalog.base for key in keys if key in found))


def _matching(
    job: Job, name: str, catalog: Catalog, source: Adapter, since: LastSuccess
) -> "array[int]":
    with about(name), matching(getattr(job, name), catalog, source, since) as items:
        return _nodes(catalog, items)


def _nodes(catalog: Catalog, items: QuerySet[CatalogItem]) -> "array[int]":
    base = catalog.base
    return array(
        "i", (pk - base for pk in items.order_by("pk").values_list("pk", flat=True).iterator())
    )
