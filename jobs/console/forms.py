from typing import Any

from django import forms
from django.http import HttpRequest

from audit.console.forms import CodeField, ConfigurationForm
from connectors import operations
from connectors.adapter import Target
from connectors.console.fields import IdsField, setting_fields, typed_settings
from connectors.console.forms import reference_choices, reference_labels
from connectors.models import Connector
from jobs.models import Job, RuleSet, Script
from jobs.serializers import JobSerializer

ENDS = ("source", "target")
_POLICIES = [
    *("expand_strong", "conflict", "permissions"),
    *("system_item_overwrite_allowed", "mark_failed_by_reference"),
]
_SCRIPTS = {
    "script": Script.Kind.MIGRATION,
    "error_script": Script.Kind.ERROR_HANDLING,
    "trace_script": Script.Kind.TRACE,
}


class JobForm(ConfigurationForm):
    """Its tags, options and references follow the chosen connectors."""

    serializer_class = JobSerializer
    plain_fields = ["name", "type", "audit", "log_level", "retries", "read_back", "runners"]
    plain_fields += [*_POLICIES, "rules", *_SCRIPTS]
    # By tab, the fields whose errors open it. Any other is on the first.
    TABS = {
        "items": ["selection", "roots", "root_ids"],
        "policies": ["references", *_POLICIES],
        "filters": ["filter_while", "filter_after"],
        "rules": ["rules", *_SCRIPTS],
    }

    source = forms.ModelChoiceField(Connector.objects.none())
    target = forms.ModelChoiceField(Connector.objects.none(), required=False)
    selection = forms.ChoiceField(
        label="Start from",
        choices=[("all", "Everything"), ("ids", "Chosen items"), ("clause", "A clause")],
        widget=forms.RadioSelect,
    )
    root_ids = IdsField(
        rows=12, label="Ids", help_text="One on each line. Paste them, or pick them."
    )
    roots = CodeField(label="Root clause", help_text="Such as objecttypename = 'Site'.")
    filter_while = CodeField(
        label="Filter while expanding",
        help_text="An item that does not match is left out, with all that lies only behind it.",
    )
    filter_after = CodeField(
        label="Filter after expanding",
        help_text="An item that does not match is left out alone. Use this one for dates.",
    )

    def __init__(self, request: HttpRequest, instance: Job | None, data: Any = None) -> None:
        super().__init__(request, instance, data)
        chosen = (
            "clause"
            if self.initial.get("roots")
            else "ids"
            if self.initial.get("root_ids")
            else "all"
        )
        self.initial["selection"] = chosen
        connectors = list(Connector.objects.all())
        writable = [
            c for c in connectors if not c.read_only and issubclass(c.adapter_class, Target)
        ]
        self.ends: dict[str, Connector | None] = {}
        for end, offered in zip(ENDS, (connectors, writable), strict=True):
            self.fields[end].queryset = Connector.objects.filter(pk__in=[c.pk for c in offered])  # type: ignore[attr-defined]
            self._follow(
                end, next((c for c in offered if str(c.pk) == str(self[end].value())), None)
            )
        source = self.ends["source"]
        same_source = instance and instance.source == source
        self.fields["references"] = reference_choices(
            reference_labels(source.metadata) if source else {},
            self.initial["references"] if same_source else [],
        )
        self.fields["references"].label = "References to follow"
        self._offer_rules_and_scripts()

    def _offer_rules_and_scripts(self) -> None:
        fields: dict[str, Any] = self.fields
        fields["rules"].label, fields["rules"].empty_label = "Rule set", "None"
        fields["rules"].queryset = RuleSet.objects.only("name")
        for name, kind in _SCRIPTS.items():
            fields[name].queryset = Script.objects.filter(kind=kind).only("name")
            fields[name].empty_label = "None"
        fields["trace_script"].help_text = "With the audit mode Trace, picks the items to trace."

    def _follow(self, end: str, connector: Connector | None) -> None:
        self.ends[end] = connector
        tags: list[str] = []
        default = ""
        if connector:
            if connector.checked_at is None:
                operations.inspect(connector)
                connector.refresh_from_db()
            default = connector.adapter_class.default_tag
            offered = connector.metadata.get("tags", [])
            tags = [tag["name"] for tag in offered if end == "source" or not tag["read_only"]]
            if self.initial.get(end) == connector.pk:
                tags.append(self.initial[f"{end}_tag"])
            stored = self.initial.get(f"{end}_options", {})
            options = setting_fields(connector.adapter_class.Options, f"{end}_options", stored)
            for field in options.values():
                field.label = f"{end.capitalize()}: {field.label}"
            self.fields |= options
        own = self.initial.get(f"{end}_tag")
        others = [
            (tag, tag) for tag in dict.fromkeys(tags) if tag and (tag != default or tag == own)
        ]
        self.fields[f"{end}_tag"] = forms.ChoiceField(
            choices=[("", default), *others], required=False
        )

    @property
    def option_fields(self) -> list[forms.BoundField]:
        return [field for field in self if "_options-" in field.name]

    @property
    def open_tab(self) -> str:
        for name in self.errors:
            return next((tab for tab, names in self.TABS.items() if name in names), "general")
        return self.data.get("tab", "general")

    def keep_as_typed(self) -> None:
        """Show what was typed without judging it, since the form only follows a choice."""
        self._errors = forms.utils.ErrorDict()

    def clean(self) -> None:
        chosen = {"ids": "root_ids", "clause": "roots"}.get(self.cleaned_data.get("selection", ""))
        if chosen and chosen not in self.errors and not self.cleaned_data[chosen]:
            self.add_error(chosen, "This is empty. Fill it in, or start from everything.")
        super().clean()

    def payload(self) -> dict[str, Any]:
        payload, selection = super().payload(), self.cleaned_data["selection"]
        if selection != "clause":
            payload["roots"] = ""
        if selection != "ids":
            payload["root_ids"] = []
        for end, connector in self.ends.items():
            name = f"{end}_options"
            declared = connector and connector.adapter_class.Options
            payload[name] = typed_settings(declared, name, self.cleaned_data) if declared else {}
        return payload


class BodyForm(forms.Form):
    body = CodeField(rows=18, strip=False, required=True, label_suffix="")
