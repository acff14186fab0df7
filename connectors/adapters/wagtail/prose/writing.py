"""Write paragraphs, pictures and raw HTML as rich text, or as the blocks of a stream."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from itertools import groupby

from connectors.adapters.wagtail import shapes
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
from connectors.adapters.wagtail.schema import split
from connectors.adapters.wagtail.shapes import Shape
from connectors.values import Value

# Wagtail takes no others, and drops the link without a word.
_FOREIGN_SCHEME = re.compile(r"(?!https?:|ftp:|mailto:|tel:)[a-z][\w+.-]*:", re.IGNORECASE)
_BARE_URL = re.compile(r"https?://\S+")
# An embed that Wagtail cannot resolve shows nothing, so only these become one.
_VIDEO = re.compile(r"https?://(www\.)?(youtube\.com/watch\?|youtu\.be/|vimeo\.com/\d)")


class Blocks:
    """The blocks of a stream that prose can go into, each by its name or None."""

    def __init__(self, stream: Shape) -> None:
        self.shapes = stream.parts
        self.rich, self.html, self.heading = map(
            self._first, (shapes.RICH, shapes.HTML, shapes.HEADING)
        )
        # An ImageBlock keeps the alt text, and a chooser does not.
        images = [name for name, shape in self.shapes.items() if shape.is_image_block]
        images += [name for name, shape in self.shapes.items() if shape.to == "image"]
        self.image = next(iter(images), None)

    def _first(self, kind: str) -> str | None:
        return next((name for name, shape in self.shapes.items() if shape.kind == kind), None)


class Writer:
    def __init__(self, places: Places, losses: Losses, features: frozenset[str]) -> None:
        self.places, self.losses, self.features = places, losses, features

    def stream(self, parts: Sequence[Part], blocks: Blocks) -> list[Value]:
        written: list[Value] = []
        pairs = ((self._own_block(part, blocks), part) for part in parts)
        for is_rich, group in groupby(pairs, lambda pair: pair[0] is None):
            if not is_rich:
                written += [block for block, _ in group]
            elif text := self.rich_text([part for _, part in group]):
                written.append({"type": blocks.rich, "value": text})
        return written

    def _own_block(self, part: Part, blocks: Blocks) -> dict[str, Value] | None:
        if isinstance(part, Raw):
            return {"type": blocks.html, "value": part.html}
        if isinstance(part, Paragraph) and blocks.html and part.tag != "li" and part.has_marks:
            text = self._inline(part, raw=True)
            tag = "p" if part.tag == "p" else self._heading(part.tag)
            return {"type": blocks.html, "value": f"<{tag}>{text}</{tag}>"}
        if isinstance(part, Paragraph) and blocks.heading and part.tag in ("h1", "h2"):
            plain = not any(style.href for style, _ in part.runs)
            return {"type": blocks.heading, "value": " ".join(part.text.split())} if plain else None
        if not (isinstance(part, Picture) and blocks.image and part.format == "fullwidth"):
            return None
        number, alt = split(part.image.id)[1], part.alt.strip()
        if blocks.shapes[blocks.image].is_image_block:
            return {
                "type": blocks.image,
                "value": {"image": number, "alt_text": alt, "decorative": not alt},
            }
        shown = part.image.attributes.get("description") or part.image.name
        return {"type": blocks.image, "value": number} if alt in ("", shown) else None

    def rich_text(self, parts: Iterable[Part]) -> str:
        pieces: list[str] = []
        lists: list[tuple[str, int]] = []
        for part in parts:
            listed = isinstance(part, Paragraph) and self._is_listed(part)
            wanted = list(part.lists) if isinstance(part, Paragraph) and listed else []
            while lists != wanted[: len(lists)]:
                pieces.append(f"</li></{lists.pop()[0]}>")
            if listed and lists == wanted:
                pieces.append("</li><li>")
            for opened in wanted[len(lists) :]:
                lists.append(opened)
                pieces.append(f"<{opened[0]}><li>")
            pieces.append(
                self._inline(part) if isinstance(part, Paragraph) and listed else self._block(part)
            )
        return "".join([*pieces, *(f"</li></{tag}>" for tag, _ in reversed(lists))])

    def _is_listed(self, paragraph: Paragraph) -> bool:
        return paragraph.tag == "li" and all(tag in self.features for tag, _ in paragraph.lists)

    def _block(self, part: Part) -> str:
        if isinstance(part, Picture):
            number, alt = split(part.image.id)[1], escape(part.alt)
            return f'<embed alt="{alt}" embedtype="image" format="{part.format}" id="{number}"/>'
        if not isinstance(part, Paragraph):
            assert isinstance(part, Rich)
            return part.text
        if (
            _BARE_URL.fullmatch(url := part.text.strip())
            and part.tag == "p"
            and not part.runs[0][0].href
        ):
            # WordPress embeds a URL that stands alone.
            if "embed" in self.features and _VIDEO.match(url):
                return f'<embed embedtype="media" url="{escape(url)}"/>'
            self.losses.looks.add("embeds (now links)")
            part = Paragraph("p", [(Style(href=url), url)])
        if part.tag == "li":
            self.losses.looks.add("lists")
            return f"<p>• {self._inline(part)}</p>"
        tag = "p" if part.tag == "p" else self._heading(part.tag)
        return f"<{tag}>{self._inline(part)}</{tag}>"

    def _heading(self, tag: str) -> str:
        allowed = [level for level in range(1, 7) if f"h{level}" in self.features]
        nearest = min(allowed, key=lambda level: abs(level - int(tag[1])), default=None)
        chosen = f"h{nearest}" if nearest else "p"
        if chosen != tag:
            self.losses.looks.add(f"<{tag}> (now <{chosen}>)")
        return chosen

    def _inline(self, paragraph: Paragraph, *, raw: bool = False) -> str:
        pieces = []
        for href, runs in groupby(_trimmed(paragraph.runs), lambda run: run[0].href):
            text = "".join(self._styled(style, text, raw) for style, text in runs)
            attributes = href and text.strip() and self._link(href, raw)
            pieces.append(f"<a {attributes}>{text}</a>" if attributes else text)
        return "".join(pieces)

    def _styled(self, style: Style, text: str, raw: bool) -> str:
        text = escape(text, quote=False).replace("\n", "<br/>")
        for mark in style.marks:
            if raw:
                text = f"<{mark}>{text}</{mark}>"
            else:
                self.losses.meaning.add(f"<{mark}> (its text is kept)")
        for wanted, feature, tag in ((style.italic, "italic", "i"), (style.bold, "bold", "b")):
            if wanted and feature in self.features:
                text = f"<{tag}>{text}</{tag}>"
            elif wanted:
                self.losses.looks.add(feature)
        return text

    def _link(self, href: str, raw: bool) -> str:
        if not raw and (item := self.places.link(href)):
            kind, number = split(item.id)
            if ("link" if kind == "page" else "document-link") in self.features:
                return f'id="{number}" linktype="{kind}"'
        if "link" not in self.features or _FOREIGN_SCHEME.match(href):
            self.losses.meaning.add(f"a link to {href[:60]} (its text is kept)")
            return ""
        return f'href="{escape(self.places.url(href))}"'


def _trimmed(runs: Sequence[tuple[Style, str]]) -> Iterator[tuple[Style, str]]:
    filled = [at for at, (_, text) in enumerate(runs) if text.strip()]
    for at in range(filled[0], filled[-1] + 1):
        style, text = runs[at]
        text = text.lstrip(" \n") if at == filled[0] else text
        yield style, text.rstrip() if at == filled[-1] else text
