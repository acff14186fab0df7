"""One page of many rows, and the links to its neighbours."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.http import QueryDict

from audit.paging import Listing

ROWS_A_PAGE = 50
MOST_COUNTED = 1000
# `page` numbers the rows. `after` or `before`, a row's key, finds them without counting.
PARAMETERS = ("page", "after", "before", "count")


def link(asked: QueryDict, **changes: Any) -> str:
    """To the first page, unless the changes name another."""
    parameters = asked.copy()
    for name, value in (dict.fromkeys(PARAMETERS) | changes).items():
        parameters.setlist(name, [] if value is None else [value])
    return f"?{parameters.urlencode()}"


@dataclass
class Window:
    keys: list[int]
    # How many rows come before it.
    skipped: int
    total: int
    previous: str = ""
    next: str = ""
    # Where there are more than `total`, the link that counts them all.
    count: str = ""

    @property
    def start(self) -> int:
        return self.skipped + 1

    @property
    def end(self) -> int:
        return self.skipped + len(self.keys)


def window_of(listing: Listing, asked: QueryDict, size: int = ROWS_A_PAGE) -> Window:
    """A page that has no rows, or no longer has, gives way to the first."""
    number, total = _number(asked, "page") or 1, listing.total
    if total is None and "count" in asked:
        total = listing.rows.count()
    # Without a total, reading some way ahead stands in for one.
    most = MOST_COUNTED if total is None else size
    keys, skipped = _keys(listing, asked, number, size, most + 1), (number - 1) * size
    if not keys and number > 1:
        return window_of(listing, QueryDict(link(asked)[1:]), size)
    window = Window(keys[:size], skipped, max(total or 0, skipped + len(keys[:most])))
    kept = {"count": asked.get("count")}
    if number > 1:
        before = None if listing.is_sorted or number == 2 else keys[0]
        window.previous = link(asked, page=number - 1, before=before, **kept)
    if keys[size:]:
        after = None if listing.is_sorted else keys[size - 1]
        window.next = link(asked, page=number + 1, after=after, **kept)
    if total is None and keys[most:]:
        window.count = f"?{asked.urlencode()}&count=all"
    return window


def _keys(listing: Listing, asked: QueryDict, number: int, size: int, most: int) -> list[int]:
    """From the page's first row onwards."""
    after, before = _number(asked, "after"), _number(asked, "before")
    if number == 1:
        return listing.keys(most)
    if listing.is_sorted or not (after or before):
        skipped = min((number - 1) * size, 2**62)
        return list(listing.rows.values_list("pk", flat=True)[skipped : skipped + most])
    if before:
        earlier = listing.keys(size + 1, before, backwards=True)[size:]
        return listing.keys(most, *earlier)
    return listing.keys(most, after)


def window_among(total: int, asked: QueryDict) -> Window:
    """For what is not a query. Its keys are positions."""
    number = max(min(_number(asked, "page"), -(-total // ROWS_A_PAGE)), 1)
    skipped = (number - 1) * ROWS_A_PAGE
    window = Window(list(range(total)[skipped : skipped + ROWS_A_PAGE]), skipped, total)
    window.previous = link(asked, page=number - 1) if skipped else ""
    window.next = link(asked, page=number + 1) if window.end < total else ""
    return window


def _number(asked: QueryDict, name: str) -> int:
    with suppress(ValueError):
        return min(max(int(asked.get(name, "")), 0), 2**63 - 1)
    return 0
