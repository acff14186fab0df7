"""What a job would trigger, and what an execution has."""

from django.db.models import prefetch_related_objects
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.base import Resource
from audit.api.serializers import URLField
from jobs.api.serializers import ExecutionSerializer
from jobs.chains import definitions, triggers
from jobs.chains.serializers import ChainStepSerializer


class ChainedJobSerializer(ChainStepSerializer):
    url = URLField("job-detail", pk="job.pk")


class JobChain(Resource):
    permissions = {"chain": "jobs.view_job"}

    @extend_schema(responses=ChainedJobSerializer(many=True))
    @action(detail=True, filter_backends=[], pagination_class=None)
    def chain(self, request: Request, pk: int) -> Response:
        """The job and those that a run of it starts, in order."""
        return self.reply_all(ChainedJobSerializer, definitions.chain(self.get_object()))


class ExecutionChain(Resource):
    permissions = {"chain": "jobs.view_execution"}

    @extend_schema(responses=ExecutionSerializer(many=True))
    @action(detail=True, filter_backends=[], pagination_class=None)
    def chain(self, request: Request, pk: int) -> Response:
        """The first execution of its chain, and all that this has triggered so far."""
        executions = triggers.chain_of(self.get_object())
        prefetch_related_objects(executions, "triggered")
        return self.reply_all(ExecutionSerializer, executions)
