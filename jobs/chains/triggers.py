"""Start the job that an execution triggers."""

from typing import Any

from django.db import transaction

from audit.actors import Actor, acting, current_actor
from connectors.errors import Refused
from connectors.text import escape
from jobs import drafting
from jobs.chains import definitions, outcomes
from jobs.models import Execution, Job, JobItem


def chain_of(execution: Execution) -> list[Execution]:
    """The first execution of its chain and all that it triggered, in order, as they now stand."""
    first = Execution.objects.get(pk=execution.pk)
    while first.triggered_by:
        first = first.triggered_by
    return [first, *followers(first)]


def followers(execution: Execution) -> list[Execution]:
    """What it triggered, directly or through others, in order."""
    found = list(execution.triggered.all())
    for each in found:
        found += each.triggered.all()
    return sorted(found, key=lambda each: each.pk)


def fire(execution: Execution, **signal: Any) -> None:
    """In the transaction that ends the execution, so a kill leaves both or neither."""
    spec = execution.spec
    if not (spec.trigger_job_id and outcomes.is_run(execution) and outcomes.succeeded(execution)):
        return
    counts = {status: execution.counts.get(status, 0) for status in spec.trigger_statuses}
    # It can end again, after a retry. Only other items to hand on are a reason to start again.
    before = execution.frozen.get("triggered_with")
    if before is not None and (before == counts or not any(counts.values())):
        return
    try:
        with transaction.atomic():
            if _start_follower(execution):
                execution.change(frozen=execution.frozen | {"triggered_with": counts})
    except Refused as refusal:
        execution.change(error=escape(f"Its trigger could not start the next job. {refusal}"))


def _start_follower(giver: Execution) -> bool:
    # Imported here, since most commands run no job.
    from jobs import operations

    statuses = giver.spec.trigger_statuses
    if (job := Job.objects.filter(pk=giver.spec.trigger_job_id or 0).first()) is None:
        raise Refused("That job has been deleted.")
    if outcomes.is_pilot(giver) and (not statuses or job.type == Job.Type.DELETION):
        note = f"A sample does not trigger {job.name!r}, which is left for a full run."
        giver.change(notes=list(dict.fromkeys([*giver.notes, escape(note)])))
        return False
    _require_no_loop(giver, job)
    if statuses:
        definitions.require_fit(giver.spec, job)
    follower = drafting.draft(
        job,
        ends=_deletion_ends(giver.spec, job)
        if statuses and job.type == Job.Type.DELETION
        else None,
        triggered_by=giver,
        background=giver.background,
        allow_deletes=max(giver.allow_deletes - giver.actions.get(JobItem.Action.DELETE, 0), 0),
    )
    if statuses:
        pilot = outcomes.is_pilot(giver)
        follower.frozen["handed_on"] = {"execution": giver.pk, "statuses": statuses, "pilot": pilot}
    channel = current_actor().channel
    with acting(lambda: Actor(giver.launched_by, channel)):
        operations.start_drafted(follower)
    return True


def _require_no_loop(giver: Execution, job: Job) -> None:
    """Saving refuses one too, but two saves at once can each miss the other's half."""
    earlier = [giver]
    while earlier[0].triggered_by:
        earlier.insert(0, earlier[0].triggered_by)
    if any(each.job_id == job.pk for each in earlier):
        raise definitions.loop_refusal([*(each.name for each in earlier), job.name])


def _deletion_ends(giver: Job, deletion: Job) -> dict[str, Any]:
    """It deletes from its own connector, by the links of the items' source."""
    origins = {
        "source": (giver, definitions.giving_end(giver)),
        "target": (deletion, "target" if deletion.target_id else "source"),
    }
    return {
        f"{end}_{part}": getattr(job, f"{side}_{part}")
        for end, (job, side) in origins.items()
        for part in ("id", "tag", "options")
    }
