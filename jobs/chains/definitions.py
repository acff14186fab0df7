"""Chains as jobs define them, and what makes one unsound."""

from typing import NamedTuple

from connectors.errors import Refused
from connectors.models import Connector
from connectors.models.connector import is_deleted_tag
from jobs.models import Job, JobItem

Status, Type = JobItem.Status, Job.Type
_FAILURES = (Status.FAILED, Status.FAILED_BY_REFERENCE)
_MOVED = (*JobItem.ARRIVED, Status.SKIPPED, Status.NOT_MATCHED, Status.NOT_PRESENT)
_REMOVED = (Status.DELETED, Status.ORPHANED)
FINDINGS = (Status.DIFFERENT, Status.MISSING, Status.EXTRA)
# By type of job, the statuses that its items can end in.
ENDINGS: dict[str, tuple[str, ...]] = {
    Type.COMPUTATION: (Status.COMPUTED,),
    Type.MIGRATION: (*_MOVED, Status.CONFLICT, *_FAILURES),
    Type.SYNC: (*_MOVED, *_REMOVED, Status.CONFLICT, *_FAILURES),
    Type.COMPARISON: (Status.EQUAL, *FINDINGS, Status.NOT_MATCHED, Status.SKIPPED, Status.FAILED),
    Type.DELETION: (*_REMOVED, Status.NOT_PRESENT, Status.SKIPPED, Status.CONFLICT, *_FAILURES),
    Type.SCRIPT: (Status.PROCESSED, Status.SKIPPED, *_FAILURES),
}


class Step(NamedTuple):
    job: Job
    # The items of the job before that become its roots. With none, it selects for itself.
    statuses: list[str]


class End(NamedTuple):
    connector: Connector
    tag: str

    @classmethod
    def of(cls, connector: Connector, tag: str) -> "End":
        """A tag and its tombstones are one end, since they share a catalog."""
        return cls(connector, connector.live_tag(tag))


def chain(job: Job) -> list[Step]:
    """The job and those that a run of it starts, in order."""
    steps = [Step(job, [])]
    while (following := job.trigger_job) and all(following != step.job for step in steps):
        steps.append(Step(following, job.trigger_statuses))
        job = following
    return steps


def givers(job: Job) -> list[Job]:
    """The jobs that hand it their items."""
    return [each for each in job.triggering_jobs.all() if each.trigger_statuses] if job.pk else []


def loop_refusal(names: list[str]) -> Refused:
    return Refused(f"This makes a loop: {' → '.join(names)}. Take one of the triggers out.")


def require_no_loop(job: Job) -> None:
    jobs = [step.job for step in chain(job)]
    if again := jobs[-1].trigger_job:
        raise loop_refusal([each.name for each in (*jobs, again)])


def require_endings(job: Job) -> None:
    possible = ENDINGS[job.type]
    for status in job.trigger_statuses:
        if status not in possible:
            raise Refused(
                f"No item of a {job.type} job ends as {status!r}. "
                f"Choose from: {', '.join(possible)}."
            )
    if Status.EXTRA in job.trigger_statuses and len(job.trigger_statuses) > 1:
        raise Refused(
            "Extra items are the target's, and the others the source's. Hand on one or the other."
        )


def giving_end(giver: Job) -> str:
    """Which of its ends has the items that it hands on."""
    return "target" if Status.EXTRA in giver.trigger_statuses else "source"


def require_fit(giver: Job, taker: Job) -> None:
    """Refuse a job that cannot take another's items as its roots."""
    if taker.type == Type.SYNC:
        raise Refused(
            f"Sync {taker.name!r} cannot take the items of {giver.name!r} as its roots: it would "
            "remove all others from its target. Leave `statuses` out, or trigger a migration."
        )
    source = End.of(giver.source, giver.source_tag)
    if taker.type != Type.DELETION:
        if is_deleted_tag(giver.source_tag) and taker.type != Type.COMPUTATION:
            raise Refused(
                f"{giver.name!r} hands on deleted items, which {taker.name!r} cannot read. "
                "Leave `statuses` out, or trigger a deletion."
            )
        return
    own = End.of(taker.source, taker.source_tag)
    doomed = End.of(taker.target, taker.target_tag) if taker.target else own
    if giver.type == Type.DELETION and giver.target is None:
        # Which source its items are from shows only once it is triggered itself.
        return
    if taker.target and own != source:
        raise Refused(
            f"{giver.name!r} hands on items of {giver.source.name!r}, so deletion {taker.name!r} "
            f"goes by their links. Give it that source and tag, or only a target."
        )
    if doomed == source and is_deleted_tag(giver.source_tag):
        raise Refused(
            f"The items that {giver.name!r} hands on have left {giver.source.name!r} already. "
            f"Give deletion {taker.name!r} the connector that has their copies."
        )
    if giving_end(giver) == "target" and doomed != (giver.target, _target_tag(giver)):
        raise Refused(
            f"The extra items of {giver.name!r} are in {giver.target}. "
            f"Give deletion {taker.name!r} that connector and tag."
        )


def _target_tag(job: Job) -> str:
    return job.target.live_tag(job.target_tag) if job.target else ""
