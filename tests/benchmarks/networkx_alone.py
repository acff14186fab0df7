"""Level a graph in memory. Takes a file of edges as pairs of numbers, and one for the levels."""

import os
import sys
from array import array
from pathlib import Path

import networkx

ends = array("i", Path(sys.argv[1]).read_bytes())
graph = networkx.DiGraph()
graph.add_edges_from(zip(ends[::2], ends[1::2], strict=True))
levels = array("i", [0]) * len(graph)
for level, nodes in enumerate(networkx.topological_generations(graph)):
    for node in nodes:
        levels[node] = level
Path(sys.argv[2]).write_bytes(levels)
# Freeing the graph takes seconds, and is no part of levelling it.
os._exit(0)
