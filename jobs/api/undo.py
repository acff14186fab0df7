"""Take an execution back."""

from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.base import Resource
from audit.api.serializers import StrictSerializer
from jobs.api.schema import queues
from jobs.api.serializers import ExecutionDetailSerializer
from jobs.undo import operations


class UndoOrderSerializer(StrictSerializer):
    dry_run = serializers.BooleanField(default=False, help_text="Only say what would follow.")


class ConsequencesSerializer(serializers.Serializer):
    consequences = serializers.ListField(child=serializers.CharField())


class Undo(Resource):
    permissions = {"undo": "jobs.add_execution"}

    @queues(UndoOrderSerializer, otherwise=ConsequencesSerializer)
    @action(detail=True, methods=["post"])
    def undo(self, request: Request, pk: int) -> Response:
        """Remove what it created and restore what it replaced, as a new execution."""
        execution = self.get_object()
        if self.read_body(UndoOrderSerializer)["dry_run"]:
            return Response({"consequences": operations.consequences(execution)})
        undo = operations.undo(execution, background=True)
        return self.reply(ExecutionDetailSerializer, undo, 202)
