"""What can be asked of an execution. The admin, the API and the commands all call these.

Each raises Refused and then changes nothing. The caller runs a foreground execution with
`jobs.run.foreground.run`; a background one is queued here.
"""

import json
import logging
import shlex
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from typing import Any

from django.db import transaction
from django.db.models import Q

from audit.actors import current_actor
from audit.revisions import latest_number
from connectors import clock
from connectors.errors import Refused, Retry, refusing
from connectors.scanning import catalog_of
from connectors.text import escape
from jobs.chains.triggers import chain_of, followers
from jobs.drafting import draft, has_revised_rules, with_revised_rules
from jobs.models import Execution, Job, JobItem, Phase, Task
from jobs.restored import doubts
from jobs.run import background as workers
from jobs.run import finishing, leases
from jobs.run.batches import opening_tasks
from jobs.run.context import Run, require_writable
from jobs.run.log import Log
from jobs.run.preflight import check_roots, survey
from jobs.run.runner import set_status
from jobs.run.writing import require_same_target
from jobs.sync import tokens
from jobs.undo import checking as undoing

Status = Execution.Status
COMPUTE_ONLY, PLAN_ONLY = Phase.COMPUTE.value, Phase.CHECK.value
TRANSFORM_ONLY, VALIDATE_ONLY = Phase.TRANSFORM.value, Phase.VALIDATE.value
_WHOLE = "To check the whole job, use `motion verify --job`."


def check(execution: Execution) -> None:
    """Refuse an execution that could not run."""
    with refusing(Retry):
        survey(execution)


def launch(
    job: Job,
    *,
    until: str = "",
    scan: bool = True,
    background: bool = False,
    look: bool = True,
    allow_deletes: int = 0,
    sample: int | None = None,
) -> Execution:
    """Start the job, or take up its interrupted execution, or that of a job that it triggered.

    Without `look` it contacts neither system, and so returns at once. The execution looks anyway.
    With a `sample` it takes only that many roots, and what they need.
    """
    execution = draft(
        job,
        until=until,
        scans=scan,
        background=background,
        allow_deletes=allow_deletes,
        sample=sample,
    )
    _require_step(execution, until)
    _require_sample(job, sample)
    interrupted = [] if until else _interrupted(job)
    going_on = next((each for each in interrupted if _can_go_on(each, sample)), None)
    if going_on and going_on.triggered_by_id:
        # On a copy, since the check pins tags afresh.
        execution = Execution.objects.get(pk=going_on.pk)
    if look:
        check(execution)
    else:
        if not going_on:
            check_roots(job)
        if execution.target and execution.type in Execution.CHANGING:
            require_writable(execution.target, execution.spec.target_tag)
    for each in interrupted:
        if each != going_on:
            stop(each)
    if going_on is None:
        return start_drafted(execution)
    closing = going_on.tasks.filter(phase=Phase.FINISH, fence__gt=0).exists()
    # A snapshot that may have been closed cannot take in later changes.
    rescan = scan and not (closing and going_on.writes_snapshot)
    return _reopen(
        going_on,
        background,
        rescan=rescan,
        reselect=rescan or going_on.reselect,
        allow_deletes=max(allow_deletes, going_on.allow_deletes),
    )


def _require_sample(job: Job, sample: int | None) -> None:
    if sample is not None and job.type == Job.Type.SYNC:
        raise Refused(
            "A sync has no samples, since it would take the other items for gone. Try its "
            "selection as a migration, or look first with `motion plan`."
        )
    if sample is not None and sample < 1:
        raise Refused("A sample needs at least one root.")


def _interrupted(job: Job) -> list[Execution]:
    """Its runs whose command was killed, and those that its latest run triggered."""
    leases.reap()
    killed = Execution.objects.filter(status__in=Execution.ACTIVE, background=False, runners=None)
    if not killed.exists():
        return []
    runs = job.executions.filter(type=job.type)
    latest = runs.filter(until="").first()
    chain = [each.pk for each in followers(latest)] if latest else []
    return list(killed.filter(Q(pk__in=runs) | Q(pk__in=chain)))


def _can_go_on(execution: Execution, sample: int | None) -> bool:
    same = execution.has_revision_of(execution.job) and not has_revised_rules(execution)
    return same and not execution.until and chain_of(execution)[0].sample == sample


