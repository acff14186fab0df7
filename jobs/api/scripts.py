from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.viewsets import ModelViewSet

from audit.api.access import to_edit, to_view
from audit.api.base import Resource
from audit.api.filters import NamedFilterSet
from audit.api.serializers import URLField
from audit.copying import save_copy
from audit.serializers import NameField
from connectors import values
from connectors.api.serializers import BodySerializer
from connectors.models import Connector
from jobs import trials
from jobs.authoring import scripts
from jobs.models import Script

_ORDER = ("connector", "tag", "item", "target", "target_tag", "error")


class ScriptSerializer(scripts.ScriptSerializer):
    url = URLField("script-detail")

    class Meta(scripts.ScriptSerializer.Meta):
        fields = ["url", *scripts.ScriptSerializer.Meta.fields]


class ScriptTrialSerializer(ScriptSerializer):
    """What to try a script on. The script's own fields are not saved."""

    name = serializers.CharField(required=False, max_length=200)
    connector = NameField(Connector, help_text="Its name. It must have been scanned.")
    tag = serializers.CharField(required=False, allow_blank=True, max_length=200)
    item = serializers.CharField(
        required=False, allow_blank=True, trim_whitespace=False, help_text="An id in the catalog."
    )
    target = NameField(
        Connector, required=False, allow_null=True, help_text="For comparisons and error handlers."
    )
    target_tag = serializers.CharField(required=False, allow_blank=True, max_length=200)
    error = serializers.CharField(
        required=False, allow_blank=True, help_text="What an error handler is told."
    )

    class Meta(ScriptSerializer.Meta):
        fields = [*ScriptSerializer.Meta.fields, *_ORDER]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "connector" not in attrs:
            raise serializers.ValidationError({"connector": ["This field is required."]})
        self.order = {name: attrs.pop(name) for name in _ORDER if name in attrs}
        return super().validate(attrs)

    def review(self, subject: Script) -> list[Any]:
        return []


@extend_schema_field({})
class ValueField(serializers.ReadOnlyField):
    def to_representation(self, value: Any) -> Any:
        return values.encode(value)


class ScriptFactSerializer(serializers.Serializer):
    part = serializers.ChoiceField(["property", "attribute", "attachment"])
    name = serializers.CharField()
    before = ValueField()
    after = ValueField()
    change = serializers.ChoiceField(["added", "removed", "changed"], allow_blank=True)


class ScriptLineSerializer(serializers.Serializer):
    level = serializers.CharField()
    text = serializers.CharField()


class ScriptOutcomeSerializer(serializers.Serializer):
    """For a comparison, before is the source's item and after is the target's."""

    item = serializers.CharField(allow_null=True)
    outcome = serializers.ChoiceField(trials.OUTCOMES)
    message = serializers.CharField(
        allow_blank=True, help_text="The fault, or a comparison's text."
    )
    line = serializers.IntegerField(allow_null=True, help_text="Of the fault.")
    log = ScriptLineSerializer(many=True)
    facts = ScriptFactSerializer(many=True)
    body_before = BodySerializer(allow_null=True)
    body_after = BodySerializer(allow_null=True)


class ScriptFilterSet(NamedFilterSet):
    class Meta:
        model = Script
        fields = ["name", "kind"]


class ScriptViewSet(Resource, ModelViewSet):
    """Python that jobs run. One that a job uses cannot be deleted."""

    queryset = Script.objects.order_by("pk")
    serializer_class = ScriptSerializer
    filterset_class = ScriptFilterSet
    permissions = {
        **to_view("jobs.script"),
        **to_edit("jobs.script"),
        "copy": "jobs.add_script",
        "try_new": "jobs.add_script",
        "try_saved": "jobs.change_script",
    }

    def perform_destroy(self, instance: Any) -> None:
        scripts.delete(instance)

    @extend_schema(request=None, responses={201: ScriptSerializer})
    @action(detail=True, methods=["post"])
    def copy(self, request: Request, pk: int) -> Response:
        """Make another script with the same code."""
        return self.reply(ScriptSerializer, save_copy(self.get_object()), 201)

    @extend_schema(
        operation_id="scripts_try_new",
        request=ScriptTrialSerializer,
        responses=ScriptOutcomeSerializer,
    )
    @action(detail=False, methods=["post"], url_path="try")
    def try_new(self, request: Request) -> Response:
        """Run code on one item. Nothing is stored, and no connector is written."""
        return self._try(None)

    @extend_schema(
        operation_id="scripts_try",
        request=ScriptTrialSerializer(partial=True),
        responses=ScriptOutcomeSerializer,
    )
    @action(detail=True, methods=["post"], url_path="try")
    def try_saved(self, request: Request, pk: int) -> Response:
        """The same for this script, with any changes as PATCH takes them."""
        return self._try(self.get_object())

    def _try(self, stored: Script | None) -> Response:
        asked = self.validated(
            ScriptTrialSerializer, stored, self.request.data, partial=bool(stored)
        )
        trial = trials.try_out(asked.candidate(asked.validated_data), **asked.order)
        return self.reply(ScriptOutcomeSerializer, trial)
