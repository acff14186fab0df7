"""Phases 4 and 5: strong references within the set, the cycle resolver, and levels."""

from array import array
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from operator import ne

from jobs.graph.edges import Adjacency, Edges, numbers

_UNSEEN, _BLOCKED = -1, 2**31 - 1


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
    needs = _binding(edges, selected, strong)
    requires = Adjacency(size, needs.sources, needs.targets)
    levels = _levels(size, requires)
    cycles: dict[int, int] = {}
    if _BLOCKED in levels:
        needs, cycles = _resolve_cycles(needs, levels, weak_on_cycle)
        requires = Adjacency(size, needs.sources, needs.targets)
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
    return Ordering(nodes, levels, cycles, requires)


def _binding(edges: Edges, selected: Sequence[int], strong: Collection[int]) -> Edges:
    """The strong references between two selected nodes. In a whole copy, that is often all."""
    whole = all(selected) and {*edges.types} <= {*strong}
    if whole and all(map(ne, edges.sources, edges.targets)):
        return edges
    return edges.where(
        bytes(
            type in strong and selected[source] and selected[target] and source != target
            for source, target, type in edges
        )
    )


def _levels(size: int, requires: Adjacency) -> "array[int]":
    """Depth first. A node on a cycle, or one that leads to a cycle, stays _BLOCKED."""
    levels, stack = numbers(size, _UNSEEN), []
    for root in range(size):
        if levels[root] == _UNSEEN:
            stack.append(root)
        while stack:
            node, highest, ready = stack[-1], -1, True
            # Until it has its level, whatever comes back to it has found a cycle.
            levels[node] = _BLOCKED
            for target in requires[node]:
                level = levels[target]
                if level == _UNSEEN:
                    stack.append(target)
                    ready = False
                elif level > highest:
                    highest = level
            if ready:
                stack.pop()
                if highest != _BLOCKED:
                    levels[node] = highest + 1
    return levels


def _resolve_cycles(
    needs: Edges, levels: Sequence[int], weak_on_cycle: Collection[int]
) -> tuple[Edges, dict[int, int]]:
    """Weaken the marked references inside cycles. Returns what is left, and the cycles in it."""
    # networkx takes far more memory than arrays, so it gets only what lies between cycles.
    backwards = _levels(needs.size, Adjacency(needs.size, needs.targets, needs.sources))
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
    levels = _levels(needs.size, Adjacency(needs.size, between.sources, between.targets))
    for member, lowest in cycles.items():
        levels[member] = levels[lowest]
    return levels
