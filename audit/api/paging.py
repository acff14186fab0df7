"""Pages that start after a row, so that rows added meanwhile are neither repeated nor skipped.

DRF's own cursor counts its way through equal cells, which fails on a sort by a column like status.
"""

from typing import Any

from rest_framework import serializers
from rest_framework.pagination import BasePagination
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param

from audit.paging import among

PAGE_SIZE, LARGEST_PAGE = 100, 1000


class PageQuery(serializers.Serializer):
    after = serializers.IntegerField(
        required=False, min_value=0, max_value=2**63 - 1, help_text="Set by the `next` link."
    )
    page_size = serializers.IntegerField(
        default=PAGE_SIZE, min_value=1, help_text=f"A page has {LARGEST_PAGE} rows at most."
    )


class KeysetPagination(BasePagination):
    def paginate_queryset(self, queryset: Any, request: Request, view: Any = None) -> list[Any]:
        query = PageQuery(data=request.query_params)
        query.is_valid(raise_exception=True)
        size = min(query.validated_data["page_size"], LARGEST_PAGE)
        keys = view.listing(queryset).keys(size + 1, query.validated_data.get("after"))
        self.next = None
        if len(keys) > size:
            self.next = replace_query_param(request.build_absolute_uri(), "after", keys[-2])
        return list(among(queryset, keys[:size]))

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
