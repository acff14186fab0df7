"""They take and give the shapes of a project file."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any, ClassVar

from rest_framework import serializers
from rest_framework.serializers import ValidationError

from audit.serializers import ConfigurationSerializer, NameField, Remark, fault_of
from audit.yaml_documents import read_bytes
from connectors.models import Connector
from jobs.authoring import fields, lists, types
from jobs.models import MappingList, ObjectType, RuleSet
from jobs.rules.definitions import Mappings

if TYPE_CHECKING:
    from jobs.authoring.checking import Located


class FromFile(serializers.Serializer):
    """In a project file, whose folder is the context's `base`, `file` can stand for one field.

    What was read is told in the context's `notes`.
    """

    filled: ClassVar[str]
    reader: ClassVar[Callable[..., Any]]

    def get_fields(self) -> dict[str, Any]:
        if "base" not in self.context:
            return super().get_fields()
        names = ("file", "sheet", "encoding", "separator")
        own = {name: fields.text(write_only=True, trim_whitespace=False) for name in names}
        return super().get_fields() | own | {"header": fields.flag(write_only=True)}

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and "file" in data and "base" not in self.context:
            message = f"Only a project file can name a file. Give the {self.filled}, or upload it."
            raise ValidationError({"file": [message]})
        values = super().to_internal_value(data)
        names = [name for name, field in self.fields.items() if field.write_only]
        options = {name: values.pop(name) for name in names if name in values}
        if not options:
            return values
        if not (file := options.pop("file", "")):
            raise ValidationError({"file": ["Name the file to read, such as list.csv."]})
        if values.get(self.filled):
            raise ValidationError({"file": [f"Give {self.filled} or file, not both."]})
        with fields.under("file"):
            found = type(self).reader(read_bytes(self.context["base"] / file), file, **options)
            values[self.filled] = self.fields[self.filled].run_validation(found)
        self.context["notes"].append(found.note)
        return values


def _settle_entries(values: dict[str, Any], entries: Any, case_sensitive: bool) -> dict[str, Any]:
    with fault_of("entries"):
        distinct = lists.distinct(entries, case_sensitive)
    return values | {"entries": distinct} if "entries" in values else values


def _keep_name_in_use(instance: Any, name: str) -> None:
    if instance and instance.name != name:
        # Imported here, since a project without rules needs no rule language.
        from jobs.authoring.operations import require_unused

        with fault_of("name"):
            require_unused(instance)


class MappingListSerializer(FromFile, ConfigurationSerializer):
    filled, reader = "entries", lists.read_entries

    entries = fields.EntriesField(required=False)

    class Meta:
        model = MappingList
        fields = [field.name for field in MappingList._meta.fields]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        after = self.candidate(attrs)
        _keep_name_in_use(self.instance, after.name)
        return _settle_entries(attrs, after.entries, after.case_sensitive)


class LocalListSerializer(FromFile, fields.Part):
    filled, reader = "entries", lists.read_entries
    defaults = asdict(Mappings())

    entries = fields.EntriesField(required=False)
    exact = fields.flag()
    case_sensitive = fields.flag()
    missing_is_error = fields.flag()

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        after = Mappings(**attrs)
        return _settle_entries(attrs, after.entries, after.case_sensitive)


class LocalListsField(fields.PairsField):
    child = LocalListSerializer()

    def to_internal_value(self, data: Any) -> dict[str, Any]:
        return dict(super().to_internal_value(data))

    def to_representation(self, value: Any) -> dict[str, Any]:
        return super().to_representation(sorted(value.items()))


class ObjectTypeSerializer(FromFile, ConfigurationSerializer):
    filled, reader = "attributes", types.read_csv

    attributes = fields.AttributeTypesField(required=False)

    class Meta:
        model = ObjectType
        fields = [field.name for field in ObjectType._meta.fields]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        _keep_name_in_use(self.instance, self.candidate(attrs).name)
        return super().validate(attrs)


class RuleSetSerializer(ConfigurationSerializer):
    source = NameField(Connector, required=False, allow_null=True)  # type: ignore[assignment]
    routes = fields.RoutesField(required=False)
    mapping_lists = LocalListsField(
        required=False, help_text="Its own. They hide global lists of the same name."
    )

    warnings = serializers.SerializerMethodField()

    # From the review, which has looked at the sources already.
    _found: "list[Located] | None" = None

    class Meta:
        model = RuleSet
        fields = [*(field.name for field in RuleSet._meta.fields), "warnings"]

    def review(self, subject: RuleSet) -> list[Remark]:
        self._found = _findings(subject)
        errors: dict[Any, Any] = {}
        for found in self._found:
            if found.level == "error":
                _file_under(errors, found.place, found.message)
        if errors:
            raise ValidationError(errors)
        return [(list(found.place), found.message) for found in self._found]

    def get_warnings(self, rule_set: RuleSet) -> list[str]:
        """With any errors that a change of its source has brought since it was saved."""
        found = _findings(rule_set) if self._found is None else self._found
        return [each.sentence(rule_set.routes[each.route]["name"]) for each in found]


def _findings(rule_set: RuleSet) -> "list[Located]":
    from jobs.authoring.checking import findings

    return findings(rule_set)


def _file_under(errors: dict[Any, Any], keys: Sequence[Any], message: str) -> None:
    """Where a rule as a whole and its steps both have errors, the earlier ones stay."""
    for key in keys[:-1]:
        if not isinstance(errors := errors.setdefault(key, {}), dict):
            return
    if isinstance(messages := errors.setdefault(keys[-1], []), list):
        messages.append(message)
