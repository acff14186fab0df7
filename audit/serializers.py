"""The base of the serializers that project files, commands and the API share."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from typing import Any, cast

from django.db.models import Model
from rest_framework import serializers

from audit.errors import Refused, did_you_mean

# The keys that lead to what it is about, and a message.
Remark = tuple[list[Any], str]


@contextmanager
def fault_of(field: str) -> Iterator[None]:
    """Report a refusal as the error of a field."""
    try:
        yield
    except Refused as refusal:
        raise serializers.ValidationError({field: str(refusal)}) from None


def first_error(errors: Any) -> tuple[list[Any], str]:
    """The keys that lead to a serializer's first error, and its message."""
    path = []
    while not isinstance(errors, str):
        if isinstance(errors, Mapping):
            key, errors = next(iter(errors.items()))
            path += [] if key in ("non_field_errors", "__all__") else [key]
        else:
            errors = errors[0]
    return path, str(errors)


def require_known_keys(data: Any, known: Collection[str], tolerated: Collection[str] = ()) -> None:
    for key in data if isinstance(data, Mapping) else ():
        if key not in known and key not in tolerated:
            raise serializers.ValidationError({key: [f"Unknown key. {did_you_mean(key, known)}"]})


class NameField(serializers.SlugRelatedField):
    """Another object, by its name."""

    def __init__(self, model: type[Model], **kwargs: Any) -> None:
        super().__init__(slug_field="name", queryset=model._default_manager.all(), **kwargs)
        self.model = model

    def to_internal_value(self, data: Any) -> Any:
        name, objects = serializers.CharField().run_validation(data), self.model._default_manager
        if found := objects.filter(name=name).first():
            return found
        hint = did_you_mean(name, objects.values_list("name", flat=True))
        kind = self.model._meta.verbose_name
        raise serializers.ValidationError(f"Unknown {kind} {name!r}. {hint}")


class TextListField(serializers.ListField):
    """A list of texts, of any characters. A single text is a list of one."""

    def to_internal_value(self, data: Any) -> list[str]:
        values = [data] if isinstance(data, str) else data
        if not isinstance(values, list) or not all(isinstance(value, str) for value in values):
            raise serializers.ValidationError("Expected a list of texts.")
        return values


class ConfigurationSerializer(serializers.ModelSerializer):
    """Refuses unknown keys, and makes a revision only where something changed."""

    changed = True

    @classmethod
    def model(cls) -> type[Model]:
        return cast(type[Model], cls.Meta.model)

    @classmethod
    def implied(cls, entry: Mapping[str, Any]) -> dict[str, Any]:
        """The defaults that no field of the model gives, or that depend on the other keys."""
        return {}

    def build_standard_field(self, field_name: str, model_field: Any) -> Any:
        field_class, arguments = super().build_standard_field(field_name, model_field)
        if model_field.choices:
            known = ", ".join(value for value, _ in model_field.choices)
            message = f"Unknown value {{input!r}}. Choose from: {known}."
            arguments["error_messages"] = {"invalid_choice": message}
        elif field_class is serializers.BooleanField:
            arguments["error_messages"] = {"invalid": "Expected true or false."}
        return field_class, arguments

    def to_internal_value(self, data: Any) -> Any:
        known = [name for name, field in self.fields.items() if not field.read_only]
        # A client of the API may send back what it was given, read-only fields included.
        require_known_keys(data, known, self.fields if "request" in self.context else ())
        return super().to_internal_value(data)

    def run_validation(self, data: Any = serializers.empty) -> Any:
        values = super().run_validation(data)
        if not self.context.get("review_later"):
            self.review(self.candidate(values))
        return values

    def review(self, subject: Any) -> list[Remark]:
        """Hold an object against the others: raise a ValidationError, or give warnings.

        A project file does this last, since it is judged by the state that it leaves.
        """
        return []

    def candidate(self, values: Mapping[str, Any]) -> Any:
        """An unsaved object as it would be after saving `values`."""
        model = self.model()
        fields = (
            {field.attname: getattr(self.instance, field.attname) for field in model._meta.fields}
            if self.instance
            else {}
        )
        result = model(**fields)
        for name, value in values.items():
            setattr(result, name, value)
        return result

    def update(self, instance: Any, validated_data: Any) -> Any:
        self.changed = any(getattr(instance, k) != v for k, v in validated_data.items())
        return super().update(instance, validated_data) if self.changed else instance
