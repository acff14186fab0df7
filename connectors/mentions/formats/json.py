"""JSON, as text or decoded, and whatever its strings hold."""

from connectors.mentions.formats.edits import Edit
from connectors.mentions.formats.search import Search
from connectors.mentions.formats.spliced import Spliced
from connectors.mentions.formats.wagtail import Wagtail
from connectors.mentions.formats.wordpress import WordPress


class _AnyMarkup(WordPress, Wagtail):
    """A custom field does not say whose markup it holds, and the two do not clash."""


class Json(Spliced):
    _markup = _AnyMarkup()

    def edits(self, text: str, search: Search) -> list[Edit]:
        return self.nested(text, search)

    def markup(self, text: str, search: Search) -> list[Edit]:
        return self._markup.markup(text, search)
