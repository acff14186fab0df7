"""The URLs and ids by which bodies know an export's items."""

import re
from collections.abc import Iterator

from connectors.adapters.wordpress import vocabulary
from connectors.adapters.wordpress.vocabulary import MENU, MENU_ITEM
from connectors.adapters.wxr.entries import Entry
from connectors.adapters.wxr.index import Index
from connectors.adapters.wxr.records import Record

_DATE = re.compile(r"/\d{4}(/\d\d){1,2}/")


class Addressing:
    """An export has no links to terms and authors. Theirs are those of WordPress's defaults."""

    def __init__(self, index: Index) -> None:
        self._entries, self._outline, self._site = index.entries, index.outline, index.outline.site

    def of_post(self, entry: Entry, post: Record) -> dict[str, str]:
        if entry.kind == MENU_ITEM:
            return {}
        links = post["link"], post["guid"], *self._former_links(entry, post)
        return self._own(
            entry, vocabulary.post_addresses(self._site, entry.kind, entry.number, *links)
        )

    def term_links(self, entry: Entry, slugs: list[str]) -> list[str]:
        """`slugs` are those of the term's ancestors, and then its own."""
        if entry.kind == MENU:
            return []
        base = "tag" if entry.kind == "post_tag" else entry.kind
        paths = ["/".join(slugs), slugs[-1]] if base == "category" else slugs[-1:]
        pretty = [f"{self._site}/{base}/{path}/" for path in paths if self._outline.pretty]
        if base == "category" and entry.number:
            return [*pretty, f"{self._site}/?cat={entry.number}"]
        return [*pretty, f"{self._site}/?{base.replace('category', 'category_name')}={slugs[-1]}"]

    def of_term(self, entry: Entry, links: list[str]) -> dict[str, str]:
        found = vocabulary.term_addresses(self._site, entry.kind, entry.number, *links)
        # Old sites gave a category and a tag of one slug the same number.
        return self._own(entry, found, keep=links)

    def user_link(self, slug: str) -> str | None:
        return f"{self._site}/author/{slug}/" if self._outline.pretty and slug else None

    def of_user(self, entry: Entry, link: str | None) -> dict[str, str]:
        return self._own(entry, vocabulary.user_addresses(self._site, entry.number, link))

    def _own(
        self, entry: Entry, addresses: dict[str, str], keep: list[str] | None = None
    ) -> dict[str, str]:
        """Only one item answers to a number."""
        if entry.is_first:
            return addresses
        sharing = self._entries.numbered(entry.family, entry.number)
        if next((each for each in sharing if each.kind == entry.kind), entry) != entry:
            keep = None
        numbered = re.compile(rf"^\w+:{entry.number}$|\?\w+={entry.number}$")
        return {
            address: role
            for address, role in addresses.items()
            if not numbered.search(address) or address in (keep or ())
        }

    def _former_links(self, entry: Entry, post: Record) -> Iterator[str]:
        """WordPress redirects a former slug, unless another post has it now, and a former date."""
        link = post["link"]
        before, slug, after = link.rpartition(f"/{post['wp:post_name']}")
        for former in map(str.strip, post.meta.get("_wp_old_slug", ())):
            if former and slug[1:] and not self._entries.keyed("post", entry.kind, former):
                yield f"{before}/{former}{after}"
        if date := _DATE.search(link):
            for former in post.meta.get("_wp_old_date", ()):
                spelt = f"/{former.strip().replace('-', '/')}"[: len(date[0]) - 1]
                yield link.replace(date[0], f"{spelt}/", 1)
