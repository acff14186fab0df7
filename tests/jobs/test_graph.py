import networkx
from hypothesis import given, settings
from hypothesis import strategies as st

from jobs.graph.edges import Edges
from jobs.graph.expansion import ROOT, expand
from jobs.graph.ordering import order

WEAK, STRONG, YIELDING = range(3)
SIZE = 12
nodes = st.integers(0, SIZE - 1)
graphs = st.lists(st.tuples(nodes, nodes, st.sampled_from([WEAK, STRONG, YIELDING])), max_size=30)


def digraph(members, edges):
    graph = networkx.DiGraph()
    graph.add_nodes_from(members)
    graph.add_edges_from((a, b) for a, b, _ in edges if a in members and b in members)
    return graph


@settings(max_examples=400)
@given(graphs, st.sets(nodes))
def test_levels_and_order_hold_on_random_graphs(edges, left_out):
    members = set(range(SIZE)) - left_out
    selected = [node in members for node in range(SIZE)]
    result = order(Edges(SIZE, edges), selected, {STRONG, YIELDING}, {YIELDING})

    strong = [(a, b, kind) for a, b, kind in edges if kind != WEAK and a != b and {a, b} <= members]
    before = digraph(members, strong)
    binding = [e for e in strong if e[2] == STRONG or not networkx.has_path(before, e[1], e[0])]
    after = digraph(members, binding)
    position = {node: index for index, node in enumerate(result.nodes)}

    assert sorted(result.nodes) == sorted(members)
    for unit in networkx.strongly_connected_components(after):
        outside = {b for a in unit for b in after[a]} - unit
        level = max((result.levels[b] + 1 for b in outside), default=0)
        places = sorted(position[node] for node in unit)
        assert {result.levels[node] for node in unit} == {level}
        assert all(position[b] < places[0] for b in outside)
        assert places == list(range(places[0], places[0] + len(unit)))
        assert {result.cycles.get(node) for node in unit} == {min(unit) if len(unit) > 1 else None}
    assert all(set(result.requires[node]) == set(after[node]) for node in members)
    assert [result.levels[n] for n in result.nodes] == sorted(result.levels[n] for n in members)


@settings(max_examples=300)
@given(graphs, st.sets(nodes), st.sets(nodes), st.sets(nodes))
def test_expansion_reaches_what_the_phases_say_on_random_graphs(edges, roots, pruned, dropped):
    allowed = set(range(SIZE)) - pruned
    flags = [[node not in excluded for node in range(SIZE)] for excluded in (pruned, dropped)]
    result = expand(Edges(SIZE, edges), roots, {WEAK}, {STRONG}, *flags)

    expected = roots & allowed
    for followed in (WEAK, STRONG):
        graph = digraph(allowed, [edge for edge in edges if edge[2] == followed])
        expected = expected.union(*(networkx.descendants(graph, node) for node in expected))
    assert {node for node in range(SIZE) if result.selected[node]} == expected - dropped
    for node in expected:
        edge = result.reached_by[node]
        assert node in roots if edge == ROOT else edges[edge][1] == node


def test_a_very_deep_chain_that_ends_in_a_cycle_needs_no_recursion():
    size = 100_000
    edges = [(node + 1, node, STRONG) for node in range(size - 1)] + [(0, 1, STRONG)]
    result = order(Edges(size, edges), [True] * size, {STRONG}, set())
    assert result.levels[size - 1] == size - 2
    assert result.cycles == {0: 0, 1: 0}
