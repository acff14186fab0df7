"""Launch the jobs that are due.

A due time is taken and its execution made in one transaction, under a lock on the schedule's
state. So it fires once, however many clusters tick and wherever one of them is killed.
"""

import logging
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import F, Q

from audit.actors import acting
from audit.errors import Refused
from connectors import clock
from connectors.text import escape
from jobs import operations
from jobs.models import Execution, Job, ScheduleState
from jobs.reporting import outbox
from jobs.run import leases
from jobs.scheduling import states
from jobs.scheduling.timetable import Timetable

logger = logging.getLogger(__name__)


def fire_all() -> None:
    new = Q(schedule_state=None) & ~Q(schedule={})
    changed = Q(schedule_state__isnull=False) & ~Q(schedule=F("schedule_state__schedule"))
    due = Q(schedule_state__due_at__lte=clock.now())
    jobs = Job.objects.filter(new | changed | due).order_by("schedule_state__due_at", "name")
    for pk, name in list(jobs.values_list("pk", "name")):
        try:
            with acting(lambda: states.SCHEDULE), transaction.atomic():
                _tend(states.locked(pk), clock.now())
        except Exception:
            logger.exception("The schedule of job %r could not be looked at.", name)


def _tend(state: ScheduleState, now: datetime) -> None:
    try:
        if states.take_in_changes(state):
            # Its hours may be others now, so a worker should look at it again.
            Execution.objects.filter(pk=state.suspended_id or 0, requested_at__gt=now).update(
                requested_at=now
            )
        if state.due_at and state.due_at <= now:
            _fire(state, now)
    except Refused as refusal:
        # It was valid when it was saved, but this machine may lack its time zone.
        state.schedule, state.due_at = state.job.schedule, now + timedelta(hours=1)
        _refuse(state, now, str(refusal))
    state.save()


def _fire(state: ScheduleState, now: datetime) -> None:
    if opening := Timetable(state.schedule).opening(now):
        state.due_at = opening
        return
    states.advance(state, now)
    state.tried_at, state.refused = now, False
    try:
        with transaction.atomic():
            state.remark = _obstacle(state.job)
            if not state.remark:
                # Without a look, so that a system that hangs holds up no other schedule.
                operations.launch(state.job, background=True, look=False)
    except Refused as refusal:
        _refuse(state, now, str(refusal))
    except Exception as error:
        logger.exception("Job %r could not be launched.", state.job.name)
        _refuse(state, now, f"{type(error).__name__}: {error}. The worker's log has the details.")


def _obstacle(job: Job) -> str:
    """Why this due time is skipped, if it is."""
    active = states.runs_of(job.pk).filter(status__in=Execution.ACTIVE)
    for execution in (*active, *states.last_chain(job)):
        pk, name = execution.pk, execution.name
        # A launch takes up one that was interrupted.
        if execution.status in Execution.ACTIVE and not leases.is_interrupted(execution):
            return f"Skipped, since execution {pk} ({name}) had not ended."
        is_latest = execution == states.runs_of(execution.job_id).first()
        if execution.status == Execution.Status.HELD and is_latest:
            return (
                f"Skipped, since execution {pk} ({name}) is held. Allow its deletes with "
                f"`motion resume {pk} --allow-deletes N`, or run that job by hand."
            )
    return ""


def _refuse(state: ScheduleState, now: datetime, reason: str) -> None:
    state.tried_at, state.refused, state.remark = now, True, escape(f"Refused. {reason}")
    logger.warning("The schedule of job %r launched nothing. %s", state.job.name, state.remark)
    outbox.report_refusal(state.job, reason)
