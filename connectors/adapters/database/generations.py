"""The order of one call's rows, where some have to wait for others."""

from collections.abc import Collection, Iterator, Mapping


def generations(waits_for: Mapping[str, Collection[str]]) -> Iterator[list[list[str]]]:
    """Each has units that wait only for earlier generations. A unit is one id, or a cycle."""
    edges = [(first, id) for id, ids in waits_for.items() for first in ids if first in waits_for]
    if not edges:
        yield [[id] for id in waits_for]
        return
    # Imported here, since it would slow the start of every command.
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(waits_for)
    graph.add_edges_from(edges)
    units = nx.condensation(graph)
    for generation in nx.topological_generations(units):
        yield [sorted(units.nodes[unit]["members"]) for unit in generation]
