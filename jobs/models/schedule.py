"""Where schedules and reports stand."""

import uuid

from django.db import models
from django.utils import timezone

from connectors.models.fields import AnyTextJSONField
from jobs.models.execution import Execution
from jobs.models.job import Job


class ScheduleState(models.Model):
    """What changes while a schedule runs. It is apart from the job, so it makes no revision."""

    job = models.OneToOneField(Job, models.CASCADE, primary_key=True, related_name="schedule_state")
    schedule = models.JSONField(default=dict, help_text="The job's, when `due_at` was worked out.")
    due_at = models.DateTimeField(null=True)
    tried_at = models.DateTimeField(null=True, help_text="When it last came due.")
    remark = models.TextField(blank=True, help_text="Why nothing was launched then.")
    refused = models.BooleanField(default=False)
    suspended = models.ForeignKey(
        Execution,
        models.SET_NULL,
        null=True,
        related_name="+",
        help_text="It outlasted the allowed hours, and waits for the next.",
    )
    paused_at = models.DateTimeField(null=True)
    paused_by = models.TextField(blank=True)
    pause_reason = models.TextField(blank=True)

    def __str__(self) -> str:
        return f"Schedule of {self.job}"


class Delivery(models.Model):
    """One report for one receiver, until that has taken it."""

    class Medium(models.TextChoices):
        MAIL = "mail"
        WEBHOOK = "webhook"

    uid = models.UUIDField(default=uuid.uuid4, help_text="The same in every attempt.")
    job = models.ForeignKey(Job, models.CASCADE, related_name="deliveries")
    execution = models.ForeignKey(Execution, models.SET_NULL, null=True, related_name="deliveries")
    medium = models.CharField(max_length=8, choices=Medium)
    receiver = models.TextField(help_text="An address, or a webhook's name.")
    summary = AnyTextJSONField(help_text="How the run stood when it stopped.")
    created_at = models.DateTimeField(default=timezone.now)
    due_at = models.DateTimeField(null=True, default=timezone.now, help_text="None if given up.")
    attempts = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]
        verbose_name_plural = "deliveries"

    def __str__(self) -> str:
        return f"webhook {self.receiver}" if self.medium == self.Medium.WEBHOOK else self.receiver
