from collections import deque
from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse, HttpResponseBase, StreamingHttpResponse
from django.urls import reverse

from audit.console.deletion import Deletion
from audit.console.grids import GridPage
from audit.console.pages import Action, Page
from audit.console.views import HistoryTab
from audit.paging import Listing
from connectors.text import unescape
from jobs import explaining, housekeeping, operations
from jobs.comparing import planning
from jobs.console.jobs import watch
from jobs.console.standing import plan_of, standing
from jobs.grids import JobItemGrid
from jobs.linking.holding import moves_a_website
from jobs.models import Execution, Finding, JobItem, Phase
from jobs.proving.summary import Summary
from jobs.run.log import read_log
from jobs.serializers import ExecutionSerializer
from jobs.steps import PAUSES

Type = Execution.Type
_LOG_LINES_SHOWN = 1000


class ExecutionPage(Page):
    @property
    def tabs(self) -> dict[str, str]:  # type: ignore[override]
        kind, tabs = self.object.type, {"change": "Stats"}
        if kind == Type.RECONCILIATION:
            tabs = {"change": "Proof", "findings": "Findings"}
        elif kind == Type.COMPARISON:
            tabs["differences"] = "Differences"
        tabs["items"] = "Items"
        if kind not in (Type.UNDO, Type.RECONCILIATION):
            tabs["source"] = "Source"
        if kind in Execution.MOVING:
            tabs |= {"processed": "Processed", "errors": "Errors"}
            tabs |= {"values": "Exclusions", "duplicates": "Duplicates"}
        if moves_a_website(self.object):
            tabs["links"] = "Unresolved links"
        tabs["plan"] = "Plan" if kind in Execution.CHANGING else "Definition"
        return tabs | {"log": "Log", "history": "History"}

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
        phases.sort(key=lambda phase: datetime.fromisoformat(phase[2]["started"]))
        context = super().context() | plan_of(self.object) | {"phases": phases}
        if self.object.type == Type.RECONCILIATION and self.object.status in Execution.ENDED:
            summary = Summary(self.object)
            return context | {
                "proof": summary,
                "exceptions": Finding.EXCEPTIONS,
                "notes": summary.notes,
            }
        return context | {
            "groups": explaining.failure_groups(self.object),
            "retriable": (*JobItem.UNSETTLED, JobItem.Status.ORPHANED),
            "notes": ExecutionSerializer().get_notes(self.object),
        }


class Items(ExecutionPage, GridPage):
    template_name = "jobs/items.html"
    grid_class = JobItemGrid
    grid: JobItemGrid

    def rows(self) -> QuerySet[JobItem]:
        if category := self.request.GET.get("plan"):
            return planning.items_in(self.object, category)
        return self.object.items_between()

    def listing(self) -> Listing:
        if category := self.request.GET.get("plan"):
            return self.grid.listing_of_plan(self.object, category)
        return self.grid.listing(self.object)

    def row_link(self, pk: int) -> str:
        return reverse("admin:jobs_jobitem_change", args=[pk])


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
    def back(self) -> str:
        if "batches" in self.request.POST:
            return reverse("admin:jobs_job_batches", args=[self.object.job_id])
        return super().back()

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


class Delete(Deletion):
    operation = staticmethod(housekeeping.delete_execution)

    def consequences(self) -> list[str]:
        return housekeeping.consequences_of_deleting([self.object.pk])
