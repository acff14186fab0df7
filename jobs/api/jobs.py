from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ModelViewSet

from audit.api.access import to_edit, to_view
from audit.api.base import GridResource
from audit.api.serializers import RevisionSerializer
from audit.grids import RevisionGrid
from audit.models import Revision
from audit.revisions import entity_of
from jobs import housekeeping, operations
from jobs.api import filters, serializers
from jobs.api.chains import JobChain
from jobs.api.linking import Linking
from jobs.api.proof import Reconciling
from jobs.api.reports import ReportTest
from jobs.api.schema import queues
from jobs.models import Job
from jobs.reset import prepare_reset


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
