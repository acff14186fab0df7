"""How much of a site an export holds. The file does not say, so its contents have to."""

from connectors.adapters.wordpress.vocabulary import MEDIUM
from connectors.adapters.wxr.entries import number_of
from connectors.adapters.wxr.records import Record
from connectors.values import fingerprint


class Extent:
    """WordPress exports all content, or one post type by author, category, status and months.

    Only the first declares the site's terms. An export by category declares that one.
    """

    def __init__(self) -> None:
        # The most terms that one file declares, and those of this file so far.
        self._files = self._declared = self._in_file = 0
        # Media count last, since several files may bring the same one along.
        self._lowest: tuple[bool, int, str] | None = None
        self._types: set[str] = set()
        self._months: set[str] = set()
        # The author, status and categories that all posts so far have in common.
        self._shared: set[tuple[str, str]] | None = None

    def add_file(self) -> None:
        self._files, self._in_file = self._files + 1, 0

    def add_term(self) -> None:
        self._in_file += 1
        self._declared = max(self._declared, self._in_file)

    def add_post(self, type: str, post: Record) -> None:
        self._types.add(type)
        if number := number_of(post["wp:post_id"]):
            rank = type == MEDIUM, len(number), number
            self._lowest = min(self._lowest or rank, rank)
        self._months.add(post["wp:post_date"][:7])
        traits = {("author", post["dc:creator"]), ("status", post["wp:status"])}
        traits |= {("category", term.slug) for term in post.terms if term.taxonomy == "category"}
        # Newer versions add the media of the chosen posts, whoever uploaded them.
        if type != MEDIUM or self._types == {MEDIUM}:
            self._shared = traits if self._shared is None else self._shared & traits

    def is_partial(self) -> bool:
        return not (self._declared > 1 or (self._declared and self._types - {"post", MEDIUM}))

    def scope(self) -> str:
        """The same for two exports of the same choice, but not for two pieces of a split one.

        Each piece looks like all content. No two have a post in common, though, whereas a site's
        next export still has the lowest id, if only in the trash.
        """
        months = [min(self._months, default=""), max(self._months, default="")]
        choice = [sorted(self._types), sorted(self._shared or ()), months]
        return fingerprint([self.is_partial() and choice, self._lowest, self._files > 1])
