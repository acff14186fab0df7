from typing import Any

from django.http import HttpResponseBase, StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.access import to_view
from jobs import explaining, housekeeping, operations
from jobs.api import filters, serializers
from jobs.api.chains import ExecutionChain
from jobs.api.plans import Plan
from jobs.api.proof import Proof
from jobs.api.pruning import Prune
from jobs.api.resolving import Resolving
from jobs.api.schema import queues
from jobs.api.undo import Undo
from jobs.api.workbench import Workbench
from jobs.models import Execution
from jobs.run.log import read_log


class ExecutionViewSet(
    mixins.ListModelMixin,
    mixins.DestroyModelMixin,
    ExecutionChain,
    Plan,
    Proof,
    Prune,
    Resolving,
    Undo,
    Workbench,
):
    """Runs of jobs. The newest come first."""

    queryset = Execution.objects.prefetch_related("triggered").order_by("-pk")
    serializer_class = serializers.ExecutionSerializer
    filterset_class = filters.ExecutionFilterSet
    permissions = {
        **to_view("jobs.execution", "frozen", "log", "failures"),
        **ExecutionChain.permissions | Plan.permissions | Proof.permissions,
        **Prune.permissions | Resolving.permissions | Undo.permissions | Workbench.permissions,
        **dict.fromkeys(("abort", "resume", "retry", "checksum"), "jobs.change_execution"),
        "verify": "jobs.add_execution",
        "destroy": "jobs.delete_execution",
    }

    def perform_destroy(self, instance: Any) -> None:
        housekeeping.delete_execution(instance)

    def _show(self, execution: Execution, status: int = 200) -> Response:
        return self.reply(serializers.ExecutionDetailSerializer, execution, status)

    @extend_schema(responses=serializers.ExecutionDetailSerializer)
    def retrieve(self, request: Request, pk: int) -> Response:
        """One execution, with its progress, rate and time left."""
        return self._show(self.get_object())

    @extend_schema(responses=serializers.FrozenSerializer)
    @action(detail=True)
    def frozen(self, request: Request, pk: int) -> Response:
        """The job and its connectors as they were at launch, without secrets."""
        return self.reply(serializers.FrozenSerializer, self.get_object().frozen)

    @extend_schema(responses={(200, "text/plain"): str})
    @action(detail=True)
    def log(self, request: Request, pk: int) -> HttpResponseBase:
        """Its log so far."""
        parts = read_log(self.get_object())
        return StreamingHttpResponse(parts, content_type="text/plain; charset=utf-8")

    @extend_schema(responses=serializers.FailureGroupSerializer(many=True))
    @action(detail=True, filter_backends=[], pagination_class=None)
    def failures(self, request: Request, pk: int) -> Response:
        """The 50 largest groups of items that need attention, by cause."""
        groups = explaining.failure_groups(self.get_object())
        return Response(serializers.FailureGroupSerializer(groups, many=True).data)

    @extend_schema(request=None, responses=serializers.ExecutionDetailSerializer)
    @action(detail=True, methods=["post"])
    def abort(self, request: Request, pk: int) -> Response:
        """Stop it. Its runners finish the batch that they are on."""
        operations.abort(execution := self.get_object())
        return self._show(execution)

    @queues(serializers.ResumeSerializer)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: int) -> Response:
        """Go on from where it paused or stopped. With `allow_deletes`, this confirms a hold."""
        execution, order = self.get_object(), self.read_body(serializers.ResumeSerializer)
        return self._show(operations.resume(execution, **order, background=True), 202)

    @queues()
    @action(detail=True, methods=["post"])
    def checksum(self, request: Request, pk: int) -> Response:
        """Read its items' content, so that duplicates show. It then stands where it stood."""
        return self._show(operations.checksum(self.get_object(), background=True), 202)

    @queues(serializers.RetrySerializer)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: int) -> Response:
        """Repeat its failed and conflicting items, or those with one cause."""
        execution, order = self.get_object(), self.read_body(serializers.RetrySerializer)
        return self._show(operations.retry(execution, **order, background=True), 202)

    @queues()
    @action(detail=True, methods=["post"])
    def verify(self, request: Request, pk: int) -> Response:
        """Read the target back against what it wrote, as a new execution."""
        return self._show(operations.verify(self.get_object(), background=True), 202)
