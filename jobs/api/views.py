from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.http import HttpResponseBase, StreamingHttpResponse
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework import mixins
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ModelViewSet

from audit.api.access import to_edit, to_view
from audit.api.base import GridResource, Resource
from audit.api.serializers import RevisionSerializer
from audit.grids import RevisionGrid
from audit.models import Revision
from audit.paging import Listing
from audit.revisions import entity_of
from connectors.api.serializers import BodySerializer
from connectors.api.views import ContentResource
from connectors.item import Item
from connectors.models import Connector
from jobs import explaining, housekeeping, operations
from jobs.api import filters, serializers
from jobs.api.chains import ExecutionChain, JobChain
from jobs.api.linking import Linking
from jobs.api.plans import CategoryChoiceSerializer, Differences, Plan
from jobs.api.proof import Proof, Reconciling
from jobs.api.pruning import Prune
from jobs.api.reports import ReportTest
from jobs.api.resolving import Resolving
from jobs.api.schema import queues
from jobs.api.undo import Undo
from jobs.api.workbench import EditsSerializer, FieldSerializer, Workbench
from jobs.comparing import planning
from jobs.grids import JobItemGrid
from jobs.models import Cluster, Execution, Job, JobItem
from jobs.progress import needing_attention, throughput
from jobs.reset import prepare_reset
from jobs.run.log import read_log
from jobs.workbench import corrections, excluding
from jobs.workbench.fields import Fields, source_of


class JobViewSet(JobChain, Linking, Reconciling, ReportTest, ModelViewSet):
    """What to select, and what to do with it. A job with executions cannot be deleted."""

    queryset = Job.objects.select_related(
        "source", "target", "rules", "script", "error_script", "trace_script", "trigger_job"
    ).order_by("pk")
    serializer_class = serializers.JobSerializer
    filterset_class = filters.JobFilterSet
    permissions = {
        **to_view("jobs.job"),
        **to_edit("jobs.job"),
        **JobChain.permissions | Linking.permissions,
        **Reconciling.permissions | ReportTest.permissions,
        "launch": "jobs.add_execution",
        "clone": "jobs.add_job",
        "delete_completed_executions": "jobs.delete_execution",
        "reset": "jobs.change_job",
    }

    def perform_destroy(self, instance: Any) -> None:
        housekeeping.delete_job(instance)

    @queues(serializers.LaunchSerializer)
    @action(detail=True, methods=["post"])
    def launch(self, request: Request, pk: int) -> Response:
        """Queue an execution, without waiting for either system."""
        job, order = self.get_object(), self.read_body(serializers.LaunchSerializer)
        execution = operations.launch(job, **order, background=True, look=False)
        return self.reply(serializers.ExecutionDetailSerializer, execution, 202)

    @extend_schema(request=None, responses={201: serializers.JobSerializer})
    @action(detail=True, methods=["post"])
    def clone(self, request: Request, pk: int) -> Response:
        """Make another job with the same settings."""
        return self.reply(self.serializer_class, housekeeping.clone(self.get_object()), 201)

    @extend_schema(request=None, responses=serializers.DeletedSerializer)
    @action(detail=True, methods=["post"], url_path="delete-completed-executions")
    def delete_completed_executions(self, request: Request, pk: int) -> Response:
        """Delete its completed executions. Those that are paused, stopped or active stay."""
        return Response({"deleted": housekeeping.delete_completed_executions(self.get_object())})

    @extend_schema(request=serializers.ResetOrderSerializer, responses=serializers.ResetSerializer)
    @action(detail=True, methods=["post"])
    def reset(self, request: Request, pk: int) -> Response:
        """Bind its links to a store that has moved, and forget those that no longer hold."""
        job, order = self.get_object(), self.read_body(serializers.ResetOrderSerializer)
        reset = prepare_reset(job, forget=order["forget"])
        consequences = reset.consequences()
        if not order["dry_run"]:
            reset.apply()
        return Response({"applied": not order["dry_run"], "consequences": consequences})


class JobRevisionViewSet(GridResource):
    """A job's revisions. The newest come first."""

    queryset = Revision.objects.filter(entity=entity_of(Job))
    serializer_class = RevisionSerializer
    grid_class = RevisionGrid
    export_name = "revisions"
    permissions = to_view("audit.revision")

    def get_queryset(self) -> QuerySet[Revision]:
        job = get_object_or_404(Job, pk=self.kwargs["job_id"])
        return super().get_queryset().filter(object_id=job.pk)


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


