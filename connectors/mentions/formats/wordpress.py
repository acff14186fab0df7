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
        edits = blocks.edits(text, search, self.nested)
        return super().comment(text, search) if edits is None else edits

    def attribute(
        self, tag: str, others: Mapping[str, str], name: str, value: str, search: Search
    ) -> list[Edit]:
        if name in ("class", "rel"):
            if "wp-image-" not in value and "wp-att-" not in value:
                return []
            images = search.ids(value, "post", True, _IMAGE)
            return images + search.ids(value, "post", False, _ATTACHMENT_LINK)
        if name in ("id", "aria-describedby") and "attachment" in value:
            return search.ids(value, "post", True, shortcodes.ATTACHMENT)
        if name in ("data-id", "data-attachment-id") and value.isdigit():
            if tag == "img":
                return search.ids(value, "post", True)
            if tag == "a" and (kind := blocks.LINK_KINDS.get(others.get("data-type", ""))):
                return search.ids(value, kind, False)
        return super().attribute(tag, others, name, value, search)
