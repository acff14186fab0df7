"""Cloning and deleting jobs and executions. The audit trail keeps what they did."""

from collections.abc import Iterable

from django.db import transaction
from django.db.models import QuerySet

from audit.copying import save_copy
from audit.errors import Refused
from jobs.models import Execution, Job
from jobs.run import leases, links
from jobs.run.log import log_deleter
from jobs.scheduling.operations import pause
from jobs.undo import packs


@transaction.atomic
def clone(job: Job) -> Job:
    copy = save_copy(job)
    pause(copy, f"It is a copy of {job.name}.")
    return copy


def has_run(job: Job) -> bool:
    """Whether the job, as it now stands, is the revision of an execution."""
    others = (Execution.Type.UNDO, Execution.Type.RECONCILIATION)
    latest = job.executions.filter(verifies=None).exclude(type__in=others).first()
    return latest is not None and latest.has_revision_of(job)


def require_no_executions(job: Job) -> None:
    if names := ", ".join(repr(each.name) for each in job.triggering_jobs.all()):
        raise Refused(f"Job {job.name!r} is triggered by {names}. Take that trigger out first.")
    if job.executions.exists():
        raise Refused(f"Job {job.name!r} has executions. Delete those first.")


def delete_job(job: Job) -> None:
    require_no_executions(job)
    job.delete()


def consequences_of_deleting(executions: Iterable[int]) -> list[str]:
    numbers = ", ".join(map(str, sorted(executions)))
    return [
        f"These executions are deleted, with their items, logs and verifications: {numbers}.",
        "The originals that they saved are deleted too, and they can no longer be undone.",
        "What they wrote stays on the target. Their links and the audit trail stay too.",
    ]


def delete_execution(execution: Execution) -> None:
    """Its verifications go with it. Its links stay, unless they were only for its own snapshot."""
    leases.reap()
    with transaction.atomic():
        family = [
            Execution.objects.select_for_update().get(pk=execution.pk),
            *execution.verifications.all(),
        ]
        for member in (*family, *execution.undos.all()):
            if member.status in Execution.ACTIVE or member.runners.exists():
                raise Refused(f"Execution {member.pk} has not stopped. Abort it first.")
        # It has yet to read its roots from this one's items.
        if waiting := execution.triggered.filter(status__in=Execution.ACTIVE).first():
            raise Refused(
                f"Execution {waiting.pk}, which execution {execution.pk} triggered, has not "
                "stopped. Wait for it, or abort it."
            )
        for member in reversed(family):
            transaction.on_commit(log_deleter(member))
            transaction.on_commit(packs.deleter(member))
            member.delete()
        pair = execution.pair
        if pair and execution.verifies_id is None and execution.writes_snapshot:
            links.forget(pair.all_links())
            pair.delete()


@transaction.atomic
def delete_executions(executions: QuerySet[Execution]) -> int:
    """All or none. Returns how many."""
    # The newest first, so that a verification goes before what it verified.
    chosen = list(executions.order_by("-pk"))
    for execution in chosen:
        delete_execution(execution)
    return len(chosen)


def delete_completed_executions(job: Job) -> int:
    """Returns how many. Those that are paused, stopped or active stay."""
    return delete_executions(job.executions.filter(status__in=Execution.ENDED))
