"""What the formats share: values of any shape, and texts that are nested in each other."""

import re
from abc import abstractmethod
from collections.abc import Mapping

from connectors.mentions.formats import json_text, php_text, urls
from connectors.mentions.formats.edits import Edit, splice
from connectors.mentions.formats.keys import Keys
from connectors.mentions.formats.search import NUMBER, Search
from connectors.mentions.mention import URL, Format, Respell
from connectors.values import Value

# Each text within a text is read once more, so only a limit keeps the time linear.
DEEPEST = 24
_ID_LIST = re.compile(r"[0-9,\s]++")
_JSON = re.compile(r'[\s\ufeff]*+[\[{"]')
# No text without one of these holds a URL or markup, escaped or not.
_SIGN = re.compile(r"[/<\[\\&]")


class Spliced(Format):
    def __init__(self, ids: Mapping[str, str] | None = None) -> None:
        super().__init__(ids)
        # A chosen page is linked to. Whatever else a field names is taken to be shown.
        linked = {path: kind for path, kind in self.ids.items() if kind == "page"}
        self._keys = Keys({p: kind for p, kind in self.ids.items() if p not in linked}, linked)

    @abstractmethod
    def edits(self, text: str, search: Search) -> list[Edit]:
        """Of a whole value."""

    @abstractmethod
    def markup(self, text: str, search: Search) -> list[Edit]:
        """Of a text that is not data."""

    def rewrite(self, value: Value, respell: Respell) -> Value:
        if not isinstance(value, list | dict):
            return self._scalar(value, Search(respell, self._keys))
        root = [value]
        for holder, place, path in self._keys.leaves(root, ()):
            holder[place] = self._scalar(holder[place], Search(respell, self._keys, path))
        return root[0]

    def _scalar(self, value: Value, search: Search) -> Value:
        if isinstance(value, str):
            is_data = search.path or "" in self.ids
            edits = self.nested(value, search) if is_data else self.edits(value, search)
            return splice(value, edits) if edits else value
        if isinstance(value, bytes):
            text = self._scalar(value.decode(errors="surrogateescape"), search)
            return text.encode(errors="surrogateescape")
        if type(value) is int and search.keys and 0 < value < 10**20:
            for *_, new in self.nested(str(value), search):
                return int(new) if NUMBER.fullmatch(new) else new
        return value

    def nested(self, text: str, search: Search) -> list[Edit]:
        """Of a string in structured data, which may hold anything."""
        if search.depth > DEEPEST or not (search.keys or _SIGN.search(text)):
            return []
        kind, embedded = search.keys.kind(search.path)
        if kind == URL:
            return urls.single(text, search, embedded)
        if kind and _ID_LIST.fullmatch(text):
            return search.ids(text, kind, embedded)
        if urls.WHOLE.fullmatch(text):
            # A slash alone is more often a separator than the home page.
            return [] if text.strip() == "/" else urls.single(text, search, urls.is_media(text))
        edits = self.data(text, search)
        return self.markup(text, search) if edits is None else edits

    def data(self, text: str, search: Search) -> list[Edit] | None:
        """Of JSON or serialized PHP. None for any other text."""
        if start := php_text.START.match(text):
            # With one length wrong, none can be trusted, and an edit might hinder the repair.
            root = php_text.parse(text, start.end())
            return php_text.edits(root, search, self.nested) if root else []
        if _JSON.match(text) and (root := json_text.parse(text)):
            return json_text.edits(text, root, search, self.nested)
        return None
