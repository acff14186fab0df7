"""Wagtail's rich text as it is stored: HTML whose links and images are ids."""

from collections.abc import Mapping

from connectors.mentions.formats import urls
from connectors.mentions.formats.edits import Edit
from connectors.mentions.formats.html import Html
from connectors.mentions.formats.search import Search


class Wagtail(Html):
    def attribute(
        self, tag: str, others: Mapping[str, str], name: str, value: str, search: Search
    ) -> list[Edit]:
        if name == "id" and tag == "a" and others.get("linktype") in ("page", "document"):
            return search.ids(value, others["linktype"], False)
        if name == "id" and tag == "embed" and others.get("embedtype") == "image":
            return search.ids(value, "image", True)
        if name == "url" and tag == "embed":
            return urls.single(value, search, True)
        return super().attribute(tag, others, name, value, search)
