"""A Grid on a page, with the links that change its query string."""

from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils.text import slugify

from audit.console import paging
from audit.console.pages import Page
from audit.grids import LINE_ENDS, SEPARATORS, Column, Grid
from audit.paging import Listing, among

# A longer value would not fit in an address.
_LONGEST_FILTER = 500


class Cell(NamedTuple):
    column: Column
    value: Any
    filter_link: str


class GridPage(Page):
    """Remembers each user's choice of columns for as long as they are signed in."""

    grid_class: type[Grid]
    rows: Callable[..., QuerySet[Any]]

    def row_link(self, pk: int) -> str:
        """Empty where a row has no page of its own."""
        return ""

    @cached_property
    def grid(self) -> Grid:
        parameters, session = self.request.GET.copy(), self.request.session
        key = f"columns of {self.grid_class.__name__}"
        if "columns" not in parameters:
            parameters.setlist("columns", session.get(key, []))
        grid = self.grid_class(self.rows(), parameters)
        if "columns" in self.request.GET:
            session[key] = parameters.getlist("columns")
        return grid

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        if "export" in request.GET:
            return self.grid.export(slugify(" ".join(crumb.title for crumb in self.crumbs()[-2:])))
        return self.render(grid=self._drawn(), **self.context())

    def listing(self) -> Listing:
        return Listing(self.grid.rows)

    def _link(self, **changes: Any) -> str:
        return paging.link(self.request.GET, **changes)

    def _cell(self, column: Column, value: Any) -> Cell:
        if isinstance(value, datetime):
            text = value.isoformat()
        else:
            text = "" if value is None else str(value)
        link = self._link(**{column.name: text}) if len(text) <= _LONGEST_FILTER else ""
        return Cell(column, value, link)

    def _drawn(self) -> dict[str, Any]:
        grid, asked = self.grid, self.request.GET
        page = paging.window_of(self.listing(), asked)
        rows = among(grid.rows, page.keys).values_list("pk", *(c.path for c in grid.shown))
        sort = asked.get("sort", "")
        typed = ("q", "date", "since", "until", "columns", *paging.PARAMETERS)
        return {
            "grid": grid,
            "page": page,
            "headers": [
                (
                    column,
                    self._link(sort=f"-{column.name}" if sort == column.name else column.name),
                    {column.name: "ascending", f"-{column.name}": "descending"}.get(sort),
                )
                for column in grid.shown
            ],
            "rows": [
                (
                    self.row_link(pk),
                    [self._cell(*pair) for pair in zip(grid.shown, cells, strict=True)],
                )
                for pk, *cells in rows
            ],
            "linked": next((c for c in grid.shown if c.name == "name"), grid.shown[0]),
            "filters": [(c, values, self._link(**{c.name: None})) for c, values in grid.filters],
            "kept": [(n, v) for n, values in asked.lists() if n not in typed for v in values],
            "separators": SEPARATORS,
            "line_ends": LINE_ENDS,
        }
