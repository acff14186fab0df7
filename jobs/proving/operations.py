"""Ask for proof of a job. The console, the API and `motion verify --job` all call this."""

from audit.errors import Refused
from jobs import drafting, operations
from jobs.models import Execution, Job, Proof
from jobs.proving import history
from jobs.run import leases


def can_reconcile(job: Job) -> bool:
    return job.type in Execution.MOVING and _has_run(job)


def reconcile(job: Job, *, background: bool = False) -> Execution:
    """Start a reconciliation, or take up one that was killed. It contacts neither system yet."""
    if job.type not in Execution.MOVING:
        raise Refused(
            f"Job {job.name!r} is a {job.type}. Only a migration or a sync can be reconciled."
        )
    if not _has_run(job):
        raise Refused(f"Job {job.name!r} has not run, so there is nothing to reconcile. Run it.")
    execution = drafting.draft(job, type=Execution.Type.RECONCILIATION, background=background)
    leases.reap()
    for interrupted in job.executions.filter(
        type=execution.type, status__in=Execution.ACTIVE, background=False, runners=None
    ):
        proof = Proof.objects.filter(execution=interrupted).first()
        if proof and interrupted.frozen == execution.frozen and not history.is_overtaken(proof):
            return operations.resume(interrupted, background=background)
        operations.stop(interrupted)
    return operations.start_drafted(execution)


def _has_run(job: Job) -> bool:
    return history.rows_of(job.pk).filter(type__in=history.LINKING).exists()
