"""Give a field the prose of another system, in the form that the field takes."""

import re
from html import escape

from connectors.adapters.wagtail.prose import wordpress
from connectors.adapters.wagtail.prose.parts import Losses, Paragraph, Part, Places
from connectors.adapters.wagtail.prose.reading import Reader
from connectors.adapters.wagtail.prose.writing import Blocks, Writer
from connectors.adapters.wagtail.shapes import RICH, STREAM, Shape
from connectors.errors import ItemError
from connectors.values import Value

_TAG = re.compile(r"</[a-z][a-z\d]*>|<(?:br|hr|img|p)\b[^<>]*>", re.IGNORECASE)


def convert(text: str, format: str, shape: Shape, places: Places, losses: Losses) -> Value:
    """`format` is the source attribute's. Without one, a text is HTML only if it has tags."""
    blocks = Blocks(shape) if shape.kind == STREAM else None
    if blocks and not blocks.rich and text.strip():
        raise ItemError("The StreamField has no rich text block to take its text.")
    is_html = bool(format or _TAG.search(text))
    reader = Reader(
        places,
        losses,
        autop=not wordpress.has_blocks(text) if format == "wordpress" else "<p" not in text,
        # Only what was a page's HTML before may become that.
        raw=bool(format and blocks and blocks.html),
        pictures=shape.kind in (RICH, STREAM) and "image" in shape.features,
    )
    if format == "wordpress":
        text = wordpress.expand(text, losses)
    parts = reader.read(text if is_html else escape(text))
    writer = Writer(places, losses, shape.features)
    if blocks:
        return writer.stream(parts, blocks)
    return writer.rich_text(parts) if shape.kind == RICH else _plain(parts, losses)


def _plain(parts: list[Part], losses: Losses) -> str:
    paragraphs = [part for part in parts if isinstance(part, Paragraph)]
    styles = {style for paragraph in paragraphs for style, _ in paragraph.runs}
    if any(style.href for style in styles) or len(paragraphs) < len(parts):
        losses.meaning.add("links or media")
    losses.meaning.update(f"<{tag}> (its text is kept)" for each in styles for tag in each.marks)
    if any(style.bold or style.italic for style in styles):
        losses.looks.add("bold or italic")
    return "\n\n".join(re.sub(" +", " ", paragraph.text).strip() for paragraph in paragraphs)
