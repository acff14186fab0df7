from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.utils.urls import replace_query_param
from rest_framework.viewsets import ModelViewSet, ReadOnlyModelViewSet

from audit.api.access import to_edit, to_view
from audit.api.base import GridResource, Resource
from audit.api.schema import DOWNLOAD, LOCATION
from audit.errors import Refused
from audit.serializers import fault_of
from connectors import browsing, operations, selftest
from connectors.api import filters, serializers
from connectors.grids import CatalogGrid
from connectors.item import Item
from connectors.models import CatalogItem, Connector, Navigator, Scan, SelfTest
from connectors.registry import adapter_names
from connectors.summary import summarise


class AdapterViewSet(Resource):
    """The installed adapters, with the settings that a connector gives each."""

    serializer_class = serializers.AdapterSerializer
    lookup_value_converter = "str"
    lookup_field = "name"
    filter_backends = []
    pagination_class = None
    permissions = to_view("connectors.connector")

    def list(self, request: Request) -> Response:
        return Response(self.get_serializer(adapter_names(), many=True).data)

    def retrieve(self, request: Request, name: str) -> Response:
        if name not in adapter_names():
            raise NotFound
        return self.reply(self.serializer_class, name)


class ConnectorViewSet(Resource, ModelViewSet):
    """Configured adapters. One that jobs or executions use cannot be deleted."""

    queryset = Connector.objects.order_by("pk")
    serializer_class = serializers.ConnectorSerializer
    filterset_class = filters.ConnectorFilterSet
    permissions = {
        **to_view("connectors.connector", "catalog", "last_selftest"),
        **to_edit("connectors.connector"),
        "test": "connectors.add_connector",
        "test_changes": "connectors.change_connector",
        "start_selftest": "connectors.change_connector",
        "copy": "connectors.add_connector",
        "refresh": "connectors.add_scan",
        "scan": "connectors.add_scan",
        # A clause's sub-select runs on the source, so this is more than looking.
        "count": "jobs.change_job",
    }

    def perform_destroy(self, instance: Any) -> None:
        operations.delete(instance)

    @extend_schema(
        request=serializers.ConnectorTrialSerializer, responses=serializers.InspectionSerializer
    )
    @action(detail=False, methods=["post"])
    def test(self, request: Request) -> Response:
        """Try a new connector's settings, and store nothing."""
        return self._try(None)

    @extend_schema(
        operation_id="connectors_test_changes",
        request=serializers.ConnectorTrialSerializer(partial=True),
        responses=serializers.InspectionSerializer,
    )
    @action(detail=True, methods=["post"], url_path="test")
    def test_changes(self, request: Request, pk: int) -> Response:
        """Try changes as PATCH takes them, with the stored secrets, and store nothing."""
        return self._try(self.get_object())

    def _try(self, stored: Connector | None) -> Response:
        trial = self.validated(
            serializers.ConnectorTrialSerializer, stored, self.request.data, partial=bool(stored)
        )
        found = operations.inspect(trial.candidate(trial.validated_data), store=False)
        return self.reply(serializers.InspectionSerializer, found)

    @extend_schema(request=None, responses={201: serializers.ConnectorSerializer})
    @action(detail=True, methods=["post"])
    def copy(self, request: Request, pk: int) -> Response:
        """Make another connector with the same settings and secrets."""
        return self.reply(self.serializer_class, operations.copy(self.get_object()), 201)

    @extend_schema(
        request=serializers.RefreshSerializer, responses=serializers.InspectionSerializer
    )
    @action(detail=True, methods=["post"])
    def refresh(self, request: Request, pk: int) -> Response:
        """Ask the system for its health and metadata. Those of the default tag are stored."""
        connector, order = self.get_object(), self.read_body(serializers.RefreshSerializer)
        return self.reply(serializers.InspectionSerializer, operations.inspect(connector, **order))

    @extend_schema(
        parameters=[LOCATION],
        request=serializers.ScanOrderSerializer,
        responses={202: serializers.ScanSerializer},
    )
    @action(detail=True, methods=["post"])
    def scan(self, request: Request, pk: int) -> Response:
        """Queue a scan."""
        connector, order = self.get_object(), self.read_body(serializers.ScanOrderSerializer)
        return self.reply(
            serializers.ScanSerializer, operations.queue_scan(connector, **order), 202
        )

    @extend_schema(responses=serializers.SelfTestSerializer)
    @action(detail=True, url_path="selftest")
    def last_selftest(self, request: Request, pk: int) -> Response:
        """The last self-test, as far as it has come."""
        record = get_object_or_404(SelfTest, connector=self.get_object())
        return self.reply(serializers.SelfTestSerializer, record)

    @extend_schema(
        parameters=[LOCATION], request=None, responses={202: serializers.SelfTestSerializer}
    )
    @last_selftest.mapping.post
    def start_selftest(self, request: Request, pk: int) -> Response:
        """Queue a self-test. Where Motion may write, it works in a scratch folder."""
        return self.reply(serializers.SelfTestSerializer, selftest.queue(self.get_object()), 202)

    @extend_schema(
        parameters=[serializers.SummaryChoiceSerializer],
        responses=serializers.CatalogSummarySerializer,
    )
    @action(detail=True)
    def catalog(self, request: Request, pk: int) -> Response:
        """What the catalog holds, by type, size and age."""
        connector, choice = self.get_object(), self.read_query(serializers.SummaryChoiceSerializer)
        catalog = browsing.scanned_catalog(connector, choice["tag"])
        summary = {"catalog": catalog, **summarise(catalog, all=choice["all"])._asdict()}
        return self.reply(serializers.CatalogSummarySerializer, summary)

    @extend_schema(request=serializers.ClauseSerializer, responses=serializers.MatchCountSerializer)
    @action(detail=True, methods=["post"])
    def count(self, request: Request, pk: int) -> Response:
        """Count the catalog's items that match a clause."""
        connector, asked = self.get_object(), self.read_body(serializers.ClauseSerializer)
        catalog = browsing.scanned_catalog(connector, asked["tag"])
        with fault_of("clause"):
            return Response({"count": browsing.count_matches(asked["clause"], catalog)})


