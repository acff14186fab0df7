"""What can be asked of a schedule. Neither a pause nor its end revises the job."""

from django.db import transaction
from django.utils import timezone

from audit import revisions
from audit.actors import current_actor
from audit.errors import Refused
from audit.models import Revision
from connectors.text import escape
from jobs.models import Job
from jobs.scheduling import states


@transaction.atomic
def pause(job: Job, reason: str = "") -> bool:
    """Launch nothing until `resume`. False if the job has no schedule, or that is paused already.

    A run that is under way goes on.
    """
    state = states.locked(job.pk)
    if state.paused_at or not state.job.schedule:
        return False
    state.paused_at, state.paused_by = timezone.now(), current_actor().name
    state.pause_reason, state.due_at = escape(reason), None
    state.save()
    _audit(job, paused=[False, True], reason=["", state.pause_reason])
    return True


@transaction.atomic
def pause_leading_to(job: Job, reason: str) -> list[Job]:
    """Pause the job's schedule, and those of the jobs whose chains run it. Returns those paused."""
    jobs = [job]
    for reached in jobs:
        jobs += [earlier for earlier in reached.triggering_jobs.all() if earlier not in jobs]
    return [each for each in jobs if pause(each, reason)]


@transaction.atomic
def resume(job: Job) -> None:
    """Go on with the next due time. Those that passed during the pause are not made up for."""
    state = states.locked(job.pk)
    if not state.paused_at:
        require_schedule(state.job)
        remedy = "" if states.is_on(state) else " It is off: set `enabled: true` in the job."
        raise Refused(f"The schedule of job {job.name!r} is not paused.{remedy}")
    _audit(job, paused=[True, False], reason=[state.pause_reason, ""])
    state.paused_at, state.paused_by, state.pause_reason = None, "", ""
    states.advance(state, timezone.now())
    state.save()


def require_schedule(job: Job) -> None:
    if not job.schedule:
        raise Refused(f"Job {job.name!r} has no schedule. Give it one, such as `cron: 0 2 * * *`.")


def _audit(job: Job, **changes: list[object]) -> None:
    revisions.record(job, job.name, Revision.Type.CHANGED, changes, entity="schedule")
