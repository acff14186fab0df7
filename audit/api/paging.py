"""Pages that start after a row, so that rows added meanwhile are neither repeated nor skipped.

DRF's own cursor counts its way through equal cells, which fails on a sort by a column like status.
"""

from typing import Any

from django.db.models import Q, QuerySet
from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from audit.errors import Refused

PAGE_SIZE, LARGEST_PAGE = 100, 1000


class PageQuery(serializers.Serializer):
    after = serializers.IntegerField(
        required=False, min_value=0, max_value=2**63 - 1, help_text="Set by the `next` link."
    )
    page_size = serializers.IntegerField(
        default=PAGE_SIZE, min_value=1, help_text=f"A page has {LARGEST_PAGE} rows at most."
    )


class KeysetPagination(BasePagination):
    """For rows in order of `pk` or `-pk`, which may follow one column with its nulls last."""

    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        query = PageQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        size = min(query.validated_data["page_size"], LARGEST_PAGE)
        if (last := query.validated_data.get("after")) is not None:
            queryset = queryset.filter(_after(queryset, last))
        rows = list(queryset[: size + 1])
        self.next = None
        if len(rows) > size:
            self.next = replace_query_param(request.build_absolute_uri(), "after", rows[-2].pk)
        return rows[:size]

    def get_paginated_response(self, data: Any) -> Response:
        return Response({"next": self.next, "results": data})

    def get_paginated_response_schema(self, schema: Any) -> dict[str, Any]:
        link = {"type": "string", "format": "uri", "nullable": True}
        return {
            "type": "object",
            "required": ["next", "results"],
            "properties": {"next": link, "results": schema},
        }

    def get_schema_operation_parameters(self, view: Any) -> list[dict[str, Any]]:
        return [
            {
                "name": name,
                "in": "query",
                "description": field.help_text,
                "schema": {"type": "integer", "minimum": vars(field)["min_value"]},
            }
            for name, field in PageQuery().fields.items()
        ]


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
