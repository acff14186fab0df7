from collections import deque
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import reverse

from audit.console.grids import GridPage
from audit.console.pages import Action, Confirmation, Page
from audit.console.views import HistoryTab
from connectors.text import unescape
from jobs import explaining, housekeeping, operations
from jobs.console.jobs import watch
from jobs.grids import JobItemGrid
from jobs.models import Cluster, Execution, JobItem, Phase
from jobs.progress import progress
from jobs.run import leases
from jobs.run.log import read_log
from jobs.serializers import ExecutionSerializer
from jobs.steps import PAUSES
from jobs.workbench.changing import is_open

Status = Execution.Status
_LOG_LINES_SHOWN = 1000


def standing(execution: Execution) -> dict[str, Any]:
    """What its header shows: how far it is, what it waits for, and what can be done with it."""
    active = execution.status in Execution.ACTIVE
    interrupted = leases.is_interrupted(execution)
    stopped = interrupted or execution.status in (Status.ABORTED, Status.FAILED)
    migration = execution.type == Execution.Type.MIGRATION
    counts = execution.counts
    may_go_on = bool(execution.verifies_id) or not execution.predates_reset
    unsettled = bool(execution.unseen or set(counts) & set(JobItem.UNSETTLED))
    unfinished = not active and execution.status != Status.COMPLETED and not execution.verifies_id
    rules_revised = not active and operations.has_revised_rules(execution)
    can_execute = may_go_on and execution.status in Execution.PAUSED
    stepwise = can_execute and migration and bool(execution.frozen.get("rules"))
    return {
        "revised": unfinished and not execution.has_revision_of(execution.job),
        "rules_revised": rules_revised,
        "can_revise": rules_revised and may_go_on and (unsettled or "not_matched" in counts),
        "reset": unfinished and execution.predates_reset,
        "progress": progress(execution),
        "counts": [
            (status, counts[status]) for status in JobItem.Status.values if status in counts
        ],
        "active": active,
        "interrupted": interrupted,
        "behind": active and leases.ahead_of(execution),
        "no_workers": active and execution.background and not Cluster.objects.alive().exists(),
        "can_execute": can_execute,
        "can_transform": stepwise and "computed" in counts,
        "can_validate": stepwise and bool({"computed", "transformed"} & set(counts)),
        "can_correct": is_open(execution),
        "can_resume": may_go_on and stopped,
        "can_retry": may_go_on and not active and unsettled,
        "can_verify": not active and migration and bool(set(counts) & set(JobItem.ARRIVED)),
    }


class ExecutionPage(Page):
    @property
    def tabs(self) -> dict[str, str]:  # type: ignore[override]
        tabs = {"change": "Stats", "items": "Items", "source": "Source"}
        if self.object.type == Execution.Type.MIGRATION:
            tabs |= {"processed": "Processed", "errors": "Errors"}
            tabs |= {"values": "Exclusions", "duplicates": "Duplicates"}
        return tabs | {"plan": "Plan", "log": "Log", "history": "History"}

    def context(self) -> dict[str, Any]:
        return super().context() | standing(self.object)


class Header(Page):
    """Polled while the execution is active. Once it is not, the whole page loads again."""

    template_name = "jobs/standing.html"

    def context(self) -> dict[str, Any]:
        return standing(self.object)

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        if self.object.status not in Execution.ACTIVE:
            return HttpResponse(headers={"HX-Refresh": "true"})
        return super().get(request)


class Stats(ExecutionPage):
    template_name = "jobs/stats.html"

    def context(self) -> dict[str, Any]:
        phases = []
        for name in Phase.values:
            if totals := self.object.phases.get(name):
                start, end = (
                    datetime.fromisoformat(totals[key]) for key in ("started", "finished")
                )
                phases.append((name, totals["items"], totals, (end - start).total_seconds()))
        return super().context() | {
            "phases": phases,
            "groups": explaining.failure_groups(self.object),
            "retriable": JobItem.UNSETTLED,
            "notes": ExecutionSerializer().get_notes(self.object),
        }


class Items(ExecutionPage, GridPage):
    template_name = "jobs/items.html"
    grid_class = JobItemGrid

    def rows(self) -> QuerySet[JobItem]:
        return self.object.items_between()

    def row_link(self, pk: int) -> str:
        return reverse("admin:jobs_jobitem_change", args=[pk])


class Plan(ExecutionPage):
    template_name = "jobs/plan.html"

    def context(self) -> dict[str, Any]:
        frozen = self.object.frozen
        ends = {end: frozen[end] and frozen[end]["name"] for end in ("source", "target")}
        return super().context() | {"ends": ends}


class Log(ExecutionPage):
    template_name = "jobs/log.html"

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        if "download" in request.GET:
            disposition = f'attachment; filename="execution-{self.object.pk}.log"'
            return StreamingHttpResponse(
                read_log(self.object),
                content_type="text/plain; charset=utf-8",
                headers={"Content-Disposition": disposition},
            )
        lines = (line for part in read_log(self.object) for line in part.splitlines())
        last = deque(enumerate(lines), _LOG_LINES_SHOWN)
        earlier = last[0][0] if last else 0
        return self.render(lines=[line for _, line in last], earlier=earlier, **self.context())


class History(ExecutionPage, HistoryTab):
    frame = "jobs/execution.html"


class Abort(Action):
    def act(self) -> HttpResponseBase:
        operations.abort(self.object)
        return self.succeed("It stops after the batches that it is on.", self.back())


class Resume(Action):
    def act(self) -> HttpResponseBase:
        until = PAUSES.get(self.request.POST.get("until", ""), "")
        return watch(operations.resume(self.object, until=until, background=True))


class Retry(Action):
    def act(self) -> HttpResponseBase:
        """A group is named by one of its items, since a form would alter the text of its cause."""
        cause = None
        if (example := self.request.POST.get("like", "")).isdecimal():
            causes = self.object.items.filter(pk=example[:20]).values_list("cause", flat=True)
            cause = unescape(causes.first() or "")
        revised = "revised" in self.request.POST
        return watch(operations.retry(self.object, cause=cause, revised=revised, background=True))


class Verify(Action):
    permission = "add"

    def act(self) -> HttpResponseBase:
        return watch(operations.verify(self.object, background=True))


class Delete(Confirmation):
    title = "Delete"
    permission = "delete"

    def consequences(self) -> list[str]:
        return housekeeping.consequences_of_deleting([self.object.pk])

    def act(self) -> HttpResponseBase:
        name = str(self.object)
        housekeeping.delete_execution(self.object)
        return self.succeed(f"{name} is deleted.", self.url("changelist"))
