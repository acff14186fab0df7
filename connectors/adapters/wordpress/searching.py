"""Looking for a site's records by something other than their number."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any
from urllib.parse import quote, unquote

from connectors.adapters.wordpress.client import Record
from connectors.adapters.wordpress.listing import PAGE_SIZE, Listing, Unreadable
from connectors.adapters.wordpress.site import Kind, Site
from connectors.adapters.wordpress.vocabulary import USER, plain

# Web servers refuse an address of more than about 8,000 characters.
_LONGEST_LIST = 4000


class Search(Listing):
    def __init__(self, site: Site, kind: Kind, fields: Sequence[str] = (), **more: Any) -> None:
        super().__init__(site.client, kind, fields, **more)

    def records(self) -> Iterator[Record]:
        for page in self.all():
            for record in page:
                if isinstance(record, Unreadable):
                    raise record.error
                yield record

    def highest(self) -> int:
        records, _ = self._ask(["id"], order="desc", per_page=1)
        return max((record["id"] for record in records), default=0)

    def above(self, number: int) -> list[int]:
        """Lowest first."""
        found: set[int] = set()
        for page in count(1):
            records, _ = self._ask(["id"], order="desc", per_page=PAGE_SIZE, page=page)
            newer = [record["id"] for record in records if record["id"] > number]
            found.update(newer)
            if len(newer) < PAGE_SIZE:
                break
        return sorted(found)


def among(
    site: Site,
    kind: Kind,
    fields: Sequence[str],
    parameter: str,
    values: Iterable[Any],
    **more: Any,
) -> Iterator[Record]:
    """The records for which a parameter of the listing has any of the values."""
    lists: list[list[Any]] = []
    length = _LONGEST_LIST
    for value in sorted(set(values)):
        if length >= _LONGEST_LIST:
            lists.append([])
            length = 0
        lists[-1].append(value)
        length += len(quote(f"{value},"))
    for some in lists:
        yield from Search(site, kind, fields, **more, **{parameter: some}).records()


def named(site: Site, kind: Kind, name: str) -> int | None:
    """The user of that login, or the term of that name."""
    field = "username" if kind.type == USER else "name"
    # A term's name is stored with escapes.
    words = max(name.split("&"), key=len)
    for record in Search(site, kind, [field], search=words).records():
        if plain(record[field]).casefold() == name.casefold():
            return int(record["id"])
    return None


def with_slug(site: Site, kind: Kind, slug: str) -> int | None:
    found = among(site, kind, ["slug"], "slug", [slug])
    return next((r["id"] for r in found if folded(r["slug"]) == folded(slug)), None)


def folded(slug: str) -> str:
    """WordPress stores what is not ASCII with percent escapes."""
    return unquote(slug).lower()
