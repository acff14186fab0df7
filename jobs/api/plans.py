"""What a plan would do, and how an item differs from the target's."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.base import Resource
from jobs.comparing import planning
from jobs.comparing.serializers import PlanSerializer
from jobs.comparing.showing import side_by_side


class CategoryChoiceSerializer(serializers.Serializer):
    plan = serializers.ChoiceField(
        list(planning.CATEGORIES), required=False, help_text="Only this part of its plan."
    )


class LineSerializer(serializers.Serializer):
    """A side that lacks the line has no number. A line with neither is a gap."""

    changed = serializers.BooleanField()
    source_number = serializers.IntegerField(allow_null=True)
    source = serializers.CharField(allow_blank=True)  # type: ignore[assignment]
    target_number = serializers.IntegerField(allow_null=True)
    target = serializers.CharField(allow_blank=True)


class DifferenceSerializer(serializers.Serializer):
    aspect = serializers.CharField()
    name = serializers.CharField()
    source = serializers.CharField(allow_null=True, allow_blank=True)  # type: ignore[assignment]
    target = serializers.CharField(allow_null=True, allow_blank=True)
    cut = serializers.BooleanField(help_text="The values are only where they begin to differ.")
    lines = LineSerializer(many=True, help_text="For a body, or a text of several lines.")
    more_lines = serializers.IntegerField()


class SideBySideSerializer(serializers.Serializer):
    fields = DifferenceSerializer(many=True)  # type: ignore[assignment]
    more = serializers.IntegerField(help_text="How many further fields differ.")


class Plan(Resource):
    permissions = {"plan": "jobs.view_execution"}

    @extend_schema(responses=PlanSerializer)
    @action(detail=True)
    def plan(self, request: Request, pk: int) -> Response:
        """What it would do if resumed, while it is planned or held. `items/?plan=` lists a part."""
        return self.reply(PlanSerializer, planning.summary(self.get_object()))


class Differences(Resource):
    permissions = {"differences": "jobs.view_jobitem"}

    @extend_schema(responses=SideBySideSerializer)
    @action(detail=True)
    def differences(self, request: Request, **path: int) -> Response:
        """What a plan or a comparison found to differ, with both sides as text."""
        return self.reply(SideBySideSerializer, side_by_side(self.get_object()))
