"""The parts of a plan, and how many items and bytes they have."""

from django.db.models import Count, Q, Sum

from jobs.comparing.stored import DEPENDENCY, PLACE, having
from jobs.models import Execution, Job, JobItem

Status, Action = JobItem.Status, JobItem.Action

_DUE = Q(status=Status.VALIDATED)
_CREATES, _UPDATES = _DUE & Q(action=Action.CREATE), _DUE & Q(action=Action.UPDATE)
# Of all conflicts, only those between two source items block without a step that failed.
_COLLIDING = Q(step="", blocks=True)
CATEGORIES = {
    "creates": _CREATES,
    "updates": _UPDATES & ~having(PLACE),
    "moves": _UPDATES & having(PLACE),
    "deletes": _DUE & Q(action=Action.DELETE),
    "conflicts": Q(status=Status.CONFLICT) & ~_COLLIDING,
    "adoptions": _DUE & Q(action="", removal="") & ~Q(target_stamp=""),
    "collisions": Q(status=Status.CONFLICT) & _COLLIDING,
    "missing_dependencies": _DUE & having(DEPENDENCY),
    "invalid": Q(status=Status.FAILED),
    "held_back": Q(status=Status.FAILED_BY_REFERENCE),
}


def count(execution: Execution) -> dict[str, int]:
    # A move that leaves the content as it is neither carries nor saves it.
    content = _DUE & (~having(PLACE) | having(Job.Aspect.ATTACHMENTS) | having(Job.Aspect.BODY))
    numbers = execution.items_between().aggregate(
        **{name: Count("pk", filter=which) for name, which in CATEGORIES.items()},
        bytes_to_move=Sum("size", filter=content & (_CREATES | _UPDATES), default=0),
        bytes_to_save=Sum("target_size", filter=content & ~Q(action=""), default=0),
    )
    if not execution.spec.keep_originals:
        numbers["bytes_to_save"] = 0
    return {name: int(number) for name, number in numbers.items()}


def keep_count(execution: Execution) -> None:
    """Where it has a plan to show, so that no page has to read all of its items."""
    if execution.is_decided:
        execution.plan = count(execution)
        Execution.objects.filter(pk=execution.pk).update(plan=execution.plan)
