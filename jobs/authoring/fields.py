"""The parts of rule sets, lists and types, between what users write and what is stored.

Users write mappings. Stored are pairs or lists, and no key that has its default.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any, ClassVar, get_args

from rest_framework import serializers
from rest_framework.serializers import ValidationError

from audit import limits
from audit.errors import Refused
from audit.serializers import fault_of, require_known_keys
from jobs.authoring.types import check_attribute, data_type
from jobs.rules.definitions import AttributeType, DataType, Route

_QUOTE_IT = "Put a rule in double quotes if it holds `: `, or has commas and stands in {…} or […]."
_TEXT = serializers.CharField(allow_blank=True, trim_whitespace=False)


@contextmanager
def under(key: Any) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise ValidationError({key: error.detail}) from None
    except Refused as refusal:
        raise ValidationError({key: [str(refusal)]}) from None


def text(**options: Any) -> serializers.CharField:
    return serializers.CharField(required=False, allow_blank=True, **options)


def flag(**options: Any) -> serializers.BooleanField:
    messages: Any = {"invalid": "Expected true or false."}
    return serializers.BooleanField(required=False, error_messages=messages, **options)


def choice(*values: str) -> serializers.ChoiceField:
    messages: Any = {
        "invalid_choice": f"Unknown value {{input!r}}. Choose from: {', '.join(values)}."
    }
    return serializers.ChoiceField(values, required=False, error_messages=messages)


class TextsField(serializers.ListField):
    """A single text is a list of one."""

    child = serializers.CharField(trim_whitespace=False)

    def to_internal_value(self, data: Any) -> list[str]:
        return super().to_internal_value([data] if isinstance(data, str) else data)


class PairsField(serializers.DictField):
    """A mapping, stored as pairs. It also takes pairs, for clients whose objects keep no order."""

    most: ClassVar[int] = limits.ATTRIBUTES
    key: ClassVar[serializers.CharField] = serializers.CharField(max_length=1000)
    repeatable: ClassVar[bool] = False

    def to_internal_value(self, data: Any) -> Any:
        given = list(data.items()) if isinstance(data, Mapping) else data
        if not isinstance(given, list) or not all(map(_is_pair, given)):
            raise ValidationError("Expected keys and values, such as `key: value` on each line.")
        if len(given) > self.most:
            raise ValidationError(f"There can be {self.most:,} at most. Split them.")
        pairs, seen = [], set()
        for written, value in given:
            with under(str(written)):
                key = self.key.run_validation(written)
                if key in seen and not self.repeatable:
                    raise ValidationError("This key is given twice. Remove one.")
                seen.add(key)
                pairs.append([key, self.child.run_validation(value)])
        return pairs

    def to_representation(self, value: Any) -> dict[str, Any]:
        return {key: self.child.to_representation(inner) for key, inner in value}


def _is_pair(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2


class Part(serializers.Serializer):
    """An object inside a JSON field."""

    default_error_messages = {"invalid": "Expected keys and values."}
    defaults: ClassVar[dict[str, Any]]

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        require_known_keys(data, self.fields)
        if isinstance(data, Mapping):
            # A key with no value counts as left out.
            data = {key: value for key, value in data.items() if value not in ("", None)}
        values = super().to_internal_value(data)
        return {k: v for k, v in values.items() if k not in self.defaults or v != self.defaults[k]}


class EntriesField(PairsField):
    child = serializers.CharField(allow_blank=True, trim_whitespace=False)
    key = _TEXT
    most = limits.LIST_ENTRIES
    # Whether two keys are the same depends on the list's `case_sensitive`.
    repeatable = True


class RuleField(serializers.JSONField):
    """One rule, a list of steps, or a literal as `{"value": …}`."""

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping):
            if list(data) != ["value"]:
                raise ValidationError(f"A fixed value is written {{value: …}}. {_QUOTE_IT}")
            value = data["value"]
            return {
                "value": [*map(_as_text, value)] if isinstance(value, list) else _as_text(value)
            }
        if not isinstance(data, list) or not data:
            return self._step(data)
        steps = []
        for index, step in enumerate(data):
            with under(index):
                steps.append(self._step(step))
        return steps

    def _step(self, data: Any) -> str:
        if data in ("", []):
            raise ValidationError(
                f"The rule is missing. For empty text, write {{value: ''}}. {_QUOTE_IT}"
            )
        if isinstance(data, Mapping | list):
            raise ValidationError(f"A step is one rule. {_QUOTE_IT}")
        return serializers.CharField().run_validation(data)


def _as_text(value: Any) -> str:
    """As a project file would give it back."""
    return _TEXT.run_validation(str(value).lower() if isinstance(value, bool) else value)


class RouteSerializer(Part):
    defaults = asdict(Route(""))

    name = text(max_length=200)
    description = text()
    enabled = flag()
    when = text(help_text="A clause. Without one, every item matches.")
    type = text(max_length=200, help_text="The fixed type that its items get.")
    type_rule = RuleField(required=False, help_text="Gives the type, and then any categories.")
    categories = TextsField(required=False)
    unmapped = choice("drop", "copy")
    content = choice("keep", "drop")
    attributes = PairsField(
        child=RuleField(), required=False, help_text="A rule for each target attribute."
    )

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if "type" in attrs and "type_rule" in attrs:
            raise ValidationError({"type_rule": "Give type or type_rule, not both."})
        first: dict[str, str] = {}
        for name, _ in attrs.get("attributes", ()):
            if first.setdefault(name.casefold(), name) != name:
                message = f"{first[name.casefold()]!r} has a rule already, and case does not count."
                raise ValidationError({"attributes": {name: message}})
        return attrs


class RoutesField(serializers.ListField):
    child = RouteSerializer()
    default_error_messages = {"not_a_list": "Expected a list. Start each route with a dash."}

    def run_child_validation(self, data: Any) -> list[dict[str, Any]]:
        if len(data) > limits.ROUTES:
            raise ValidationError(
                f"A rule set can have {limits.ROUTES:,} routes. Use a mapping list."
            )
        routes = super().run_child_validation(data)
        taken = set()
        for index, route in enumerate(routes):
            if route.get("name") in taken:
                message = f"Another route is called {route['name']!r}. Give each its own name."
                raise ValidationError({index: {"name": message}})  # type: ignore[dict-item]
            taken |= {route["name"]} if "name" in route else set()
        for number, route in enumerate(routes, 1):
            while "name" not in route:
                if (name := f"route {number}") not in taken:
                    route["name"] = name
                    taken.add(name)
                number += 1
        return routes


class DataTypeField(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> str:
        try:
            return data_type(str(data))
        except Refused as refusal:
            raise ValidationError(str(refusal)) from None


class AttributeTypeSerializer(Part):
    defaults = asdict(AttributeType(""))

    type = DataTypeField(get_args(DataType), required=False)
    min_length = serializers.IntegerField(required=False, min_value=0, max_value=2**31)
    max_length = serializers.IntegerField(required=False, min_value=0, max_value=2**31)
    repeating = flag()
    required = flag()  # type: ignore[assignment]
    pattern = text(trim_whitespace=False, help_text="The whole value must match it.")
    allowed = TextsField(required=False)

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        return super().to_internal_value({"type": data} if isinstance(data, str | int) else data)

    def to_representation(self, instance: Any) -> dict[str, Any]:
        return super().to_representation({"type": self.defaults["type"]} | instance)

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        with fault_of("pattern" if "pattern" in attrs else "min_length"):
            check_attribute(AttributeType("", **attrs))
        return attrs


class AttributeTypesField(PairsField):
    """Stored as a list of objects, each with its name. It also takes that list."""

    child = AttributeTypeSerializer()

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, list) and all(isinstance(a, Mapping) and "name" in a for a in data):
            data = [(a["name"], {k: v for k, v in a.items() if k != "name"}) for a in data]
        return [{"name": name} | rest for name, rest in super().to_internal_value(data)]

    def to_representation(self, value: Any) -> dict[str, Any]:
        return super().to_representation((attribute["name"], attribute) for attribute in value)
