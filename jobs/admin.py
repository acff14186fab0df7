from typing import Any

from django.contrib import admin, messages
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import OuterRef, Q, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.template.response import TemplateResponse
from django.utils.html import format_html_join
from unfold.contrib.filters.admin import RangeDateFilter
from unfold.utils import parse_date_str

from audit.console.pages import ConsoleAdmin
from audit.errors import Refused
from audit.templatetags.console import badge, moment, words
from jobs import housekeeping
from jobs.console import (
    executions,
    items,
    jobs,
    linking,
    plans,
    proofs,
    pruning,
    remedies,
    schedules,
    scripts,  # noqa: F401 (registers its pages)
    syncs,
)
from jobs.console.rules import admin as rules_admin  # noqa: F401 (registers its pages)
from jobs.console.workbench import attributes, leaving, views
from jobs.models import Execution, Job, JobItem


@admin.register(Job)
class JobAdmin(ConsoleAdmin):
    list_display = ["name", "type", "source", "target", "last_run"]
    list_filter = ["type", "source", "target"]
    list_select_related = ["source", "target"]
    search_fields = ["name", "description"]
    pages = [
        ("add/", "add", jobs.Add),
        ("matches/", "matches", jobs.Matches),
        ("next-runs/", "next_runs", schedules.NextRuns),
        ("schedules/", "schedules", schedules.Schedules),
        ("syncs/", "syncs", syncs.Syncs),
        ("syncs/scan/", "scan_sources", syncs.ScanSources),
        ("<int:pk>/change/", "change", jobs.Overview),
        ("<int:pk>/history/", "history", jobs.History),
        ("<int:pk>/edit/", "edit", jobs.Edit),
        ("<int:pk>/launch/", "launch", jobs.Launch),
        ("<int:pk>/prove/", "prove", jobs.Prove),
        ("<int:pk>/schedule/pause/", "pause", schedules.Pause),
        ("<int:pk>/schedule/resume/", "resume", schedules.Resume),
        ("<int:pk>/reports/test/", "test_report", schedules.SendTest),
        ("<int:pk>/reports/send/", "send_reports", schedules.SendReports),
        ("<int:pk>/batches/", "batches", syncs.Batches),
        ("<int:pk>/batches/<int:batch>/", "batch", syncs.Batch),
        ("<int:pk>/batches/delete/", "delete_batches", syncs.DeleteBatches),
        ("<int:pk>/tokens/", "tokens", syncs.Tokens),
        ("<int:pk>/tokens/roll-back/", "roll_back", syncs.RollBack),
        ("<int:pk>/links/", "links", linking.JobLinks),
        ("<int:pk>/redirects/", "redirects", linking.Redirects),
        ("<int:pk>/orphans/", "orphans", syncs.Orphans),
        ("<int:pk>/state/", "state", syncs.State),
        ("<int:pk>/state/download/", "download_state", syncs.Download),
        ("<int:pk>/state/upload/", "upload_state", syncs.Upload),
        ("<int:pk>/state/adopt/", "adopt", syncs.Adopt),
        ("<int:pk>/clone/", "clone", jobs.Clone),
        ("<int:pk>/reset/", "reset", jobs.Reset),
        ("<int:pk>/forget/", "forget", jobs.Forget),
        ("<int:pk>/delete-completed/", "delete_completed", jobs.DeleteCompleted),
        ("<int:pk>/delete/", "delete", jobs.Delete),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Job]:
        # A verification, an undo or the like does not say how the job last went, nor does a pause.
        runs = Execution.objects.filter(job=OuterRef("pk"), type__in=Job.Type.values)
        paused = Q(status__in=[Execution.Status.COMPUTED, Execution.Status.PLANNED])
        latest = runs.alias(paused=paused).order_by("paused", "-pk").values("status")[:1]
        return super().get_queryset(request).annotate(last_status=Subquery(latest))

    @admin.display(ordering="last_status")
    def last_run(self, job: Any) -> str:
        return badge(job.last_status) if job.last_status else "None yet"


class DayRangeFilter(RangeDateFilter):
    """Unfold's own compares a time with midnight, and so drops the last day."""

    def queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> QuerySet[Any]:
        for end, lookup in (("from", "gte"), ("to", "lte")):
            if text := self.used_parameters.get(f"{self.parameter_name}_{end}"):
                if (day := parse_date_str(text)) is None:
                    raise IncorrectLookupParameters
                queryset = queryset.filter(**{f"{self.parameter_name}__date__{lookup}": day})
        return queryset


