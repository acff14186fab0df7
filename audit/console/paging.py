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
    number = _number(asked, "page") or 1
    keys, goes_on = _keys(listing, asked, number, size)
    if not keys and number > 1:
        return window_of(listing, QueryDict(link(asked)[1:]), size)
    window = Window(keys, (number - 1) * size, 0)
    window.total, kept = window.end, {"count": asked.get("count")}
    if number > 1:
        before = None if listing.is_sorted or number == 2 else keys[0]
        window.previous = link(asked, page=number - 1, before=before, **kept)
    if goes_on:
        after = None if listing.is_sorted else keys[-1]
        window.next = link(asked, page=number + 1, after=after, **kept)
        counted = listing.count(None if "count" in asked else MOST_COUNTED + 1)
        if counted > MOST_COUNTED and listing.total is None and "count" not in asked:
            counted = MOST_COUNTED
            window.count = f"?{asked.urlencode()}&count=all"
        window.total = max(counted, window.end)
    return window


def _keys(listing: Listing, asked: QueryDict, number: int, size: int) -> tuple[list[int], bool]:
    """Those of the page, and whether more follow."""
    after, before = _number(asked, "after"), _number(asked, "before")
    if number == 1:
        keys = listing.keys(size + 1)
    elif listing.is_sorted or not (after or before):
        skipped = min((number - 1) * size, 2**62)
        keys = list(listing.rows.values_list("pk", flat=True)[skipped : skipped + size + 1])
    elif before:
        return listing.keys(size, before, backwards=True)[::-1], True
    else:
        keys = listing.keys(size + 1, after)
    return keys[:size], len(keys) > size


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
