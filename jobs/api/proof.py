"""Reconcile a job, and read the outcome."""

from django.db.models import QuerySet
from django.http import HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.access import to_view
from audit.api.base import GridResource, Resource
from audit.paging import Listing
from jobs.api.filters import FindingFilterSet
from jobs.api.schema import queues
from jobs.api.serializers import ExecutionDetailSerializer
from jobs.models import Execution, Finding
from jobs.proving import operations, reports
from jobs.proving.grids import FindingGrid, by_kind
from jobs.proving.serializers import FindingSerializer, SummarySerializer
from jobs.proving.summary import Summary
from jobs.workbench.workbook import XLSX


class ProofSerializer(SummarySerializer):
    facts = serializers.SerializerMethodField(help_text="The head of the report, by label.")
    notes = serializers.ListField(child=serializers.CharField())

    def get_facts(self, summary: Summary) -> dict[str, str]:
        return dict(summary.facts)


class ProofFindingSerializer(FindingSerializer):
    is_exception = serializers.SerializerMethodField()

    class Meta(FindingSerializer.Meta):
        fields = [*FindingSerializer.Meta.fields, "is_exception"]

    def get_is_exception(self, finding: Finding) -> bool:
        return finding.kind in Finding.EXCEPTIONS


class FormatChoiceSerializer(serializers.Serializer):
    format = serializers.ChoiceField(reports.FORMATS, default="html")


class Reconciling(Resource):
    permissions = {"reconcile": "jobs.add_execution"}

    @queues()
    @action(detail=True, methods=["post"])
    def reconcile(self, request: Request, pk: int) -> Response:
        """Read both sides again and account for every item, as a new execution."""
        execution = operations.reconcile(self.get_object(), background=True)
        return self.reply(ExecutionDetailSerializer, execution, 202)


class Proof(Resource):
    permissions = dict.fromkeys(("proof", "report"), "jobs.view_proof")

    @extend_schema(responses=ProofSerializer)
    @action(detail=True)
    def proof(self, request: Request, pk: int) -> Response:
        """The verdict and totals of a reconciliation that has ended."""
        return self.reply(ProofSerializer, Summary(self.get_object()))

    @extend_schema(
        parameters=[FormatChoiceSerializer],
        responses={(200, kind): OpenApiTypes.BINARY for kind in ("text/html", XLSX)},
    )
    @action(detail=True)
    def report(self, request: Request, pk: int) -> HttpResponseBase:
        """A reconciliation's report, as a self-contained page or a workbook."""
        return reports.download(self.get_object(), **self.read_query(FormatChoiceSerializer))


class FindingViewSet(GridResource):
    """What a reconciliation found: a line for each source item, and then what else there is."""

    queryset = Finding.objects.all()
    serializer_class = ProofFindingSerializer
    filterset_class = FindingFilterSet
    grid_class = FindingGrid
    export_name = "findings"
    permissions = to_view("jobs.finding")

    def get_queryset(self) -> QuerySet[Finding]:
        # Through its summary, which refuses while the findings are incomplete.
        summary = Summary(get_object_or_404(Execution, pk=self.kwargs["execution_id"]))
        return summary.execution.all_findings()

    def listing(self, rows: QuerySet[Finding]) -> Listing:
        asked = self.request.query_params
        exceptions = Finding.EXCEPTIONS if asked.get("is_exception") == "true" else ()
        return by_kind(rows, self.kwargs["execution_id"], asked.getlist("kind") or exceptions)
