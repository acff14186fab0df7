"""Gather an element that rich text cannot hold, as HTML that is safe to put between others."""

import re
from html import escape

from connectors.adapters.wagtail.prose.parts import Places
from connectors.mentions.formats import FORMATS
from connectors.mentions.mention import URL, Mention

Attributes = dict[str, str]

VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param"}
VOID |= {"source", "track", "wbr"}
BLOCKS = {
    *("address", "article", "aside", "blockquote", "caption", "center", "dd", "details", "div"),
    *("dl", "dt", "fieldset", "figcaption", "figure", "footer", "form", "h1", "h2", "h3", "h4"),
    *("h5", "h6", "header", "hr", "legend", "li", "main", "nav", "ol", "option", "p", "pre"),
    *("section", "summary", "table", "tbody", "tfoot", "thead", "tr", "ul"),
}
_VERBATIM = frozenset({"pre", "script", "style", "textarea", "svg", "math", "select"})
# Stands for a newline that WordPress would show as a line break, unless a block is next to it.
_NEWLINE = "\0"
_EDGE = rf"</?(?:{'|'.join(sorted(BLOCKS))}|td|th|col|colgroup|source|track|param|br)\b[^>]*>"
_AT_AN_EDGE = re.compile(rf"[\0 \t]*({_EDGE})[\0 \t]*")


class RawElement:
    def __init__(self, *, autop: bool) -> None:
        self.open: list[str] = []
        self._autop = autop
        self._pieces: list[str] = []

    def start(self, tag: str, attributes: Attributes) -> None:
        spelt = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
        self._pieces.append(f"<{tag}{spelt}>")
        if tag not in VOID:
            self.open.append(tag)

    def end(self, tag: str) -> None:
        while tag in self.open:
            self._pieces.append(f"</{(closed := self.open.pop())}>")
            if closed == tag:
                return

    def text(self, text: str) -> None:
        if self.open[-1] not in ("script", "style"):
            text = escape(text, quote=False)
        breaks = self._autop and _VERBATIM.isdisjoint(self.open)
        self._pieces.append(
            re.sub(r"\n\s*\n", "\n\n", text).replace("\n", _NEWLINE) if breaks else text
        )

    def html(self, places: Places) -> str:
        while self.open:
            self.end(self.open[-1])
        html = "".join(self._pieces)
        if _NEWLINE in html:
            html = _AT_AN_EDGE.sub(r"\1", html).replace(_NEWLINE, "<br>")

        def respell(mention: Mention) -> str | None:
            return places.url(mention.value) if mention.kind == URL else None

        return str(FORMATS["html"]().rewrite(html, respell))
