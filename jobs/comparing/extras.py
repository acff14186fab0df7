"""The last step of a comparison: list what only the target has."""

from django.db.models import F

from connectors import sql
from connectors.models import CatalogItem
from jobs.comparing.hiding import unmarked_on_target
from jobs.models import JobItem
from jobs.removing import listing
from jobs.run import extras, recording
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import Work

Status, Removal = JobItem.Status, JobItem.Removal


def list_extras(run: Run, lease: Lease) -> Work:
    execution = run.execution
    if execution.sample or "handed_on" in execution.frozen:
        # Its items stand for no part of the target, so all others there would look extra.
        return Work()
    listed = execution.items_between().filter(removal=Removal.OWN)
    with lease.holding():
        # From before a crash or a retry.
        sql.delete(listed)
        execution.recount()
    if not (catalog := extras.target_catalog(run)):
        return Work()
    if unmarked := unmarked_on_target(run):
        run.note(
            "Items that only the target has are not listed, since its catalog would hold sensitive "
            f"values. Add to `sensitive` of connector {catalog.connector.name!r}: "
            f"{', '.join(unmarked)}."
        )
        return Work()
    extras.scan_target(run)
    with catalog.locked():
        listing.add(run, lease, catalog, extras.extras(run, catalog, _claimed(run)), Removal.OWN)
    with lease.holding():
        execution.recount()
    work = _record(run, lease)
    unplaced = execution.items.filter(status=Status.FAILED, place="")
    if work.items and (execution.unseen or unplaced.exists()):
        run.note("Some extras may be copies of items that could not be read or placed.")
    return work


def _claimed(run: Run) -> extras.Places:
    """A link claims its place only while its source item lives. What is left of others is extra."""
    pair, items = run.pair, run.execution.items_between()
    living = run.execution.catalog.all_items().exclude(state=CatalogItem.State.DELETED)
    links = pair.all_links().filter(pk__in=living.values(link=F("pk") + pair.link_offset))
    return extras.Places(links, items.exclude(place=""))


def _record(run: Run, lease: Lease) -> Work:
    total, execution = Work(), run.execution
    first = execution.items_between().filter(removal=Removal.OWN).values_list("pk").first()
    for start in range(first[0] - execution.base, execution.total, 1000) if first else ():
        rows = job_rows.load(execution.items_between(start, start + 1000))
        for row in rows:
            row.target_id, row.place = row.source.id, run.place_of(row.source.id)
            row.end(Status.EXTRA, error="Only the target has it.")
        recording.record(run, lease, rows)
        total += Work.on(rows)
    return total
