"""How the schedules stand. Reading this changes nothing."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.db.models import OuterRef, QuerySet, Subquery
from django.utils import timezone
from rest_framework import serializers

from audit.errors import Refused
from connectors.text import unescape
from jobs.chains.outcomes import succeeded
from jobs.models import Execution, Job, ScheduleState
from jobs.scheduling import states
from jobs.scheduling.serializers import ScheduleSerializer
from jobs.scheduling.timetable import Timetable, next_runs

STATES = ON, OFF, PAUSED = ("on", "off", "paused")
NO_WORKERS = "No workers are running. Start `motion serve` or `motion worker`."


@dataclass
class Standing:
    job: Job
    state: str
    stored: ScheduleState
    # The job's last run, and what that triggered.
    chain: list[Execution]
    # The first has passed if no worker has got to it yet.
    next_runs: list[datetime] = field(default_factory=list)
    # Sentences on whatever keeps it from running.
    remarks: list[str] = field(default_factory=list)

    @property
    def needs_attention(self) -> bool:
        stopped = (each for each in self.chain if each.status not in Execution.ACTIVE)
        return self.stored.refused or any(each.error or not succeeded(each) for each in stopped)


def standings(count: int = 5, jobs: QuerySet[Job] | None = None) -> list[Standing]:
    """Of all jobs with a schedule, by default. More jobs take no more queries."""
    jobs = Job.objects.exclude(schedule={}) if jobs is None else jobs
    rows = jobs.select_related("schedule_state__suspended").annotate(
        last_run=Subquery(states.runs_of(OuterRef("pk")).values("pk")[:1]),
        saved_at=Subquery(states.times_saved(OuterRef("pk"))[:1]),
    )
    chains = _chains([job.last_run for job in rows])
    return [_standing(job, chains.get(job.last_run, []), job.saved_at, count) for job in rows]


def standing(job: Job, count: int = 5) -> Standing:
    return standings(count, Job.objects.filter(pk=job.pk))[0]


def _standing(job: Job, chain: list[Execution], saved_at: datetime | None, count: int) -> Standing:
    stored = getattr(job, "schedule_state", None) or ScheduleState(job=job)
    state = PAUSED if stored.paused_at else ON if states.is_on(stored) else OFF
    found = Standing(job, state, stored, chain, remarks=_remarks(stored))
    # The tick's remark says what is wrong with it.
    with suppress(Refused):
        states.take_in_changes(stored, saved_at)
        if stored.due_at:
            first = stored.due_at.astimezone(Timetable(job.schedule).zone)
            later = next_runs(job.schedule, count - 1, after=max(stored.due_at, timezone.now()))
            found.next_runs = [first, *later]
    return found


def _chains(firsts: list[int]) -> dict[int, list[Execution]]:
    """Each of these executions with what it triggered, in a query for each step of the longest."""
    executions = Execution.objects.defer("selection").order_by("pk")
    step = list(executions.filter(pk__in=firsts))
    chains = {each.pk: [each] for each in step}
    while step := list(executions.filter(triggered_by__in=step)):
        for chain in chains.values():
            members = {each.pk for each in chain}
            chain += [e for e in step if e.triggered_by_id in members and e.pk not in members]
    return chains


def _remarks(stored: ScheduleState) -> list[str]:
    remarks = []
    if stored.paused_at:
        remarks.append(f"Paused by {stored.paused_by}. {stored.pause_reason}".strip())
    waiting = stored.suspended
    if waiting and waiting.status in Execution.ACTIVE and waiting.requested_at > timezone.now():
        remarks.append(f"Execution {waiting.pk} ({waiting.name}) waits for the allowed hours.")
    if stored.remark:
        remarks.append(f"{stored.tried_at:%Y-%m-%d %H:%M %Z}: {stored.remark}")
    return list(map(unescape, remarks))


class ZonedField(serializers.DateTimeField):
    """Keeps the schedule's own offset."""

    def to_representation(self, value: Any) -> str:
        return value.isoformat()


class _LastRunSerializer(serializers.Serializer):
    execution = serializers.IntegerField(source="pk")
    job = serializers.CharField(source="name")
    status = serializers.ChoiceField(Execution.Status.choices)


class StandingSerializer(serializers.Serializer):
    job = serializers.CharField(source="job.name")
    schedule = ScheduleSerializer(source="job.schedule")
    state = serializers.ChoiceField(STATES)
    next_runs = serializers.ListField(child=ZonedField())
    paused_at = serializers.DateTimeField(source="stored.paused_at", allow_null=True)
    last_run = _LastRunSerializer(source="chain", many=True, help_text="With what it triggered.")
    needs_attention = serializers.BooleanField()
    remarks = serializers.ListField(child=serializers.CharField())
