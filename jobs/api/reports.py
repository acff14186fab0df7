"""Reports by mail and webhook: testing a job's, and those that have not arrived."""

from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.access import to_view
from audit.api.base import Resource
from audit.api.serializers import StrictSerializer
from audit.serializers import NameField
from connectors.serializers import EscapedTextField
from jobs.api.filters import DeliveryFilterSet
from jobs.models import Delivery, Job
from jobs.reporting import outbox
from jobs.reporting import serializers as shared


class ReceiptSerializer(serializers.Serializer):
    receiver = serializers.CharField()
    error = serializers.CharField(allow_null=True, help_text="Null if it was sent.")


class WaitingReportSerializer(shared.DeliverySerializer):
    error = EscapedTextField(help_text="Of the last attempt.")


class SendOrderSerializer(StrictSerializer):
    job = NameField(Job, required=False, help_text="Only this job's.")


class SentSerializer(serializers.Serializer):
    sent = serializers.IntegerField()
    waiting = serializers.IntegerField()


class ReportTest(Resource):
    permissions = {"test_report": "jobs.add_delivery"}

    @extend_schema(request=None, responses=ReceiptSerializer(many=True))
    @action(
        detail=True,
        methods=["post"],
        url_path="test-report",
        filter_backends=[],
        pagination_class=None,
    )
    def test_report(self, request: Request, pk: int) -> Response:
        """Send a test report to each of its receivers now."""
        errors = outbox.send_test(self.get_object())
        return Response([{"receiver": to, "error": error or None} for to, error in errors.items()])


class DeliveryViewSet(mixins.ListModelMixin, Resource):
    """Reports that have not arrived. One whose `due_at` is null has been given up."""

    queryset = Delivery.objects.select_related("job").defer("summary").order_by("pk")
    serializer_class = WaitingReportSerializer
    filterset_class = DeliveryFilterSet
    permissions = {**to_view("jobs.delivery"), "send": "jobs.change_delivery"}

    @extend_schema(request=SendOrderSerializer, responses=SentSerializer)
    @action(detail=False, methods=["post"])
    def send(self, request: Request) -> Response:
        """Try each of them once now, whether it is due or not."""
        waiting = Delivery.objects.filter(**self.read_body(SendOrderSerializer))
        return Response({"sent": outbox.send(waiting), "waiting": waiting.count()})
