"""Which row is the header, and what its columns are called."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from itertools import pairwise, zip_longest

from connectors.tables.cells import Row, as_text, is_blank

# The header is among this many rows that are not empty.
MOST_ABOVE = 30
_FIGURES = re.compile(r"[-+\d\s.,:/]+")


def tidy(name: str) -> str:
    return " ".join(name.replace("\ufeff", "").split())


@lru_cache(maxsize=1024)
def fold(name: str) -> str:
    """The same for all spellings of a name that differ in case, spaces or Unicode form."""
    return unicodedata.normalize("NFC", "".join(tidy(name).casefold().split()))


def distinct(names: Iterable[str], taken: Iterable[str] = ()) -> list[str]:
    """A name that comes again gets a number: Name, Name (2)."""
    names = list(names)
    seen, given = set(map(fold, taken)), set(map(fold, names))
    result = []
    for name in names:
        candidate, number = name, 1
        while fold(candidate) in seen or (number > 1 and fold(candidate) in given):
            number += 1
            candidate = f"{name} ({number})"
        seen.add(fold(candidate))
        result.append(candidate)
    return result


def spelt(name: str, header: Collection[str]) -> str | None:
    """The name as the header spells it."""
    if name in header:
        return name
    return next((each for each in header if fold(each) == fold(name)), None)


def matches(row: Row, expected: Sequence[str]) -> int:
    return len(set(map(fold, expected)) & {fold(as_text(cell)) for cell in row.cells})


def find(rows: Sequence[Row], expected: Sequence[str]) -> int:
    """The header's index among a table's first rows that are not empty."""
    by_shape = _below_titles(rows[: 2 * MOST_ABOVE])
    if not expected:
        return by_shape
    scores = [matches(row, expected) for row in rows[:MOST_ABOVE]]
    # Further down, a name or two may be data.
    if not any(scores[: by_shape + 1]) and len(set(map(fold, expected))) in scores:
        return scores.index(max(scores))
    best = max(scores[: by_shape + 1])
    return by_shape if scores[by_shape] == best else scores.index(best)


def may_be_title(rows: Sequence[Row]) -> bool:
    """Whether a table's first row is set apart from one that could be its header just as well."""
    if len(rows) < 3 or rows[1].number - rows[0].number == 1 or rows[2].number - rows[1].number > 1:
        return False
    return len(rows[1].cells) > 1 and not any(map(is_blank, rows[1].cells)) and _is_words(rows[1])


def _is_words(row: Row) -> bool:
    return not any(_FIGURES.fullmatch(as_text(cell)) for cell in row.cells if not is_blank(cell))


def _is_above_header(rows: Sequence[Row], texts: list[list[str]], index: int) -> bool:
    """For a title of several cells: `Department:, Finance`, or one above names for figures."""
    widest = max(map(len, texts))
    labels = [cells[0].rstrip().endswith(":") for cells in texts]
    later = range(index + 1, len(rows) - 1)
    below = next((n for n in later if len(texts[n]) == widest and not labels[n]), None)
    if below is None or not _is_words(rows[below]):
        return False
    if labels[index] and not texts[index][-1].rstrip().endswith(":"):
        return True
    set_apart = rows[below].number - rows[below - 1].number > 1
    if below > index + 1 or not (set_apart or len(texts[index]) < widest):
        return False
    columns = zip_longest(*(row.cells for row in rows[below:]))
    filled = ([as_text(c) for c in cells if not is_blank(c)] for name, *cells in columns if name)
    return any(cells and all(map(_FIGURES.fullmatch, cells)) for cells in filled)


def _below_titles(rows: Sequence[Row]) -> int:
    texts = [[as_text(cell) for cell in row.cells if not is_blank(cell)] for row in rows]
    widths = list(map(len, texts))
    widest = max(widths)
    gaps = [b.number - a.number > 1 for a, b in pairwise(rows)] + [False]
    first_wide = widths.index(widest)

    def is_title(index: int) -> bool:
        if widths[index] > 1 and _is_above_header(rows, texts, index):
            return True
        if widths[index] == widest:
            return False
        if widths[index] == 1:
            # A header may leave its first column unnamed.
            return widest > 2 or gaps[index] or not is_blank(rows[index].cells[0])
        set_apart = any(gaps[index:first_wide]) and not gaps[first_wide]
        return set_apart or 2 * widths[index] <= widest or texts[index][0].rstrip().endswith(":")

    index = next(index for index in range(len(rows)) if not is_title(index))
    if not index or index >= MOST_ABOVE:
        return 0
    if not _is_words(rows[index]) and max(widths[:index]) > 1:
        return next(above for above in range(index) if widths[above] > 1)
    # One column, with a remark beside some of its cells.
    if index + 1 < len(rows) and max(widths[index + 1 :]) == 1 and not gaps[index - 1]:
        return 0
    return index
