"""Phases 4 and 5: strong references within the set, the cycle resolver, and levels."""

from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from jobs.graph.edges import Adjacency, Edges, numbers

_BLOCKED = -1


@dataclass
class Ordering:
    # The selected nodes, each after all that it requires. The members of a cycle are adjacent.
    nodes: Sequence[int]
    levels: Sequence[int]
    # For each member of a cycle that stays, the cycle's lowest node.
    cycles: dict[int, int]
    requires: Adjacency


def order(
    edges: Edges, selected: Sequence[int], strong: Collection[int], weak_on_cycle: Collection[int]
) -> Ordering:
    size = edges.size
    needs = Edges(
        size,
        (
            (source, target, type)
            for source, target, type in edges
            if type in strong and selected[source] and selected[target] and source != target
        ),
    )
    levels = _levels(size, needs.sources, needs.targets)
    cycles: dict[int, int] = {}
    if _BLOCKED in levels:
        needs, cycles = _resolve_cycles(needs, levels, weak_on_cycle)
        levels = _levels_with_cycles(needs, cycles)

    # Within a level, what others wait for goes first, so that more batches can run side by side.
    awaited = bytearray(size)
    for target in needs.targets:
        awaited[target] = True
    alone = (node for node in range(size) if selected[node] and node not in cycles)
    nodes = array("i", sorted(cycles, key=lambda node: (cycles[node], node)))
    nodes.extend(alone)
    ranks = array("i", (2 * levels[node] + 1 - awaited[node] for node in nodes))
    rank_count = max(ranks, default=0) + 1
    by_rank = Adjacency(rank_count, ranks, nodes)
    nodes = numbers()
    for rank in range(rank_count):
        nodes.extend(by_rank[rank])
    return Ordering(nodes, levels, cycles, Adjacency(size, needs.sources, needs.targets))


def _levels(size: int, sources: Sequence[int], targets: Sequence[int]) -> "array[int]":
    """Peel off nodes whose targets are all gone. One on or behind a cycle stays _BLOCKED."""
    waiting = numbers(size)
    for source in sources:
        waiting[source] += 1
    dependents = Adjacency(size, targets, sources)
    levels = array("i", (_BLOCKED if count else 0 for count in waiting))
    queue = array("i", (node for node in range(size) if not waiting[node]))
    for node in queue:
        for dependent in dependents[node]:
            waiting[dependent] -= 1
            if not waiting[dependent]:
                # The queue is in order of level, so the last target to go is the highest.
                levels[dependent] = levels[node] + 1
                queue.append(dependent)
    return levels


def _resolve_cycles(
    needs: Edges, levels: Sequence[int], weak_on_cycle: Collection[int]
) -> tuple[Edges, dict[int, int]]:
    """Weaken the marked references inside cycles. Returns what is left, and the cycles in it."""
    # networkx takes far more memory than arrays, so it gets only what neither end can peel.
    backwards = _levels(needs.size, needs.targets, needs.sources)
    core = [
        (source, target, type)
        for source, target, type in needs
        if levels[target] == _BLOCKED and backwards[source] == _BLOCKED
    ]
    before = _cycles(core)

    def stays(source: int, target: int, type: int) -> bool:
        inside = source in before and before[source] == before.get(target)
        return not (inside and type in weak_on_cycle)

    remaining = Edges(needs.size, (edge for edge in needs if stays(*edge)))
    return remaining, _cycles([edge for edge in core if stays(*edge)])


def _cycles(edges: list[tuple[int, int, int]]) -> dict[int, int]:
    # Imported here, since it takes longer to load than most runs without a cycle take to compute.
    import networkx

    graph: networkx.DiGraph[int] = networkx.DiGraph()
    graph.add_edges_from(edge[:2] for edge in edges)
    cycles: dict[int, int] = {}
    for members in networkx.strongly_connected_components(graph):
        if len(members) > 1:
            cycles.update(dict.fromkeys(members, min(members)))
    return cycles


def _levels_with_cycles(needs: Edges, cycles: dict[int, int]) -> "array[int]":
    """Level each cycle as if it were one node."""
    merged = (
        (cycles.get(source, source), cycles.get(target, target), type)
        for source, target, type in needs
    )
    between = Edges(needs.size, (edge for edge in merged if edge[0] != edge[1]))
    levels = _levels(needs.size, between.sources, between.targets)
    for member, lowest in cycles.items():
        levels[member] = levels[lowest]
    return levels
