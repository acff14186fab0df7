"""A copy does not stay more open than its source just because its item was not written."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from django.db.models import Exists, OuterRef, Q

from connectors import sql, values
from connectors.documents import narrowing
from connectors.errors import ItemError
from connectors.item import Item
from connectors.models import CatalogRevision
from connectors.text import escape, unescape
from connectors.writing import Change
from jobs.models import JobItem, Link
from jobs.rules.reshaped import MARKED
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.intents import JournaledLinks
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.rows import Row
from jobs.undo import journal

Status = JobItem.Status
_UNWRITTEN = (*JobItem.UNSETTLED, Status.NOT_MATCHED, Status.EXCLUDED, Status.SKIPPED)


def restrict_copies(run: Run, lease: Lease) -> None:
    if not run.transfer.keep_permissions:
        return
    made = Link.objects.exclude(target_stamp="")
    link = made.filter(pk=OuterRef("catalog_item") + run.pair.link_offset)
    outdated = Exists(link.filter(revision__lt=OuterRef("revision")))
    # The intent of an update that the target has refused already names the new revision.
    refused = Exists(link.filter(intended=True)) & Q(step="write")
    unwritten = run.execution.items.filter(outdated | refused, status__in=_UNWRITTEN, removal="")
    for pks in sql.chunked(list(unwritten.values_list("pk", flat=True))):
        rows, links = job_rows.load(JobItem.objects.filter(pk__in=pks)), JournaledLinks(run)
        if too_open := _too_open(run, _narrowed_at_source(run, links, rows)):
            outcomes = _restrict(run, lease, links, too_open)
            _report(run, lease, [(r, outcomes.get(r.pk, narrowing.STILL_OPEN)) for r in too_open])


def _narrowed_at_source(run: Run, links: Links, rows: Sequence[Row]) -> list[Row]:
    """Where rules have failed, the target's names may be unknown, so that all would be shut out."""
    linked = links.of(row.catalog_item for row in rows if not row.source.version_of)
    written = [link.revision for link in linked.values()]
    earlier = dict(sql.fetch(CatalogRevision, ("id", "data"), "id", written))
    narrowed = []
    for row in rows:
        row.link = linked.get(row.catalog_item)
        if row.link and row.link.revision >= row.revision:
            if narrowing.may_have_narrowed(row.item, row.source, run.description):
                narrowed.append(row)
        elif row.link and (data := earlier.get(row.link.revision)):
            before = Item.from_record(values.loads(data))
            if narrowing.has_narrowed(before, row.source, run.description):
                narrowed.append(row)
    return narrowed


def _too_open(run: Run, rows: Sequence[Row]) -> list[Row]:
    ids = [unescape(_link(row).target_id) for row in rows]
    found, held = run.target.find(ids) if ids else {}, []
    for row, id in zip(rows, ids, strict=True):
        if isinstance(existing := found.get(id), Item):
            row.change = Change(row.item, id, existing, unshaped=row.source if row.result else None)
            row.target_id, row.place = id, _link(row).place
            held.append(row)
    return [row for row in held if _may_be_too_open(run, row)]


def _may_be_too_open(run: Run, row: Row) -> bool:
    try:
        return run.target.is_too_open(row.change)
    except ItemError:
        return True


def _restrict(run: Run, lease: Lease, links: Links, rows: Sequence[Row]) -> dict[int, str]:
    """It counts as an update that was begun: the next run completes it, an undo reverts it."""
    rows = [row for row in rows if row.status != Status.CONFLICT and _is_unedited(run, row)]
    replaced = [journal.Replaced(row, _existing(row)) for row in rows]
    unsaved = journal.keep_originals(run, lease, replaced) if rows else {}
    if not (rows := [row for row in rows if row.pk not in unsaved]):
        return {}
    with sql.flushing(always=True), lease.holding():
        links.store([_intent(run, _link(row)) for row in rows])
    outcomes = run.target.restrict([row.change for row in rows])
    return {row.pk: outcome for row, outcome in zip(rows, outcomes, strict=True)}


def _is_unedited(run: Run, row: Row) -> bool:
    link, existing = _link(row), _existing(row)
    if existing.stamp == link.target_stamp or (link.intended and run.target.wrote_last(existing)):
        return True
    if not isinstance(digest := run.target.digest([existing.id]).get(existing.id), str):
        return False
    if digest == link.digest:
        link.target_stamp, link.intended = existing.stamp, False
        return True
    before = link.digest_before
    return link.intended and (digest == before or run.target.same_but_for_access(before, digest))


def _intent(run: Run, link: LinkState) -> LinkState:
    before = link.digest_before if link.intended else link.digest
    own = link.execution_id == run.execution.pk and link.action
    update = replace(link, execution_id=run.execution.pk, action=own or JobItem.Action.UPDATE.value)
    # The copy is then like no state of its source, though the same rules have shaped it.
    stamp = "".join(link.source_stamp.partition(MARKED)[1:])
    return replace(update, intended=True, digest="", digest_before=before, source_stamp=stamp)


def _report(run: Run, lease: Lease, outcomes: Sequence[tuple[Row, str]]) -> None:
    stored = sql.fetch(JobItem, ("id", "error", "note"), "id", (row.pk for row, _ in outcomes))
    texts, told = {pk: {"error": error, "note": note} for pk, error, note in stored}, []
    for row, outcome in outcomes:
        own, field = texts[row.pk], "error" if row.status in JobItem.UNSETTLED else "note"
        # A resumed execution may have said it already.
        if (said := escape(job_rows.scrubbed(run, row, outcome))) not in own[field]:
            own[field] = f"{own[field]} {said}".strip()
            told.append((own["error"], own["note"], row.pk))
            run.log.write(logging.WARNING, f"{row.item.id}: {said}")
    with lease.holding():
        sql.update(JobItem, ["error", "note"], told)


def _link(row: Row) -> LinkState:
    assert row.link is not None
    return row.link


def _existing(row: Row) -> Item:
    assert row.change.existing is not None
    return row.change.existing
