"""Keep a schedule's due time in step with its job."""

from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.db.models.expressions import Combinable
from django.utils import timezone

from audit.actors import Actor, Channel
from jobs.chains.triggers import followers
from jobs.models import Execution, Job, ScheduleState
from jobs.scheduling.timetable import Timetable

SCHEDULE = Actor("schedule", Channel.WORKER.value)


def runs_of(job_id: Any) -> QuerySet[Execution]:
    """Newest first, and without plans, verifications and the like. Takes an OuterRef too."""
    return Execution.objects.filter(job=job_id, type__in=Job.Type.values, until="")


def last_chain(job: Job) -> list[Execution]:
    """Its last run, and what that triggered."""
    last = runs_of(job.pk).first()
    return [last, *followers(last)] if last else []


def locked(job_id: int) -> ScheduleState:
    """Needs a transaction. Its `job` is read under the lock."""
    return ScheduleState.objects.select_for_update().get_or_create(job_id=job_id)[0]


def is_on(state: ScheduleState) -> bool:
    schedule = state.job.schedule
    return bool(schedule) and schedule.get("enabled", True) and not state.paused_at


def advance(state: ScheduleState, after: datetime) -> None:
    """Whatever was due up to then is forgotten, so that nothing piles up."""
    state.schedule, state.due_at = state.job.schedule, None
    if is_on(state):
        state.due_at = next(Timetable(state.schedule).runs(after), None)


def times_saved(job_id: int | Combinable) -> QuerySet[Any]:
    """The latest first."""
    return Job.history.filter(id=job_id).values_list("history_date", flat=True)


def take_in_changes(state: ScheduleState, saved: datetime | None = None) -> bool:
    """A new or changed schedule counts from when the job was saved. Returns whether it is one."""
    if state.schedule == state.job.schedule:
        return False
    advance(state, saved or times_saved(state.job_id).first() or timezone.now())
    return True
