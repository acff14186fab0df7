"""What an execution's header shows: how far it is, what it waits for, and what can be done."""

from typing import Any, NamedTuple

from django.utils import timezone

from jobs import drafting
from jobs.chains.outcomes import is_run
from jobs.chains.triggers import chain_of
from jobs.comparing import planning
from jobs.models import Cluster, Execution, JobItem
from jobs.progress import progress
from jobs.removing import guard
from jobs.run import leases
from jobs.sync import tokens
from jobs.undo.checking import is_undone
from jobs.undo.operations import obstacle
from jobs.workbench.changing import is_open

Status, Type = Execution.Status, Execution.Type
_CHECKING = (Type.VERIFICATION, Type.RECONCILIATION)
_MEANINGS = {
    "creates": "The target does not have them.",
    "updates": "They replace what the target has.",
    "moves": "The target moves its item to a new place.",
    "deletes": "They leave the target, unless something there still refers to them.",
    "conflicts": "The target holds something that is not Motion's, or that was changed there.",
    "adoptions": "The target has the same already, so they only get a link.",
    "collisions": "Two items would land on one place, so neither is written.",
    "missing_dependencies": "They require an item that is neither in the plan nor on the target.",
    "invalid": "A rule, a validation or a script failed, or they have no place on the target.",
    "held_back": "They require an item that cannot arrive.",
}
_HARMLESS = ("creates", "updates", "moves", "adoptions")


class Category(NamedTuple):
    name: str
    items: int
    meaning: str
    is_warning: bool


def standing(execution: Execution) -> dict[str, Any]:
    active = execution.status in Execution.ACTIVE
    interrupted = leases.is_interrupted(execution)
    counts, hold = execution.counts, hold_of(execution)
    moving, changing = (execution.type in types for types in (Execution.MOVING, Execution.CHANGING))
    undone = changing and is_undone(execution)
    bar = "" if active or undone else _bar(execution)
    may_go_on = not (undone or bar)
    stopped = interrupted or execution.status in (Status.ABORTED, Status.FAILED)
    unsettled = bool(execution.unseen or set(counts) & {*JobItem.UNSETTLED, "orphaned"})
    unfinished = not (active or undone) and execution.status != Status.COMPLETED
    rules_revised = not active and drafting.has_revised_rules(execution)
    can_execute = may_go_on and execution.status in Execution.PAUSED
    stepwise = can_execute and moving and bool(execution.frozen.get("rules"))
    chained = execution.triggered_by_id or execution.spec.trigger_job_id
    return {
        "revised": unfinished
        and is_run(execution)
        and not execution.has_revision_of(execution.job),
        "rules_revised": rules_revised,
        "can_revise": rules_revised and may_go_on and (unsettled or "not_matched" in counts),
        "bar": unfinished and bar,
        "hold": hold,
        "undone": undone,
        "undo": undone and execution.undos.only("undoes", "status").first(),
        "chain": chain_of(execution) if chained else [],
        "progress": progress(execution),
        "counts": [
            (status, counts[status]) for status in JobItem.Status.values if status in counts
        ],
        "active": active,
        "interrupted": interrupted,
        "suspended": active and execution.requested_at > timezone.now(),
        "behind": active and leases.ahead_of(execution),
        "runners": list(execution.runners.order_by("machine")) if active else [],
        "no_workers": active and execution.background and not Cluster.objects.alive().exists(),
        "can_execute": can_execute,
        "can_transform": stepwise and bool(counts.keys() & JobItem.UNTRANSFORMED),
        "can_validate": stepwise and bool(counts.keys() & JobItem.UNVALIDATED),
        "can_correct": is_open(execution),
        "can_resume": may_go_on and stopped,
        "can_retry": may_go_on
        and not (active or hold)
        and unsettled
        and execution.type != Type.RECONCILIATION,
        "can_resolve": can_resolve(execution) and "conflict" in counts,
        "can_verify": moving
        and not (active or undone)
        and bool(set(counts) & {*JobItem.ARRIVED, "deleted"}),
        "can_undo": changing and not active and not obstacle(execution),
    }


def _bar(execution: Execution) -> str:
    """Why it can no longer be resumed or retried. Empty if it can."""
    if execution.type in _CHECKING:
        return ""
    if execution.predates_reset:
        return "The job's links have been reset since, so this execution cannot go on."
    if not tokens.is_current(execution):
        return "The job has synced since, or its token was set back, so this cannot go on."
    return ""


def can_resolve(execution: Execution) -> bool:
    return execution.type in Execution.CHANGING and execution.status not in Execution.ACTIVE


def hold_of(execution: Execution) -> str:
    """Why its deletes need a confirmation, without the command that gives one."""
    if execution.status not in planning.SHOWN:
        return ""
    return guard.cause(execution)


def plan_of(execution: Execution) -> dict[str, Any]:
    """Its plan's summary and categories, while it has a plan to show."""
    if execution.status not in planning.SHOWN:
        return {}
    summary = planning.summary(execution)
    categories = [
        Category(name, getattr(summary, name), _MEANINGS[name], name not in _HARMLESS)
        for name in planning.CATEGORIES
    ]
    return {"plan": summary, "categories": categories}
