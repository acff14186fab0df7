"""Whether a run succeeded, and which was a job's last clean one."""

from connectors.last_success import FIRST_RUN, LastSuccess
from jobs.chains.definitions import FINDINGS
from jobs.models import Execution, Job, JobItem


def is_run(execution: Execution) -> bool:
    """Of the job itself, and no verification, undo or the like."""
    return execution.type == execution.spec.type


def is_pilot(execution: Execution) -> bool:
    """It has a sample, or what it was handed comes from one."""
    return bool(execution.sample or execution.frozen.get("handed_on", {}).get("pilot"))


def succeeded(execution: Execution) -> bool:
    """It has ended, and leaves no trouble but what its trigger is there to hand on.

    To a trigger that picks items, a comparison's findings are results. Any other waits for none.
    """
    handed = execution.spec.trigger_statuses
    expected = {*handed, *FINDINGS} if handed else set()
    whole = execution.status in Execution.ENDED and not execution.unseen
    return whole and _troubles(execution) <= expected


def _troubles(execution: Execution) -> set[str]:
    return {status for status in JobItem.ATTENTION if execution.counts.get(status)}


def last_clean_run(job: Job, before: int | None = None) -> Execution | None:
    """The latest that left nothing to do, among those with the job's ends and trigger."""
    runs = job.executions.filter(type=job.type, status__in=Execution.ENDED, sample=None)
    spec = job
    if before is not None:
        runs, spec = runs.filter(pk__lt=before), job.executions.get(pk=before).spec
    for run in runs.iterator(100):
        own = "handed_on" not in run.frozen
        if own and _course(run.spec) == _course(spec) and _is_clean(run):
            return run
    return None


def last_success(job: Job, before: int | None = None) -> LastSuccess:
    """What `:last_success` is in the execution `before`, or else in the job's next."""
    run = last_clean_run(job, before)
    if run is None or run.update_number is None:
        return FIRST_RUN
    started = run.created_at
    if not run.scans:
        # It saw the source as the scan before it had.
        scans = run.catalog.scans.filter(finished_at__lte=started, error="")
        started = scans.values_list("started_at", flat=True).first() or FIRST_RUN.started
    return LastSuccess(started, run.update_number)


def _course(job: Job) -> tuple[object, ...]:
    """Where its items come from and go to."""
    source = (job.source_id, job.source.tag_or_default(job.source_tag))
    target = job.target_id and (job.target_id, job.target_tag)
    return source, target, job.trigger_statuses and (job.trigger_job_id, job.trigger_statuses)


def _is_clean(execution: Execution | None) -> bool:
    """What it handed on counts as done only once the job that took it has done it."""
    while execution and succeeded(execution) and _troubles(execution) <= {*FINDINGS}:
        if execution.predates_reset or _is_taken_back(execution):
            return False
        if not execution.spec.trigger_statuses:
            return True
        execution = execution.triggered.first()
    return False


def _is_taken_back(execution: Execution) -> bool:
    """It was undone, or an earlier run that it built on was."""
    later = Execution.objects.filter(job=execution.job_id, pk__gt=execution.pk)
    undos = later.filter(type=Execution.Type.UNDO)
    return undos.exclude(undoes__gt=execution.pk).exists()
