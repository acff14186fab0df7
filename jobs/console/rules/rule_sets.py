from collections import defaultdict
from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponseBase

from audit.console.deletion import Deletion
from audit.console.forms import ConfigurationForm, EditPage
from audit.console.pages import Action, Page
from audit.console.views import HistoryTab
from audit.errors import Refused
from jobs.authoring import exchange, operations
from jobs.authoring.serializers import RuleSetSerializer
from jobs.authoring.trying import source_of
from jobs.console.rules.drafts import Stale, download, unchanged, uploaded, version_of
from jobs.console.rules.notes import note_of, quick_findings
from jobs.models import RuleSet
from jobs.rules.definitions import Route

_UNMATCHED = {
    RuleSet.Unmatched.SKIP: ("Leave it behind", "One that matches none is left behind."),
    RuleSet.Unmatched.COPY: ("Copy it as it is", "One that matches none is copied as it is."),
    RuleSet.Unmatched.FAIL: ("Fail it", "One that matches none fails."),
}


class RuleSetPage(Page):
    tabs = {"change": "Routes", "lists": "Local mapping lists", "history": "History"}


class Routes(RuleSetPage):
    template_name = "rules/routes.html"

    def context(self) -> dict[str, Any]:
        rule_set, notes = self.object, defaultdict(list)
        for found in sorted(quick_findings(rule_set), key=lambda found: found.level):
            notes[found.route].append(note_of(found, found.attribute))
        return {
            "routes": [
                (Route(**route), version_of(route), notes[index])
                for index, route in enumerate(rule_set.routes)
            ],
            "otherwise": _UNMATCHED[rule_set.unmatched][1],
            "source": source_of(rule_set),
            "jobs": rule_set.jobs.only("name", "rules"),
        }


class History(RuleSetPage, HistoryTab):
    frame = "rules/rule_set.html"


class SettingsForm(ConfigurationForm):
    """It leaves routes and lists as they are stored."""

    serializer_class = RuleSetSerializer
    plain_fields = ["name", "source", "unmatched", "date_order", "decimal_mark"]

    version = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, request: HttpRequest, instance: RuleSet | None, data: Any = None) -> None:
        super().__init__(request, instance, data)
        settings = [self.initial.get(name) for name in (*self.plain_fields, "description")]
        self.initial["version"] = version_of(settings)
        fields: dict[str, Any] = self.fields
        fields["source"].label, fields["source"].empty_label = "Samples from", "Its jobs' source"
        fields["unmatched"].label = "An item that no route matches"
        fields["unmatched"].help_text = ""
        fields["unmatched"].choices = [(value, texts[0]) for value, texts in _UNMATCHED.items()]
        for name in ("date_order", "decimal_mark"):
            fields[name].choices = [("", "As the source says"), *fields[name].choices[1:]]

    def clean(self) -> None:
        if self.instance and self.data.get("version") != self.initial["version"]:
            raise forms.ValidationError(str(Stale("rule set")))
        super().clean()

    def save(self) -> Any:
        with unchanged(self.instance):
            return super().save()


class Edit(EditPage):
    template_name = "rules/settings.html"
    title = "Settings"
    form_class = SettingsForm


class Add(Edit):
    title = "New rule set"
    permission = "add"


class Export(Page):
    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        return download(self.object.name, "yaml", exchange.export(self.object), "application/yaml")


class ImportForm(forms.Form):
    file = forms.FileField(
        # Unfold would otherwise write the file's name into the next text field.
        widget=forms.FileInput({"x-on:change.capture.stop": ""}),
        help_text="An exported rule set. The mapping lists and object types in it are added too.",
    )
    name = forms.CharField(required=False, help_text="By default, the name in the file.")


class Import(Page):
    template_name = "rules/import.html"
    title = "Import"
    permission = "add"

    def context(self) -> dict[str, Any]:
        return {"form": ImportForm(label_suffix=""), "back": self.url("changelist")}

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        form = ImportForm(request.POST, request.FILES, label_suffix="")
        if form.is_valid():
            try:
                data, file_name = uploaded(request)
                made = exchange.import_(data, form.cleaned_data["name"], file_name)
                return self.succeed(f"Imported {made}.", self.url("change", made.pk))
            except Refused as refusal:
                form.add_error(None, str(refusal))
        return self.render(**self.context() | {"form": form})


class Copy(Action):
    permission = "add"

    def act(self) -> HttpResponseBase:
        copy = exchange.copy(self.object)
        return self.succeed(f"Made {copy}.", self.url("edit", copy.pk))


class Delete(Deletion):
    operation = staticmethod(operations.delete)

    def consequences(self) -> list[str]:
        operations.require_unused(self.object)
        return [
            f"The rule set {self.object} is deleted, with its routes and local mapping lists.",
            "Executions keep the rules that they ran with.",
        ]