def start_drafted(execution: Execution) -> Execution:
    execution.revision = latest_number(execution.job)
    execution.catalog = catalog_of(execution.source, execution.spec.source_tag)
    return start(execution)


def verify(written: Execution, *, background: bool = False) -> Execution:
    """Make a new execution that reads the target back against what this one wrote."""
    if written.type not in Execution.MOVING or written.pair is None:
        raise Refused(f"Only a migration or a sync that has written can be verified. {_WHOLE}")
    require_idle(written)
    if not any(written.counts.get(status) for status in (*JobItem.ARRIVED, JobItem.Status.DELETED)):
        raise Refused(
            f"No item of execution {written.pk} has arrived, so there is none to verify. {_WHOLE}"
        )
    shared = (
        "job",
        "revision",
        "frozen",
        "source",
        "target",
        "catalog",
        "pair",
        "source_pin",
        "target_pin",
    )
    return start(
        Execution(
            type=Execution.Type.VERIFICATION,
            verifies=written,
            background=background,
            **{name: getattr(written, name) for name in shared},
        )
    )


def resume(
    execution: Execution, *, until: str = "", background: bool = False, allow_deletes: int = 0
) -> Execution:
    """Go on from where it paused, stopped or was interrupted.

    After a plan or a hold it does only what was shown, and holds back what has changed since.
    """
    require_idle(execution)
    undoing.require_not_undone(execution)
    if execution.status in Execution.ENDED:
        raise Refused(
            f"Execution {execution.pk} has ended. Use `motion retry {execution.pk}` for its "
            "failed items, or run the job again."
        )
    _require_step(execution, until)
    check_again(execution)
    if not until and execution.status not in Execution.PAUSED:
        # One that stopped short of its pause goes only as far as that.
        until = execution.until
    shown = execution.status in (Status.PLANNED, Status.HELD) and not until
    return _reopen(
        execution,
        background,
        until=until,
        rescan=shown and execution.scans,
        from_plan=shown or execution.from_plan,
        allow_deletes=allow_deletes or execution.allow_deletes,
    )


def checksum(execution: Execution, *, background: bool = False) -> Execution:
    """Read the content of its items, so that duplicates show. It then stands where it stood."""
    require_idle(execution)
    undoing.require_not_undone(execution)
    _require_moving(execution)
    if execution.update_number is None:
        raise Refused(f"Execution {execution.pk} has no items yet. Resume it first.")
    before = execution.until_before if execution.until == Phase.CHECKSUM else execution.until
    return _reopen(execution, background, until=Phase.CHECKSUM.value, until_before=before)


def retry(
    execution: Execution,
    *,
    cause: str | None = None,
    revised: bool = False,
    until: str = "",
    background: bool = False,
) -> Execution:
    """Repeat its failed and conflicting items, as the source now has them.

    With a `cause`, only those that have it, and whatever they may have held back. With `revised`,
    by the job's rules and scripts as they now are, and those that no route matched as well.
    """
    if execution.type == Execution.Type.RECONCILIATION:
        raise Refused(
            "A reconciliation is not retried, since its report may have been signed. "
            f"Make a new one: motion verify --job {shlex.quote(execution.name)}"
        )
    require_idle(execution)
    undoing.require_not_undone(execution)
    if revised:
        _require_moving(execution)
    _require_step(execution, until)
    statuses = [*JobItem.UNSETTLED, JobItem.Status.ORPHANED]
    statuses += [JobItem.Status.NOT_MATCHED] if revised else []
    unsettled = execution.items_between().filter(status__in=statuses)
    if cause is not None:
        if not unsettled.filter(cause=escape(cause)).exists():
            raise Refused(f"No item of execution {execution.pk} has failed with that cause.")
        held_back = Q(status=JobItem.Status.FAILED_BY_REFERENCE)
        unsettled = unsettled.filter(Q(cause=escape(cause)) | held_back)
    # Items that were corrected after its end have not failed any more, but still wait.
    corrected = execution.status in Execution.PAUSED and not execution.until
    settled = execution.status in (Status.COMPLETED, *Execution.PAUSED) and not corrected
    if settled and not unsettled.exists():
        raise Refused(f"Execution {execution.pk} has no failed items to retry.")
    frozen = with_revised_rules(execution) if revised else execution.frozen
    check_again(execution, frozen)
    with transaction.atomic():
        unsettled.restart()
        execution.recount()
        execution.tasks.reopen()
        # What a scan could not see was never selected, so only a new computation can take it in.
        rescan = execution.tasks.filter(phase=Phase.SCAN).exists()
        fields = {"reselect": bool(execution.unseen) or execution.reselect, "frozen": frozen}
        execution = _reopen(
            execution, background, rescan=rescan, until=until or execution.until, **fields
        )
        if revised:
            execution.__dict__.pop("spec", None)
            _log(execution, "its rules were revised", frozen)
        return execution


