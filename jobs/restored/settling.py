"""Make records that have just come from a backup fit to run."""

import uuid
from datetime import datetime

from django.db.models import Max, Model
from django_q.models import OrmQ

from connectors import clock
from connectors.models import Catalog, Scan
from jobs.models import Cluster, Execution, Job, Pair, Restore, Runner, SyncState
from jobs.run import leases
from jobs.scheduling.operations import pause
from jobs.sync.standings import Standings


def forget_processes() -> None:
    """As after a crash of them all."""
    for runner in Runner.objects.values_list("pk", flat=True):
        leases.leave(runner)
    Cluster.objects.all().delete()
    OrmQ.objects.all().delete()
    Scan.objects.filter(status__in=[Scan.Status.QUEUED, Scan.Status.RUNNING]).update(
        status=Scan.Status.FAILED, error="The scan was interrupted."
    )


def expect_lost_executions(taken_at: datetime) -> list[str]:
    """Returns what a person should know. It contacts no system: each job's next run does."""
    restore = Restore.objects.create(
        taken_at=taken_at,
        last_execution=_last(Execution),
        last_job=_last(Job),
        last_pair=_last(Pair),
    )
    reason = f"Motion was restored from {restore}."
    stopped = list(Execution.objects.filter(status__in=[*Execution.ACTIVE, Execution.Status.HELD]))
    for execution in stopped:
        execution.change(status=Execution.Status.ABORTED, error=reason, finished_at=clock.now())
    Pair.objects.update(unswept=True)
    # Later update numbers will be given out again, so tokens and state files with them must fail.
    for pk in Catalog.objects.values_list("pk", flat=True):
        Catalog.objects.filter(pk=pk).update(uid=uuid.uuid4())
    for state in SyncState.objects.iterator(1):
        # An item that was changed and changed back is as the token has it, but not on the target.
        standings = Standings.unpack(state.standings)
        standings.fingerprint = ""
        state.standings = standings.pack()
        state.save(update_fields=["standings"])

    lines = ["Each job's next run checks its links against the target before it writes."]
    if numbers := ", ".join(str(each.pk) for each in reversed(stopped)):
        lines.append(f"These executions had not ended, and are now aborted: {numbers}.")
    if paused := ", ".join(job.name for job in Job.objects.all() if pause(job, reason)):
        lines.append(
            f"These schedules are paused: {paused}. Once the old installation has stopped for "
            "good, go on with: motion schedules resume JOB"
        )
    return lines


def _last(model: type[Model]) -> int:
    return model._default_manager.aggregate(last=Max("pk"))["last"] or 0
