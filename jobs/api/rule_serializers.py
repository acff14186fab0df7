"""What the API adds to the serializers of rule sets, mapping lists and object types."""

from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from audit import limits
from audit.api.serializers import StrictSerializer, URLField
from audit.serializers import NameField, TextListField
from connectors import values
from connectors.clauses.building import OPERATORS
from connectors.models import Connector
from jobs.authoring import serializers as shared
from jobs.authoring.fields import choice, text
from jobs.authoring.trying import MOST_SAMPLES


class RuleSetSerializer(shared.RuleSetSerializer):
    url = URLField("ruleset-detail")

    class Meta(shared.RuleSetSerializer.Meta):
        fields = ["url", *shared.RuleSetSerializer.Meta.fields]


class ListedRuleSetSerializer(RuleSetSerializer):
    """Without the warnings, which take a look at each source."""

    warnings = None  # type: ignore[assignment]

    class Meta(RuleSetSerializer.Meta):
        fields = [name for name in RuleSetSerializer.Meta.fields if name != "warnings"]


class MappingListSerializer(shared.MappingListSerializer):
    url = URLField("mappinglist-detail")

    class Meta(shared.MappingListSerializer.Meta):
        fields = ["url", *shared.MappingListSerializer.Meta.fields]


class ObjectTypeSerializer(shared.ObjectTypeSerializer):
    url = URLField("objecttype-detail")

    class Meta(shared.ObjectTypeSerializer.Meta):
        fields = ["url", *shared.ObjectTypeSerializer.Meta.fields]


class RuleFileSerializer(StrictSerializer):
    file = serializers.FileField(help_text=f"{limits.megabytes(limits.FILE_BYTES)} at most.")
    name = text(max_length=200, help_text="In place of the name in the file.")

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        file = attrs.pop("file")
        return attrs | {"data": file.read(limits.FILE_BYTES + 1), "file_name": file.name}


class TableFileSerializer(RuleFileSerializer):
    name = serializers.CharField(max_length=200, help_text="What to create, or to fill anew.")
    sheet = text()
    encoding = text()
    separator = text(trim_whitespace=False)
    header = serializers.BooleanField(
        default=None, allow_null=True, help_text="By default, only a clear header counts as one."
    )


class ListFileSerializer(TableFileSerializer):
    add = serializers.BooleanField(default=False, help_text="Keep the entries that it has.")


class LoadedSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    url = serializers.URLField()
    detail = serializers.CharField(help_text="What was read.")


class TypeOrderSerializer(StrictSerializer):
    connector = NameField(Connector)
    tag = text(max_length=200)
    names = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="By default, all its types."
    )
    replace = serializers.BooleanField(default=False, help_text="Replace types that differ.")


class TypeOutcomesSerializer(serializers.Serializer):
    types = serializers.DictField(child=choice("created", "revised", "unchanged", "kept"))


class RouteChoiceSerializer(StrictSerializer):
    route = text(help_text="Its name. It can be left out where there is only one.")


class MoveSerializer(RouteChoiceSerializer):
    direction = serializers.ChoiceField(["up", "down"])


class SwitchSerializer(RouteChoiceSerializer):
    enabled = serializers.BooleanField()


class SampleOrderSerializer(RouteChoiceSerializer):
    items = TextListField(required=False, help_text="Ids. By default, items that take the route.")
    count = serializers.IntegerField(default=3, min_value=1, max_value=MOST_SAMPLES)


@extend_schema_field({})
class ValueField(serializers.ReadOnlyField):
    def to_representation(self, value: Any) -> Any:
        return values.encode(value)


class RuleStepSerializer(serializers.Serializer):
    text = serializers.CharField()
    value = ValueField()
    error = serializers.CharField()


class TriedSerializer(serializers.Serializer):
    steps = RuleStepSerializer(many=True)
    value = ValueField()
    fault = serializers.CharField()


class SampleSerializer(serializers.Serializer):
    id = serializers.CharField(source="item.id")
    type = serializers.CharField()
    categories = serializers.ListField(child=serializers.CharField())
    attributes = serializers.DictField(child=TriedSerializer())


class FindingSerializer(serializers.Serializer):
    level = serializers.ChoiceField(["error", "warning"])
    route = serializers.IntegerField(help_text="Its index, from 0.")
    key = serializers.CharField(help_text="The route's key that it is about.")
    attribute = serializers.CharField()
    step = serializers.IntegerField(help_text="From 1, or 0 for the whole rule.")
    message = serializers.CharField()


class ListChoiceSerializer(serializers.Serializer):
    list = serializers.CharField(help_text="The name of a mapping list, local or global.")


class MissingValueSerializer(serializers.Serializer):
    value = serializers.CharField()
    count = serializers.IntegerField(help_text="Of the items that look it up.")


class ClauseRowSerializer(StrictSerializer):
    join = choice("and", "or")
    attribute = serializers.CharField(trim_whitespace=False)
    operator = choice(*OPERATORS)
    value = serializers.CharField(allow_blank=True, trim_whitespace=False)


class BuiltClauseSerializer(StrictSerializer):
    """A request gives one of the two. `rows` is null for a clause that says more than rows can."""

    clause = text()
    rows = ClauseRowSerializer(many=True, required=False, allow_null=True)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if ("clause" in attrs) == (attrs.get("rows") is not None):
            raise serializers.ValidationError("Give either clause or rows.")
        return attrs


class FunctionExampleSerializer(serializers.Serializer):
    rule = serializers.CharField()
    result = ValueField()


class FunctionSerializer(serializers.Serializer):
    name = serializers.CharField()
    signature = serializers.CharField()
    group = serializers.CharField()
    help = serializers.CharField()
    examples = serializers.SerializerMethodField()

    @extend_schema_field(FunctionExampleSerializer(many=True))
    def get_examples(self, function: Any) -> Any:
        examples = [{"rule": rule, "result": result} for rule, result in function.examples]
        return FunctionExampleSerializer(examples, many=True).data
