"""Two texts side by side, line by line, with only the lines around what differs."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from itertools import islice, zip_longest
from typing import NamedTuple

from connectors.text import escape

MOST_LINES = 100
_AROUND = 2
# Matching takes quadratic time. Lines beyond these are counted, and not matched.
_MOST_MATCHED = 1000
_WIDEST = 120
# XML and JSON often have only one line, so a long one is broken after tags and commas.
_PIECE = re.compile(rf"[^>,]{{0,{_WIDEST - 1}}}[>,]|.{{1,{_WIDEST}}}", re.S)

Piece = tuple[int, str]


class Line(NamedTuple):
    """A side that has no such line has None for its number. A gap has None on both."""

    changed: bool
    source_number: int | None = None
    source: str = ""
    target_number: int | None = None
    target: str = ""


def line_diff(source: str, target: str) -> tuple[list[Line], int]:
    """The first lines, and up to how many more differ."""
    ours, theirs = _pieces(source), _pieces(target)
    head = _alike(zip(ours, theirs, strict=False))
    tail = _alike(zip(reversed(ours[head:]), reversed(theirs[head:]), strict=False))
    start, spare = max(head - _AROUND, 0), max(tail - _AROUND, 0)
    ours, theirs = ours[start : len(ours) - spare], theirs[start : len(theirs) - spare]
    unmatched = max(len(ours), len(theirs), _MOST_MATCHED) - _MOST_MATCHED
    lines = _lines(ours[:_MOST_MATCHED], theirs[:_MOST_MATCHED])
    shown = list(islice(lines, MOST_LINES))
    return shown, sum(line.changed for line in lines) + unmatched


def _pieces(text: str) -> list[Piece]:
    return [
        (number, piece)
        for number, line in enumerate(re.findall(r".*\n|.+", text), 1)
        for piece in (_PIECE.findall(line) if len(line) > _WIDEST else [line])
    ]


def _alike(pairs: Iterator[tuple[Piece, Piece]]) -> int:
    """How many at the start are."""
    number = 0
    for (_, ours), (_, theirs) in pairs:
        if ours != theirs:
            break
        number += 1
    return number


def _lines(ours: list[Piece], theirs: list[Piece]) -> Iterator[Line]:
    matcher = SequenceMatcher(None, [text for _, text in ours], [text for _, text in theirs])
    for number, group in enumerate(matcher.get_grouped_opcodes(_AROUND)):
        if number:
            yield Line(changed=False)
        for tag, first, end, their_first, their_end in group:
            for left, right in zip_longest(ours[first:end], theirs[their_first:their_end]):
                yield Line(tag != "equal", *_shown(left), *_shown(right))


def _shown(piece: Piece | None) -> tuple[int | None, str]:
    if piece is None:
        return None, ""
    return piece[0], escape(piece[1].removesuffix("\n").replace("\r", "␍"))