@extend_schema_view(list=extend_schema(parameters=[CategoryChoiceSerializer]))
class JobItemViewSet(Differences, ContentResource):
    """An execution's items, in dependency order."""

    queryset = JobItem.objects.all()
    serializer_class = serializers.JobItemSerializer
    grid_class = JobItemGrid
    export_name = "items"
    permissions = {
        **to_view("jobs.jobitem", "content", "attachment", "body", "attributes"),
        **Differences.permissions,
        **dict.fromkeys(("edit_attributes", "forget_edits"), "jobs.change_jobitem"),
        **dict.fromkeys(("exclude", "include", "edit_body", "restore_body"), "jobs.change_jobitem"),
    }

    @cached_property
    def execution(self) -> Execution:
        return get_object_or_404(Execution, pk=self.kwargs["execution_id"])

    def listing(self, rows: QuerySet[JobItem]) -> Listing:
        grid = JobItemGrid(rows, self.request.query_params)
        if category := self.request.query_params.get("plan"):
            return grid.listing_of_plan(self.execution, category)
        return grid.listing(self.execution)

    def get_queryset(self) -> QuerySet[JobItem]:
        execution = self.execution
        category = not self.detail and self.read_query(CategoryChoiceSerializer).get("plan")
        items = planning.items_in(execution, category) if category else execution.items_between()
        return items.with_data().select_related("via").defer("via__data")

    def opened(self) -> AbstractContextManager[Item]:
        return corrections.opened(self.get_object())

    @extend_schema(responses=serializers.JobItemDetailSerializer)
    def retrieve(self, request: Request, **path: int) -> Response:
        """One item, with why it came in and whether what it refers to has arrived."""
        return self.reply(serializers.JobItemDetailSerializer, self.get_object())

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def exclude(self, request: Request, **path: int) -> Response:
        """Leave it out of this execution and the job's later ones."""
        excluding.exclude(item := self.get_object())
        return self.reply(self.serializer_class, item)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def include(self, request: Request, **path: int) -> Response:
        """Take an excluded item in again."""
        excluding.include(item := self.get_object())
        return self.reply(self.serializer_class, item)

    def _fields(self) -> Response:
        item = self.get_object()
        fields = Fields(item.execution).of(item, source_of(item))
        return Response(FieldSerializer(fields, many=True).data)

    @extend_schema(responses=FieldSerializer(many=True))
    @action(detail=True, filter_backends=[], pagination_class=None)
    def attributes(self, request: Request, **path: int) -> Response:
        """Its target attributes, with their faults. There are none until it is transformed."""
        return self._fields()

    @extend_schema(request=EditsSerializer, responses=FieldSerializer(many=True))
    @attributes.mapping.patch
    def edit_attributes(self, request: Request, **path: int) -> Response:
        """Set some by hand. The item then waits for validation."""
        item, given = self.get_object(), self.read_body(EditsSerializer)["attributes"]
        edits = Fields(item.execution).edits(item, source_of(item), given)
        corrections.edit_attributes(item.execution, {item.pk: edits})
        return self._fields()

    @extend_schema(responses={204: None})
    @attributes.mapping.delete
    def forget_edits(self, request: Request, **path: int) -> Response:
        """Let the rules give its attributes again."""
        corrections.forget_edits(self.get_object())
        return Response(status=204)

    @extend_schema(responses=BodySerializer)
    @action(detail=True)
    def body(self, request: Request, **path: int) -> Response:
        """The body that it would be written with."""
        return self.reply(BodySerializer, corrections.body_of(self.get_object()))

    @extend_schema(request=serializers.BodyEditSerializer, responses=BodySerializer)
    @body.mapping.put
    def edit_body(self, request: Request, **path: int) -> Response:
        """Have the job write another body. Its syntax is checked."""
        item, edit = self.get_object(), self.read_body(serializers.BodyEditSerializer)
        corrections.edit_body(item, edit["text"])
        return self.reply(BodySerializer, corrections.body_of(item))

    @extend_schema(responses={204: None})
    @body.mapping.delete
    def restore_body(self, request: Request, **path: int) -> Response:
        """Go back to the source's body."""
        corrections.restore_body(self.get_object())
        return Response(status=204)


class StatusView(Resource):
    serializer_class = serializers.StatusSerializer
    permissions = to_view("jobs.execution")

    def retrieve(self, request: Request) -> Response:
        """The dashboard: workers, connectors' health, executions to watch, and throughput."""
        active = Execution.objects.filter(status__in=Execution.ACTIVE)
        status = {
            "clusters": Cluster.objects.alive(),
            "connectors": Connector.objects.defer("metadata"),
            "active": active.prefetch_related("triggered").order_by("requested_at"),
            "attention": needing_attention().prefetch_related("triggered"),
            "throughput": throughput(),
            "webhooks": sorted(settings.MOTION_WEBHOOKS),
        }
        return self.reply(self.serializer_class, status)
