"""Reading a type's records, all of them or by number, so that none is missed without a word."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from connectors.adapters.wordpress.client import Client, Record, code_of
from connectors.adapters.wordpress.site import Kind, mapping
from connectors.errors import ItemError, Retry
from connectors.http import Rejected

PAGE_SIZE = 100
_NO_CONTENT = ("auto-draft", "request-")


class Hidden(ItemError):
    """WordPress counts more records than it shows to this account."""


class Unreadable(NamedTuple):
    number: int
    error: ItemError


class Listing:
    def __init__(
        self, client: Client, kind: Kind, fields: Sequence[str], *, trash: bool = False, **more: Any
    ) -> None:
        """`more` has further parameters of the request, which win over the usual ones."""
        self._client, self._kind, self._fields = client, kind, ["id", *fields]
        self._query = {"context": "edit", "orderby": "id", "order": "asc"}
        self._query |= _every_status(kind, trash) | more

    def all(self) -> Iterator[list[Record | Unreadable]]:
        """Pages of records, by rising number. Raises Hidden at the end if that was not all.

        WordPress pages by position, and a deletion moves all later records up. So each page
        starts at a record that is already known; if it does not, the listing steps back.
        """
        last, known_at, step, hidden = 0, 0, 1, False
        while True:
            start, size = _window(known_at)
            records, total = self._page(page=start // size + 1, per_page=size)
            hidden = hidden or len(records) < min(size, total - start)
            if start and not hidden and not (records and _number(records[0]) <= last):
                known_at, step = max(min(start, total) - step, 0), step * 4
                continue
            if new := [record for record in records if _number(record) > last]:
                last = max(map(_number, new))
                yield new
            if len(records) < size and start + size >= total:
                break
            known_at, step = start + size - 1, 1
        if hidden:
            raise Hidden("The account may not edit all of them.")

    def these(self, numbers: Iterable[int]) -> dict[int, Record | ItemError]:
        """Those that exist. One that may exist, but cannot be read, has its error."""
        wanted = sorted(set(numbers))
        found: dict[int, Record | ItemError] = {}
        for start in range(0, len(wanted), PAGE_SIZE):
            found |= self._some(wanted[start : start + PAGE_SIZE])
        return found

    def _page(self, **window: int) -> tuple[Sequence[Record | Unreadable], int]:
        try:
            return self._ask(self._fields, **window)
        except ItemError as fault:
            if not _may_be_one_record(fault):
                raise
        numbers, total = self._ask(["id"], **window)
        found = self.these(record["id"] for record in numbers)
        records = [Unreadable(n, r) if isinstance(r, ItemError) else r for n, r in found.items()]
        return records, total

    def _some(self, numbers: list[int]) -> dict[int, Record | ItemError]:
        try:
            records, total = self._ask(self._fields, include=numbers, per_page=PAGE_SIZE)
        except Retry:
            raise
        except ItemError as fault:
            if len(numbers) == 1 or not _may_be_one_record(fault):
                return dict.fromkeys(numbers, fault)
            half = len(numbers) // 2
            return self._some(numbers[:half]) | self._some(numbers[half:])
        found: dict[int, Record | ItemError] = {record["id"]: record for record in records}
        if total > len(records):
            return dict.fromkeys(numbers, Hidden("The account may not edit it.")) | found
        return found

    def _ask(self, fields: Sequence[str], **params: Any) -> tuple[list[Record], int]:
        query = self._query | params | {"_fields": fields}
        try:
            reply = self._client.request("GET", self._kind.route, query)
        except Rejected as refusal:
            if code_of(refusal) != "rest_post_invalid_page_number":
                raise
            return [], 0
        records, total = self._client.decode(reply), reply.headers.get("X-WP-Total", "")
        if not isinstance(records, list) or not all("id" in mapping(r) for r in records):
            raise ItemError(f"{self._kind.route} did not answer with a list of records.")
        if not total.isdecimal():
            raise ItemError("The header X-WP-Total is missing. A proxy or a plugin may remove it.")
        return records, int(total)


def is_forbidden(fault: ItemError) -> bool:
    # A status that the account may not ask for counts as a bad parameter.
    return isinstance(fault, Hidden) or (isinstance(fault, Rejected) and fault.status in (400, 403))


def _window(position: int) -> tuple[int, int]:
    """The start and size of the page that holds a position and reaches furthest beyond it.

    Categories take no `offset`, so only the choice of a size can make pages overlap.
    """
    pages = ((position // size * size, size) for size in range(PAGE_SIZE // 2, PAGE_SIZE + 1))
    return max(pages, key=sum)


def _number(record: Record | Unreadable) -> int:
    return record.number if isinstance(record, Unreadable) else int(record["id"])


def _may_be_one_record(fault: ItemError) -> bool:
    """One post whose shortcode crashes PHP, or prints, spoils the reply for all."""
    return fault.status == 500 if isinstance(fault, Rejected) else not isinstance(fault, Retry)


def _every_status(kind: Kind, trash: bool) -> Record:
    if kind.family == "comment":
        return {"status": "any" if trash else "all", "type": "all"}
    # By itself, `any` leaves out a plugin's statuses that are kept out of searches.
    statuses = mapping(mapping(kind.arguments("GET").get("status")).get("items")).get("enum", ())
    wanted = [s for s in statuses if not s.startswith(_NO_CONTENT) and (trash or s != "trash")]
    return {"status": wanted} if wanted else {}
