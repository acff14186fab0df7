"""What a plan shows: each item's differences, and the whole by category."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace

from audit.errors import did_you_mean
from connectors import sql
from connectors.errors import ItemError, Refused
from jobs.comparing import dependencies, stored
from jobs.comparing.categories import CATEGORIES, count
from jobs.comparing.differences import Differ
from jobs.comparing.stored import DEPENDENCY, PLACE, Difference
from jobs.models import Execution, JobItem
from jobs.models.execution import JobItemQuerySet
from jobs.removing import guard
from jobs.run.completing import complete
from jobs.run.context import Run
from jobs.run.deciding import DIFFERS
from jobs.run.rows import Row, scrubbed
from jobs.undo.packs import room_for_originals

Status = JobItem.Status
SHOWN = (Execution.Status.PLANNED, Execution.Status.HELD)
_READ_AT_ONCE = 100


@dataclass(frozen=True)
class Summary:
    """Numbers of job items. One with a missing dependency is also a create, update or move."""

    creates: int
    updates: int
    moves: int
    deletes: int
    conflicts: int
    adoptions: int
    collisions: int
    missing_dependencies: int
    invalid: int
    held_back: int
    bytes_to_move: int
    bytes_to_save: int
    # Free bytes where originals are kept. None where that storage does not tell.
    room: int | None
    # Why the delete guard would hold it. Empty if it would not.
    hold: str

    @property
    def has_room(self) -> bool:
        return self.room is None or self.bytes_to_save <= self.room


def summary(execution: Execution) -> Summary:
    _require_shown(execution)
    numbers = execution.plan or count(execution)
    return Summary(**numbers, room=room_for_originals(), hold=guard.objection(execution))


def items_in(execution: Execution, category: str) -> JobItemQuerySet:
    """The job items of one of CATEGORIES, in the order that they would be written."""
    _require_shown(execution)
    if category not in CATEGORIES:
        raise Refused(f"A plan has no {category!r}. {did_you_mean(category, CATEGORIES)}")
    return execution.items_between().filter(CATEGORIES[category])


def _require_shown(execution: Execution) -> None:
    if execution.status not in SHOWN:
        raise Refused(
            f"Execution {execution.pk} is {execution.status}, so has no plan to show. "
            "Plan its job again."
        )


def annotate(run: Run, rows: Sequence[Row]) -> None:
    """For rows that have been decided. One that ended before it was placed has no `change`."""
    due = [row for row in rows if row.action]
    lacking = dependencies.missing(run, due)
    for row in due:
        if replaced := row.change.existing or row.change.former:
            row.target_size = replaced.size
    conflicts = [row for row in rows if row.status == Status.CONFLICT and row.step == DIFFERS]
    differ = Differ(run)
    for chunk in sql.chunked(due + conflicts, _READ_AT_ONCE):
        found = _differences(differ, chunk)
        for row in chunk:
            former = row.change.former
            first = [Difference(PLACE, "place", row.target_id, former.id)] if former else []
            first += [Difference(DEPENDENCY, kind, to) for kind, to in lacking.get(row.pk, ())]
            row.differences = stored.dumps(first + found.get(row.pk, []))


def _differences(differ: Differ, rows: Sequence[Row]) -> dict[int, list[Difference]]:
    """It works on copies, so that what cannot be read now changes no decision."""
    run, found, copies = differ.run, {}, {}
    for row in rows:
        if replaced := row.change.existing or row.change.former:
            twin = copies[row.pk] = copy.copy(row)
            twin.status, twin.change = Status.VALIDATED, replace(row.change, existing=replaced)
    for twin in complete(run, list(copies.values())):
        try:
            found[twin.pk] = differ.between(twin, replacing=True)
        except ItemError as error:
            twin.fail("decide", error)
    for row in rows:
        if row.pk in copies and row.pk not in found:
            twin = copies[row.pk]
            fault = scrubbed(run, twin, twin.error or twin.note)
            row.note = f"{row.note} Its differences are not known. {fault}".lstrip()
    if run.script:
        run.script.release()
    return found
