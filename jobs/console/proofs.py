"""A reconciliation's findings and reports."""

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase

from audit.console.grids import GridPage
from audit.console.pages import Page
from audit.paging import Listing
from jobs.console.executions import ExecutionPage
from jobs.models import Finding
from jobs.proving import reports
from jobs.proving.grids import FindingGrid, by_kind


class Findings(ExecutionPage, GridPage):
    template_name = "jobs/items.html"
    grid_class = FindingGrid

    def rows(self) -> QuerySet[Finding]:
        return self.object.all_findings().exclude(kind="")

    def listing(self) -> Listing:
        return by_kind(self.grid.rows, self.object.pk, self.request.GET.getlist("kind"))


class Report(Page):
    def get(self, request: HttpRequest, **options: object) -> HttpResponseBase:
        return reports.download(self.object, request.GET.get("format", "html"))
