"""Settling conflicts, and taking an execution back."""

from django import forms
from django.http import HttpResponseBase
from django.template.defaultfilters import pluralize
from django.urls import reverse

from audit.console.forms import asked
from audit.console.pages import Action, Confirmation, Page, PatientPage
from audit.errors import Refused
from jobs import operations, resolving
from jobs.console.jobs import watch
from jobs.models import Execution, JobItem, Resolution
from jobs.undo import operations as undoing
from jobs.undo.checking import is_undone

Side = Resolution.Side
_SIDE = forms.ChoiceField(choices=Side.choices)


def _carry_out(page: Page, execution: Execution, settled: str) -> HttpResponseBase:
    """At once if the execution can still be retried, and else with the job's next run."""
    if resolving.can_act_now(execution) and not is_undone(execution):
        operations.retry(execution, background=True)
    else:
        settled += " The job's next plan or run acts on it."
    return page.succeed(settled, reverse("admin:jobs_execution_change", args=[execution.pk]))


class ResolveAll(Confirmation):
    title = "Resolve"

    @property
    def keep(self) -> str:
        return asked(self.request.GET, "keep", _SIDE)

    def consequences(self) -> list[str]:
        if not (number := self.object.counts.get(JobItem.Status.CONFLICT)):
            raise Refused(f"{self.object} has no conflicts.")
        lines = [f"This settles {number:,} conflict{pluralize(number)} for the {self.keep}."]
        if self.keep == Side.TARGET:
            return [*lines, "The target keeps its items, until the source's change again."]
        days = self.object.spec.keep_originals
        return [
            *lines,
            "The target's items are overwritten, or deleted where they were due to leave.",
            f"An undo can restore them for {days:,} day{pluralize(days)}."
            if days
            else "The job keeps no originals, so an undo cannot restore them.",
        ]

    def act(self) -> HttpResponseBase:
        number = resolving.resolve(self.object, self.keep)
        return _carry_out(self, self.object, f"Settled for the {self.keep}: {number:,}.")


class ResolveItem(Action):
    def act(self) -> HttpResponseBase:
        item, keep = self.object, asked(self.request.POST, "keep", _SIDE)
        resolving.resolve(item.execution, keep, JobItem.objects.filter(pk=item.pk))
        return _carry_out(self, item.execution, f"{item.name} is settled for the {keep}.")


class Undo(PatientPage, Confirmation):
    title = "Undo"
    permission = "add"

    def items_to_read(self) -> int:
        return 0 if undoing.obstacle(self.object) else self.object.catalog.length

    def consequences(self) -> list[str]:
        return undoing.consequences(self.object)

    def act(self) -> HttpResponseBase:
        return watch(undoing.undo(self.object, background=True))
