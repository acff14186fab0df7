"""Reads JSON without recursion, keeping the place of each string and number."""

import re
from typing import Any

from connectors.mentions.formats.edits import Edit
from connectors.mentions.formats.escapes import JsonEscapes
from connectors.mentions.formats.keys import Leaf, put
from connectors.mentions.formats.search import NUMBER, Scan, Search

_STRING = r'"((?:[^"\\]++|\\.)*+)"'
_KEY = re.compile(rf"\s*+{_STRING}\s*+:")
_VALUE = re.compile(
    rf"[\s\ufeff]*+(?:{_STRING}|(-?[0-9][0-9.eE+-]*+)|([\[{{])|true|false|null|NaN|-?Infinity)"
)
_NEXT = re.compile(r"\s*+([,\]}]|\Z)")
_ASCII, _UNICODE = JsonEscapes(only_ascii=True), JsonEscapes(only_ascii=False)


def parse(text: str) -> list[Any] | None:
    """The text's one value in a list, with leaves for scalars. None if it is not JSON."""
    root: list[Any] = []
    holders: list[Any] = [root]
    at = 0
    while True:
        holder, key = holders[-1], None
        if isinstance(holder, dict):
            if not (key := _KEY.match(text, at)):
                return None
            at = key.end()
        if not (found := _VALUE.match(text, at)):
            return None
        value, at = _value(found), found.end()
        if key:
            put(holder, _UNICODE.unescape(key[1]), value)
        else:
            holder.append(value)
        if found[3]:
            holders.append(value)
            if not (after := _NEXT.match(text, at)) or after[1] == ",":
                continue
        while True:
            if not (after := _NEXT.match(text, at)):
                return None
            at = after.end()
            if len(holders) == 1:
                return None if after[1] else root
            if after[1] == ",":
                break
            if after[1] != ("}" if isinstance(holders.pop(), dict) else "]"):
                return None


def _value(found: re.Match[str]) -> Any:
    if found[1] is not None:
        return Leaf(_UNICODE.unescape(found[1])).at(*found.span(1), quoted=True)
    if found[2]:
        return Leaf(found[2]).at(*found.span(2), quoted=False)
    return {} if found[3] == "{" else [] if found[3] else None


def edits(
    text: str, root: list[Any], search: Search, scan: Scan, escapes: JsonEscapes | None = None
) -> list[Edit]:
    """What `scan` makes of each leaf of the parsed text."""
    escapes = escapes or (_ASCII if text.isascii() else _UNICODE)
    found = []
    for holder, place, path in search.keys.leaves(root, search.path):
        leaf = holder[place]
        if not leaf or not (inner := scan(str(leaf), search.inside(search.keys, path))):
            continue
        if leaf.quoted:
            found += escapes.escape(inner, text[leaf.start : leaf.end], leaf.start)
        else:
            new = inner[0].text
            new = new if NUMBER.fullmatch(new) else f'"{escapes.write(new, "")}"'
            found.append(Edit(leaf.start, leaf.end, new))
    return found
