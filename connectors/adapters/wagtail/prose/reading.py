"""Read HTML as paragraphs, pictures and raw HTML.

It goes tag by tag and builds no tree, so that no text is lost however badly the tags nest.
"""

import re
from html.parser import HTMLParser
from itertools import count
from posixpath import basename
from typing import NamedTuple

from connectors.adapters.wagtail.prose.parts import (
    Losses,
    Paragraph,
    Part,
    Picture,
    Places,
    Raw,
    Rich,
    Style,
)
from connectors.adapters.wagtail.prose.raw import BLOCKS, VOID, Attributes, RawElement
from connectors.adapters.wagtail.prose.wordpress import MEDIUM, REUSED
from connectors.item import Item
from connectors.mentions.mention import URL

# What goes to a raw HTML block, and what becomes of it without one.
_RAW = {
    **dict.fromkeys(("blockquote", "pre", "dl", "details", "form", "math"), "its text is kept"),
    **dict.fromkeys(("iframe", "video", "audio", "object", "embed"), "now a link"),
    **dict.fromkeys(("script", "style", "svg", "canvas"), "left out"),
    "table": "each row is a paragraph",
}
_BOLD = {"b", "strong", "th", "dt", "summary", "legend"}
_ITALIC = {"i", "em", "cite", "dfn", "var", "figcaption", "blockquote", "caption"}
_MARKS = {"del", "s", "strike", "sub", "sup"}
_DECORATIVE = {"abbr", "acronym", "big", "code", "font", "ins", "kbd", "mark", "small", "tt", "u"}
_SPACE = re.compile(r"[ \t\n\r\f]+")
_URL = re.compile(r"https?://[^\s<>\"]*[^\s<>\".,;:!?)]")
_BACKGROUND = re.compile(r"""url\(\s*["']?([^"')]+)""")


class _Context(NamedTuple):
    """What an open element and those around it make of the text inside."""

    element: str = ""
    tag: str = "p"
    style: Style = Style()
    lists: tuple[tuple[str, int], ...] = ()
    item: int = 0
    format: str = "fullwidth"
    verbatim: bool = False


