from collections.abc import Callable
from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.reverse import reverse
from rest_framework.viewsets import ModelViewSet

from audit.api.access import to_edit, to_view
from audit.api.base import Resource
from audit.api.filters import NamedFilterSet
from audit.api.schema import DOWNLOAD
from audit.commands import printable
from audit.exports import with_byte_order_mark
from audit.serializers import fault_of
from connectors.clauses import building
from jobs.api import rule_serializers as serializers
from jobs.authoring import checking, exchange, generating, lists, loading, operations, trying, types
from jobs.models import MappingList, ObjectType, RuleSet
from jobs.rules.registry import functions

_UPLOAD: dict[str, Any] = {
    "detail": False,
    "methods": ["post"],
    "url_path": "import",
    "parser_classes": [MultiPartParser],
}
_UNPAGED: dict[str, Any] = {"detail": True, "pagination_class": None, "filter_backends": []}


def _by_name(named: Any) -> type[NamedFilterSet]:
    class FilterSet(NamedFilterSet):
        class Meta:
            model = named
            fields = ["name"]

    return FilterSet


def _download(text: str, name: str) -> HttpResponse:
    disposition = content_disposition_header(True, printable(name).replace("/", "_"))
    headers = {"Content-Disposition": str(disposition)}
    return HttpResponse(text, content_type="application/octet-stream", headers=headers)


def _missing(list_name: str, rule_set: RuleSet | None = None) -> Response:
    found = lists.missing_values(list_name, rule_set)
    return Response([{"value": value, "count": count} for value, count in found])


def _loaded(request: Request, saved: Any, note: str) -> Response:
    url = reverse(f"api:{saved._meta.model_name}-detail", [saved.pk], request=request)
    return Response({"id": saved.pk, "url": url, "detail": note})


class RuleSetViewSet(Resource, ModelViewSet):
    """Ordered routes that reshape items. One that a job uses cannot be deleted."""

    queryset = RuleSet.objects.select_related("source").order_by("pk")
    filterset_class = _by_name(RuleSet)
    permissions = {
        **to_view("jobs.ruleset", "export", "check", "missing"),
        **to_edit("jobs.ruleset"),
        **dict.fromkeys(("copy", "upload"), "jobs.add_ruleset"),
        **dict.fromkeys(("move", "switch", "generate", "associate"), "jobs.change_ruleset"),
        **dict.fromkeys(("try_route", "clause"), "jobs.change_ruleset"),
    }

    def get_serializer_class(self) -> Any:
        listing = self.action == "list"
        return serializers.ListedRuleSetSerializer if listing else serializers.RuleSetSerializer

    def perform_destroy(self, instance: Any) -> None:
        operations.delete(instance)

    def _route(self, serializer_class: Any) -> tuple[RuleSet, int, dict[str, Any]]:
        rule_set, order = self.get_object(), self.read_body(serializer_class)
        with fault_of("route"):
            return rule_set, operations.route_index(rule_set, order.get("route", "")), order

    @extend_schema(request=None, responses={201: serializers.RuleSetSerializer})
    @action(detail=True, methods=["post"])
    def copy(self, request: Request, pk: int) -> Response:
        """Make another rule set with the same routes and lists."""
        return self.reply(serializers.RuleSetSerializer, exchange.copy(self.get_object()), 201)

    @extend_schema(responses=DOWNLOAD)
    @action(detail=True)
    def export(self, request: Request, pk: int) -> HttpResponse:
        """As YAML, with the global lists and the object types that it needs."""
        rule_set = self.get_object()
        return _download(exchange.export(rule_set), f"{rule_set.name}.yml")

    @extend_schema(
        request=serializers.RuleFileSerializer, responses={201: serializers.RuleSetSerializer}
    )
    @action(**_UPLOAD)
    def upload(self, request: Request) -> Response:
        """Make a rule set from an export. It replaces nothing."""
        order = self.read_body(serializers.RuleFileSerializer)
        with fault_of("file"):
            return self.reply(serializers.RuleSetSerializer, exchange.import_(**order), 201)

    @extend_schema(responses=serializers.FindingSerializer(many=True))
    @action(**_UNPAGED)
    def check(self, request: Request, pk: int) -> Response:
        """Its errors and warnings, against its sources as they are now."""
        found = checking.findings(self.get_object())
        return Response(serializers.FindingSerializer(found, many=True).data)

    @extend_schema(
        parameters=[serializers.ListChoiceSerializer],
        responses=serializers.MissingValueSerializer(many=True),
    )
    @action(**_UNPAGED)
    def missing(self, request: Request, pk: int) -> Response:
        """The source's values that its rules look up in a list in vain."""
        rule_set = self.get_object()
        return _missing(self.read_query(serializers.ListChoiceSerializer)["list"], rule_set)

    @extend_schema(request=serializers.MoveSerializer)
    @action(detail=True, methods=["post"])
    def move(self, request: Request, pk: int) -> Response:
        """Move a route up or down by one place."""
        rule_set, index, order = self._route(serializers.MoveSerializer)
        operations.move_route(rule_set, index, -1 if order["direction"] == "up" else 1)
        return self.reply(serializers.RuleSetSerializer, rule_set)

    @extend_schema(request=serializers.SwitchSerializer)
    @action(detail=True, methods=["post"])
    def switch(self, request: Request, pk: int) -> Response:
        """Switch a route on or off."""
        rule_set, index, order = self._route(serializers.SwitchSerializer)
        operations.switch_route(rule_set, index, order["enabled"])
        return self.reply(serializers.RuleSetSerializer, rule_set)

    @extend_schema(request=serializers.RouteChoiceSerializer)
    @action(detail=True, methods=["post"])
    def generate(self, request: Request, pk: int) -> Response:
        """Give a route a rule for each attribute of the items that its clause matches."""
        return self._add_rules(generating.one_to_one)

    @extend_schema(request=serializers.RouteChoiceSerializer)
    @action(detail=True, methods=["post"])
    def associate(self, request: Request, pk: int) -> Response:
        """Give a route a rule for each attribute of its type that the source has by name."""
        return self._add_rules(generating.associate)

    def _add_rules(self, extend: Callable[..., dict[str, Any]]) -> Response:
        rule_set, index, _ = self._route(serializers.RouteChoiceSerializer)
        route = extend(rule_set.routes[index], trying.catalog_of(rule_set))
        operations.replace_route(rule_set, index, route)
        return self.reply(serializers.RuleSetSerializer, rule_set)

    @extend_schema(
        request=serializers.SampleOrderSerializer, responses=serializers.SampleSerializer(many=True)
    )
    @action(**_UNPAGED, methods=["post"], url_path="try")
    def try_route(self, request: Request, pk: int) -> Response:
        """Take sample items down a route, step by step, and write nothing."""
        rule_set, index, order = self._route(serializers.SampleOrderSerializer)
        route = rule_set.routes[index]
        samples = trying.try_route(rule_set, route, order.get("items", ()), order["count"])
        return Response(serializers.SampleSerializer(samples, many=True).data)

    @extend_schema(
        request=serializers.BuiltClauseSerializer, responses=serializers.BuiltClauseSerializer
    )
    @action(detail=False, methods=["post"])
    def clause(self, request: Request) -> Response:
        """Build a clause from rows, or read one back into rows."""
        given = self.read_body(serializers.BuiltClauseSerializer)
        clause = given["clause"] if "clause" in given else building.build(given["rows"])
        return Response({"clause": clause, "rows": building.rows_of(clause)})


