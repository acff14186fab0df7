from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import HttpRequest

from audit.console.forms import CodeField, ConfigurationForm
from connectors import operations
from connectors.console.fields import IdsField, setting_fields, typed_settings
from connectors.console.forms import reference_choices, reference_labels
from connectors.models import Connector
from connectors.models.connector import is_deleted_tag
from jobs.console import automation
from jobs.models import Job, RuleSet, Script
from jobs.serializers import TYPES_BY_KEY, JobSerializer, script_kinds

Type = Job.Type
ENDS = ("source", "target")
_POLICIES = [
    *("expand_strong", "conflict", "permissions", "allow_deletes", "keep_originals"),
    *("system_item_overwrite_allowed", "mark_failed_by_reference"),
]
_SCRIPTS = ("script", "error_script", "trace_script")
_TARGETED = (Type.MIGRATION, Type.SYNC, Type.COMPARISON, Type.DELETION)
# The fields that only some types of job show.
_TYPES_BY_FIELD = TYPES_BY_KEY | {
    "target": _TARGETED,
    "target_tag": _TARGETED,
    "mark_failed_by_reference": (Type.MIGRATION, Type.SYNC, Type.DELETION, Type.SCRIPT),
}
PURPOSES = {
    Type.MIGRATION: "Copies the items to the target. Running it again moves only what has changed.",
    Type.SYNC: "Keeps the target in step with the source, and deletes there what leaves it.",
    Type.COMPUTATION: "Only selects items, to look at or to hand on to another job.",
    Type.COMPARISON: "Finds what is equal, different, missing or extra, and changes neither side.",
    Type.DELETION: "Deletes the items' copies on the target. Without a target, it deletes the "
    "items themselves from the source.",
    Type.SCRIPT: "Runs a script on each item of the source. Choose the script under Rules.",
}


