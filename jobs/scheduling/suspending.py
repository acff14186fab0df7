"""Keep a scheduled run, and the chain that it triggers, within the allowed hours.

An execution that outlasts them stays queued, and its place in the queue moves to the moment at
which they next begin. Others may use its target meanwhile.
"""

import logging
from datetime import datetime

from django.db import transaction

from audit.errors import Refused
from connectors import clock
from connectors.text import escape
from jobs import operations
from jobs.chains.triggers import chain_of
from jobs.models import Execution, Job, ScheduleState
from jobs.run.log import Log
from jobs.run.runner import set_status
from jobs.scheduling import states
from jobs.scheduling.timetable import Timetable

Status = Execution.Status


def admit(execution: Execution) -> bool:
    """Whether a worker may work on it now. If not, this has seen to what becomes of it."""
    if not (state := _schedule_of(execution)):
        return True
    schedule, suspended = state.job.schedule, state.suspended_id == execution.pk
    if suspended and (reason := _reason_to_end(execution, state)):
        set_status(execution.pk, Status.ABORTED, error=reason)
        return False
    try:
        if schedule.get("hours") and (opening := Timetable(schedule).opening(clock.now())):
            _suspend(execution, opening, state)
            return False
        if suspended:
            operations.check_again(execution)
            ScheduleState.objects.filter(pk=state.pk).update(suspended=None)
    except Refused as refusal:
        set_status(execution.pk, Status.FAILED, error=escape(str(refusal)))
        return False
    return True


def _schedule_of(execution: Execution) -> ScheduleState | None:
    """What a person has launched or resumed is bound to no hours."""
    if (execution.launched_by, execution.channel) != states.SCHEDULE:
        return None
    first = chain_of(execution)[0] if execution.triggered_by_id else execution
    return ScheduleState.objects.filter(job=first.job_id).first()


def _reason_to_end(execution: Execution, state: ScheduleState) -> str:
    if not states.is_on(state):
        return "Its schedule was paused or turned off while it waited for the allowed hours."
    kinds = [*Job.Type.values, Execution.Type.UNDO]
    since = Execution.objects.filter(job=execution.job_id, pk__gt=execution.pk)
    if later := since.filter(type__in=kinds, until="").first():
        return f"Execution {later.pk} overtook it while it waited for the allowed hours."
    return ""


@transaction.atomic
def _suspend(execution: Execution, opening: datetime, state: ScheduleState) -> None:
    ScheduleState.objects.filter(pk=state.pk).update(suspended=execution)
    this = Execution.objects.filter(pk=execution.pk, status__in=Execution.ACTIVE)
    if active := this.select_for_update().first():
        active.change(status=Status.QUEUED, requested_at=opening)
        log = Log(active)
        log.write(logging.INFO, f"waits for the allowed hours, until {opening}", always=True)
        log.flush()
