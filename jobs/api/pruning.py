"""Delete old executions now."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.base import Resource
from audit.api.serializers import StrictSerializer
from jobs.pruning import operations


class PruneOrderSerializer(StrictSerializer):
    dry_run = serializers.BooleanField(default=False, help_text="Only say what would go.")
    days = serializers.IntegerField(
        required=False,
        min_value=1,
        max_value=operations.MOST_DAYS,
        help_text="Keep so many, in place of MOTION_KEEP_DAYS.",
    )


class PrunedSerializer(serializers.Serializer):
    executions = serializers.IntegerField()
    job_items = serializers.IntegerField()
    scans = serializers.IntegerField()
    originals = serializers.IntegerField(help_text="Executions whose originals have expired.")
    catalog_revisions = serializers.IntegerField(allow_null=True, help_text="Null in a dry run.")


class Prune(Resource):
    permissions = {"prune": "jobs.delete_execution"}

    @extend_schema(request=PruneOrderSerializer, responses=PrunedSerializer)
    @action(detail=False, methods=["post"], filter_backends=[], pagination_class=None)
    def prune(self, request: Request) -> Response:
        """Delete the old executions that nothing needs. Links and the audit trail stay."""
        order = self.read_body(PruneOrderSerializer)
        operation = operations.plan if order["dry_run"] else operations.prune
        return Response(PrunedSerializer(operation(order.get("days"))).data)
