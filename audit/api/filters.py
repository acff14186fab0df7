from typing import Any

from django import forms
from django.contrib.auth.models import User
from django.db.models import Q, QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema_field
from rest_framework.filters import BaseFilterBackend
from rest_framework.request import Request

from audit.accounts import holding
from audit.grids import LINE_ENDS, SEPARATORS, Column
from audit.models import ItemRecord
from audit.roles import Role

_TEXT = {"type": "string"}
_DAY = {"type": "string", "format": "date"}
_CELLS = {
    "number": {"type": "integer"},
    "size": {"type": "integer"},
    "time": {"type": "string", "format": "date-time"},
    "flag": {"type": "boolean"},
}


class GridFilter(BaseFilterBackend):
    """The parameters of the view's `grid_class`."""

    def filter_queryset(self, request: Request, queryset: Any, view: Any) -> Any:
        return view.grid_class(queryset, request.query_params).rows

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        columns = view.grid_class.columns
        names = [column.name for column in columns]
        times = [column.name for column in columns if column.kind == "time"]
        days = [
            ("date", "The column that `since` and `until` look at.", _one_of(times)),
            ("since", "The first day, in UTC.", _DAY),
            ("until", "The last day, in UTC.", _DAY),
        ]
        parameters = [
            ("q", "Text to look for in the text columns.", _TEXT),
            ("sort", "`-` reverses it.", _one_of([*names, *(f"-{name}" for name in names)])),
            *((c.name, f"{c.label}: any of these.", _list_of(_cell_of(c))) for c in columns),
            *(days if times else ()),
            (
                "export",
                "All matching rows as a file, in place of a page.",
                _one_of(["csv", "xlsx"]),
            ),
            ("columns", "The columns of an export.", _list_of(_one_of(names))),
            ("separator", "Between the cells of CSV.", _one_of(SEPARATORS)),
            ("line_end", "Between the rows of CSV.", _one_of(LINE_ENDS)),
        ]
        return [
            {"name": name, "in": "query", "description": description, "schema": schema}
            for name, description, schema in parameters
        ]


def _cell_of(column: Column) -> dict[str, Any]:
    return _one_of(column.choices) if column.choices else _CELLS.get(column.kind, _TEXT)


def _one_of(names: Any) -> dict[str, Any]:
    return {"type": "string", "enum": list(names)}


def _list_of(schema: dict[str, Any]) -> dict[str, Any]:
    return {"type": "array", "items": schema}


@extend_schema_field(int)
class IdFilter(filters.Filter):
    field_class = forms.IntegerField

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, min_value=0, max_value=2**63 - 1, **kwargs)


class NamedFilterSet(filters.FilterSet):
    q = filters.CharFilter(
        method="search", max_length=1000, help_text="Text to look for in name and description."
    )

    def search(self, rows: QuerySet[Any], name: str, text: str) -> QuerySet[Any]:
        return rows.filter(Q(name__icontains=text) | Q(description__icontains=text))


class ItemRecordFilterSet(filters.FilterSet):
    item = filters.CharFilter(
        method="history", strip=False, help_text="An item's history, by its source or target id."
    )

    def history(self, rows: QuerySet[ItemRecord], name: str, id: str) -> QuerySet[ItemRecord]:
        return rows.filter(Q(source_id=id) | Q(target_id=id))


class UserFilterSet(filters.FilterSet):
    role = filters.ChoiceFilter(choices=Role.choices, method="with_role")

    class Meta:
        model = User
        fields = ["username", "is_active"]

    def with_role(self, rows: QuerySet[User], name: str, role: str) -> QuerySet[User]:
        return rows.filter(pk__in=holding(Role(role)))
