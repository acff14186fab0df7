"""Phases 1 to 3: from the roots to the set of items."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from jobs.graph.edges import Adjacency, Edges, numbers

ROOT = -1


@dataclass
class Expansion:
    selected: bytearray
    # For each node, the index of the edge that first reached it, or ROOT.
    reached_by: Sequence[int]


def expand(
    edges: Edges,
    roots: Iterable[int],
    chosen: Collection[int],
    strong: Collection[int],
    passes_while: Sequence[int] | None = None,
    passes_after: Sequence[int] | None = None,
) -> Expansion:
    """Follow the `chosen` types from the roots, then the `strong` types from all that gave.

    A node that fails `passes_while` is not entered, so what lies only behind it stays out. One
    that fails `passes_after` is taken out alone, at the end.
    """
    selected = bytearray(edges.size)
    reached_by = numbers(edges.size, ROOT)
    queue = numbers()
    for root in roots:
        if not selected[root] and (passes_while is None or passes_while[root]):
            selected[root] = True
            queue.append(root)

    phases = [types for types in (chosen, strong) if types and len(queue) < edges.size]
    if phases:
        outgoing = Adjacency(edges.size, edges.sources, range(len(edges.sources)))
    for followed in phases:
        # The queue grows while it is walked, so each node is reached by a shortest path.
        for node in queue:
            for edge in outgoing[node]:
                target = edges.targets[edge]
                if selected[target] or edges.types[edge] not in followed:
                    continue
                if passes_while is None or passes_while[target]:
                    selected[target] = True
                    reached_by[target] = edge
                    queue.append(target)

    if passes_after is not None:
        for node in queue:
            selected[node] = passes_after[node]
    return Expansion(selected, reached_by)
