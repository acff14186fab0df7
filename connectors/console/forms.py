from contextlib import suppress
from pathlib import Path
from typing import Any

from django import forms
from django.http import HttpRequest

from audit.console.forms import CodeField, ConfigurationForm
from connectors import operations
from connectors.console.fields import LinesField, YamlField, setting_fields, typed_settings
from connectors.errors import Refused
from connectors.models import Connector, Navigator
from connectors.registry import adapter_class
from connectors.serializers import ConnectorSerializer, NavigatorSerializer

_WEBSITE = """sites: [https://former.example]
bodies: {article.text: html}
addresses: {article: "https://example.com/news/{slug}/"}"""


class ConnectorForm(ConfigurationForm):
    serializer_class = ConnectorSerializer
    plain_fields = ["name", "read_only", "max_connections", "rate_limit"]

    read_only_tags = LinesField(rows=2, label="Read-only tags", help_text="One on each line.")
    sensitive = LinesField(
        rows=2,
        label="Sensitive attributes",
        help_text="One on each line, as Email or Customer.Phone. Motion passes their values on, "
        "and never stores or shows them.",
    )
    website = YamlField(
        rows=4,
        label="Sites, bodies and addresses",
        help_text="In YAML, for what the adapter does not know: former domains under sites, the "
        "format of each attribute that holds links under bodies, and each item type's URL under "
        "addresses.",
    )

    def __init__(self, request: HttpRequest, instance: Connector | None, data: Any = None) -> None:
        super().__init__(request, instance, data)
        self.adapter = instance.adapter if instance else request.GET.get("adapter", "")
        self.declared = adapter_class(self.adapter).Settings
        self.fields |= setting_fields(
            self.declared, "settings", instance.settings if instance else {}
        )
        self.fields["website"].widget.attrs["placeholder"] = _WEBSITE
        self.initial["website"] = self.initial.get("website") or ""
        self.stored_secrets = list(instance.secrets) if instance else []
        for name in self.stored_secrets:
            self.fields[f"settings-{name}"].widget.attrs["placeholder"] = (
                "Stored. Leave empty to keep."
            )
            self.fields[f"settings-{name}"].required = False
            label = f"Remove the stored {name.replace('_', ' ')}"
            self.fields[f"remove-{name}"] = forms.BooleanField(required=False, label=label)

    @property
    def settings_fields(self) -> list[forms.BoundField]:
        names = (
            f"{kind}-{name}" for name in self.declared({}).fields for kind in ("settings", "remove")
        )
        return [self[name] for name in names if name in self.fields]

    def clean_website(self) -> Any:
        return self.cleaned_data["website"] or {}

    def payload(self) -> dict[str, Any]:
        removed = {name: "" for name in self.stored_secrets if self.cleaned_data[f"remove-{name}"]}
        settings = removed | typed_settings(self.declared, "settings", self.cleaned_data)
        return super().payload() | {"adapter": self.adapter, "settings": settings}

    def full_clean(self) -> None:
        """A form with errors comes back as it was typed, so take out a secret inside a URL."""
        super().full_clean()
        if not self.errors:
            return
        typed = {name: self.data.get(f"settings-{name}", "") for name in self.declared.base_fields}
        self.data = self.data.copy()  # type: ignore[attr-defined]
        with suppress(Refused):
            prepared = self.declared.prepare(dict(typed), Path("/"))
            if any(prepared.get(name) for name in self.declared.secret_names()):
                self.data.update({f"settings-{n}": prepared[n] for n in typed})  # type: ignore[attr-defined]
                self.add_error(None, "Nothing was saved. Give the password again.")

    def save(self) -> Connector:
        connector = super().save()
        operations.inspect(connector)
        return connector


def reference_choices(names: dict[str, str], chosen: list[str]) -> forms.MultipleChoiceField:
    """`names` gives a label by name. One that is chosen stays, even if no connector has it now."""
    return forms.MultipleChoiceField(
        choices=list((dict(zip(chosen, chosen, strict=True)) | names).items()),
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )


def reference_labels(metadata: dict[str, Any]) -> dict[str, str]:
    kinds = sorted(metadata.get("reference_types", []), key=lambda kind: kind["strong"])
    return {kind["name"]: kind["name"] + " (strong)" * kind["strong"] for kind in kinds}


class NavigatorForm(ConfigurationForm):
    serializer_class = NavigatorSerializer
    plain_fields = ["name"]

    roots = CodeField(
        label="Root clause",
        help_text="Such as objecttypename = 'Site'. With none, the tree starts at the items that "
        "are under no other.",
    )

    def __init__(self, request: HttpRequest, instance: Navigator | None, data: Any = None) -> None:
        super().__init__(request, instance, data)
        names: dict[str, str] = {}
        for metadata in Connector.objects.values_list("metadata", flat=True):
            names |= reference_labels(metadata)
        field = self.fields["references"] = reference_choices(
            names, self.initial.get("references", [])
        )
        field.help_text = "The references that lead down the tree, from those of all connectors."