class Reader(HTMLParser):
    def __init__(
        self, places: Places, losses: Losses, *, autop: bool, raw: bool, pictures: bool
    ) -> None:
        """`autop` takes newlines as WordPress does. The others say what the target can hold."""
        super().__init__()
        self.places, self.losses = places, losses
        self.autop, self.takes_raw, self.takes_pictures = autop, raw, pictures
        self.parts: list[Part] = []
        self._open = [_Context()]
        self._paragraph: Paragraph | None = None
        self._raw: RawElement | None = None
        self._numbers = count(1)

    def read(self, html: str) -> list[Part]:
        # Python's parser stops at a marked section that it does not know. Browsers skip it.
        self.feed(html.replace("\r\n", "\n").replace("\0", "").replace("<![", "<! ["))
        self.close()
        self._end_raw()
        self._end_paragraph()
        return self.parts

    def handle_startendtag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.handle_starttag(tag, attrs)
        if tag not in (*VOID, MEDIUM, REUSED):
            self.handle_endtag(tag)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        attributes = {name: value or "" for name, value in attrs}
        if tag == MEDIUM:
            self._medium(attributes["id"])
        elif tag == REUSED:
            self._reused(attributes["id"])
        elif self._raw or (self.takes_raw and (tag in _RAW or _counts_itself(tag, attributes))):
            self._end_paragraph()
            self._raw = self._raw or RawElement(autop=self.autop)
            self._raw.start(tag, attributes)
            if not self._raw.open:
                self._end_raw()
        else:
            self._note_losses(tag, attributes)
            self._start(tag, attributes)

    def handle_endtag(self, tag: str) -> None:
        if self._raw:
            self._raw.end(tag)
            if not self._raw.open:
                self._end_raw()
            return
        if tag == "q":
            self._write("”")
        if tag in BLOCKS:
            self._end_paragraph()
        for depth in range(len(self._open) - 1, 0, -1):
            if self._open[depth].element == tag:
                del self._open[depth:]
                break

    def handle_data(self, data: str) -> None:
        data = _URL.sub(lambda url: self.places.url(url[0]), data)
        if self._raw:
            self._raw.text(data)
        elif self._open[-1].element == "tr" and data.isspace():
            return
        elif self._open[-1].verbatim:
            indented = re.sub(
                r"(?m)^ +| {2,}", lambda gap: "\xa0" * len(gap[0]), data.expandtabs(4)
            )
            self._write(indented)
        elif self._open[-1].element not in ("script", "style"):
            for piece in re.split(r"(\n\s*\n|\n)", data) if self.autop else [data]:
                if not self.autop or "\n" not in piece:
                    self._write(_SPACE.sub(" ", piece))
                elif piece != "\n":
                    self._end_paragraph()
                elif self._paragraph and not self._paragraph.text.rstrip(" ").endswith("\n"):
                    self._write("\n")

    def _note_losses(self, tag: str, attributes: Attributes) -> None:
        if tag in _RAW:
            self.losses.meaning.add(f"<{tag}> ({_RAW[tag]})")
        elif tag in _DECORATIVE:
            self.losses.looks.add(f"<{tag}>")
        elif _counts_itself(tag, attributes):
            self.losses.meaning.add("a list's own numbering")
        elif tag == "a" and "linktype" in attributes:
            self.losses.meaning.add("a link by another site's id (its text is kept)")
        if tag != "img" and ("style" in attributes or "align" in attributes):
            self.losses.looks.add("inline styles")
        if (tag in BLOCKS and "id" in attributes) or (tag == "a" and "name" in attributes):
            self.losses.looks.add("anchors")

    def _start(self, tag: str, attributes: Attributes) -> None:
        if tag in BLOCKS:
            self._end_paragraph()
        if tag == "img":
            self._image(attributes)
        elif tag == "br":
            self._write("\n")
        elif tag == "hr":
            self.parts.append(Rich("<hr/>"))
        elif tag == "q":
            self._write("“")
        elif "wp-block-file__button" in attributes.get("class", ""):
            self._write(" ")
        elif tag in ("td", "th") and self._paragraph:
            self._write(" | ", Style())
        elif tag in ("iframe", "video", "audio", "object", "embed", "source"):
            if url := attributes.get("src") or attributes.get("data"):
                self._link_to(url, attributes.get("title", ""))
        elif background := _BACKGROUND.search(attributes.get("style", "")):
            self._image({"src": background[1].strip()})
        if tag not in VOID:
            self._open.append(self._inside(tag, attributes))

    def _inside(self, tag: str, attributes: Attributes) -> _Context:
        around = self._open[-1]
        bold, italic, href, marks = around.style
        context = around._replace(
            element=tag,
            style=Style(
                tag in _BOLD or (bold and tag not in ("td", "dd")),
                tag in _ITALIC or italic,
                attributes.get("href", "").strip() if tag == "a" else href,
                (*marks, tag) if tag in _MARKS and tag not in marks else marks,
            ),
            format=_format(attributes, around.format),
            verbatim=around.verbatim or tag == "pre",
        )
        if tag == "figcaption":
            # A gallery is a list only in its markup.
            return context._replace(tag="p", lists=(), item=0)
        if tag in ("ul", "ol"):
            lists = (*around.lists, (tag, next(self._numbers)))
            return context._replace(tag="li", lists=lists, item=0)
        if tag == "li":
            lists = around.lists or (("ul", 0),)
            return context._replace(tag="li", lists=lists, item=next(self._numbers))
        return context._replace(tag=tag) if re.fullmatch("h[1-6]", tag) else context

    def _write(self, text: str, style: Style | None = None) -> None:
        context = self._open[-1]
        if self._paragraph is None:
            if not text.strip():
                return
            self._paragraph = Paragraph(context.tag, [], context.lists, context.item)
        self._paragraph.runs.append((style or context.style, text))

    def _end_paragraph(self) -> None:
        paragraph, self._paragraph = self._paragraph, None
        if paragraph is None:
            return
        last = self.parts[-1] if self.parts else None
        if (
            isinstance(last, Paragraph)
            and last.item
            and (last.item, last.tag) == (paragraph.item, paragraph.tag)
        ):
            last.runs += [(Style(), "\n"), *paragraph.runs]
        else:
            self.parts.append(paragraph)

    def _end_raw(self) -> None:
        if self._raw:
            self.parts.append(Raw(self._raw.html(self.places)))
            self._raw = None

    def _image(self, attributes: Attributes) -> None:
        url, alt = attributes.get("src", "").strip(), attributes.get("alt", "")
        number = re.search(r"\bwp-image-(\d+)", attributes.get("class", ""))
        # A class may be left from the site that the HTML was pasted from, so the URL comes first.
        item = self.places.item(URL, url) or (number and self.places.item("post", number[1]))
        context = self._open[-1]
        self._end_paragraph()
        if item and item.type == "image" and self.takes_pictures:
            self.parts.append(Picture(item, alt, _format(attributes, context.format)))
            linked = context.style.href and self.places.item(URL, context.style.href)
            if context.style.href and not (linked and linked.id == item.id):
                # An embed cannot be a link.
                self._link_to(context.style.href, alt)
        elif url and self.takes_raw:
            self._raw = RawElement(autop=False)
            self._raw.start("p", {})
            if context.style.href:
                self._raw.start("a", {"href": context.style.href})
            self._raw.start("img", attributes)
            self._end_raw()
        elif url:
            self.losses.meaning.add("an image that is not in Wagtail (now a link)")
            self._link_to(url, alt)

    def _medium(self, number: str) -> None:
        """The engine reports one that has not arrived."""
        if not (item := self.places.item("post", number)) or item.type not in ("image", "document"):
            return
        url, alt = _url_of(item), item.attributes.get("description") or ""
        if self._raw:
            self._raw.start("img", {"src": url, "alt": alt})
        elif item.type == "image" and self.takes_pictures:
            self._end_paragraph()
            self.parts.append(Picture(item, alt))
        else:
            self._link_to(url, item.name)

    def _reused(self, number: str) -> None:
        if not (item := self.places.item("post", number)):
            return
        self._end_paragraph()
        self.losses.looks.add("reusable blocks (it holds a copy)")
        for part in self.places.copy(item):
            if isinstance(part, Raw) and not self.takes_raw:
                reader = Reader(
                    self.places, self.losses, autop=False, raw=False, pictures=self.takes_pictures
                )
                self.parts += reader.read(part.html)
            else:
                self.parts.append(part)

    def _link_to(self, url: str, words: str) -> None:
        self._end_paragraph()
        words = words.strip() or (
            basename(url)[:80] if url.startswith("data:") else self.places.url(url)
        )
        self.parts.append(Paragraph("p", [(Style(href=url), words)]))


def _counts_itself(tag: str, attributes: Attributes) -> bool:
    return tag == "ol" and ("reversed" in attributes or attributes.get("start", "1") != "1")


def _format(attributes: Attributes, otherwise: str) -> str:
    found = re.search(r"\balign(left|right)\b", attributes.get("class", ""))
    return found[1] if found else otherwise


def _url_of(item: Item) -> str:
    return next(iter(item.addresses or {}), "")
