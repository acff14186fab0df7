"""Undoing an execution, and what to tell a person beforehand."""

from datetime import datetime
from shlex import quote

from django.db import transaction
from django.db.models import Exists, OuterRef

from connectors.errors import Refused
from connectors.text import escape
from jobs import operations
from jobs.models import Execution, Job, Journal, Phase, Token
from jobs.run import leases
from jobs.run.runner import set_status
from jobs.scheduling.operations import pause_leading_to
from jobs.undo import checking

Status, Type = Execution.Status, Execution.Type
_SHARED = (
    *("job", "revision", "source", "target", "catalog", "pair"),
    *("source_pin", "target_pin", "encoded_source", "encoded_shape"),
)


def obstacle(execution: Execution) -> str:
    """Why it cannot be undone; empty if it can. This contacts no system."""
    pk = execution.pk
    if execution.type == Type.UNDO:
        return f"Execution {pk} is itself an undo. To bring the changes back, run the job again."
    if execution.type not in Execution.CHANGING:
        return (
            "Only a migration, a sync or a deletion can be undone. "
            f"The type of execution {pk} is {execution.type}."
        )
    if execution.writes_snapshot:
        tag = f" {execution.target_pin}" if execution.target_pin else ""
        return (
            f"Execution {pk} wrote a snapshot of its own and changed nothing else, so it needs no "
            f"undo. To be rid of it, delete the snapshot{tag} from the archive's folder."
        )
    if _is_at_work(execution):
        return f"Execution {pk} has not stopped. Wait for it, or run `motion abort {pk}`."
    if Phase.BEGIN not in execution.phases:
        return f"Execution {pk} has not changed the target, so there is nothing to undo."
    if execution.predates_reset:
        return f"The links were reset after execution {pk}, so it cannot be undone."
    earlier = execution.undos.first()
    if earlier and _is_at_work(earlier):
        return f"Execution {earlier.pk} is undoing it already. Wait for that."
    if earlier and earlier.status == Status.COMPLETED:
        return f"Execution {pk} has been undone already, by execution {earlier.pk}."
    return ""


def kept_until(execution: Execution) -> datetime | None:
    """When its originals expire. None if it has none."""
    journal = Journal.objects.filter(execution=execution)
    return journal.values_list("kept_until", flat=True).first()


def consequences(execution: Execution) -> list[str]:
    """For a confirmation, from Motion's own records. Raises Refused if it cannot be undone."""
    _require_undoable(execution)
    if earlier := execution.undos.first():
        return [f"Execution {earlier.pk} has undone part of it, and takes up what is left."]
    originals, lines = execution.originals.all(), []
    if pair := execution.pair:
        own = pair.all_links().filter(execution_id=execution.pk)
        new = ~Exists(originals.filter(place=OuterRef("place")))
        made = pair.side_creations.filter(new, execution_id=execution.pk)
        written = own.exclude(action="").filter(new)
        moved = written.filter(place__in=originals.values("heir")).count()
        if created := written.count() - moved + made.exclude(place__in=own.values("place")).count():
            lines.append(f"It deletes {_items(created)} that execution {execution.pk} created.")
        if adopted := own.filter(action="").count():
            lines.append(f"It only unlinks {_items(adopted)} that the target had already.")
    if saved := originals.exclude(pack="").count():
        lines.append(f"It restores {_items(saved)} from before a change, a move or a delete.")
    if lost := originals.filter(pack="").count():
        why = "have expired" if execution.spec.keep_originals else "were not saved"
        lines.append(f"It cannot restore {_items(lost)}: the originals {why}.")
    lines = lines or ["Nothing on the target is still as this execution left it."]
    lines.append("What a person or a later execution has changed since stays, and is reported.")
    if later := ", ".join(map(str, _later(execution))):
        lines.append(f"These have changed the target since, and are best undone first: {later}.")
    if Token.objects.filter(execution_id=execution.pk).exists():
        lines.append("The token goes back, so the next sync brings the same changes again.")
    if execution.job.schedule or execution.job.triggering_jobs.exists():
        lines.append("Schedules that would run the job are paused.")
    return [*lines, f"Execution {execution.pk} can then no longer be resumed or retried."]


def undo(execution: Execution, *, background: bool = False) -> Execution:
    """Launch its undo, or take up the one that was interrupted or left items unsettled."""
    _require_undoable(execution)
    if earlier := execution.undos.first():
        again = operations.retry if earlier.status in Execution.ENDED else operations.resume
        with transaction.atomic():
            earlier = again(earlier, background=background)
            _pause(execution, earlier)
        return earlier
    shared = {name: getattr(execution, name) for name in _SHARED}
    new = Execution(
        type=Type.UNDO, undoes=execution, frozen=_frozen(execution), background=background, **shared
    )
    checking.check(new)
    with transaction.atomic():
        # Locked, so that of two requests the second finds the first's undo.
        locked = Execution.objects.select_for_update().get(pk=execution.pk)
        if locked.undos.exists() or _is_at_work(locked):
            raise Refused(f"Execution {execution.pk} has just been undone or resumed. Look again.")
        Journal.objects.update_or_create(execution=execution, defaults={"undone": True})
        operations.start(new)
        set_status(execution.pk, Status.ABORTED, error=f"Execution {new.pk} undoes it.")
        _pause(execution, new)
    return new


def _frozen(execution: Execution) -> dict[str, object]:
    """All that makes the target see the same transfer. No item passes through, to be traced."""
    kept = {name: execution.frozen.get(name) for name in ("job", "source", "target", "rules")}
    ends = execution.frozen.get("ends", {})
    traced = execution.spec.audit == Job.Audit.TRACE
    return kept | {"ends": ends | {"audit": Job.Audit.AUDIT.value} if traced else ends}


def _pause(undone: Execution, undo: Execution) -> None:
    paused = pause_leading_to(undone.job, f"Execution {undone.pk} was undone.")
    notes = [
        f"The schedule of {job.name} is paused. To go on: motion schedules resume {quote(job.name)}"
        for job in paused
    ]
    undo.notes = list(dict.fromkeys([*undo.notes, *map(escape, notes)]))
    Execution.objects.filter(pk=undo.pk).update(notes=undo.notes)


def _require_undoable(execution: Execution) -> None:
    execution.refresh_from_db()
    if reason := obstacle(execution):
        raise Refused(reason)


def _is_at_work(execution: Execution) -> bool:
    leases.reap()
    queued = execution.status in Execution.ACTIVE and execution.background
    return queued or execution.runners.exists()


def _later(execution: Execution) -> list[int]:
    same = {"target": execution.target_id, "target_pin": execution.target_pin}
    later = Execution.objects.filter(pk__gt=execution.pk, type__in=Execution.CHANGING, **same)
    standing = later.exclude(journal__undone=True).exclude(actions={})
    return list(standing.values_list("pk", flat=True)[:10])


def _items(number: int) -> str:
    return f"{number:,} item{'s' * (number != 1)}"
