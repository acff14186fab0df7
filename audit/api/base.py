"""The bases of the API's views."""

from typing import Any, ClassVar, TypeVar

from django.db.models import QuerySet
from django.http import HttpResponseBase
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework import serializers
from rest_framework.exceptions import ParseError
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import GenericViewSet

from audit.api.filters import GridFilter
from audit.grids import Grid
from audit.paging import Listing

S = TypeVar("S", bound=serializers.Serializer)


class Resource(GenericViewSet):
    lookup_value_converter = "int"
    # The permission that each action takes.
    permissions: ClassVar[dict[str, str]] = {}

    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        # A charset in Content-Type would apply to the query string, and may yield surrogates.
        request._request.encoding = "utf-8"
        if any("\0" in text for _, texts in request.query_params.lists() for text in texts):
            raise ParseError("A parameter cannot hold a NUL character.")
        # Django would take such a body for empty, and a `dry_run` in it would be lost.
        if "Transfer-Encoding" in request.headers and not request.headers.get("Content-Length"):
            raise ParseError("Send the body with a Content-Length, not in chunks.")

    def get_object(self) -> Any:
        """Filters are for lists, so an action is free to give their names another meaning."""
        return get_object_or_404(self.get_queryset(), pk=self.kwargs["pk"])

    def read_body(self, serializer_class: type[serializers.Serializer]) -> dict[str, Any]:
        return self.validated(serializer_class, data=self.request.data).validated_data

    def read_query(self, serializer_class: type[serializers.Serializer]) -> dict[str, Any]:
        return self.validated(serializer_class, data=self.request.query_params).validated_data

    def validated(self, serializer_class: type[S], *args: Any, **kwargs: Any) -> S:
        serializer = serializer_class(*args, context=self.get_serializer_context(), **kwargs)
        serializer.is_valid(raise_exception=True)
        return serializer

    def reply(self, serializer_class: Any, subject: Any, status: int = 200) -> Response:
        """A 201 or 202 names its subject in Location."""
        data = serializer_class(subject, context=self.get_serializer_context()).data
        return Response(data, status, headers={"Location": data["url"]} if status > 200 else None)

    def reply_all(self, serializer_class: Any, subjects: Any) -> Response:
        """A plain array, for what is too short to have pages."""
        context = self.get_serializer_context()
        return Response(serializer_class(subjects, many=True, context=context).data)

    def listing(self, rows: QuerySet[Any]) -> Listing:
        return Listing(rows)

    def page_of(self, rows: QuerySet[Any]) -> QuerySet[Any]:
        """The page that the request asks for, as a query to build on."""
        page = self.paginate_queryset(self.filter_queryset(rows).only("pk")) or []
        return rows.filter(pk__in=[row.pk for row in page])


class GridResource(Resource):
    """A list that is searched, filtered, sorted and exported as the console's grid is."""

    grid_class: ClassVar[type[Grid]]
    export_name: ClassVar[str]
    filter_backends = [DjangoFilterBackend, GridFilter]

    def list(self, request: Request, *args: Any, **kwargs: Any) -> HttpResponseBase:
        rows = self.filter_queryset(self.get_queryset())
        if "export" in request.query_params:
            return self.grid_class(rows, request.query_params).export(self.export_name)
        page = self.get_serializer(self.paginate_queryset(rows), many=True)
        return self.get_paginated_response(page.data)
