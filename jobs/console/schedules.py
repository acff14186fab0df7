"""Schedules and reports."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponseBase
from django.shortcuts import redirect

from audit.console.pages import Action, Crumb, Page
from audit.errors import Refused
from audit.serializers import first_error
from jobs.console.automation import ScheduleForm
from jobs.models import Cluster, Delivery
from jobs.reporting import outbox
from jobs.scheduling import listing, operations
from jobs.scheduling.serializers import ScheduleSerializer
from jobs.scheduling.timetable import next_runs

DELIVERIES_SHOWN = 20


class Schedules(Page):
    template_name = "jobs/schedules.html"

    def crumbs(self) -> list[Crumb]:
        return [Crumb("Schedules")]

    def context(self) -> dict[str, Any]:
        return {
            "standings": listing.standings(),
            "no_workers": not Cluster.objects.alive().exists(),
            "deliveries": Delivery.objects.select_related("job")[:DELIVERIES_SHOWN],
            "unsent": Delivery.objects.count(),
        }


class NextRuns(Page):
    """When a schedule would fire, while it is typed."""

    http_method_names = ["post"]
    template_name = "jobs/next_runs.html"
    permission = "change"

    def post(self, request: HttpRequest, **options: Any) -> HttpResponseBase:
        form = ScheduleForm(request.POST)
        if not form.is_valid():
            raise Refused(first_error(form.errors)[1])
        typed = {name.removeprefix("schedule-"): value for name, value in form.cleaned_data.items()}
        if not typed["cron"]:
            return self.render()
        schedule = ScheduleSerializer(data=typed)
        if not schedule.is_valid():
            raise Refused(first_error(schedule.errors)[1])
        return self.render(runs=next_runs(schedule.validated_data), off=not typed["enabled"])


class ScheduleAction(Action):
    def back(self) -> str:
        return self.url("schedules") if "listed" in self.request.POST else super().back()


class Pause(ScheduleAction):
    def act(self) -> HttpResponseBase:
        operations.require_schedule(self.object)
        operations.pause(self.object, self.request.POST.get("reason", "").strip())
        return self.succeed(f"The schedule of {self.object} is paused.", self.back())


class Resume(ScheduleAction):
    def act(self) -> HttpResponseBase:
        operations.resume(self.object)
        return self.succeed(f"The schedule of {self.object} is resumed.", self.back())


class SendTest(Action):
    def act(self) -> HttpResponseBase:
        for receiver, error in outbox.send_test(self.object).items():
            if error:
                messages.error(self.request, f"The test did not reach {receiver}. {error}")
            else:
                messages.success(self.request, f"A test report was sent to {receiver}.")
        return redirect(self.back())


class SendReports(Action):
    def act(self) -> HttpResponseBase:
        arrived = outbox.send(self.object.deliveries.all())
        if left := self.object.deliveries.count():
            raise Refused(f"Reports sent: {arrived}. Still not sent: {left}.")
        return self.succeed(f"Reports sent: {arrived}.", self.back())
