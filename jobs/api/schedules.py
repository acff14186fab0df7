"""How schedules stand, and pausing them. A schedule itself is a key of its job."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.access import to_view
from audit.api.base import Resource
from audit.api.serializers import StrictSerializer, URLField
from jobs.api.filters import JobFilterSet
from jobs.models import Cluster, Job
from jobs.scheduling import listing, operations
from jobs.scheduling.serializers import ScheduleSerializer
from jobs.scheduling.timetable import next_runs


class StandingSerializer(listing.StandingSerializer):
    id = serializers.IntegerField(source="job.pk", help_text="The job's.")
    url = URLField("schedule-detail", pk="job.pk")


class PauseSerializer(StrictSerializer):
    reason = serializers.CharField(default="", allow_blank=True, max_length=1000)


class NextRunsSerializer(serializers.Serializer):
    next_runs = serializers.ListField(child=listing.ZonedField())


class ScheduleViewSet(Resource):
    """The jobs that have a schedule, with their last run and next five. The id is the job's."""

    queryset = Job.objects.order_by("pk")
    serializer_class = StandingSerializer
    filterset_class = JobFilterSet
    permissions = {
        **to_view("jobs.schedulestate"),
        **dict.fromkeys(("pause", "resume"), "jobs.change_schedulestate"),
        "preview": "jobs.change_job",
    }

    def get_object(self) -> Any:
        operations.require_schedule(job := super().get_object())
        return job

    def _show(self, job: Job) -> Response:
        return self.reply(StandingSerializer, _standings(Job.objects.filter(pk=job.pk))[0])

    def list(self, request: Request) -> Response:
        jobs = self.page_of(self.get_queryset().exclude(schedule={}))
        return self.get_paginated_response(self.get_serializer(_standings(jobs), many=True).data)

    def retrieve(self, request: Request, pk: int) -> Response:
        return self._show(self.get_object())

    @extend_schema(request=ScheduleSerializer, responses=NextRunsSerializer)
    @action(detail=False, methods=["post"])
    def preview(self, request: Request) -> Response:
        """Check a schedule and give its next five runs. It stores nothing."""
        runs = next_runs(self.read_body(ScheduleSerializer))
        return self.reply(NextRunsSerializer, {"next_runs": runs})

    @extend_schema(request=PauseSerializer)
    @action(detail=True, methods=["post"])
    def pause(self, request: Request, pk: int) -> Response:
        """Launch nothing until it is resumed. A run that is under way goes on."""
        operations.pause(job := self.get_object(), **self.read_body(PauseSerializer))
        return self._show(job)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def resume(self, request: Request, pk: int) -> Response:
        """Go on with the next due time. Those that passed meanwhile are not made up for."""
        operations.resume(job := self.get_object())
        return self._show(job)


def _standings(jobs: QuerySet[Job]) -> list[listing.Standing]:
    standings = listing.standings(jobs=jobs)
    if not Cluster.objects.alive().exists():
        for standing in standings:
            standing.remarks += [listing.NO_WORKERS] if standing.next_runs else []
    return standings
