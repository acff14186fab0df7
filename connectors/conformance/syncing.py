"""What syncs, deletions and undo ask of a target: orphans, moves, transactions and originals."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from connectors import values
from connectors.adapter import Target
from connectors.conformance.checks import Checklist
from connectors.conformance.trial import Failure, Trial, expect, succeeded
from connectors.errors import Conflict, Orphaned
from connectors.item import Attachment, Item
from connectors.writing import Change, Written

checks = Checklist(writes=True)


def _delete_all(trial: Trial, target: Target, items: Sequence[Item]) -> None:
    found = [trial.find(target, item) for item in items]
    for item, error in zip(found, target.delete(found), strict=True):
        expect(error is None, f"Deleting {item.id!r} failed: {error}")


def _write_with_cycle(trial: Trial) -> tuple[list[Item], dict[str, Written]]:
    samples, target = trial.samples, trial.begin()
    written = trial.write(target, samples.items)
    cycle = samples.cycle if target.capabilities.cycles else ()
    if changes := [trial.change(target, item) for item in cycle]:
        written |= trial.link(changes, target.write_cycle(changes))
    trial.finish(target)
    return [*samples.items, *cycle], written


# Orphans


@checks.add(unless="snapshots")
def an_item_that_others_need_is_orphaned(trial: Trial) -> None:
    samples = trial.samples
    written = trial.migrate(samples.items)
    with trial.begin() as target:
        for item in samples.items:
            referrers = {
                trial.links[other.id]
                for other in samples.items
                if any(to == item.id for _, to in other.references)
            }
            if referrers and (target.capabilities.references or samples.is_container(item)):
                [result] = target.delete([trial.find(target, item)])
                if not isinstance(result, Orphaned):
                    raise Failure(
                        f"Others refer to {item.id!r}: expected Orphaned, not {result!r}."
                    )
                named = result.referrers and referrers.issuperset(result.referrers)
                expect(named, f"The referrers of {item.id!r} are not {result.referrers}.")
        trial.commit(target)
    trial.expect_holds(samples.items, written)


@checks.add(unless="snapshots")
def items_go_together_with_their_referrers(trial: Trial) -> None:
    items, _ = _write_with_cycle(trial)
    with trial.begin() as target:
        _delete_all(trial, target, items[::-1])
        trial.commit(target)
    left = [item.id for item in trial.added(trial.source())]
    expect(not left, f"These were deleted, but are there: {left}.")


# Moves


def _move(trial: Trial, target: Target) -> Change:
    if trial.samples.moved is None:
        raise Failure("The adapter declares `moves`, so its samples need a `moved` item.")
    former = trial.find(target, trial.samples.original)
    return replace(trial.change(target, trial.samples.moved), former=former)


@checks.add(needs="moves")
def a_move_leaves_nothing_at_the_old_place(trial: Trial) -> None:
    written = trial.migrate(trial.samples.items)
    target = trial.begin()
    if target.capabilities.transactions:
        target.write([_move(trial, target)])
        target.rollback()
        trial.expect_holds(trial.samples.items, written)
    change = _move(trial, target)
    moved = trial.link([change], target.write([change]))
    trial.commit(target)
    trial.expect_committed(target, moved)
    trial.finish(target)
    trial.expect_holds([*trial.samples.others, change.item], written | moved)


@checks.add(needs="moves")
def a_changed_item_is_not_moved(trial: Trial) -> None:
    trial.migrate(trial.samples.items)
    with trial.target() as target:
        stale = _move(trial, target)
    edited = trial.migrate([trial.samples.edited])
    with trial.begin() as target:
        target.write([stale])
        target.commit()
        trial.expect_committed(target, edited)


# Transactions


@checks.add(needs="atomic")
def one_transaction_shows_only_to_its_writer(trial: Trial) -> None:
    samples = trial.samples
    written = trial.migrate(samples.items)
    before, target = trial.stamps(), trial.begin()
    trial.expect_committed(target, trial.write(target, [samples.edited]))
    _delete_all(trial, target, samples.items[::-1])
    ids = list(trial.links.values())
    expect(not (target.find(ids) or target.digest(ids)), "The writer still sees what it deleted.")
    expect(trial.stamps() == before, "Another reader sees a part of the open transaction.")
    target.rollback()
    trial.expect_holds(samples.items, written)


# Originals


def saved_originals(trial: Trial, target: Target, items: Sequence[Item]) -> list[Item]:
    """As they come back from storage."""
    saved = []
    for result in target.originals([trial.find(target, item) for item in items]):
        original = succeeded(result, "Saving an original")
        copy = Item.from_record(values.loads(values.dumps(original.record())))
        copy.body = original.body
        copy.attachments = [Attachment(a.name, list(a.chunks()).copy) for a in original.attachments]
        saved.append(copy)
    return saved


def _expect_restored(
    trial: Trial, originals: Sequence[Item], digests: Mapping[str, object]
) -> dict[str, Written]:
    """Gives the results by the source's ids."""
    with trial.begin() as target:
        found = target.find([item.id for item in originals])
        changes = [
            Change(
                item, item.id, succeeded(found[item.id], "Finding") if item.id in found else None
            )
            for item in originals
        ]
        written = {
            item.id: succeeded(result, f"Restoring {item.id!r}")
            for item, result in zip(originals, target.restore(changes), strict=True)
        }
        trial.commit(target)
        trial.expect_committed(target, written)
        now = target.digest(list(digests))
    renamed = {id for id, result in written.items() if result.id != id}
    expect(target.capabilities.chooses_ids or not renamed, f"These have new ids: {renamed}.")
    # A digest may cover an item's id, and those that it refers to.
    renamed |= {item.id for item in originals if any(to in renamed for _, to in item.references)}
    differing = [id for id in digests if id not in renamed and now.get(id) != digests[id]]
    expect(not differing, f"These did not come back as they were: {differing}.")
    return {id: written[held] for id, held in trial.links.items() if held in written}


@checks.add(unless="snapshots")
def deleted_items_come_back_as_they_were(trial: Trial) -> None:
    items, written = _write_with_cycle(trial)
    with trial.begin() as target:
        originals, digests = (
            saved_originals(trial, target, items),
            target.digest([*trial.links.values()]),
        )
        _delete_all(trial, target, items[::-1])
        trial.commit(target)
    restored = _expect_restored(trial, originals, digests)
    trial.expect_holds(items, {id: replace(w, id=restored[id].id) for id, w in written.items()})


@checks.add(unless="snapshots")
def an_overwritten_item_comes_back_as_it_was(trial: Trial) -> None:
    samples = trial.samples
    written = trial.migrate(samples.items)
    with trial.target() as target:
        originals = saved_originals(trial, target, [samples.original])
        digests = target.digest([*trial.links.values()])
    trial.migrate([samples.edited])
    _expect_restored(trial, originals, digests)
    trial.expect_holds(samples.items, written)


@checks.add(unless="snapshots")
def restoring_over_another_item_is_a_conflict(trial: Trial) -> None:
    samples = trial.samples
    written = trial.migrate(samples.items)
    with trial.target() as target:
        [original] = saved_originals(trial, target, [samples.original])
    written |= trial.migrate([samples.edited])
    with trial.begin() as target:
        [result] = target.restore([Change(original, original.id)])
        result = target.commit().get(original.id, result)
    expect(isinstance(result, Conflict), f"Expected a Conflict, not {result!r}.")
    trial.expect_holds([*samples.others, samples.edited], written)
