from django.contrib import admin
from django.urls import reverse
from django.utils.html import format_html

from audit.admin import (
    ConfigurationAdmin,
    ConfigurationForm,
    HistoryAdmin,
    ReadOnlyAdmin,
    readable_json,
)
from jobs.models import Execution, Job, JobItem, Link
from jobs.serializers import JobSerializer


class JobForm(ConfigurationForm):
    serializer_class = JobSerializer


@admin.register(Job)
class JobAdmin(ConfigurationAdmin):
    form = JobForm
    list_display = ["name", "type", "source", "target", "conflict"]
    list_filter = ["type", "source", "target"]
    list_select_related = ["source", "target"]


@admin.register(Execution)
class ExecutionAdmin(ReadOnlyAdmin, HistoryAdmin):
    list_display = ["__str__", "job", "type", "status", "job_items", "created_at", "finished_at"]
    list_filter = ["status", "type", "job"]
    list_select_related = ["job"]
    history_list_display = ["status"]
    fields = [
        *("job", "type", "status", "error", "job_items", "actions", "notes", "closing_notes"),
        *("source", "target", "verifies", "launched_by", "created_at", "finished_at"),
        *("phases", "ran_with"),
    ]
    readonly_fields = fields

    @admin.display(description="Job items")
    def job_items(self, execution: Execution) -> str:
        counts = (f"{n} {status.replace('_', ' ')}" for status, n in execution.counts.items())
        return format_html(
            '<a class="text-primary-600" href="{}?execution__id__exact={}">{}</a>',
            reverse("admin:jobs_jobitem_changelist"),
            execution.pk,
            ", ".join(counts),
        )

    @admin.display(description="Ran with")
    def ran_with(self, execution: Execution) -> str:
        return format_html("<pre>{}</pre>", readable_json(execution.frozen))


@admin.register(JobItem)
class JobItemAdmin(ReadOnlyAdmin):
    list_display = ["source_id", "name", "type", "level", "status", "action", "error", "execution"]
    list_filter = ["status", "action", "execution__job"]
    list_select_related = ["execution"]
    search_fields = ["source_id", "target_id", "name"]


@admin.register(Link)
class LinkAdmin(ReadOnlyAdmin):
    list_display = ["target_id", "pair", "created", "action", "execution_id"]
    list_filter = ["created", "pair__catalog__connector", "pair__target"]
    list_select_related = ["pair__catalog__connector", "pair__target"]
    search_fields = ["target_id"]
