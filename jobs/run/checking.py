"""Between deciding and writing: the faults that show only in the whole set of decisions."""

from collections import Counter
from itertools import groupby
from operator import attrgetter

from django.db.models import Count

from connectors import sql
from connectors.documents.vocabulary import NO_PLACE_FOR_VERSION
from connectors.errors import ItemError
from jobs.models import JobItem, Phase
from jobs.run import recording
from jobs.run import rows as job_rows
from jobs.run.blocking import Blockers
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import Row, Work

Status = JobItem.Status
_MOST_NAMED = 20
_WRITTEN = (Status.IMPORTED, Status.PARTIALLY_IMPORTED)


def check(run: Run, lease: Lease) -> Work:
    errors = 0 if run.target.capabilities.only_offers else _report_collisions(run, lease)
    if not run.target.capabilities.cycles:
        errors += _fail_cycles(run, lease)
    if any(run.execution.counts.get(status) for status in JobItem.UNSETTLED):
        errors += _hold_back_dependents(run, lease)
    return Work(run.execution.total, errors)


def _report_collisions(run: Run, lease: Lease) -> int:
    items = run.execution.items_between().filter(removal="").exclude(place="").order_by()
    shared = items.values("place").annotate(number=Count("pk")).filter(number__gt=1)
    errors = 0
    for places in sql.chunked(list(shared.values_list("place", flat=True))):
        rows = job_rows.load(items.filter(place__in=places).order_by("place", "pk"))
        # What this execution has written stays written.
        unwritten = [row for row in rows if row.status not in _WRITTEN]
        for _, group in groupby(rows, attrgetter("place")):
            rivals = list(group)
            if not run.target.capabilities.versions:
                rivals = _without_versions(rivals)
            names = ", ".join(row.item.id for row in rivals[:_MOST_NAMED])
            for row in rivals if len(rivals) > 1 else ():
                error = (
                    f"These items would land on one place, {row.target_id or row.place}: {names}."
                )
                row.end(Status.CONFLICT, error=error, blocks=True)
        _save(run, lease, unwritten)
        errors += sum(row.blocks for row in unwritten)
    return errors


def _without_versions(rivals: list[Row]) -> list[Row]:
    """Earlier versions give way where rules have put them at their document's place."""
    documents = Counter(row.source.version_of or row.source.id for row in rivals)
    left = []
    for row in rivals:
        if row.source.version_of and documents[row.source.version_of] > 1:
            row.end(Status.SKIPPED, note=NO_PLACE_FOR_VERSION)
        else:
            left.append(row)
    return left


def _fail_cycles(run: Run, lease: Lease) -> int:
    members = run.execution.items_between().filter(cycle__isnull=False, removal="")
    new = members.filter(status=Status.VALIDATED, action=JobItem.Action.CREATE).order_by()
    errors = 0
    for cycles in sql.chunked(list(new.values_list("cycle", flat=True).distinct())):
        due = []
        for _, group in groupby(
            job_rows.load(members.filter(cycle__in=cycles)), attrgetter("cycle")
        ):
            cycle = list(group)
            error = ItemError(
                f"These items require each other, and the target cannot write them at once: "
                f"{_spell_out(run, cycle)}. Mark one of the references weak_on_cycle."
            )
            for row in cycle:
                if row.status == Status.VALIDATED:
                    row.fail("order", error)
                    due.append(row)
        errors += _save(run, lease, due)
    return errors


def _spell_out(run: Run, cycle: list[Row]) -> str:
    ids = {str(row.pk - run.execution.base): row.item.id for row in cycle}
    edges = []
    for row in cycle:
        required = {ids.get(position) for position in row.requires.split()}
        edges += [
            f"{row.item.id} → {to} ({kind})"
            for kind, to in row.item.references
            if kind in run.strong_references and to in required
        ]
    more = f" and {len(edges) - _MOST_NAMED} more" if len(edges) > _MOST_NAMED else ""
    return ", ".join(edges[:_MOST_NAMED]) + more


def _hold_back_dependents(run: Run, lease: Lease) -> int:
    """The write phase would too, but a plan should not promise what cannot happen."""
    errors = 0
    for first, end in run.execution.tasks.filter(phase=Phase.WRITE).values_list("first", "end"):
        rows = job_rows.load(
            run.execution.items_between(first, end).filter(status=Status.VALIDATED)
        )
        blockers = Blockers(run, rows)
        for _, level in groupby(rows, attrgetter("level")):
            blockers.hold_back(list(level))
        errors += _save(run, lease, [row for row in rows if row.blocks])
    return errors


def _save(run: Run, lease: Lease, rows: list[Row]) -> int:
    if rows:
        recording.record(run, lease, rows)
    return len(rows)
