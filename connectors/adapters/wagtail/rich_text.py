"""Rich text as Wagtail stores it: the ids in it, and what it says."""

import re
from collections.abc import Callable, Iterator
from html.parser import HTMLParser

# Wagtail itself reads stored rich text with patterns like these.
_ELEMENT = re.compile(
    r'<a\b(?=[^>]*\slinktype="(?P<link>[^"]*)")[^>]*>(?:(?P<text>.*?)</a>)?'
    r'|<embed\b(?=[^>]*\sembedtype="(?P<embed>[^"]*)")[^>]*>',
    re.DOTALL,
)
_ID = re.compile(r'<[^>]*?\sid="(\d{1,18})"')
_BLOCKS = {"p", "li", "blockquote", "h1", "h2", "h3", "h4", "h5", "h6"}
_STYLES = {"strong": "b", "em": "i"}


def ids_in(text: str) -> Iterator[tuple[str, int]]:
    for element in _ELEMENT.finditer(text):
        if id := _ID.match(element[0]):
            yield element["link"] or element["embed"], int(id[1])


def translate(text: str, number_of: Callable[[str, int], int | None]) -> str:
    """An embed without a new number is left out, and such a link leaves its text."""

    def respell(element: re.Match[str]) -> str:
        if not (id := _ID.match(element[0])):
            return element[0]
        inner = element["text"] and translate(element["text"], number_of)
        if (number := number_of(element["link"] or element["embed"], int(id[1]))) is None:
            return inner or ""
        tag = element[0][: element[0].index(">") + 1]
        tag = f"{tag[: id.start(1)]}{number}{tag[id.end(1) :]}"
        return tag if inner is None else f"{tag}{inner}</a>"

    return _ELEMENT.sub(respell, text)


def essence(text: str) -> object:
    """The same before and after the editor has added keys and spacers, and nested styles anew."""
    reader = _Essence()
    reader.feed(text)
    reader.close()
    return reader.stretches, "".join(reader.text).split()


class _Essence(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.text: list[str] = []
        # The characters of each stretch of one style, and each embed.
        self.stretches: list[tuple[object, str]] = []
        self._open: list[tuple[str, object]] = []
        self._is_new_block = True

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        tag = _STYLES.get(tag, tag)
        mark = (tag, frozenset(pair for pair in attrs if pair[0] != "data-block-key"))
        if tag in ("embed", "hr"):
            self.stretches.append((mark, ""))
        elif tag not in ("br", "p"):
            self._open.append((tag, mark))
        if tag in _BLOCKS or tag == "br":
            self.text.append(" ")
            self._is_new_block = True

    def handle_endtag(self, tag: str) -> None:
        if self._open and self._open[-1][0] == _STYLES.get(tag, tag):
            self._open.pop()

    def handle_data(self, data: str) -> None:
        self.text.append(data)
        if letters := "".join(data.split()):
            style = frozenset(mark for tag, mark in self._open if tag not in ("ol", "ul"))
            if not self._is_new_block and self.stretches[-1][0] == style:
                letters = self.stretches.pop()[1] + letters
            self.stretches.append((style, letters))
            self._is_new_block = False
