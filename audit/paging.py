"""Rows that are read from a row onwards, so that a page costs the same wherever it lies."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from audit.errors import Refused


class Listing(NamedTuple):
    """Rows in order of `pk` or `-pk`, which may follow one column with its nulls last."""

    rows: QuerySet[Any]
    # The same rows, split so that an index has each part in order of key. For a filter with
    # several values, a database would otherwise sort all matches or read past all others.
    parts: Sequence[QuerySet[Any]] = ()
    # Where the number of rows is stored.
    total: int | None = None

    @property
    def is_sorted(self) -> bool:
        return len(self.rows.query.order_by) > 1

    def keys(self, size: int, last: int | None = None, *, backwards: bool = False) -> list[int]:
        """Of the next rows after the one whose key is `last`. Sorted rows go only forwards."""
        if self.is_sorted:
            rows = self.rows if last is None else self.rows.filter(_after(self.rows, last))
            return list(rows.values_list("pk", flat=True)[:size])
        descending = (self.rows.query.order_by == ("-pk",)) != backwards
        later = Q() if last is None else Q(pk__lt=last) if descending else Q(pk__gt=last)
        found: list[int] = []
        for part in self.parts or [self.rows]:
            part = _bounded(part, later).order_by("-pk" if descending else "pk")
            found += part.values_list("pk", flat=True)[:size]
        return sorted(found, reverse=descending)[:size]


def among(rows: QuerySet[Any], keys: list[int]) -> QuerySet[Any]:
    """The rows of a page."""
    return rows.filter(pk__in=keys)


def _bounded(rows: QuerySet[Any], bound: Q) -> QuerySet[Any]:
    """Of two bounds on one side SQLite seeks by the first, and reads its way to the second."""
    return rows.model._default_manager.filter(bound) & rows


def _after(rows: QuerySet[Any], last: int) -> Q:
    *sorts, tie = rows.query.order_by
    later = Q(pk__lt=last) if tie == "-pk" else Q(pk__gt=last)
    if not sorts:
        return later
    sort: Any = sorts[0]
    path = sort.expression.name
    # The last row may have stopped matching the filters, but a computed cell is only in `rows`.
    among = rows if path in rows.query.annotations else rows.model._default_manager
    cells = among.filter(pk=last).values_list(path, flat=True)
    if not cells:
        raise Refused("The row that this page follows is gone. Start again at the first page.")
    empty = Q(**{f"{path}__isnull": True})
    if cells[0] is None:
        return empty & later
    beyond = Q(**{f"{path}__{'lt' if sort.descending else 'gt'}": cells[0]})
    return beyond | (Q(**{path: cells[0]}) & later) | empty
