"""The attributes of WordPress's blocks, which are JSON in a comment."""

import re
from typing import Any

from connectors.mentions.formats import json_text
from connectors.mentions.formats.edits import Edit, moved
from connectors.mentions.formats.escapes import JsonEscapes
from connectors.mentions.formats.keys import Keys
from connectors.mentions.formats.search import Scan, Search
from connectors.mentions.mention import URL

# Each path starts with the block's name, so that an `id` of any other block or level is no id.
_EMBEDDED = {
    "wp:audio.id": "post",
    "wp:block.ref": "post",
    "wp:cover.id": "post",
    "wp:cover-image.id": "post",
    "wp:embed.url": URL,
    "wp:file.id": "post",
    "wp:gallery.ids": "post",
    "wp:gallery.images.id": "post",
    "wp:image.id": "post",
    "wp:media-text.mediaId": "post",
    "wp:navigation.navigationMenuId": "post",
    "wp:navigation.ref": "post",
    "wp:video.id": "post",
    "wp:video.tracks.id": "post",
    "style.background.backgroundImage.id": "post",
}
_LINKED = {
    "wp:avatar.userId": "user",
    "wp:latest-posts.categories": "term",
    "wp:latest-posts.categories.id": "term",
    "wp:latest-posts.selectedAuthor": "user",
    "wp:page-list.parentPageID": "post",
    "wp:query.query.author": "user",
    "wp:query.query.categoryIds": "term",
    "wp:query.query.exclude": "post",
    "wp:query.query.include": "post",
    "wp:query.query.parents": "post",
    "wp:query.query.tagIds": "term",
    "wp:query.query.taxQuery.*": "term",
    "wp:query.query.taxQuery.*.*": "term",
    "wp:link.url": URL,
    "wp:link-to-post.id": "post",
    "wp:link-to-post.url": URL,
    "wp:link-to-term.id": "term",
    "wp:link-to-term.url": URL,
}
_KEYS = Keys(_EMBEDDED, _LINKED)
_LINKS = {"wp:navigation-link", "wp:navigation-submenu"}
_WITH_IDS = {path.partition(".")[0] for path in _EMBEDDED | _LINKED} | _LINKS
# The kind of id, by what the editor says that a link leads to.
LINK_KINDS = {
    **dict.fromkeys(["post-type", "post", "page", "attachment"], "post"),
    **dict.fromkeys(["taxonomy", "category", "tag", "post_tag"], "term"),
}
_OPENER = re.compile(r"--\s++wp:(?:core/)?([a-z][a-z0-9_/-]*+)\s++(?=\{)")
# Most blocks have only settings of style, with none of these, and need no parsing.
_SIGN = re.compile(r'[/\\\[]|"id"|wp-image-')


class _BlockEscapes(JsonEscapes):
    """As `serialize_block_attributes` writes, so that nothing ends the comment or is filtered."""

    def write(self, new: str, old: str) -> str:
        def spell(found: re.Match[str]) -> str:
            if found[0] in ("&", "--") and found[0] in old:
                return found[0]
            return "".join(f"\\u{ord(each):04x}" for each in self.unescape(found[0]))

        return re.sub(r'--|[<>&]|\\["\\]', spell, super().write(new, old))

    def _style(self, old: str) -> dict[str, str]:
        return {each: escape for each, escape in super()._style(old).items() if each != "-"}


_ESCAPES = _BlockEscapes(only_ascii=False)


def edits(comment: str, search: Search, scan: Scan) -> list[Edit] | None:
    """None if the comment does not open a block with attributes."""
    if not (opener := _OPENER.match(comment)):
        return None
    name = "wp:embed" if opener[1].startswith("core-embed/") else f"wp:{opener[1]}"
    text = comment[opener.end() :].removesuffix("/")
    if name not in _WITH_IDS and not _SIGN.search(text):
        return []
    if not (root := json_text.parse(text)):
        return None
    path = (_link(root[0]) if name in _LINKS else name,)
    found = json_text.edits(text, root, search.inside(_KEYS, path), scan, _ESCAPES)
    return moved(found, opener.end())


def _link(attributes: dict[str, Any]) -> str:
    # Links from before WordPress 5.8 have only a type.
    to = attributes.get("kind") or attributes.get("type")
    return f"wp:link-to-{LINK_KINDS[to]}" if isinstance(to, str) and to in LINK_KINDS else "wp:link"
