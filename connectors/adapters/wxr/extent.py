"""How much of a site an export holds. The file does not say, so its contents have to."""

from connectors.adapters.wordpress.vocabulary import MEDIUM
from connectors.adapters.wxr.records import Record
from connectors.values import fingerprint


class Extent:
    """WordPress exports all content, or one post type by author, category, status and months.

    Only the first declares the site's terms. An export by category declares that one.
    """

    def __init__(self) -> None:
        self._declared = 0
        self._types: set[str] = set()
        self._months: set[str] = set()
        # The author, status and categories that all posts so far have in common.
        self._shared: set[tuple[str, str]] | None = None

    def add_term(self) -> None:
        self._declared += 1

    def add_post(self, type: str, post: Record) -> None:
        self._types.add(type)
        self._months.add(post["wp:post_date"][:7])
        traits = {("author", post["dc:creator"]), ("status", post["wp:status"])}
        traits |= {("category", term.slug) for term in post.terms if term.taxonomy == "category"}
        # Newer versions add the media of the chosen posts, whoever uploaded them.
        if type != MEDIUM or self._types == {MEDIUM}:
            self._shared = traits if self._shared is None else self._shared & traits

    def part(self) -> str:
        """Empty for all content, and else the same for two exports of the same choice."""
        if self._declared > 1 or (self._declared and self._types - {"post", MEDIUM}):
            return ""
        months = [min(self._months, default=""), max(self._months, default="")]
        return fingerprint([sorted(self._types), sorted(self._shared or ()), months])
