"""Leave items out by their values, or as duplicates."""

import json
from contextlib import suppress
from typing import Any

from django.http import HttpResponseBase
from django.shortcuts import redirect

from audit.console.paging import link, window_among, window_of
from audit.errors import Refused
from audit.paging import Listing
from connectors.item import COLUMNS
from jobs import operations
from jobs.console.executions import ExecutionPage
from jobs.console.workbench.views import WorkbenchAction
from jobs.run.context import Run
from jobs.workbench import choosing, duplicates, excluding

_MOST_COPIES_SHOWN = 20


class Values(ExecutionPage):
    template_name = "jobs/workbench/values.html"
    permission = "jobs.view_jobitem"

    def context(self) -> dict[str, Any]:
        execution, asked = self.object, self.request.GET
        kinds = Run(execution.pk).description.item_types if execution.encoded_source else []
        names = {attribute.name for kind in kinds for attribute in kind.attributes}
        exclusions = execution.job.exclusions.all()
        context = super().context() | {
            "attributes": sorted(names - COLUMNS.keys(), key=str.casefold),
            "columns": list(COLUMNS),
            "exclusions": [(each, json.dumps(each.value)) for each in exclusions],
        }
        if attribute := asked.get("attribute"):
            text = asked.get("q", "").strip().casefold()
            try:
                # A search is for what a sample may well lack.
                counts, sample = choosing.values_of(
                    execution, attribute, all="all" in asked or bool(text)
                )
            except Refused as refusal:
                return context | {"fault": str(refusal)}
            counts = [each for each in counts if text in each.value.casefold()]
            page = window_among(len(counts), asked)
            rows = [(each, json.dumps(each.value)) for each in counts[page.skipped : page.end]]
            context |= {"page": page, "rows": rows, "sample": sample, "all": link(asked, all=1)}
        return context


class ExcludeValues(WorkbenchAction):
    verb = "excluded"
    operation = staticmethod(excluding.exclude_values)

    def act(self) -> HttpResponseBase:
        """Values come as JSON, since a form would alter their line ends."""
        asked, values = self.request.POST, []
        with suppress(ValueError, RecursionError):
            values = [str(json.loads(text)) for text in asked.getlist("value")]
        if not values:
            raise Refused("Choose some values first.")
        number = self.operation(self.object, asked.get("attribute", "").replace("\0", ""), values)
        return self.succeed(f"{choosing.counted(number)} {self.verb}.", self.back())


class IncludeValues(ExcludeValues):
    verb = "included"
    operation = staticmethod(excluding.include_values)


class Duplicates(ExecutionPage):
    template_name = "jobs/workbench/duplicates.html"
    permission = "jobs.view_jobitem"

    def context(self) -> dict[str, Any]:
        page = window_of(Listing(self.object.shared_contents.all()), self.request.GET)
        return super().context() | {
            "unread": duplicates.unread(self.object),
            "groups": [
                (original, copies[:_MOST_COPIES_SHOWN], len(copies[_MOST_COPIES_SHOWN:]))
                for original, *copies in duplicates.groups(self.object, page.keys)
            ],
            "page": page,
        }


class Checksum(WorkbenchAction):
    permission = "change"

    def back(self) -> str:
        return self.url("duplicates", self.kwargs["pk"])

    def act(self) -> HttpResponseBase:
        operations.checksum(self.object, background=True)
        return redirect(self.back())


class ExcludeDuplicates(WorkbenchAction):
    def back(self) -> str:
        return self.url("duplicates", self.kwargs["pk"])

    def act(self) -> HttpResponseBase:
        number = duplicates.exclude_duplicates(self.object)
        return self.succeed(f"{choosing.counted(number)} excluded.", self.back())
