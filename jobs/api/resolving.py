"""Settle an execution's conflicts for one side."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.base import Resource
from audit.api.schema import LOCATION
from audit.api.serializers import StrictSerializer
from audit.errors import Refused
from jobs import operations, resolving
from jobs.api.serializers import AnyTextField, ExecutionDetailSerializer
from jobs.api.workbench import MOST_LISTED, item_pks
from jobs.models import Execution, Resolution
from jobs.workbench.choosing import by_pk


class ResolveSerializer(StrictSerializer):
    """Without `items` or `ids` it settles all conflicts."""

    keep = serializers.ChoiceField(Resolution.Side.values)
    items = item_pks()
    ids = serializers.ListField(
        child=AnyTextField(),
        required=False,
        min_length=1,
        max_length=MOST_LISTED,
        help_text="Each item's `id`, which is the source's.",
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "items" in attrs and "ids" in attrs:
            raise serializers.ValidationError("Give items or ids, not both.")
        return attrs


class ResolvedSerializer(ExecutionDetailSerializer):
    resolved = serializers.IntegerField(read_only=True, help_text="How many items.")
    remark = serializers.CharField(read_only=True, help_text="Why it is not retried, if it is not.")

    class Meta(ExecutionDetailSerializer.Meta):
        fields = [*ExecutionDetailSerializer.Meta.fields, "resolved", "remark"]


class Resolving(Resource):
    permissions = {"resolve": "jobs.add_resolution"}

    @extend_schema(
        parameters=[LOCATION],
        request=ResolveSerializer,
        responses={200: ResolvedSerializer, 202: ResolvedSerializer},
    )
    @action(detail=True, methods=["post"])
    def resolve(self, request: Request, pk: int) -> Response:
        """Say which side wins. The job remembers it, and a retry is queued if one is open.

        Keeping the target also settles a failed or orphaned item that is named.
        """
        execution, order = self.get_object(), self.read_body(ResolveSerializer)
        items = by_pk(execution, order["items"]) if "items" in order else None
        chosen = resolving.named(execution, order["ids"]) if "ids" in order else items
        execution.resolved = resolving.resolve(execution, order["keep"], chosen)
        execution.remark = _retry(execution)
        return self.reply(ResolvedSerializer, execution, 200 if execution.remark else 202)


def _retry(execution: Execution) -> str:
    """Gives why not. That is no error, since the resolution is stored by now."""
    later = "The job's next run acts on it."
    if not resolving.can_act_now(execution):
        return later
    try:
        operations.retry(execution, background=True)
    except Refused as refusal:
        return f"{refusal} {later}"
    return ""
