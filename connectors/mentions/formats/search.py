"""The state of one search for mentions, which turns each new spelling into an edit."""

import re
from collections.abc import Callable
from typing import NamedTuple
from urllib.parse import quote

from connectors.mentions.formats.edits import Edit
from connectors.mentions.formats.keys import NO_KEYS, Keys, Path
from connectors.mentions.mention import Mention, Respell

ID = "[1-9][0-9]{0,19}"
# What can be written as a number in JSON and PHP.
NUMBER = re.compile("0|[1-9][0-9]{0,17}")
_LISTED = re.compile(rf"(?<![\w.-])({ID})(?![\w.-])")


class Search(NamedTuple):
    respell: Respell
    keys: Keys = NO_KEYS
    path: Path = ()
    # How many texts this one is nested in.
    depth: int = 0

    def inside(self, keys: Keys = NO_KEYS, path: Path = ()) -> "Search":
        return Search(self.respell, keys, path, self.depth + 1)

    def mention(
        self, mention: Mention, start: int = 0, escape: Callable[[str], str] = str
    ) -> list[Edit]:
        new = self.respell(mention)
        if not new or new == mention.value:
            return []
        return [Edit(start, start + len(mention.value), escape(new))]

    def ids(
        self, text: str, kind: str, embedded: bool, pattern: re.Pattern[str] = _LISTED
    ) -> list[Edit]:
        """Of each id that is the pattern's first group. By default, those of a list."""
        edits = []
        for found in pattern.finditer(text):
            escape = str if found[1] == text else _as_word
            edits += self.mention(Mention(kind, found[1], embedded), found.start(1), escape)
        return edits


def _as_word(new: str) -> str:
    return quote(new, safe="", errors="replace")


# Gives the edits of a text.
Scan = Callable[[str, Search], list[Edit]]
