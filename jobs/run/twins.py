"""Report second copies on a target that chooses ids, made by a runner that had lost its lease.

No fence stops a request that is under way. Its runner stores the clues when it comes back, and they
are followed once nobody writes. Nothing is deleted: a clue also fits a stranger's like item.
"""

import logging
from collections import Counter, defaultdict
from contextlib import closing
from typing import Any

from django.db import Error, transaction
from django.db.models import QuerySet

from audit import prepared
from connectors.text import escape, unescape
from jobs.models import Execution, JobItem, LateClue, Runner
from jobs.run import clues, leases
from jobs.run.context import Run
from jobs.run.log import Log

logger = logging.getLogger(__name__)


def own_up(run: Run, runner: Runner) -> None:
    """While the runner's row stands, no successor has looked for what it created."""
    is_late = run.creating and not Runner.objects.filter(pk=runner.pk).exists()
    if is_late and Execution.objects.filter(pk=run.execution.pk).exists():
        LateClue.objects.bulk_create(
            LateClue(execution=run.execution, job_item_id=pk, text=text)
            for pk, text in run.creating
        )
    run.creating = []


def report(execution: Execution) -> None:
    """For all executions on its target. What cannot be settled now is left to the next one."""
    for (pk,) in _with_late_clues(execution.target_id or 0):
        try:
            with closing(Run(pk)) as run:
                _follow(run, execution)
                run.log.flush()
        except Error:
            raise
        except Exception as fault:  # Of the target, or the other execution has just been deleted.
            log = Log(execution)
            log.write(logging.WARNING, f"The next run looks for second copies. {fault}")
            log.flush()


@prepared.rows
def _with_late_clues(target: int) -> QuerySet[LateClue, Any]:
    return LateClue.objects.filter(execution__target=target).values_list("execution").distinct()


def _follow(run: Run, reporter: Execution) -> None:
    execution = run.execution
    late = list(execution.late_clues.order_by("pk"))
    if _is_in_flux(execution, reporter):
        return
    # What an undo has brought back has no link if it was a stranger's.
    restored = execution.reversals.values_list("place", flat=True)
    # The first copy may have lost its link since, as by a reset.
    items = JobItem.objects.filter(pk__in=execution.late_clues.values("job_item_id"))
    first = (run.place_of(unescape(id)) for id in items.values_list("target_id", flat=True) if id)
    found = clues.recognised(run, [clue.text for clue in late], but=[*restored, *first])
    if _is_in_flux(execution, reporter):
        return
    with transaction.atomic():
        execution = Execution.objects.select_for_update().get(pk=execution.pk)
        # Another runner may have been quicker.
        if not LateClue.objects.filter(pk__in=[clue.pk for clue in late]).delete()[0]:
            return
        twins = defaultdict(list)
        for clue, item in zip(late, found, strict=True):
            if item:
                twins[clue.job_item_id].append(item.id)
        if not twins:
            return
        remark = _flag(execution, {pk: ", ".join(ids) for pk, ids in twins.items()})
    run.log.write(logging.ERROR, remark)
    logger.error("%s: %s", execution, remark)


def _is_in_flux(execution: Execution, reporter: Execution) -> bool:
    """A creation that is not recorded yet would be taken for a second copy."""
    unrecorded = execution.pair and execution.pair.clues.exists()
    unrecorded = unrecorded or execution.reversals.exclude(clue="").exists()
    return bool(unrecorded or leases.ahead_of(reporter))


def _flag(execution: Execution, twins: dict[int, str]) -> str:
    cause, flawed = "sent by a worker that had fallen silent", JobItem.Status.PARTIALLY_IMPORTED
    changes: Counter[tuple[str, str]] = Counter()
    arrived = JobItem.objects.filter(pk__in=twins, status__in=JobItem.ARRIVED)
    for pk, status in arrived.values_list("pk", "status"):
        changes[status, ""] -= 1
        changes[flawed.value, ""] += 1
        arrived.filter(pk=pk).update(
            status=flawed,
            error=escape(f"The target has a second copy, {twins[pk]}, {cause}. Delete that."),
            cause=f"The target has a second copy, {cause}.",
        )
    execution.tally(changes)
    remark = f"Delete these second copies from the target, {cause}: {', '.join(twins.values())}."
    execution.change(notes=[*execution.notes, escape(remark)])
    if execution.status == Execution.Status.COMPLETED:
        execution.change(status=Execution.Status.COMPLETED_WITH_ERRORS)
    return remark