class ScanViewSet(Resource, ReadOnlyModelViewSet):
    """A connector's scans. The newest come first."""

    queryset = Scan.objects.select_related("catalog__connector").order_by("-pk")
    serializer_class = serializers.ScanSerializer
    filterset_class = filters.ScanFilterSet
    permissions = to_view("connectors.scan")

    def get_queryset(self) -> QuerySet[Scan]:
        connector = get_object_or_404(Connector, pk=self.kwargs["connector_id"])
        return super().get_queryset().filter(catalog__connector=connector)


class ContentResource(GridResource, ABC):
    """Items whose body and attachments are read from the source when asked for."""

    @abstractmethod
    def opened(self) -> AbstractContextManager[Item]: ...

    @extend_schema(responses=serializers.ContentSerializer)
    @action(detail=True)
    def content(self, request: Request, **path: int) -> Response:
        """The item's attributes, body and attachments, as the source has them now."""
        with self.opened() as item:
            return self.reply(serializers.ContentSerializer, item)

    @extend_schema(parameters=[serializers.AttachmentChoiceSerializer], responses=DOWNLOAD)
    @action(detail=True)
    def attachment(self, request: Request, **path: int) -> HttpResponseBase:
        """Download an attachment."""
        choice = self.read_query(serializers.AttachmentChoiceSerializer)
        return browsing.download(self.opened(), **choice)


@extend_schema_view(list=extend_schema(parameters=[serializers.TagChoiceSerializer]))
class CatalogItemViewSet(ContentResource):
    """What the scans of a connector's tag found, tombstones included."""

    queryset = CatalogItem.objects.all()
    serializer_class = serializers.CatalogItemSerializer
    grid_class = CatalogGrid
    export_name = "catalog"
    permissions = to_view("connectors.catalogitem", "content", "attachment")

    def get_queryset(self) -> QuerySet[CatalogItem]:
        connector = get_object_or_404(Connector, pk=self.kwargs["connector_id"])
        if self.detail:
            return CatalogItem.objects.filter(catalog__connector=connector)
        choice = self.read_query(serializers.TagChoiceSerializer)
        items = browsing.scanned_catalog(connector, **choice).all_items()
        return items.select_related("catalog").defer("data", "catalog__encoded_description")

    def opened(self) -> AbstractContextManager[Item]:
        row = self.get_object()
        if row.state == CatalogItem.State.DELETED:
            raise Refused("This item has been deleted at the source.")
        return browsing.in_full(row.item, row.catalog.connector, row.catalog.pin)

    @extend_schema(responses=serializers.CatalogItemDetailSerializer)
    def retrieve(self, request: Request, **path: int) -> Response:
        """One item as it was scanned, with its attributes and references."""
        return self.reply(serializers.CatalogItemDetailSerializer, self.get_object())


class NavigatorViewSet(Resource, ModelViewSet):
    """Ways to see any catalog as a tree."""

    queryset = Navigator.objects.order_by("pk")
    serializer_class = serializers.NavigatorSerializer
    filterset_class = filters.NavigatorFilterSet
    permissions = to_view("connectors.navigator", "tree") | to_edit("connectors.navigator")

    @extend_schema(
        parameters=[serializers.BranchChoiceSerializer], responses=serializers.BranchSerializer
    )
    @action(detail=True)
    def tree(self, request: Request, pk: int) -> Response:
        """The roots, or an item's children, by name and 20 at a time."""
        navigator, choice = self.get_object(), self.read_query(serializers.BranchChoiceSerializer)
        catalog = browsing.scanned_catalog(choice["connector"], choice["tag"])
        tree = browsing.Tree(navigator, catalog)
        if "parent" in choice:
            parent = get_object_or_404(catalog.all_items(), pk=choice["parent"])
            nodes, offset = tree.children(parent, choice["offset"])
        else:
            nodes, offset = tree.roots(choice["offset"])
        for node in nodes:
            # Saves a query for each node's URL.
            node.item.catalog = catalog
        link = offset and replace_query_param(request.build_absolute_uri(), "offset", offset)
        return self.reply(serializers.BranchSerializer, {"next": link, "results": nodes})
