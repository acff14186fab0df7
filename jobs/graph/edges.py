from array import array
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from itertools import accumulate, chain, compress, islice
from operator import le
from typing import Self


def numbers(length: int = 0, value: int = 0) -> "array[int]":
    return array("i", [value]) * length


class Edges:
    """Directed edges between the nodes 0 to `size` - 1, each with the number of its type."""

    def __init__(self, size: int, edges: Iterable[tuple[int, int, int]] = ()) -> None:
        self.size = size
        flat = array("i", chain.from_iterable(edges))
        self.sources, self.targets, self.types = flat[::3], flat[1::3], flat[2::3]

    def where(self, flags: bytes) -> "Edges":
        """Those whose flag is set."""
        kept = Edges(self.size)
        kept.sources.extend(compress(self.sources, flags))
        kept.targets.extend(compress(self.targets, flags))
        kept.types.extend(compress(self.types, flags))
        return kept

    def __iter__(self) -> Iterator[tuple[int, int, int]]:
        return zip(self.sources, self.targets, self.types, strict=True)


class Adjacency:
    """`values` grouped by `nodes`: `adjacency[node]` lists those of one node, in their order."""

    def __init__(self, size: int, nodes: Sequence[int], values: Iterable[int]) -> None:
        counts = numbers(size)
        for node in nodes:
            counts[node] += 1
        self._starts = array("i", accumulate(counts, initial=0))
        if all(map(le, nodes, islice(nodes, 1, None))):
            # A catalog's references usually come grouped.
            self._values = array("i", values)
            return
        self._values = numbers(len(nodes))
        free = self._starts[:]
        for node, value in zip(nodes, values, strict=True):
            self._values[free[node]] = value
            free[node] += 1

    def translated(self, table: Sequence[int]) -> Self:
        """With what `table` has at each value, in place of that value."""
        other = copy(self)
        other._values = array("i", (table[value] for value in self._values))
        return other

    def __getitem__(self, node: int) -> Sequence[int]:
        return self._values[self._starts[node] : self._starts[node + 1]]
