"""Sync jobs: how far behind they are, their tokens, their state and their orphans."""

from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.http import HttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.generics import get_object_or_404
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from audit import limits
from audit.api.access import to_view
from audit.api.base import GridResource, Resource
from audit.api.schema import LOCATION
from audit.api.serializers import StrictSerializer, URLField
from connectors.api.serializers import ScanSerializer
from connectors.operations import queue_scan
from jobs.api.filters import JobFilterSet
from jobs.api.schema import queues
from jobs.api.serializers import ExecutionDetailSerializer
from jobs.models import Job, Orphan, Token
from jobs.sync import batches, grids, operations, status, tokens
from jobs.sync import serializers as shared


class SyncSerializer(shared.SyncStatusSerializer):
    id = serializers.IntegerField(source="job.pk", help_text="The job's.")
    url = URLField("sync-detail", pk="job.pk")


class RollBackSerializer(StrictSerializer):
    to = serializers.CharField(
        max_length=100, help_text="An earlier token, its update number, or `start`."
    )


class StateUploadSerializer(StrictSerializer):
    file = serializers.FileField(help_text="As `download-state/` gave it.")


class OldBatchesSerializer(StrictSerializer):
    older_than = serializers.IntegerField(min_value=0, max_value=99_999, help_text="In days.")
    dry_run = serializers.BooleanField(default=False, help_text="Only count.")


class DeletedBatchesSerializer(serializers.Serializer):
    applied = serializers.BooleanField()
    executions = serializers.IntegerField(help_text="How many go, with their batches.")


class SyncViewSet(Resource):
    """How far each sync is behind its source, as of the last scan. The id is the job's."""

    queryset = Job.objects.order_by("pk")
    serializer_class = SyncSerializer
    filterset_class = JobFilterSet
    permissions = {
        **to_view("jobs.syncstate"),
        **dict.fromkeys(("scan", "download_state"), "connectors.add_scan"),
        **dict.fromkeys(("adopt", "upload_state"), "jobs.add_execution"),
        "roll_back": "jobs.change_syncstate",
        "delete_batches": "jobs.delete_execution",
    }

    def get_object(self) -> Any:
        operations.require_sync(job := super().get_object())
        return job

    def list(self, request: Request) -> Response:
        jobs = self.get_queryset().filter(type=Job.Type.SYNC)
        page = self.get_serializer(status.statuses(self.page_of(jobs)), many=True)
        return self.get_paginated_response(page.data)

    def retrieve(self, request: Request, pk: int) -> Response:
        return self.reply(SyncSerializer, status.status_of(self.get_object()))

    @extend_schema(parameters=[LOCATION], request=None, responses={202: ScanSerializer})
    @action(detail=True, methods=["post"])
    def scan(self, request: Request, pk: int) -> Response:
        """Queue a scan of its source, which brings its status up to date."""
        job = self.get_object()
        return self.reply(ScanSerializer, queue_scan(job.source, job.source_tag), 202)

    @extend_schema(request=RollBackSerializer)
    @action(detail=True, methods=["post"], url_path="roll-back")
    def roll_back(self, request: Request, pk: int) -> Response:
        """Have the next run look again at all that has changed since. Nothing is taken back."""
        tokens.roll_back(job := self.get_object(), **self.read_body(RollBackSerializer))
        return self.reply(SyncSerializer, status.status_of(job))

    @extend_schema(request=OldBatchesSerializer, responses=DeletedBatchesSerializer)
    @action(detail=True, methods=["post"], url_path="delete-batches")
    def delete_batches(self, request: Request, pk: int) -> Response:
        """Delete its old executions with their batches. They can then no longer be undone."""
        job, order = self.get_object(), self.read_body(OldBatchesSerializer)
        moment = timezone.now() - timedelta(order["older_than"])
        if order["dry_run"]:
            number = batches.runs_before(job, moment).count()
        else:
            number = batches.delete_before(job, moment)
        return Response({"applied": not order["dry_run"], "executions": number})

    @extend_schema(request=None, responses=OpenApiTypes.OBJECT)
    @action(detail=True, methods=["post"], url_path="download-state")
    def download_state(self, request: Request, pk: int) -> HttpResponse:
        """Scan the source now, and give its state. Do this just before dumping the source."""
        state = operations.download_state(self.get_object())
        disposition = str(content_disposition_header(True, f"sync-state-{pk}.json"))
        return HttpResponse(state, "application/json", headers={"Content-Disposition": disposition})

    @queues(StateUploadSerializer)
    @action(
        detail=True, methods=["post"], url_path="upload-state", parser_classes=[MultiPartParser]
    )
    def upload_state(self, request: Request, pk: int) -> Response:
        """Take the target for a copy of the source at a downloaded state."""
        job, file = self.get_object(), self.read_body(StateUploadSerializer)["file"]
        adoption = operations.adopt(job, file.read(limits.FILE_BYTES + 1), background=True)
        return self.reply(ExecutionDetailSerializer, adoption, 202)

    @queues()
    @action(detail=True, methods=["post"])
    def adopt(self, request: Request, pk: int) -> Response:
        """Compare both sides in full, and link what matches. It writes nothing to the target."""
        adoption = operations.adopt(self.get_object(), background=True)
        return self.reply(ExecutionDetailSerializer, adoption, 202)


class TokenViewSet(GridResource):
    """The history of a sync's token. The present one comes first."""

    queryset = Token.objects.all()
    serializer_class = shared.TokenSerializer
    grid_class = grids.TokenGrid
    export_name = "tokens"
    permissions = to_view("jobs.token")

    def get_queryset(self) -> QuerySet[Token]:
        return get_object_or_404(Job, pk=self.kwargs["job_id"]).tokens.all()


class OrphanViewSet(GridResource):
    """Target items that a sync or a deletion leaves only because others refer to them."""

    queryset = Orphan.objects.all()
    serializer_class = shared.OrphanSerializer
    grid_class = grids.OrphanGrid
    export_name = "orphans"
    permissions = to_view("jobs.orphan")

    def get_queryset(self) -> QuerySet[Orphan]:
        return get_object_or_404(Job, pk=self.kwargs["job_id"]).orphans.all()
