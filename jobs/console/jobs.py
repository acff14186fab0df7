from typing import Any

from django import forms
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from audit.console.deletion import Deletion
from audit.console.forms import EditPage, asked
from audit.console.pages import Action, Confirmation, Page, PatientPage
from audit.console.views import HistoryTab
from audit.errors import Refused
from audit.revisions import latest_number
from connectors import browsing
from connectors.models import Connector, Navigator
from connectors.models.connector import is_deleted_tag
from jobs import housekeeping, operations
from jobs.chains.definitions import chain
from jobs.console.automation import zone_names
from jobs.console.forms import PURPOSES, JobForm
from jobs.console.schedules import DELIVERIES_SHOWN
from jobs.linking.holding import moves_a_website
from jobs.models import Cluster, Execution, Job
from jobs.proving.operations import can_reconcile, reconcile
from jobs.reset import prepare_reset
from jobs.run.preflight import check_clause
from jobs.scheduling import listing
from jobs.steps import PAUSES
from jobs.sync.status import status_of

_EXECUTIONS_SHOWN = 10
_SAMPLE = forms.IntegerField(required=False, min_value=1, max_value=2**31 - 1)


def watch(execution: Execution) -> HttpResponse:
    return redirect("admin:jobs_execution_change", execution.pk)


class JobPage(Page):
    @property
    def tabs(self) -> dict[str, str]:  # type: ignore[override]
        tabs = {"change": "Overview"}
        if moves_a_website(self.object):
            tabs |= {"links": "Unresolved links", "redirects": "Redirects"}
        if self.object.type == Job.Type.SYNC:
            tabs |= {"batches": "Batches", "tokens": "Tokens", "orphans": "Orphans"}
            tabs["state"] = "Filled target"
        elif self.object.orphans.exists():
            tabs["orphans"] = "Orphans"
        return tabs | {"history": "Revisions"}

    def context(self) -> dict[str, Any]:
        job = self.object
        selects = job.type != Job.Type.DELETION or job.has_roots or is_deleted_tag(job.source_tag)
        return super().context() | {
            "chain": chain(job),
            "triggering": job.triggering_jobs.all(),
            "can_launch": selects,
            "can_prove": can_reconcile(job),
            "has_run": housekeeping.has_run(self.object),
            "revision": latest_number(self.object),
        }


class Overview(JobPage):
    template_name = "jobs/overview.html"

    def context(self) -> dict[str, Any]:
        job = self.object
        return super().context() | {
            "executions": job.executions.all()[:_EXECUTIONS_SHOWN],
            "ends": {"source": job.source, "target": job.target},
            "status": job.type == Job.Type.SYNC and status_of(job),
            "standing": job.schedule and listing.standing(job),
            "no_workers": job.schedule and not Cluster.objects.alive().exists(),
            "deliveries": job.deliveries.all()[:DELIVERIES_SHOWN],
            "unsent": job.deliveries.count(),
        }


class History(JobPage, HistoryTab):
    frame = "jobs/job.html"


class Edit(EditPage):
    template_name = "jobs/edit.html"
    title = "Edit"
    form_class = JobForm

    def context(self) -> dict[str, Any]:
        revising = "pk" in self.kwargs and housekeeping.has_run(self.object)
        return {
            "tab_names": ["general", *JobForm.TABS],
            "purposes": PURPOSES.items(),
            "zones": zone_names(),
            "navigators": Navigator.objects.all(),
            "revision": revising and latest_number(self.object),
        }

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        if "HX-Request" not in request.headers:
            return super().post(request)
        form = self.form(request.POST)
        form.keep_as_typed()
        return self.show(form)


class Add(Edit):
    title = "New job"
    permission = "add"


class MatchQuery(forms.Form):
    source = forms.ModelChoiceField(Connector.objects.all(), required=False)
    source_tag = forms.CharField(required=False, max_length=200)


class Matches(Page):
    """How many items a clause matches, while it is typed."""

    http_method_names = ["post"]
    permission = "change"

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        text, query = request.POST.get(request.GET.get("field", ""), ""), MatchQuery(request.POST)
        if not text.strip():
            return HttpResponse()
        check_clause(text, None)
        if not query.is_valid() or not (source := query.cleaned_data["source"]):
            return self._say("quiet", "Choose a source to count the matches.")
        try:
            catalog = browsing.scanned_catalog(source, query.cleaned_data["source_tag"])
        except Refused as refusal:
            return self._say("quiet", f"{refusal} Scan it on its page to count the matches.")
        number = browsing.count_matches(text, catalog)
        return self._say(
            "good" if number else "warn",
            f"{number:,} {'item matches' if number == 1 else 'items match'}.",
        )

    def _say(self, kind: str, text: str) -> HttpResponse:
        return self.render("console/notice.html", kind=kind, text=text)


class Launch(Action):
    permission = "jobs.add_execution"

    def act(self) -> HttpResponseBase:
        job, sent = self.object, self.request.POST
        until, sample = PAUSES.get(sent.get("until", ""), ""), asked(sent, "sample", _SAMPLE)
        if job.type == Job.Type.DELETION and not until and "confirmed" not in sent:
            return self.render(
                "console/confirm.html",
                verb="Delete the items",
                consequences=_consequences_of_deleting(job),
                kept=[("sample", sample or "")],
                back=self.back(),
            )
        return watch(
            operations.launch(job, until=until, sample=sample, background=True, look=False)
        )


def _consequences_of_deleting(job: Job) -> list[str]:
    return [
        f"The copies of the items that {job} selects are deleted from {job.target}."
        if job.target
        else f"The items that {job} selects are deleted from {job.source} itself.",
        "An undo can restore them while their originals are kept."
        if job.keep_originals
        else "The job keeps no originals, so an undo cannot restore them.",
        "To see first which they are, cancel and press Plan.",
    ]


class Prove(Action):
    permission = "jobs.add_execution"

    def act(self) -> HttpResponseBase:
        return watch(reconcile(self.object, background=True))


class Clone(Action):
    permission = "add"

    def act(self) -> HttpResponseBase:
        clone = housekeeping.clone(self.object)
        return self.succeed(f"Made {clone}.", self.url("edit", clone.pk))


class Reset(PatientPage, Confirmation):
    title = "Reset links"
    forget = False

    def items_to_read(self) -> int:
        return max(self.object.source.catalogs.values_list("length", flat=True), default=0)

    def _reset(self) -> Any:
        return prepare_reset(self.object, forget=self.forget)

    def consequences(self) -> list[str]:
        return self._reset().consequences()

    def act(self) -> HttpResponseBase:
        self._reset().apply()
        return self.succeed("The links are reset.", self.back())


class Forget(Reset):
    title = "Forget all links"
    forget = True


class DeleteCompleted(Confirmation):
    title = "Delete completed executions"
    permission = "jobs.delete_execution"

    def consequences(self) -> list[str]:
        ended = self.object.executions.filter(status__in=Execution.ENDED).values_list(
            "pk", flat=True
        )
        if not ended:
            raise Refused("This job has no completed executions.")
        return housekeeping.consequences_of_deleting(ended)

    def act(self) -> HttpResponseBase:
        number = housekeeping.delete_completed_executions(self.object)
        return self.succeed(f"Executions deleted: {number}.", self.back())


class Delete(Deletion):
    operation = staticmethod(housekeeping.delete_job)

    def consequences(self) -> list[str]:
        housekeeping.require_no_executions(self.object)
        return [f"The job {self.object} is deleted. The audit trail stays."]
