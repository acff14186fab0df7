"""Restoring to a target that chooses ids: exactly once, and with references to the new ids."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from connectors import sql
from connectors.errors import ItemError, Retry
from connectors.item import Item
from connectors.text import escape, unescape
from connectors.writing import Change, Written
from jobs.models import JobItem, Link, Original, Reversal
from jobs.run import clues
from jobs.run.context import Run
from jobs.run.extras import pairs_on_target
from jobs.run.leases import Lease
from jobs.undo import packs, renaming
from jobs.undo.checking import undone_by
from jobs.undo.saving import location_of


def load(original: Original) -> Item:
    """Under the id that it has had last."""
    return replace(packs.load(location_of(original)), id=unescape(original.target_id))


def make_clues(run: Run, changes: dict[int, Change]) -> list[tuple[str, int]]:
    """For `store_clues`, given changes by the id of their reversal."""
    new = {pk: change for pk, change in changes.items() if change.existing is None}
    texts = run.target.clues(list(new.values())) if new else []
    return list(zip(map(escape, texts), new, strict=True))


def store_clues(made: Sequence[tuple[str, int]]) -> None:
    sql.update(Reversal, ["clue"], made)


def follow_clues(run: Run, lease: Lease) -> None:
    """Give what an unrecorded restore has made its original's place."""
    if not (left := list(run.execution.reversals.exclude(clue="").order_by("pk"))):
        return
    there = run.target.find([unescape(each.target_id) for each in left])
    absent = [each for each in left if unescape(each.target_id) not in there]
    found = clues.recognised(run, [each.clue for each in absent]) if absent else []
    run.target.mend([unescape(each.clue) for each in left])
    originals = undone_by(run.execution).originals
    with sql.flushing(always=True), lease.holding():
        for reversal, item in zip(absent, found, strict=True):
            if item:
                original = load(originals.get(place=reversal.place))
                renaming.rename(run, original, Written(item.id, "", item.stamp))
        run.execution.reversals.exclude(clue="").update(clue="")


def repoint(run: Run, lease: Lease) -> None:
    """Restore again what refers to an item that got its new id only afterwards."""
    originals = undone_by(run.execution).originals.exclude(pack="")
    restored = run.execution.items.filter(status=JobItem.Status.IMPORTED)
    for chunk in sql.chunked(list(restored.values_list("place", "pk", "target_stamp")), 100):
        rows = {place: (pk, stamp) for place, pk, stamp in chunk}
        changes = []
        for original in originals.filter(place__in=rows):
            with suppress(ItemError):
                changes.append(Change(item := load(original), item.id))
        changed = renaming.bring_up_to_date(run, changes)
        changes = [change for change, due in zip(changes, changed, strict=True) if due]
        found = run.target.find([change.item.id for change in changes]) if changes else {}
        for change in changes:
            existing, (pk, stamp) = found.get(change.item.id), rows[run.place_of(change.item.id)]
            if isinstance(existing, Item) and existing.stamp == stamp:
                _restore_again(run, lease, replace(change, existing=existing), pk)


def _restore_again(run: Run, lease: Lease, change: Change, job_item: int) -> None:
    [result] = run.target.restore([change])
    result = run.target.commit().get(change.item.id, result)
    if isinstance(result, Retry):
        raise result
    item = JobItem.objects.filter(pk=job_item)
    with lease.holding():
        if isinstance(result, ItemError):
            error = f"It is restored, and still refers to an item's former id. {result}"
            item.update(status=JobItem.Status.PARTIALLY_IMPORTED, error=escape(error))
            run.execution.recount()
        elif change.existing:
            now = {"target_stamp": result.stamp, "digest": result.digest}
            item.update(**now)
            links = Link.objects.filter(
                pair__in=pairs_on_target(run), place=run.place_of(result.id)
            )
            links.filter(target_stamp=change.existing.stamp).update(**now)
