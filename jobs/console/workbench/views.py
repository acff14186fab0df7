"""Source, processed and error views, with attributes as columns, and what they do to items."""

from typing import Any, ClassVar, NamedTuple

from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase
from django.utils.http import url_has_allowed_host_and_scheme

from audit import limits
from audit.console.pages import Action
from audit.console.paging import window_of
from audit.errors import Refused
from audit.paging import Listing
from connectors.item import Item
from jobs.console.executions import ExecutionPage
from jobs.grids import JobItemGrid
from jobs.models import JobItem
from jobs.workbench import choosing, resetting
from jobs.workbench.fields import Field, Fields, names_in, source_of
from jobs.workbench.workbook.export import download
from jobs.workbench.workbook.upload import apply_workbook

Status = JobItem.Status
_MOST_COLUMNS = 60
_LONGEST_CELL = 300


class Cell(NamedTuple):
    text: str = ""
    fault: str = ""
    edited: bool = False


class View(ExecutionPage):
    template_name = "jobs/workbench/view.html"
    permission = "jobs.view_jobitem"
    kind: ClassVar[str]
    statuses: ClassVar[tuple[str, ...]]

    def fields(self, fields: Fields, item: JobItem, source: Item) -> list[Field]:
        return fields.of(item, source)

    def listing(self) -> Listing:
        asked = self.request.GET.copy()
        asked.pop("status", None)
        return JobItemGrid(self.object.items_between(), asked).listing(self.object, self.wanted())

    def wanted(self) -> list[str] | None:
        """Of the view's statuses, those that are asked for. None stands for all that there are."""
        asked = set(filter(None, self.request.GET.getlist("status"))) or self.statuses
        wanted = [each for each in self.statuses if each in asked]
        return None if wanted == Status.values else wanted

    def context(self) -> dict[str, Any]:
        execution, asked = self.object, self.request.GET
        offered = [status for status in self.statuses if status in execution.counts]
        page = window_of(self.listing(), asked)
        found = JobItem.objects.with_data().in_bulk(page.keys)
        fields = Fields(execution)
        items = [found[pk] for pk in page.keys if pk in found]
        lines = [self.fields(fields, item, source_of(item)) for item in items]
        names = names_in(lines)
        return super().context() | {
            "kind": self.kind,
            "offered": offered,
            "page": page,
            "names": names[:_MOST_COLUMNS],
            "unshown": len(names[_MOST_COLUMNS:]),
            "rows": [
                (item, item.fault_by_attribute.items(), _cells(fields, line, names[:_MOST_COLUMNS]))
                for item, line in zip(items, lines, strict=True)
            ],
        }


def _cells(fields: Fields, line: list[Field], names: list[str]) -> list[Cell]:
    cells = {
        field.name.casefold(): Cell(
            fields.spell(field.value)[:_LONGEST_CELL], field.fault, field.edited
        )
        for field in line
    }
    return [cells.get(name.casefold(), Cell()) for name in names]


class Source(View):
    kind = "source"
    statuses = tuple(Status.values)

    def fields(self, fields: Fields, item: JobItem, source: Item) -> list[Field]:
        held = (Field(*pair) for pair in source.attributes.items())
        return sorted(held, key=lambda field: field.name.casefold() not in fields.read_by_rules)


class Processed(View):
    kind = "processed"
    statuses = (Status.TRANSFORMED, Status.VALIDATED, *JobItem.ARRIVED, Status.SKIPPED)


class Errors(View):
    kind = "errors"
    statuses = JobItem.ATTENTION

    def get(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        if "workbook" in request.GET:
            return download(self.object, self.listing().rows)
        return super().get(request)


class WorkbenchAction(Action):
    """Leads back to the view that it came from."""

    permission = "jobs.change_jobitem"

    def back(self) -> str:
        origin = self.request.POST.get("back", "")
        if origin.startswith("/") and url_has_allowed_host_and_scheme(origin, None):
            return origin
        return super().back()

    def chosen(self) -> QuerySet[JobItem]:
        pks = [
            int(pk) for pk in self.request.POST.getlist("item") if pk.isdecimal() and len(pk) < 19
        ]
        return choosing.by_pk(self.object, pks)


class ExcludeChosen(WorkbenchAction):
    def act(self) -> HttpResponseBase:
        number = choosing.exclude_all(self.object, self.chosen())
        return self.succeed(f"{choosing.counted(number)} excluded.", self.back())


class IncludeChosen(WorkbenchAction):
    def act(self) -> HttpResponseBase:
        number = choosing.include_all(self.object, self.chosen())
        return self.succeed(f"{choosing.counted(number)} included.", self.back())


class ResetItems(WorkbenchAction):
    template_name = "jobs/workbench/reset.html"
    title = "Reset items"

    def act(self) -> HttpResponseBase:
        asked = self.request.POST
        items = self.object.items_between() if "all" in asked else self.chosen()
        if "confirmed" in asked:
            number = resetting.reset_items(self.object, items, imported="imported" in asked)
            return self.succeed(f"{choosing.counted(number)} reset.", self.back())
        arrived = items.filter(status__in=JobItem.ARRIVED).count()
        staying = (*JobItem.ARRIVED, Status.EXCLUDED, Status.NOT_PRESENT)
        return self.render(
            unwritten=items.exclude(status__in=staying).count(),
            arrived=arrived,
            forgetting=choosing.forgetting(arrived),
            kept=[(name, v) for name in ("item", "all", "back") for v in asked.getlist(name)],
            back=self.back(),
        )


class Upload(WorkbenchAction, ExecutionPage):
    template_name = "jobs/workbench/uploaded.html"

    def back(self) -> str:
        return self.url("errors", self.kwargs["pk"])

    def act(self) -> HttpResponseBase:
        if not (file := self.request.FILES.get("workbook")):
            raise Refused("Choose the corrected workbook first.")
        outcome = apply_workbook(self.object, file.read(limits.UPLOAD_BYTES + 1), file.name or "")
        self.object.refresh_from_db()
        return self.render(outcome=outcome, **self.context())
