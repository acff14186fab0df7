"""What an execution would do, what a comparison found, and the word that lets deletes go ahead."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponseBase

from audit.console.forms import asked
from audit.console.pages import Confirmation
from audit.console.paging import window_of
from audit.errors import Refused
from audit.paging import Listing, among
from jobs import operations
from jobs.chains.definitions import FINDINGS
from jobs.comparing import planning
from jobs.comparing.showing import side_by_side
from jobs.console.executions import ExecutionPage
from jobs.console.jobs import watch
from jobs.console.standing import hold_of, plan_of
from jobs.grids import JobItemGrid
from jobs.models import JobItem
from jobs.removing import guard

_ITEMS_A_PAGE = 20


def _searched(request: HttpRequest, items: QuerySet[JobItem]) -> JobItemGrid:
    query = request.GET.copy()
    query.setlist("status", list(filter(None, query.getlist("status"))))
    return JobItemGrid(items, query)


def _listed(request: HttpRequest, listing: Listing) -> dict[str, Any]:
    """A page of the items, each with its differences."""
    page = window_of(listing, request.GET, _ITEMS_A_PAGE)
    items = among(listing.rows, page.keys)
    return {"page": page, "listed": [(item, side_by_side(item)) for item in items]}


class Plan(ExecutionPage):
    template_name = "jobs/plan.html"

    def context(self) -> dict[str, Any]:
        execution = self.object
        ends = {end: (execution.frozen[end] or {}).get("name") for end in ("source", "target")}
        context = super().context() | {"ends": ends} | plan_of(execution)
        first = next((each.name for each in context.get("categories", ()) if each.items), "")
        if first and (chosen := self.request.GET.get("plan") or first):
            grid = _searched(self.request, planning.items_in(execution, chosen))
            listing = grid.listing_of_plan(execution, chosen)
            context |= {"chosen": chosen} | _listed(self.request, listing)
        return context


class Differences(ExecutionPage):
    template_name = "jobs/differences.html"

    def context(self) -> dict[str, Any]:
        offered = [status for status in FINDINGS if status in self.object.counts]
        found = _searched(self.request, self.object.items_between()).listing(self.object, offered)
        return super().context() | {"offered": offered} | _listed(self.request, found)


class AllowDeletes(Confirmation):
    template_name = "jobs/allow.html"
    title = "Confirm the deletes"

    def consequences(self) -> list[str]:
        if not (hold := hold_of(self.object)):
            raise Refused(f"{self.object} has no deletes that wait for a confirmation.")
        return [hold]

    def context(self) -> dict[str, Any]:
        context, number = super().context(), guard.deletes(self.object)
        deletes = planning.items_in(self.object, "deletes")
        total = deletes.count()
        return context | {
            "number": number,
            "uncounted": total - number,
            "total": total,
            "deletes": deletes[:_ITEMS_A_PAGE],
        }

    def act(self) -> HttpResponseBase:
        """It covers the number that was shown. With more deletes than that, it is held again."""
        self.consequences()
        shown = forms.IntegerField(min_value=1, max_value=2**63 - 1)
        number = asked(self.request.POST, "number", shown)
        return watch(operations.resume(self.object, allow_deletes=number, background=True))