def abort(execution: Execution) -> None:
    """Stop it. Its runners finish the batch that they are on."""
    if not stop(execution):
        raise Refused(
            f"Execution {execution.pk} is {execution.status}, so there is nothing to stop."
        )


def stop(execution: Execution) -> bool:
    """Abort it if it is active, and remove what runners that broke off left on the target."""
    stopped = set_status(execution.pk, Status.ABORTED)
    leases.reap()
    execution.refresh_from_db()
    busy = Task.objects.filter(execution__target=execution.target_id, runner__isnull=False)
    writes = execution.type in (*Execution.CHANGING, Execution.Type.UNDO)
    if stopped and writes and execution.pair and not busy.exists():
        run = Run(execution.pk)
        # A target that is out of reach is swept by its next execution.
        with suppress(Refused, Retry):
            require_same_target(run)
            finishing.sweep(run)
        run.close()
    return stopped


def require_idle(execution: Execution) -> None:
    leases.reap()
    if execution.runners.exists():
        raise Refused(f"Execution {execution.pk} is running. Wait for it, or abort it.")


def _require_step(execution: Execution, until: str) -> None:
    planning_deletes = (execution.type, until) == (Execution.Type.DELETION, PLAN_ONLY)
    if until not in ("", COMPUTE_ONLY) and not planning_deletes:
        _require_moving(execution)


def _require_moving(execution: Execution) -> None:
    if execution.type not in Execution.MOVING:
        raise Refused(f"Only a migration or a sync has that step, and this is a {execution.type}.")


def check_again(execution: Execution, frozen: dict[str, Any] | None = None) -> None:
    """Refuse an execution that could not go on."""
    undoing.require_not_undone(execution)
    if execution.type == Execution.Type.UNDO:
        undoing.check(execution)
    # A reconciliation reports the very losses that the check would refuse.
    elif execution.type not in (Execution.Type.VERIFICATION, Execution.Type.RECONCILIATION):
        if execution.predates_reset:
            raise Refused(
                f"The links were reset after execution {execution.pk}. Run its job again."
            )
        doubts.require_not_outdated(execution)
        tokens.require_current(execution)
        # On a copy, since the check pins tags afresh and this execution keeps its own.
        copy = Execution.objects.get(pk=execution.pk)
        copy.frozen = frozen or copy.frozen
        check(copy)


def start(execution: Execution) -> Execution:
    execution.launched_by, execution.channel = current_actor()
    execution.requested_at = clock.now()
    with transaction.atomic():
        execution.save()
        Task.objects.bulk_create(opening_tasks(execution))
        _log(execution, f"{execution.type} launched by {execution.launched_by}", execution.frozen)
        _wake(execution)
    return execution


def _reopen(
    execution: Execution, background: bool, *, rescan: bool = False, **fields: Any
) -> Execution:
    actor = current_actor()
    fields |= {
        "launched_by": actor.name,
        "channel": actor.channel,
        "status": Status.QUEUED,
        "background": background,
        "requested_at": clock.now(),
        "finished_at": None,
        "error": "",
        "refused": False,
    }
    with transaction.atomic():
        if rescan:
            fields["scans"] = True
            execution.tasks.filter(phase__in=[Phase.SCAN, Phase.COMPUTE]).update(done=False)
        execution.change(**fields)
        execution.tasks.prepare_pause(execution.until)
        _log(execution, f"taken up again by {actor.name}")
        _wake(execution)
    return execution


def _log(execution: Execution, event: str, frozen: dict[str, Any] | None = None) -> None:
    log = Log(execution)
    title = f"Motion {_version()}, execution {execution.pk}: {event}"
    details = (f"{name}: {json.dumps(part)}" for name, part in (frozen or {}).items() if part)
    for line in (title, *details):
        log.write(logging.INFO, line, always=True)
    log.flush()


@cache
def _version() -> str:
    return version("motion-migrate")


def _wake(execution: Execution) -> None:
    if execution.background:
        workers.enqueue(execution.pk)
