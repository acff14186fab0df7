"""How syncs stand, and a sync job's batches, tokens, orphans and state."""

from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from django import forms
from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.text import slugify

from audit import limits
from audit.commands import printable
from audit.console.forms import asked
from audit.console.grids import GridPage
from audit.console.pages import Action, Confirmation, Crumb, Page
from audit.console.paging import window_of
from audit.errors import Refused
from audit.paging import Listing, among
from connectors.operations import queue_scan
from jobs import housekeeping
from jobs.console.jobs import JobPage, watch
from jobs.grids import BatchItemGrid, JobBatchGrid
from jobs.models import Cluster, Execution, Job, Task
from jobs.sync import batches, operations, status, tokens


class Syncs(Page):
    template_name = "jobs/sync/statuses.html"

    def crumbs(self) -> list[Crumb]:
        return [Crumb("Syncs")]

    def context(self) -> dict[str, Any]:
        return {"statuses": status.statuses(), "no_workers": not Cluster.objects.alive().exists()}


class ScanSources(Action):
    permission = "connectors.add_scan"

    def back(self) -> str:
        return self.url("syncs")

    def act(self) -> HttpResponseBase:
        jobs = Job.objects.filter(type=Job.Type.SYNC).select_related("source")
        for source, tag in {(job.source, job.source_tag) for job in jobs}:
            try:
                queue_scan(source, tag)
            except Refused as refusal:
                messages.error(self.request, printable(f"{source}: {refusal}"))
            else:
                messages.success(self.request, f"A scan of {source} is queued.")
        return redirect(self.back())


class Batches(JobPage, GridPage):
    template_name = "jobs/sync/batches.html"
    grid_class = JobBatchGrid

    def rows(self) -> QuerySet[Task]:
        return batches.batches(self.object)

    def row_link(self, pk: int) -> str:
        return self.url("batch", self.object.pk, pk)

    def context(self) -> dict[str, Any]:
        active = self.object.executions.filter(
            type=Execution.Type.SYNC, status__in=Execution.ACTIVE
        )
        return super().context() | {"running": list(active.only("job", "status"))}


class Batch(Batches):
    template_name = "jobs/sync/batch.html"
    grid_class = BatchItemGrid  # type: ignore[assignment]

    @cached_property
    def batch(self) -> Task:
        return get_object_or_404(super().rows(), pk=self.kwargs["batch"])

    def crumbs(self) -> list[Crumb]:
        listed = Crumb("Batches", self.url("batches", self.object.pk))
        return [*super().crumbs(), listed, Crumb(f"Batch {self.batch.pk}")]

    def rows(self) -> QuerySet[Any]:
        return BatchItemGrid.with_remarks(batches.items_of(self.batch))

    def row_link(self, pk: int) -> str:
        return reverse("admin:jobs_jobitem_change", args=[pk])

    def context(self) -> dict[str, Any]:
        return super().context() | {"batch": self.batch}


class DeleteBatches(Confirmation):
    title = "Delete old batches"
    permission = "jobs.delete_execution"

    def back(self) -> str:
        return self.url("batches", self.kwargs["pk"])

    @cached_property
    def before(self) -> datetime:
        """The confirmation carries it, so that nothing goes that was not shown."""
        if self.request.method == "POST":
            return asked(self.request.POST, "before", forms.DateTimeField())
        days = asked(self.request.GET, "days", forms.IntegerField(min_value=0, max_value=99_999))
        return timezone.now() - timedelta(days)

    def consequences(self) -> list[str]:
        pks = batches.runs_before(self.object, self.before).values_list("pk", flat=True)
        if not pks:
            raise Refused("This job has no batches that are so old.")
        return [*housekeeping.consequences_of_deleting(pks), "The token stays where it is."]

    def context(self) -> dict[str, Any]:
        return super().context() | {"kept": [("before", self.before.isoformat())]}

    def act(self) -> HttpResponseBase:
        number = batches.delete_before(self.object, self.before)
        return self.succeed(f"Executions deleted, with their batches: {number}.", self.back())


class Tokens(JobPage):
    template_name = "jobs/sync/tokens.html"

    def context(self) -> dict[str, Any]:
        history = self.object.tokens.all()
        page = window_of(Listing(history.order_by("-pk")), self.request.GET)
        listed = among(history, page.keys)
        kept = self.object.executions.filter(pk__in=[token.execution_id for token in listed])
        return super().context() | {
            "page": page,
            "listed": listed,
            "present": history.first(),
            "kept": set(kept.values_list("pk", flat=True)),
        }


class RollBack(Confirmation):
    title = "Roll back"

    def back(self) -> str:
        return self.url("tokens", self.kwargs["pk"])

    @property
    def to(self) -> str:
        return asked(self.request.GET, "to", forms.CharField(label="Token", max_length=200))

    def consequences(self) -> list[str]:
        to = "the start" if self.to == "start" else self.to
        return [
            f"The token of {self.object} goes back to {to}.",
            "The next run looks again at all that has changed since, and writes what the target "
            "lacks. Nothing on the target is taken back.",
            "The job's earlier executions can then no longer be resumed or retried.",
        ]

    def act(self) -> HttpResponseBase:
        state = tokens.roll_back(self.object, self.to)
        return self.succeed(f"The token is now {state.token}.", self.back())


class Orphans(JobPage):
    template_name = "jobs/sync/orphans.html"

    def context(self) -> dict[str, Any]:
        orphans = self.object.orphans.order_by("pk")
        page = window_of(Listing(orphans), self.request.GET)
        return super().context() | {"page": page, "listed": among(orphans, page.keys)}


class State(JobPage):
    template_name = "jobs/sync/state.html"

    def context(self) -> dict[str, Any]:
        operations.require_sync(self.object)
        return super().context()


class StateAction(Action):
    permission = "jobs.add_execution"

    def back(self) -> str:
        return self.url("state", self.kwargs["pk"])


class Download(StateAction):
    def act(self) -> HttpResponseBase:
        disposition = content_disposition_header(True, f"state-{slugify(self.object.name)}.json")
        return HttpResponse(
            operations.download_state(self.object),
            content_type="application/json",
            headers={"Content-Disposition": disposition},
        )


class Upload(StateAction):
    def act(self) -> HttpResponseBase:
        if not (file := self.request.FILES.get("state")):
            raise Refused("Choose the state file first.")
        return watch(
            operations.adopt(self.object, file.read(limits.FILE_BYTES + 1), background=True)
        )


class Adopt(StateAction):
    def act(self) -> HttpResponseBase:
        return watch(operations.adopt(self.object, background=True))
