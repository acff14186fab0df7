"""The data in a server's replies, which imaplib leaves as lines and literals."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

_TOKEN = re.compile(rb'([()])|"((?:[^"\\]|\\.)*)"|(BODY\[HEADER\.FIELDS [^]]*]|[^ ()]+)', re.I)
_ESCAPE = re.compile(rb"\\(.)")


def parse(parts: Iterable[bytes | tuple[bytes, bytes] | None]) -> Iterator[list[Any]]:
    """Each reply as a list of bytes, None for NIL, and further lists."""
    lists: list[list[Any]] = [[]]
    for part in parts:
        if isinstance(part, tuple):
            # The line ends with the literal's length, and goes on in the next part.
            _add_tokens(part[0].rpartition(b"{")[0], lists)
            lists[-1].append(part[1])
        elif part is not None:
            _add_tokens(part, lists)
            yield lists[0]
            lists = [[]]


def _add_tokens(line: bytes, lists: list[list[Any]]) -> None:
    for bracket, quoted, atom in _TOKEN.findall(line):
        if bracket == b"(":
            lists[-1].append(inner := list[Any]())
            lists.append(inner)
        elif bracket:
            lists.pop()
        elif atom:
            lists[-1].append(None if atom == b"NIL" else atom)
        else:
            lists[-1].append(_ESCAPE.sub(rb"\1", quoted))
