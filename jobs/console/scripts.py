from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponseBase

from audit.console.deletion import Deletion
from audit.console.forms import CodeField, ConfigurationForm, EditPage
from audit.console.pages import Action, ConsoleAdmin, Page
from audit.console.views import HistoryTab
from audit.copying import save_copy
from audit.errors import Refused
from connectors.console.fields import IdsField, id_as_line
from connectors.models import Connector
from connectors.text import escape, unescape
from jobs import trials
from jobs.authoring import scripts
from jobs.models import Script
from jobs.scripts.checking import check
from jobs.scripts.program import Program
from jobs.scripts.variables import PURPOSES, VARIABLES

_SUGGESTED_ITEMS = 30


def _cleaned(form: forms.BaseForm) -> dict[str, Any]:
    for name, errors in form.errors.items():
        raise Refused(f"{form[name].label}: {errors[0]}")
    return form.cleaned_data


class ScriptForm(ConfigurationForm):
    serializer_class = scripts.ScriptSerializer
    plain_fields = ["name", "kind", "seconds", "megabytes", "on_engine"]

    code = CodeField(rows=20, required=True, strip=False)


class DraftForm(forms.ModelForm):
    """What the editor holds, as far as running it goes."""

    code = CodeField(required=True, strip=False)

    class Meta:
        model = Script
        fields = ["kind", "code", "seconds", "megabytes", "on_engine"]


class TrialForm(forms.Form):
    connector = forms.ModelChoiceField(
        Connector.objects.all(), empty_label=None, error_messages={"required": "Choose one."}
    )
    tag = forms.CharField(required=False, max_length=200)
    item = IdsField()
    target = forms.ModelChoiceField(Connector.objects.all(), required=False)
    target_tag = forms.CharField(required=False, max_length=200)
    error = forms.CharField(required=False, label="Error to handle")

    def __init__(self, data: Any = None) -> None:
        super().__init__(data, label_suffix="")
        self.fields["item"].widget = forms.TextInput({"list": "items", "autocomplete": "off"})
        hints = {"tag": "The default", "target_tag": "The default", "item": "An id in the catalog"}
        for name, hint in (hints | {"error": trials.SAMPLE_ERROR}).items():
            self.fields[name].widget.attrs["placeholder"] = hint

    def clean_item(self) -> str:
        return next(iter(self.cleaned_data["item"]), "")


def _beside_code() -> dict[str, Any]:
    kinds = [(kind, PURPOSES[kind], VARIABLES[kind].items()) for kind in Script.Kind.values]
    return {"kinds": kinds, "trial_form": TrialForm()}


class ScriptPage(Page):
    tabs = {"change": "Code", "history": "History"}


class Overview(ScriptPage):
    template_name = "scripts/overview.html"

    def context(self) -> dict[str, Any]:
        warnings = scripts.ScriptSerializer().get_warnings(self.object)
        return _beside_code() | {"jobs": scripts.jobs_using(self.object), "warnings": warnings}


class History(ScriptPage, HistoryTab):
    frame = "scripts/script.html"


class Edit(EditPage):
    template_name = "scripts/edit.html"
    title = "Edit"
    form_class = ScriptForm

    def context(self) -> dict[str, Any]:
        return _beside_code()


class Add(Edit):
    title = "New script"
    permission = "add"


class Check(Page):
    """The syntax of what is being typed, for htmx."""

    http_method_names = ["post"]
    permission = "change"

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        if not request.POST.get("code", "").strip():
            return self.render("scripts/warnings.html")
        warnings = check(Program("", **_cleaned(DraftForm(request.POST))))
        return self.render("scripts/warnings.html", warnings=warnings, sound=not warnings)


class Try(Page):
    """Tries the script in the route, or else the editor's."""

    http_method_names = ["post"]
    permission = "change"

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        script = self.object if "pk" in options else Script(**_cleaned(DraftForm(request.POST)))
        trial = trials.try_out(script, **_cleaned(TrialForm(request.POST)))
        lines = dict(enumerate(script.code.split("\n"), 1))
        return self.render(
            "scripts/trial.html",
            trial=trial,
            culprit=lines.get(trial.line or 0, "").strip(),
            changed=[fact for fact in trial.facts if fact.change],
            kept=[(fact.name, fact.before) for fact in trial.facts if not fact.change],
            sides=("Source", "Target") if script.kind == "comparison" else ("Before", "After"),
        )


class Items(Page):
    """Ids to suggest for a try-out, for htmx."""

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        form, ids = TrialForm(request.GET), []
        if form.is_valid():
            asked = form.cleaned_data
            tag = asked["connector"].tag_or_default(asked["tag"])
            if catalog := asked["connector"].catalogs.filter(tag=tag).first():
                rows = catalog.present_items().filter(systemid__icontains=escape(asked["item"]))
                found = rows.order_by("pk").values_list("systemid", flat=True)[:_SUGGESTED_ITEMS]
                ids = [id_as_line(unescape(id)) for id in found]
        return self.render("scripts/items.html", ids=ids)


class Copy(Action):
    permission = "add"

    def act(self) -> HttpResponseBase:
        copy = save_copy(self.object)
        return self.succeed(f"Made {copy}.", self.url("edit", copy.pk))


class Delete(Deletion):
    operation = staticmethod(scripts.delete)

    def consequences(self) -> list[str]:
        scripts.require_unused(self.object)
        return [f"The script {self.object} is deleted. Executions keep the code that they ran."]


@admin.register(Script)
class ScriptAdmin(ConsoleAdmin):
    list_display = ["name", "kind", "description"]
    list_filter = ["kind"]
    search_fields = ["name", "description", "code"]
    pages = [
        ("add/", "add", Add),
        ("check/", "check", Check),
        ("items/", "items", Items),
        ("try/", "try_draft", Try),
        ("<int:pk>/change/", "change", Overview),
        ("<int:pk>/history/", "history", History),
        ("<int:pk>/edit/", "edit", Edit),
        ("<int:pk>/try/", "try", Try),
        ("<int:pk>/copy/", "copy", Copy),
        ("<int:pk>/delete/", "delete", Delete),
    ]