class JobForm(ConfigurationForm):
    """What it offers follows the chosen type and connectors. What is untouched stays as stored."""

    serializer_class = JobSerializer
    plain_fields = ["name", "type", "audit", "log_level", "read_back", "runners"]
    plain_fields += ["retries", "patience"]
    plain_fields += ["mirror", "transactional", "batch_size", *_POLICIES, "rules", *_SCRIPTS]
    # By tab, the fields whose errors open it. Any other is on the first.
    TABS = {
        "items": ["selection", "roots", "root_ids"],
        "policies": ["references", *_POLICIES],
        "filters": ["filter_while", "filter_after"],
        "rules": ["rules", *_SCRIPTS],
        "schedule": ["schedule"],
        "trigger": ["trigger"],
        "reports": ["report"],
    }

    source = forms.ModelChoiceField(Connector.objects.none())
    target = forms.ModelChoiceField(Connector.objects.none(), required=False)
    compare = forms.MultipleChoiceField(
        label="Compare by",
        choices=Job.Aspect.choices,
        required=False,
        widget=forms.CheckboxSelectMultiple,
        help_text="With none ticked, everything counts, unless a script under Rules decides.",
    )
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
        self.stored = stored = instance or Job()
        self.job_type = self["type"].value() if self["type"].value() in Type.values else stored.type
        connectors = list(Connector.objects.all())
        targets = [each for each in connectors if self._can_be_target(each)]
        self.ends: dict[str, Connector | None] = {}
        for end, offered in zip(ENDS, (connectors, targets), strict=True):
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
        self.fields["keep_originals"].label = "Keep originals for (days)"
        self._offer_rules_and_scripts()
        self.fields |= automation.schedule_fields(stored.schedule)
        self.fields |= automation.trigger_fields(stored, self.job_type)
        self.fields |= automation.report_fields(stored.report)
        for name, types in _TYPES_BY_FIELD.items():
            self.fields[name].job_types = " ".join(types)  # type: ignore[attr-defined]

    @property
    def _only_reads(self) -> bool:
        return self.job_type == Type.COMPARISON

    def _can_be_target(self, connector: Connector) -> bool:
        readable = self._only_reads and connector.traits.capabilities is not None
        usable = readable or operations.can_be_written(connector)
        return usable or connector.pk == self.stored.target_id

    def _offer_rules_and_scripts(self) -> None:
        fields: dict[str, Any] = self.fields
        fields["rules"].label, fields["rules"].empty_label = "Rule set", "None"
        fields["rules"].queryset = RuleSet.objects.only("name")
        for name, kind in script_kinds(self.job_type).items():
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
            default = connector.traits.default_tag
            offered = connector.metadata.get("tags", [])
            reads = end == "source" or self._only_reads
            tags = [tag["name"] for tag in offered if reads or not tag["read_only"]]
            if end == "target":
                tags = [tag for tag in tags if not is_deleted_tag(tag)]
            if self.initial.get(end) == connector.pk:
                tags.append(self.initial[f"{end}_tag"])
            stored = self.initial.get(f"{end}_options", {})
            options = setting_fields(connector.options_form, f"{end}_options", stored)
            for field in options.values():
                field.label = f"{end.capitalize()}: {field.label}"
                if end == "target":
                    field.job_types = " ".join(_TARGETED)  # type: ignore[attr-defined]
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
    def parts(self) -> dict[str, dict[str, forms.BoundField]]:
        """The fields `key-part` by key and part, since a template cannot spell their names."""
        found: dict[str, dict[str, forms.BoundField]] = {}
        for field in self:
            key, _, part = field.name.partition("-")
            found.setdefault(key, {})[part] = field
        return found

    @property
    def open_tab(self) -> str:
        for name in self.errors:
            key = name.partition("-")[0]
            return next((tab for tab, keys in self.TABS.items() if key in keys), "general")
        return self.data.get("tab", "general")

    def field_for(self, name: str, key: str) -> str | None:
        first = {"schedule": "schedule-cron", "trigger": "trigger-job", "report": "report-mail"}
        field = super().field_for(name, key) or first.get(name)
        return field if field and self._shows(field) else None

    def _shows(self, name: str) -> bool:
        return self.job_type in getattr(self.fields[name], "job_types", self.job_type).split()

    def _is_untouched(self, name: str) -> bool:
        field = self.fields[name]
        return not field.has_changed(field.prepare_value(self[name].initial), self[name].data)

    def keep_as_typed(self) -> None:
        """Show what was typed without judging it, since the form only follows a choice."""
        self._errors = forms.utils.ErrorDict()

    def clean(self) -> None:
        for name in [name for name in self.errors if not self._shows(name)]:
            del self.errors[name]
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
        for end in ENDS:
            payload[f"{end}_options"] = self._options(end)
        # Ticked boxes come in the page's order.
        for name in ("references", "compare"):
            if self._is_untouched(name):
                payload[name] = getattr(self.stored, name)
        payload |= self._automation()
        hidden = {name for name in _TYPES_BY_FIELD if not self._shows(name)}
        hidden |= {"target_options"} if "target" in hidden else set()
        payload = {key: value for key, value in payload.items() if key not in hidden}
        if self.job_type != self.stored.type:
            # What was for the former type goes with it.
            payload |= {key: Job._meta.get_field(key).get_default() for key in hidden}  # type: ignore[union-attr]
        return payload

    def _options(self, end: str) -> dict[str, Any]:
        name, connector = f"{end}_options", self.ends[end]
        if connector is None:
            return {}
        typed = typed_settings(connector.options_form, name, self.cleaned_data)
        is_same = connector.pk == getattr(self.stored, f"{end}_id")
        if is_same and not connector.options_form.base_fields and not connector.knows_traits:
            # The form could not show them, which is no reason to drop them.
            return getattr(self.stored, name)
        return self._revised(name, getattr(self.stored, name), typed) if is_same else typed

    def _automation(self) -> dict[str, Any]:
        job, typed = self.stored, self.cleaned_data
        # The serializer tells a pattern from a cron line.
        stored = {"cron" if key == "pattern" else key: value for key, value in job.schedule.items()}
        schedule, report = self._revised("schedule", stored), self._revised("report", job.report)
        trigger = self._revised("trigger", {"statuses": job.trigger_statuses})
        following = typed["trigger-job"]
        # Emptying the line removes a schedule. One that is begun without it is refused.
        begun = not stored and (typed["schedule-timezone"] or typed["schedule-hours"])
        return {
            "schedule": schedule if typed["schedule-cron"] or begun else {},
            "trigger": trigger | {"job": following.name} if following else {},
            "report": report if typed["report-mail"] or typed["report-webhook"] else {},
        }

    def _revised(
        self, key: str, stored: Mapping[str, Any], typed: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """What is stored under a key, with the parts whose fields were changed."""
        names = {part: field.name for part, field in self.parts.get(key, {}).items()}
        if typed is None:
            typed = {part: self.cleaned_data[name] for part, name in names.items()}
        changed = [part for part, name in names.items() if not self._is_untouched(name)]
        kept = {part: stored[part] for part in names if part in stored and part not in changed}
        return kept | {part: typed[part] for part in changed if part in typed}


class BodyForm(forms.Form):
    body = CodeField(rows=18, strip=False, required=True, label_suffix="")
