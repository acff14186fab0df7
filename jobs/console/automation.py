"""The job form's fields for `schedule`, `trigger` and `report`, each named `key-part`."""

from collections.abc import Mapping
from functools import cache
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.conf import settings

from audit.templatetags.console import words
from connectors.console.fields import LinesField
from jobs.chains.definitions import ENDINGS
from jobs.models import Job
from jobs.reporting.summaries import FAILURE, SUCCESS

_WHEN = [("", "After every run"), (FAILURE, "Only on failure"), (SUCCESS, "Only on success")]


@cache
def zone_names() -> list[str]:
    return sorted(available_timezones())


def schedule_fields(stored: Mapping[str, Any]) -> dict[str, forms.Field]:
    return {
        "schedule-cron": forms.CharField(
            label="When",
            required=False,
            initial=stored.get("cron") or stored.get("pattern"),
            widget=forms.TextInput({"class": "m-code", "spellcheck": "false"}),
            help_text="A cron line of minute, hour, day, month and weekday, such as 30 2 * * "
            "mon-fri. Or @hourly, @daily, or a WebCenter time pattern. Empty for no schedule.",
        ),
        "schedule-timezone": forms.CharField(
            label="Time zone",
            required=False,
            initial=stored.get("timezone"),
            widget=forms.TextInput({"list": "zones", "placeholder": "UTC"}),
        ),
        "schedule-hours": LinesField(
            rows=2,
            label="Allowed hours",
            initial=stored.get("hours"),
            help_text="One window on each line, such as Mon-Fri 19:00-07:00 or Sat-Sun. A run "
            "that outlasts them waits for the next. Empty for any time.",
        ),
        "schedule-enabled": forms.BooleanField(
            label="Enabled", required=False, initial=stored.get("enabled", True)
        ),
    }


def trigger_fields(job: Job, job_type: str) -> dict[str, forms.Field]:
    return {
        "trigger-job": forms.ModelChoiceField(
            Job.objects.exclude(pk=job.pk).only("name"),
            label="Then start",
            required=False,
            initial=job.trigger_job_id,
            empty_label="No other job",
            help_text="It starts after this one has succeeded.",
        ),
        "trigger-statuses": forms.MultipleChoiceField(
            label="Hand on the items that end as",
            required=False,
            initial=job.trigger_statuses,
            choices=[(status, words(status)) for status in ENDINGS[job_type]],
            widget=forms.CheckboxSelectMultiple,
            help_text="They become that job's roots. With none ticked, it selects for itself.",
        ),
    }


def report_fields(stored: Mapping[str, Any]) -> dict[str, forms.Field]:
    # The one that is stored may be set up only where the workers run.
    hooks = sorted(filter(None, {*settings.MOTION_WEBHOOKS, stored.get("webhook", "")}))
    outcomes = set(stored.get("when", ()))
    return {
        "report-mail": LinesField(
            label="Mail to", initial=stored.get("mail"), help_text="One address on each line."
        ),
        "report-webhook": forms.ChoiceField(
            label="Webhook",
            required=False,
            initial=stored.get("webhook"),
            choices=[("", "None"), *((name, name) for name in hooks)],
            help_text="An administrator sets these up in Motion's environment.",
        ),
        "report-when": forms.ChoiceField(
            label="Send it",
            required=False,
            initial=outcomes.pop() if len(outcomes) == 1 else "",
            choices=_WHEN,
            help_text="A run that is held, or ends with errors, is a failure.",
        ),
    }


class ScheduleForm(forms.Form):
    """The schedule's fields alone, for the preview."""

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        self.fields = schedule_fields({})
