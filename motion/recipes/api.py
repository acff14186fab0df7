from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.request import Request
from rest_framework.response import Response

from audit.api.access import to_view
from audit.api.base import Resource
from audit.api.serializers import StrictSerializer
from audit.commands import printable
from audit.errors import Refused
from audit.serializers import TextListField, require_known_keys
from audit.yaml_documents import Fault
from motion.recipes import filling
from motion.recipes.creating import Forbidden, create
from motion.recipes.recipe import Recipe, recipe_named, recipes


@extend_schema_field(
    {"oneOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}]}
)
class ValueField(serializers.JSONField):
    pass


class BlankSerializer(serializers.Serializer):
    key = serializers.CharField(help_text="That of an entry, such as jobs.move, is for its name.")
    label = serializers.CharField()  # type: ignore[assignment]
    help = serializers.CharField()
    example = ValueField()
    secret = serializers.BooleanField()


class RecipeSummarySerializer(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    summary = serializers.CharField()


class RecipeSerializer(RecipeSummarySerializer):
    values = BlankSerializer(source="blanks", many=True)
    steps = serializers.ListField(child=serializers.CharField(), help_text="Commands to run next.")
    text = serializers.CharField(source="as_file")


class RecipeValuesSerializer(StrictSerializer):
    values = serializers.DictField(
        child=ValueField(), help_text="By key. One that is left out keeps its example."
    )

    def validate_values(self, values: dict[str, Any]) -> filling.Values:
        examples = {blank.key: blank.example for blank in self.context["view"].recipe.blanks}
        require_known_keys(values, examples)
        for key, value in values.items():
            many = isinstance(examples[key], list)
            field = TextListField() if many else serializers.CharField(**_AS_TYPED)
            try:
                values[key] = field.run_validation(value)
            except serializers.ValidationError as error:
                raise serializers.ValidationError({key: error.detail}) from None
        return values


_AS_TYPED: dict[str, Any] = {"allow_blank": True, "trim_whitespace": False}


class RecipeOrderSerializer(RecipeValuesSerializer):
    values = serializers.DictField(child=ValueField(), required=False, help_text="By key.")
    text = serializers.CharField(
        required=False, trim_whitespace=False, help_text="In place of values, the edited file."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if len(attrs) != 1:
            raise serializers.ValidationError("Give either values or text.")
        return attrs


class RecipeFileSerializer(serializers.Serializer):
    text = serializers.CharField()


class EntrySerializer(serializers.Serializer):
    section = serializers.CharField()
    id = serializers.IntegerField(source="instance.pk")
    name = serializers.CharField(source="instance.name")
    outcome = serializers.CharField(help_text="created, or unchanged for a list or a type.")


class RecipeResultSerializer(serializers.Serializer):
    entries = EntrySerializer(many=True)
    warnings = serializers.ListField(child=serializers.CharField())


class RecipeViewSet(Resource):
    """Commented project files to start from."""

    serializer_class = RecipeSerializer
    lookup_value_converter = "str"
    lookup_field = "name"
    filter_backends = []
    pagination_class = None
    permissions = to_view("jobs.job") | dict.fromkeys(("fill", "apply"), "jobs.add_job")

    @property
    def recipe(self) -> Recipe:
        try:
            return recipe_named(self.kwargs["name"])
        except Refused as refusal:
            raise NotFound(str(refusal)) from None

    @extend_schema(responses=RecipeSummarySerializer(many=True))
    def list(self, request: Request) -> Response:
        return self.reply_all(RecipeSummarySerializer, recipes().values())

    def retrieve(self, request: Request, name: str) -> Response:
        return self.reply(RecipeSerializer, self.recipe)

    @extend_schema(request=RecipeValuesSerializer, responses=RecipeFileSerializer)
    @action(detail=True, methods=["post"])
    def fill(self, request: Request, name: str) -> Response:
        """Give the file with these values, and `${NAME}` for each secret. Stores nothing."""
        recipe, order = self.recipe, self.read_body(RecipeValuesSerializer)
        try:
            text = filling.as_file(recipe, order["values"])
        except Fault as fault:
            raise _error(recipe, fault, order) from None
        return self.reply(RecipeFileSerializer, {"text": text})

    @extend_schema(request=RecipeOrderSerializer, responses=RecipeResultSerializer)
    @action(detail=True, methods=["post"])
    def apply(self, request: Request, name: str) -> Response:
        """Create what it describes, all or nothing. Connectors and scripts take an administrator.

        A name that is taken is refused.
        """
        recipe, order = self.recipe, self.read_body(RecipeOrderSerializer)
        text = order.get("text") or filling.filled(recipe, order["values"])
        try:
            applied, warnings = create(filling.read(text, recipe.file_name), request)
        except Forbidden as fault:
            raise PermissionDenied(fault.reason) from None
        except Fault as fault:
            raise _error(recipe, fault, order) from None
        result = {"entries": applied, "warnings": map(printable, warnings)}
        return self.reply(RecipeResultSerializer, result)


def _error(recipe: Recipe, fault: Fault, order: dict[str, Any]) -> serializers.ValidationError:
    if "values" in order and (key := filling.blank_at(recipe, fault)):
        return serializers.ValidationError({"values": {key: [printable(fault.reason)]}})
    return serializers.ValidationError({"text": [printable(str(fault))]})
