import json
import math
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.db import transaction
from rest_framework import serializers

from audit.errors import did_you_mean
from audit.serializers import ConfigurationSerializer, TextListField, fault_of
from connectors import concealing, variables
from connectors.description import Description
from connectors.errors import Refused, Retry
from connectors.guarding import Guarded
from connectors.mentions.website import Website
from connectors.models import Connector, Navigator, Scan, SelfTest
from connectors.registry import adapter_class
from connectors.sensitive import Sensitive
from connectors.text import unescape


class ConnectorNameField(serializers.SlugRelatedField):
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(slug_field="name", queryset=Connector.objects.all(), **kwargs)

    def to_internal_value(self, data: Any) -> Connector:
        name = serializers.CharField().run_validation(data)
        if connector := Connector.objects.filter(name=name).first():
            return connector
        hint = did_you_mean(name, Connector.objects.values_list("name", flat=True))
        raise serializers.ValidationError(f"Unknown connector {name!r}. {hint}")


class EscapedTextField(serializers.CharField):
    """Text that is stored as `text.escape` gives it. Empty text is null."""

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(read_only=True, allow_null=True, **kwargs)

    def to_representation(self, value: str) -> Any:
        return unescape(value) or None


class NameListField(TextListField):
    """Names of tags or reference types, which are stored as they are."""

    def to_internal_value(self, data: Any) -> list[str]:
        name = serializers.CharField(trim_whitespace=False)
        return [name.run_validation(text) for text in super().to_internal_value(data)]


class ConnectorSerializer(ConfigurationSerializer):
    """Secrets go in among the `settings` and never come out; one that is left out is kept.

    Relative paths start at the context's `base`, or else at the working folder. With a `request`
    they are refused, since its sender cannot know that folder.
    """

    settings = serializers.DictField(required=False)
    read_only_tags = NameListField(required=False)
    sensitive = NameListField(
        required=False, help_text="Attributes, as name or Type.name, never to store or show."
    )

    class Meta:
        model = Connector
        fields = [
            *("id", "name", "description", "adapter", "settings"),
            *("read_only", "read_only_tags", "sensitive", "website"),
            *("max_connections", "rate_limit"),
            *("healthy", "health", "metadata", "checked_at"),
        ]

    def validate_settings(self, settings: dict[str, Any]) -> dict[str, Any]:
        if any(isinstance(value, str) and "\0" in value for value in settings.values()):
            raise serializers.ValidationError("A setting cannot hold a NUL character.")
        try:
            # The only surrogates with a meaning are those for the bytes of a file name.
            json.dumps(settings, ensure_ascii=False, default=str).encode(errors="surrogateescape")
        except UnicodeEncodeError:
            raise serializers.ValidationError("A setting is not valid Unicode.") from None
        return settings

    def validate_sensitive(self, marks: list[str]) -> list[str]:
        return list(dict.fromkeys(mark.strip() for mark in marks))

    def validate_website(self, website: Any) -> dict[str, Any]:
        try:
            Website.read(website)
        except Refused as refusal:
            raise serializers.ValidationError(str(refusal)) from None
        return website or {}

    def validate_rate_limit(self, rate: float | None) -> float | None:
        if rate is not None and not math.isfinite(rate):
            raise serializers.ValidationError("Expected a number. For no limit, leave it empty.")
        return rate

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        connector = self.candidate(attrs)
        with fault_of("adapter"):
            form_class = adapter_class(connector.adapter).Settings
        secret_names = form_class.secret_names()
        # A path that starts at `Path()` stays relative, and the form then refuses it.
        base = self.context.get("base") or (Path() if "request" in self.context else Path.cwd())
        with fault_of("settings"):
            given = form_class.prepare(connector.settings, base)
        if self.instance and self.instance.adapter == connector.adapter:
            stored = self.instance.settings | self.instance.secrets
            given = {name: stored[name] for name in secret_names & stored.keys()} | given
        given = {name: value for name, value in given.items() if value not in (None, "")}

        # What comes from the environment can be checked only when it is used.
        deferred = {name for name, value in given.items() if variables.has_variable(value)}
        form = form_class(
            {n: v if n in deferred else variables.expand(v) for n, v in given.items()}
        )
        excused = (deferred & form.fields.keys()) | ({"__all__"} if deferred else set())
        if errors := {n: str(e[0]) for n, e in form.errors.items() if n not in excused}:
            raise serializers.ValidationError({"settings": errors})

        secrets = {
            name: str(given.pop(name))
            for name in secret_names & given.keys()
            if not variables.is_variable(str(given[name]))
        }
        typed = {
            name: value
            for name, value in form.cleaned_data.items()
            if name in given and name not in deferred and isinstance(value, bool | int | float)
        }
        attrs = attrs | {"settings": given | typed, "secrets": secrets}
        if self._marks_more(attrs):
            with fault_of("sensitive"):
                _check_marks(self.candidate(attrs))
        return attrs

    def update(self, instance: Any, validated_data: Any) -> Any:
        more = self._marks_more(validated_data)
        connector = super().update(instance, validated_data)
        if more:
            transaction.on_commit(lambda: concealing.conceal(connector))
        return connector

    def _marks_more(self, attrs: dict[str, Any]) -> bool:
        before = self.instance.sensitive if self.instance else []
        return not set(attrs.get("sensitive", ())) <= set(before)


def _check_marks(connector: Connector) -> None:
    """As far as can be told now. Each scan checks them again."""
    catalogs = list(connector.catalogs.order_by("-scanned_at")) if connector.pk else []
    description = catalogs[0].description if catalogs else Description()
    with suppress(Refused, Retry), connector.open() as source:
        assert isinstance(source, Guarded)
        description = source.adapter.describe()
    connector.sensitive_in(description).check()
    for catalog in catalogs:
        sample = [row.item for row in catalog.present_items()[:2000]]
        Sensitive(connector.sensitive).check_items(sample)


class NavigatorSerializer(ConfigurationSerializer):
    references = NameListField(required=False)

    class Meta:
        model = Navigator
        fields = ["id", "name", "description", "roots", "references"]

    def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
        if roots := attrs.get("roots"):
            # Imported here, since loading the SQL parser would slow every command.
            from connectors.clauses import Clause

            with fault_of("roots"):
                Clause(roots)
        return attrs


class CheckResultSerializer(serializers.Serializer):
    check = serializers.CharField()
    status = serializers.CharField(help_text="passed, failed or skipped")
    message = EscapedTextField()


class SelfTestSerializer(serializers.ModelSerializer):
    connector = serializers.CharField(source="connector.name", read_only=True)
    status = serializers.CharField(help_text="queued, running, passed or failed")
    scope = EscapedTextField()
    counts = serializers.DictField(child=serializers.IntegerField())
    results = CheckResultSerializer(many=True)
    scratch = EscapedTextField(help_text="The scratch folder, until it is removed.")
    error = EscapedTextField()

    class Meta:
        model = SelfTest
        fields = [
            *("connector", "status", "started_at", "finished_at"),
            *("scope", "counts", "results", "scratch", "error"),
        ]


class ScanSerializer(serializers.ModelSerializer):
    connector = serializers.CharField(source="catalog.connector.name", read_only=True)
    tag = serializers.CharField(source="catalog.tag", read_only=True)

    class Meta:
        model = Scan
        fields = [
            *("id", "connector", "tag", "kind", "status", "started_at", "finished_at"),
            *("seen", "added", "changed", "deleted", "update_number"),
            *("unseen", "remarks", "error"),
        ]