@admin.register(Execution)
class ExecutionAdmin(ConsoleAdmin):
    list_display = ["execution", "job", "type", "state", "results", "launched", "launched_by"]
    list_filter = [("created_at", DayRangeFilter), "status", "type", "job"]
    list_select_related = ["job"]
    search_fields = ["job__name"]
    actions = ["delete_executions"]
    change_list_template = "jobs/executions_changelist.html"
    pages = [
        ("prune/", "prune", pruning.Prune),
        ("<int:pk>/change/", "change", executions.Stats),
        ("<int:pk>/header/", "header", executions.Header),
        ("<int:pk>/items/", "items", executions.Items),
        ("<int:pk>/items/exclude/", "exclude_items", views.ExcludeChosen),
        ("<int:pk>/items/include/", "include_items", views.IncludeChosen),
        ("<int:pk>/items/reset/", "reset_items", views.ResetItems),
        ("<int:pk>/source/", "source", views.Source),
        ("<int:pk>/processed/", "processed", views.Processed),
        ("<int:pk>/errors/", "errors", views.Errors),
        ("<int:pk>/errors/edit/", "upload", views.Upload),
        ("<int:pk>/values/", "values", leaving.Values),
        ("<int:pk>/values/exclude/", "exclude_values", leaving.ExcludeValues),
        ("<int:pk>/values/include/", "include_values", leaving.IncludeValues),
        ("<int:pk>/duplicates/", "duplicates", leaving.Duplicates),
        ("<int:pk>/duplicates/scan/", "checksum", leaving.Checksum),
        ("<int:pk>/duplicates/exclude/", "exclude_duplicates", leaving.ExcludeDuplicates),
        ("<int:pk>/links/", "links", linking.ExecutionLinks),
        ("<int:pk>/plan/", "plan", plans.Plan),
        ("<int:pk>/differences/", "differences", plans.Differences),
        ("<int:pk>/allow/", "allow", plans.AllowDeletes),
        ("<int:pk>/findings/", "findings", proofs.Findings),
        ("<int:pk>/report/", "report", proofs.Report),
        ("<int:pk>/resolve/", "resolve", remedies.ResolveAll),
        ("<int:pk>/undo/", "undo", remedies.Undo),
        ("<int:pk>/log/", "log", executions.Log),
        ("<int:pk>/history/", "history", executions.History),
        ("<int:pk>/abort/", "abort", executions.Abort),
        ("<int:pk>/resume/", "resume", executions.Resume),
        ("<int:pk>/retry/", "retry", executions.Retry),
        ("<int:pk>/verify/", "verify", executions.Verify),
        ("<int:pk>/delete/", "delete", executions.Delete),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Execution]:
        return (
            super().get_queryset(request).defer("encoded_source", "frozen", "unseen", "selection")
        )

    def get_actions(self, request: HttpRequest) -> dict[str, Any]:
        actions = super().get_actions(request)
        # Django's own would load every job item to list it.
        actions.pop("delete_selected", None)
        return actions

    @admin.display(ordering="pk")
    def execution(self, execution: Execution) -> str:
        return str(execution)

    @admin.display(description="Status", ordering="status")
    def state(self, execution: Execution) -> str:
        return badge(execution.status)

    @admin.display(description="Items")
    def results(self, execution: Execution) -> str:
        counts = ((f"{number:,}", words(status)) for status, number in execution.counts.items())
        return format_html_join(", ", "{} {}", counts)

    @admin.display(ordering="created_at")
    def launched(self, execution: Execution) -> str:
        return moment(execution.created_at)

    @admin.action(description="Delete the selected executions", permissions=["delete"])
    def delete_executions(
        self, request: HttpRequest, chosen: QuerySet[Execution]
    ) -> HttpResponse | None:
        pks = list(chosen.order_by("-pk").values_list("pk", flat=True))
        if "confirmed" not in request.POST:
            context = {
                "title": "Delete executions",
                "verb": "Delete",
                "back": request.get_full_path(),
                "consequences": housekeeping.consequences_of_deleting(pks),
                "kept": [
                    ("action", "delete_executions"),
                    *(("_selected_action", pk) for pk in pks),
                ],
            }
            return TemplateResponse(
                request, "console/confirm.html", self.admin_site.each_context(request) | context
            )
        try:
            housekeeping.delete_executions(Execution.objects.filter(pk__in=pks))
        except Refused as refusal:
            messages.error(request, str(refusal))
        else:
            messages.success(request, f"Executions deleted: {len(pks)}.")
        return None


@admin.register(JobItem)
class JobItemAdmin(ConsoleAdmin):
    pages = [
        ("", "changelist", items.ToExecutions),
        ("<int:pk>/change/", "change", items.Properties),
        ("<int:pk>/attributes/", "attributes", attributes.SideBySide),
        ("<int:pk>/attributes/edit/", "edit_attributes", attributes.Edit),
        ("<int:pk>/attributes/forget/", "forget_edits", attributes.Forget),
        ("<int:pk>/why/", "why", items.Why),
        ("<int:pk>/body/", "body", items.BodyTab),
        ("<int:pk>/body/edit/", "edit_body", items.EditBody),
        ("<int:pk>/body/restore/", "restore_body", items.RestoreBody),
        ("<int:pk>/exclude/", "exclude", items.Exclude),
        ("<int:pk>/include/", "include", items.Include),
        ("<int:pk>/resolve/", "resolve", remedies.ResolveItem),
        ("<int:pk>/attachment/", "attachment", items.Attachment),
    ]
