"""Ways to escape text. Each is read through, and a new value follows the old one's style."""

import html
import json
import re
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections.abc import Callable
from html.entities import html5
from urllib.parse import quote

from connectors.mentions.formats.edits import Edit


class Escapes(ABC):
    # What each escape starts with, and the whole of one.
    mark: str
    pattern: re.Pattern[str]

    @abstractmethod
    def read(self, escape: re.Match[str]) -> str:
        """The character that an escape stands for."""

    @abstractmethod
    def write(self, new: str, old: str) -> str:
        """`new`, escaped to take the place of the escaped `old`."""

    def unescape(self, raw: str) -> str:
        return self.pattern.sub(self.read, raw) if self.mark in raw else raw

    def escape(self, edits: list[Edit], raw: str, offset: int = 0) -> list[Edit]:
        """Edits of `unescape(raw)`, as edits of the text in which `raw` starts at `offset`."""
        if not edits:
            return edits
        # From each of these places in the unescaped text on, the raw text is so much longer.
        places, longer = [0], [0]
        for escape in self.pattern.finditer(raw):
            longer.append(longer[-1] + len(escape[0]) - len(self.read(escape)))
            places.append(escape.end() - longer[-1])
        escaped = []
        for edit in edits:
            start, end = (at + longer[bisect_right(places, at) - 1] for at in edit[:2])
            escaped.append(
                Edit(offset + start, offset + end, self.write(edit.text, raw[start:end]))
            )
        return escaped

    def through(self, raw: str, scan: Callable[[str], list[Edit]], offset: int = 0) -> list[Edit]:
        return self.escape(scan(self.unescape(raw)), raw, offset)

    def _style(self, old: str) -> dict[str, str]:
        """The escape of each character that `old` only has escaped."""
        plain = set(self.pattern.sub("", old))
        spellings = {self.read(escape): escape[0] for escape in self.pattern.finditer(old)}
        return {each: escape for each, escape in spellings.items() if each not in plain}


class Entities(Escapes):
    mark = "&"
    # Only with the semicolon, as `?a=1&copy=2` is no copyright sign.
    pattern = re.compile(r"&(#[0-9]{1,8};|#[xX][0-9a-fA-F]{1,8};|[A-Za-z][A-Za-z0-9]{1,31};)")

    def __init__(self, unsafe: str = "", *, surely_html: bool = True) -> None:
        named = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;"}
        self._needed = {each: named.get(each, f"&#{ord(each)};") for each in "&<>" + unsafe}
        self._surely_html = surely_html

    def read(self, escape: re.Match[str]) -> str:
        found = html.unescape(escape[0]) if escape[1][0] == "#" else html5.get(escape[1], "")
        return found if len(found) == 1 else escape[0]

    def write(self, new: str, old: str) -> str:
        style = self._style(old)
        spellings = self._needed | style
        bare = "&" not in style and ("&" in old or not self._surely_html)
        if bare and not self.pattern.search(new + ";"):
            del spellings["&"]
        return "".join(spellings.get(each, each) for each in new)


class JsonEscapes(Escapes):
    mark = "\\"
    pattern = re.compile(
        r'\\(?:["\\/bfnrt]|u(?i:d[89ab][0-9a-f]{2})\\u(?i:d[c-f][0-9a-f]{2})|u[0-9a-fA-F]{4})'
    )
    _short = dict(zip('"\\/bfnrt', '"\\/\b\f\n\r\t', strict=True))

    def __init__(self, *, only_ascii: bool) -> None:
        self._only_ascii = only_ascii

    def read(self, escape: re.Match[str]) -> str:
        return self._short.get(escape[0][1]) or json.loads(f'"{escape[0]}"')

    def write(self, new: str, old: str) -> str:
        style = self._style(old)
        only_ascii = self._only_ascii or not "".join(style).isascii()
        return "".join(
            style.get(each) or json.dumps(each, ensure_ascii=only_ascii)[1:-1] for each in new
        )


class CssEscapes(Escapes):
    mark = "\\"
    pattern = re.compile(r"\\(?:([0-9a-fA-F]{1,6}) ?|(.))")

    def __init__(self, unsafe: str) -> None:
        self._unsafe = re.compile(rf"[\x00-\x1f\\<>{unsafe}]")

    def read(self, escape: re.Match[str]) -> str:
        return escape[2] or chr(min(int(escape[1], 16), 0x10FFFF))

    def write(self, new: str, old: str) -> str:
        style = self._style(old)
        return "".join(style.get(each) or percent_encode(self._unsafe, each) for each in new)


def percent_encode(unsafe: re.Pattern[str], url: str) -> str:
    """For places that have no escapes of their own."""
    return unsafe.sub(lambda found: quote(found[0], safe="").replace("-", "%2D"), url)
