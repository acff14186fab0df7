"""Transform and validate job items. Nothing here looks at the target."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from connectors import sql, values
from connectors.errors import ItemError
from connectors.item import Item
from jobs.models import JobItem, Phase
from jobs.run import recording
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links
from jobs.run.reading import fetch
from jobs.run.resolutions import KEPT, attach_resolutions, keeps_target
from jobs.run.rows import Row, Work

if TYPE_CHECKING:
    from jobs.rules.reshaping import Outcome

Status = JobItem.Status
# One that has arrived comes again for a late reference.
_GOING_ON = frozenset(map(str, (*JobItem.WAITING, *JobItem.ARRIVED)))


def transform_batch(run: Run, lease: Lease) -> Work:
    """For an execution that pauses after this phase. Otherwise the next one does it in passing."""
    batch = run.execution.items_between(lease.task.first, lease.task.end)
    validate = lease.task.phase == Phase.VALIDATE
    due = JobItem.UNVALIDATED if validate else JobItem.UNTRANSFORMED
    rows = job_rows.load(batch.filter(status__in=due))
    transform(run, rows, validate=validate)
    recording.record(run, lease, rows)
    return Work.on(rows)


def transform(run: Run, rows: Sequence[Row], *, validate: bool = True) -> list[Row]:
    """Bring the rows that are due as far as `transformed` or `validated`.

    Returns all rows that can go on.
    """
    attach_corrections(run, rows)
    attach_resolutions(run, rows)
    for row in rows:
        if keeps_target(row) and row.resolution and row.resolution.leaves_out:
            row.end(Status.SKIPPED, note=KEPT)
    reached = Status.VALIDATED if validate else Status.TRANSFORMED
    due = []
    for row in rows:
        if row.status not in JobItem.UNVALIDATED:
            continue
        row.status, row.action, row.target_stamp = reached, "", ""
        row.reshape(None)
        if run.job.rules_id and row.route is None and run.book.unmatched != "copy":
            _unmatched(run, row)
        elif run.reshapes or row.correction or row.repair:
            due.append(row)
    if due:
        _reshape_all(run, due, validate)
    return [row for row in rows if row.status in _GOING_ON]


def attach_corrections(run: Run, rows: Sequence[Row]) -> None:
    if run.has_edits:
        by_item = {row.catalog_item: row for row in rows}
        for pks in sql.chunked(by_item):
            for correction in run.edits.filter(catalog_item__in=pks):
                by_item[correction.catalog_item_id].correction = correction


def reshape(run: Run, row: Row, item: Item, *, validate: bool = True) -> "Outcome":
    from jobs.rules.context import Subject

    correction, repair = row.correction, row.repair
    edits = correction.edits if correction else {}
    also = run.script_mark
    if correction and correction.body:
        also += values.fingerprint(correction.body)
    if repair:
        edits |= repair.attributes
        also += values.fingerprint(repair.body) if repair.body else ""
    number = row.catalog_item - run.execution.catalog.base + 1
    subject = Subject(item, number, row.link is not None, run.execution.catalog.scanned_at)
    return run.reshaper.reshape(row.route, subject, edits, validate=validate, also=also)


def fail(row: Row, step: str, faults: dict[str, str]) -> None:
    row.fail(step, ItemError(" ".join(f"{name}: {fault}" for name, fault in faults.items())))
    row.faults = json.dumps(faults)


def _unmatched(run: Run, row: Row) -> None:
    if run.book.unmatched == "fail":
        row.fail("transform", ItemError(f"No route of rule set {run.book.name!r} matches it."))
    else:
        row.end(Status.NOT_MATCHED)


def _reshape_all(run: Run, rows: list[Row], validate: bool) -> None:
    reshaper = run.reshaper
    if reshaper.is_volatile:
        links = Links(run.pair).of(row.catalog_item for row in rows)
        for row in rows:
            row.link = links.get(row.catalog_item)
    scanned = {
        row.pk: row.source for row in rows if reshaper.needs_full_item(row.route, row.source)
    }
    fetch(run, [row for row in rows if row.pk in scanned])
    for row in rows:
        if row.status not in JobItem.WAITING:
            continue
        source = row.source
        try:
            outcome = reshape(run, row, source, validate=validate)
        except ItemError as error:
            row.fail("transform", error)
            continue
        if before := scanned.get(row.pk):
            # From here on, the row holds nothing that may not be stored.
            newer = replace(run.sensitive.hide(source), body=None, attachments=[])
            row.source = newer if row.newer_than_scan else before
        if before or source.deferred:
            outcome.result.partial = True
            reshaper.to_store(outcome, before or source)
        row.reshape(outcome.result)
        if outcome.faults:
            fail(row, outcome.step, outcome.faults)