class MappingListViewSet(Resource, ModelViewSet):
    """Global mapping lists. One that a rule names cannot be deleted or renamed."""

    queryset = MappingList.objects.order_by("pk")
    serializer_class = serializers.MappingListSerializer
    filterset_class = _by_name(MappingList)
    permissions = {
        **to_view("jobs.mappinglist", "missing"),
        **to_edit("jobs.mappinglist"),
        "upload": "jobs.change_mappinglist",
    }

    def perform_destroy(self, instance: Any) -> None:
        operations.delete(instance)

    @extend_schema(request=serializers.ListFileSerializer, responses=serializers.LoadedSerializer)
    @action(**_UPLOAD)
    def upload(self, request: Request) -> Response:
        """Take a list's entries from a CSV or XLSX file."""
        order = self.read_body(serializers.ListFileSerializer)
        with fault_of("file"):
            return _loaded(request, *loading.load_list(**order))

    @extend_schema(responses=serializers.MissingValueSerializer(many=True))
    @action(**_UNPAGED)
    def missing(self, request: Request, pk: int) -> Response:
        """The sources' values that have no entry yet, the commonest first."""
        return _missing(self.get_object().name)


class ObjectTypeViewSet(Resource, ModelViewSet):
    """What the target demands of each type. One that a route names cannot be deleted or renamed."""

    queryset = ObjectType.objects.order_by("pk")
    serializer_class = serializers.ObjectTypeSerializer
    filterset_class = _by_name(ObjectType)
    permissions = {
        **to_view("jobs.objecttype", "export"),
        **to_edit("jobs.objecttype"),
        **dict.fromkeys(("upload", "read"), "jobs.change_objecttype"),
    }

    def perform_destroy(self, instance: Any) -> None:
        operations.delete(instance)

    @extend_schema(request=serializers.TableFileSerializer, responses=serializers.LoadedSerializer)
    @action(**_UPLOAD)
    def upload(self, request: Request) -> Response:
        """Take a type's attributes from a CSV or XLSX file."""
        order = self.read_body(serializers.TableFileSerializer)
        with fault_of("file"):
            return _loaded(request, *loading.load_type(**order))

    @extend_schema(responses=DOWNLOAD)
    @action(detail=True)
    def export(self, request: Request, pk: int) -> HttpResponse:
        """As CSV, in the form that the import takes."""
        object_type = self.get_object()
        lines = with_byte_order_mark(types.csv_lines(object_type))
        return _download("".join(lines), f"{object_type.name}.csv")

    @extend_schema(
        request=serializers.TypeOrderSerializer, responses=serializers.TypeOutcomesSerializer
    )
    @action(detail=False, methods=["post"])
    def read(self, request: Request) -> Response:
        """Take types from a connector that describes itself."""
        order = self.read_body(serializers.TypeOrderSerializer)
        return Response({"types": loading.load_described(**order)})


class FunctionViewSet(Resource):
    """The functions that rules can call."""

    serializer_class = serializers.FunctionSerializer
    lookup_value_converter = "str"
    lookup_field = "name"
    filter_backends = []
    pagination_class = None
    permissions = to_view("jobs.ruleset")

    def list(self, request: Request) -> Response:
        return Response(self.get_serializer(functions(), many=True).data)

    def retrieve(self, request: Request, name: str) -> Response:
        for function in functions():
            if function.name.casefold() == name.casefold():
                return self.reply(self.serializer_class, function)
        raise NotFound
