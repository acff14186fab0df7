"""Which of the rows that are to be deleted have to stay."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from connectors.errors import Orphaned


def still_needed(
    going: Collection[str], references: Iterable[tuple[str, str]]
) -> dict[str, list[str]]:
    """Those that a staying row refers to, each with its first few referrers."""
    needed: dict[str, list[str]] = defaultdict(list)
    among: dict[str, set[str]] = defaultdict(set)
    for id, to in references if going else ():
        if to not in going or to == id:
            continue
        if id in going:
            among[id].add(to)
        elif id not in needed[to] and len(needed[to]) < Orphaned.MOST:
            needed[to].append(id)
    staying = list(needed)
    while staying:
        for to in among[id := staying.pop()]:
            if to not in needed:
                staying.append(to)
            needed[to].append(id)
    return needed
