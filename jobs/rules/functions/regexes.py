import re
from functools import lru_cache, partial
from typing import Any

from jobs.rules.casting import check_size
from jobs.rules.declaring import Regex, function

matching = partial(function, group="Regular expressions")


@matching("Matches", {r"Matches('INV-2020', '^INV-\d+$')": "true"})
def matches(text: str | None, pattern: Regex) -> bool:
    """Whether the pattern is found anywhere in the text."""
    return text is not None and pattern.search(text) is not None


@matching(
    "SubStringRegex",
    {
        r"SubStringRegex('0123abc 4567 ', ' \d{4} ')": '" 4567 "',
        r"SubStringRegex('INV-42.pdf', '-(\d+)', 1)": '"42"',
    },
)
def substring_regex(text: str, pattern: Regex, group: int = 0) -> str | None:
    """Gives the first match, or this group of it. Without a match it gives null."""
    _check_group(group, pattern)
    match = pattern.search(text)
    return match[group] if match else None


@matching(
    "ReplaceStringRegex",
    {
        r"ReplaceStringRegex('A-CX-9234-B', '\w{2}-\d{4}', 'AB-0000')": '"A-AB-0000-B"',
        r"ReplaceStringRegex('Doe, Jo', '(.+), (.+)', '\2 \1')": '"Jo Doe"',
    },
)
def replace_string_regex(text: str, pattern: Regex, replacement: str = "") -> str:
    r"""Replaces every match. In the replacement, `\1` to `\9` are the groups and `\\` is one
    backslash. Any other backslash is itself."""
    parts = _template(replacement)
    _check_group(max((part for part in parts if type(part) is int), default=0), pattern)
    size = 0

    def expand(match: Any) -> str:
        nonlocal size
        texts = [part if type(part) is str else match[part] or "" for part in parts]
        size += sum(map(len, texts))
        check_size(size)
        return "".join(texts)

    return pattern.sub(expand, text)


@matching("SplitStringRegex", {r"SplitStringRegex('one-(two)-three', '(-\()|(\)-)', 2)": '"two"'})
def split_string_regex(text: str, separator: Regex, position: int) -> str | None:
    """Splits the text at each match, and gives the part at this position, or null. The first part
    is 1, and the last is -1."""
    edges = [0]

    def note(match: Any) -> str:
        if match.end() > 0 and match.start() < len(text):
            edges.extend(match.span())
        return ""

    separator.sub(note, text)
    parts = list(zip(edges[::2], [*edges[1::2], len(text)], strict=True))
    if not 1 <= abs(position) <= len(parts):
        return None
    start, end = parts[position - (position > 0)]
    return text[start:end] or None


@lru_cache(maxsize=256)
def _template(replacement: str) -> list[str | int]:
    pieces = re.split(r"\\([1-9\\])", replacement)
    return [int(p) if n % 2 and p != "\\" else p for n, p in enumerate(pieces) if p]


def _check_group(number: int, pattern: Regex) -> None:
    if not 0 <= number <= pattern.groups:
        raise ValueError(
            f"The pattern has no group {number}. Put one in brackets, or use \\\\ for a backslash."
        )
