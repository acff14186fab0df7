from django.conf import settings
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.access import to_view
from audit.api.base import Resource
from connectors.models import Connector
from jobs.api import serializers
from jobs.models import Cluster, Execution
from jobs.progress import needing_attention, throughput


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
