"""Console fields for an adapter's settings.

They only carry what is typed, since it may be a `${NAME}`. The adapter's own form validates it.
"""

import json
from collections.abc import Mapping
from typing import Any

import yaml
from django import forms
from django.core.exceptions import ValidationError
from django.utils.text import capfirst

from audit.console.forms import CodeField
from audit.errors import Refused
from audit.yaml_documents import Document
from connectors import variables
from connectors.settings import FlagField, SecretField, SettingsForm, TextListField
from connectors.text import escape, unescape

_SPELLINGS = {"url": "URL", "ca": "CA", "mb": "(MB)"}


def label_of(setting: str) -> str:
    return capfirst(" ".join(_SPELLINGS.get(word, word) for word in setting.split("_")))


def as_typed(value: Any) -> Any:
    if isinstance(value, dict | list):
        return yaml.safe_dump(value, sort_keys=False, allow_unicode=True, width=90).rstrip()
    return value


class LinesField(CodeField):
    def prepare_value(self, value: Any) -> str:
        return "\n".join(value) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        return [line.strip() for line in super().clean(value).split("\n") if line.strip()]


def id_as_line(id: str) -> str:
    """An id that a line could not hold as it is goes in JSON's quotes."""
    plain = id.isprintable() and id == id.strip() and not id.startswith('"') and escape(id) == id
    return id if plain else json.dumps(id)


class IdsField(CodeField):
    def prepare_value(self, value: Any) -> str:
        return "\n".join(map(id_as_line, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[str]:
        ids = []
        for line in filter(None, map(str.strip, super().clean(value).split("\n"))):
            try:
                ids.append(json.loads(line) if line.startswith('"') else unescape(line))
            except ValueError:
                raise ValidationError(f"The quotes in {line} are not closed as in JSON.") from None
        return list(dict.fromkeys(ids))


class YamlField(CodeField):
    def prepare_value(self, value: Any) -> str:
        return as_typed(value)

    def clean(self, value: Any) -> Any:
        try:
            return Document(super().clean(value).encode(), "YAML").data
        except Refused as refusal:
            raise ValidationError(str(refusal)) from None


def setting_fields(
    form: type[SettingsForm], prefix: str, stored: Mapping[str, Any]
) -> dict[str, forms.Field]:
    """Fields named `prefix-setting`, which start with what is stored."""
    fields = {}
    for name, declared in form({}).fields.items():
        if declared.widget.is_hidden:
            continue
        field = fields[f"{prefix}-{name}"] = _field(declared, stored.get(name))
        field.label = label_of(name)
        field.help_text = declared.help_text
        field.required = declared.required and not declared.initial
        field.initial = stored.get(
            name, None if isinstance(field, forms.CharField) else declared.initial
        )
        if declared.initial not in (None, "") and isinstance(field, forms.CharField):
            field.widget.attrs["placeholder"] = declared.initial
    return fields


def _field(declared: forms.Field, value: Any) -> forms.Field:
    if isinstance(declared, TextListField):
        return LinesField(rows=2)
    if isinstance(declared, forms.JSONField):
        return YamlField(rows=5)
    if isinstance(declared.widget, forms.Textarea):
        return CodeField(rows=4)
    if variables.has_variable(value):
        return forms.CharField()
    if isinstance(declared, SecretField):
        return forms.CharField(
            strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"})
        )
    if isinstance(declared, FlagField):
        return forms.BooleanField()
    if isinstance(declared, forms.ChoiceField):
        return forms.ChoiceField(choices=declared.choices)
    return forms.CharField()


def typed_settings(
    form: type[SettingsForm], prefix: str, cleaned: Mapping[str, Any]
) -> dict[str, Any]:
    """Those that are neither empty nor the default."""
    typed = {name: cleaned.get(f"{prefix}-{name}") for name in form.base_fields}
    return {
        name: value
        for name, value in typed.items()
        if value not in (None, "", []) and value != (form.base_fields[name].initial or False)
    }
