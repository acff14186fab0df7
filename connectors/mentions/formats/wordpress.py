"""WordPress's content as it is stored: HTML with blocks, shortcodes and ids in its markup."""

import re
from collections.abc import Mapping

from connectors.mentions.formats import blocks, shortcodes
from connectors.mentions.formats.edits import Edit
from connectors.mentions.formats.html import MARKUP, Html
from connectors.mentions.formats.search import ID, Search

_IMAGE = re.compile(rf"(?<!\S)wp-image-({ID})(?!\S)")
_ATTACHMENT_LINK = re.compile(rf"(?<!\S)wp-att-({ID})(?!\S)")


class WordPress(Html):
    token = re.compile(f"{MARKUP}|{shortcodes.SHORTCODE}")

    def token_edits(self, found: re.Match[str], search: Search) -> list[Edit]:
        if found["shortcode"]:
            return shortcodes.edits(found, search, self.markup)
        return super().token_edits(found, search)

    def comment(self, text: str, search: Search) -> list[Edit]:
        edits = blocks.edits(text, search, self._block_attribute)
        return super().comment(text, search) if edits is None else edits

    def _block_attribute(self, text: str, search: Search) -> list[Edit]:
        # A block converted from classic content repeats its classes here, and they must agree.
        is_class = search.path[-1] == "className"
        return _classes(text, search) if is_class else self.nested(text, search)

    def attribute(
        self, tag: str, others: Mapping[str, str], name: str, value: str, search: Search
    ) -> list[Edit]:
        if name in ("class", "rel"):
            return _classes(value, search)
        if name in ("id", "aria-describedby") and "attachment" in value:
            return search.ids(value, "post", True, shortcodes.ATTACHMENT)
        if name in ("data-id", "data-attachment-id") and value.isdigit():
            if tag == "img":
                return search.ids(value, "post", True)
            if tag == "a" and (kind := blocks.LINK_KINDS.get(others.get("data-type", ""))):
                return search.ids(value, kind, False)
        return super().attribute(tag, others, name, value, search)


def _classes(text: str, search: Search) -> list[Edit]:
    if "wp-image-" not in text and "wp-att-" not in text:
        return []
    images = search.ids(text, "post", True, _IMAGE)
    return images + search.ids(text, "post", False, _ATTACHMENT_LINK)
