"""Reads serialized PHP without recursion or objects, keeping the place of each scalar."""

import re
from typing import Any

from connectors.mentions.formats.edits import Edit, moved, splice
from connectors.mentions.formats.keys import Leaf, put
from connectors.mentions.formats.search import NUMBER, Scan, Search

START = re.compile(r'\s*+(?=a:[0-9]++:\{|[sOCE]:[0-9]++:\\?"|i:[0-9]++;)')
_SIZE = "([0-9]{1,12})"
_TOKEN = re.compile(rf'([sOCE]):{_SIZE}:"|i:([+-]?[0-9]++);|a:{_SIZE}:\{{|[bdrR]:[^;]{{1,400}};|N;')
_MEMBERS = re.compile(rf'":{_SIZE}:\{{')


class _Damaged(Exception):
    pass


def parse(text: str, at: int) -> list[Any] | None:
    """The value that starts there in a list, with leaves for scalars. None if it is damaged."""
    try:
        root, members, at = _token(text, at)
        # The arrays that are open, and how many members each still lacks.
        holders, lacking = ([root], [members]) if isinstance(root, dict) else ([], [])
        while holders:
            if not lacking[-1]:
                at = _past("}", text, at)
                del holders[-1], lacking[-1]
                continue
            lacking[-1] -= 1
            key, _, at = _token(text, at)
            if not isinstance(key, Leaf):
                return None
            value, members, at = _token(text, at)
            # The name of a private property follows that of its class and a NUL.
            put(holders[-1], key.rpartition("\0")[2], value)
            if isinstance(value, dict):
                holders.append(value)
                lacking.append(members)
    except _Damaged:
        return None
    return [root]


def _token(text: str, at: int) -> tuple[Any, int, int]:
    """A value, the number of its members, which follow, and the token's end."""
    if not (found := _TOKEN.match(text, at)):
        raise _Damaged
    letter, size, number, members = found.groups()
    start = found.end()
    if number:
        return Leaf(number).at(at, start, quoted=False), 0, start
    if not letter:
        return {} if members else None, int(members or 0), start
    end = _after_bytes(int(size), text, start)
    if letter in "sE":
        leaf = Leaf(text[start:end]).at(at, end, quoted=True) if letter == "s" else None
        return leaf, 0, _past('";', text, end)
    if not (found := _MEMBERS.match(text, end)):
        raise _Damaged
    if letter == "O":
        return {}, int(found[1]), found.end()
    # Only the class knows the form of what it wrote itself.
    return None, 0, _past("}", text, _after_bytes(int(found[1]), text, found.end()))


def _past(expected: str, text: str, at: int) -> int:
    if not text.startswith(expected, at):
        raise _Damaged
    return at + len(expected)


def _after_bytes(size: int, text: str, start: int) -> int:
    part = _bytes(text[start : start + size])[:size].decode(errors="ignore")
    if len(_bytes(part)) != size:
        raise _Damaged
    return start + len(part)


def _bytes(text: str) -> bytes:
    # A surrogate stands for one byte that is not UTF-8, and its replacement is one byte too.
    return text.encode(errors="replace")


def edits(root: list[Any], search: Search, scan: Scan) -> list[Edit]:
    """What `scan` makes of each leaf of a parsed text, and the lengths that follow from it."""
    found = []
    for holder, place, path in search.keys.leaves(root, search.path):
        leaf = holder[place]
        if not leaf or not (inner := scan(str(leaf), search.inside(search.keys, path))):
            continue
        new = splice(leaf, inner)
        size = len(_bytes(new))
        if leaf.quoted:
            start = leaf.end - len(leaf)
            found.append(Edit(leaf.start + len("s:"), start - len(':"'), str(size)))
            found += moved(inner, start)
        else:
            spelt = f"i:{new};" if NUMBER.fullmatch(new) else f's:{size}:"{new}";'
            found.append(Edit(leaf.start, leaf.end, spelt))
    return found
