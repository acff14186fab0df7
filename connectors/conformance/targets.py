"""What a target must do besides."""

from dataclasses import replace

from connectors.adapter import Target
from connectors.conformance.checks import Checklist
from connectors.conformance.trial import Trial, expect, outcome, scanned
from connectors.errors import Conflict, ItemError, Stop
from connectors.item import Item, Unseen

checks = Checklist(writes=True)


# Looking


@checks.add()
def looking_creates_nothing(trial: Trial) -> None:
    before = _appearance(trial)
    with trial.target() as target:
        target.check()
        target.review()
        for item in trial.samples.items:
            change = trial.change(target, item)
            expect(not change.existing, f"`find` gives {item.id!r} in an empty store.")
            if (id := change.target_id) is not None:
                expect(not target.digest([id]), f"`digest` gives {id!r} in an empty store.")
                expect(target.fold(id) == target.fold(target.fold(id)), "`fold` is not stable.")
    expect(_appearance(trial) == before, "The store changed before `begin`.")


@checks.add()
def looking_changes_nothing(trial: Trial) -> None:
    trial.migrate(trial.samples.items)
    before = _appearance(trial)
    with trial.target() as target:
        target.check()
        target.review()
        target.digest(list(trial.links.values()))
        for item in [*trial.samples.others, trial.samples.edited]:
            if (change := trial.change(target, item)).existing:
                target.compare(change)
    expect(_appearance(trial) == before, "The store changed, though nothing was written.")


def _appearance(trial: Trial) -> list[object]:
    """What can be seen of a store, even one that does not exist."""
    with trial.target() as target:
        seen: list[object] = [target.store().instance]
    try:
        with trial.adapter() as adapter:
            seen.append(adapter.tags())
        with trial.source() as source:
            seen += [source.describe().item_types, trial.stamps()]
    except Stop:
        pass
    return seen


# Writing


@checks.add()
def items_come_back_as_written(trial: Trial) -> None:
    trial.expect_holds(trial.samples.items, trial.migrate(trial.samples.items))


@checks.add()
def write_find_digest_and_scan_agree(trial: Trial) -> None:
    target = trial.begin()
    written = trial.write(target, trial.samples.items)
    trial.commit(target)
    with trial.target(target.transfer) as other:
        trial.expect_committed(other, written)
    trial.finish(target)
    stamps, verifier = trial.stamps(), trial.target(target.transfer)
    digests = verifier.digest(list(trial.links.values()))
    for item in trial.samples.items:
        found = trial.find(verifier, item)
        expect(found.stamp == stamps.get(found.id), f"`find` and `scan` differ on {found.id!r}.")
        expect(digests.get(found.id) == written[item.id].digest, f"`end` altered {found.id!r}.")


@checks.add()
def compare_names_only_real_differences(trial: Trial) -> None:
    target = trial.begin()
    trial.write(target, trial.samples.items)
    trial.commit(target)
    for item in trial.samples.items:
        differences = target.compare(trial.change(target, item))
        expect(not differences, f"{item.id!r} was just written, but differs in {differences}.")
    expect(target.compare(trial.change(target, trial.samples.edited)), "`compare` missed an edit.")


@checks.add()
def an_update_changes_one_stamp(trial: Trial) -> None:
    samples = trial.samples
    first = trial.migrate(samples.items)
    before, store = trial.stamps(), trial.source().store()
    target = trial.begin()
    items = [*samples.others, samples.edited]
    second = first | trial.write(target, items if target.capabilities.snapshots else items[-1:])
    trial.finish(target)
    trial.expect_holds(items, second)
    edited = second[samples.edited.id]
    # A target with versions has gained one.
    changed = [id for id, stamp in trial.stamps().items() if stamp != before.get(id, stamp)]
    expect(changed == [edited.id], f"Editing {edited.id!r} changed the stamps of {changed}.")
    expect(edited.digest != first[samples.edited.id].digest, "An edit left the digest as it was.")
    expect(trial.source().store() == store, "After an update, the store looks like another one.")


@checks.add()
def every_step_can_be_repeated(trial: Trial) -> None:
    samples, transfer = trial.samples, trial.transfer()
    trial.begin(transfer).close()
    with trial.begin(transfer) as target:
        written = trial.write(target, samples.others)
        trial.commit(target)
    with trial.begin(transfer) as resumed:
        resumed.sweep()
        resumed.end([Unseen(samples.original.id, "It failed.")])
    retried = trial.begin(transfer)
    written |= trial.write(retried, [samples.original])
    trial.finish(retried)
    trial.finish(trial.begin(transfer))
    with trial.target(transfer) as target:
        target.end([])
    trial.expect_holds(samples.items, written)


@checks.add(needs="parallel_writes")
def writers_see_each_others_commits(trial: Trial) -> None:
    first = trial.begin()
    second = trial.target(first.transfer)
    trial.change(second, trial.samples.original)
    written = trial.write(first, trial.samples.others)
    trial.commit(first)
    trial.expect_committed(second, written)
    last = trial.write(second, [trial.samples.original])
    trial.commit(second)
    trial.expect_committed(first, last)
    trial.finish(first)
    trial.expect_holds(trial.samples.items, written | last)


# Others' work


@checks.add(unless="snapshots")
def creating_over_an_item_is_a_conflict(trial: Trial) -> None:
    written = trial.migrate(trial.samples.items)
    with trial.begin() as target:
        result = outcome(target, replace(trial.change(target, trial.samples.edited), existing=None))
    expect(isinstance(result, Conflict), f"Expected a Conflict, not {result!r}.")
    trial.expect_holds(trial.samples.items, written)


@checks.add(unless="snapshots")
def updating_a_changed_item_is_a_conflict(trial: Trial) -> None:
    samples = trial.samples
    written = trial.migrate(samples.items)
    with trial.target() as target:
        stale = trial.change(target, samples.original)
    written |= trial.migrate([samples.edited])
    with trial.begin() as target:
        result = outcome(target, stale)
    expect(isinstance(result, Conflict), f"Expected a Conflict, not {result!r}.")
    trial.expect_holds([*samples.others, samples.edited], written)


# Exactly once


@checks.add(needs="chooses_ids")
def clues_lead_to_what_a_write_made(trial: Trial) -> None:
    target = trial.begin()
    for item in trial.samples.items:
        changes = [trial.change(target, item)]
        clues = target.clues(changes)
        if item is trial.samples.original:
            expect(not any(target.recognise(clues)), f"{item.id!r} is recognised before its write.")
        made = trial.link(changes, target.write(changes))[item.id]
        trial.commit(target)
        [found] = target.recognise(clues)
        expect(found and found[0].id == made.id, f"The clue of {item.id!r} does not lead to it.")
        target.mend(clues)
        trial.expect_committed(target, {item.id: made})


# Deleting


def _delete(target: Target, item: Item) -> ItemError | None:
    [result] = target.delete([item])
    return target.commit().get(item.id, result)


@checks.add(unless="snapshots")
def delete_removes_just_the_item(trial: Trial) -> None:
    written = trial.migrate(trial.samples.items)
    with trial.begin() as target:
        item = trial.find(target, trial.samples.original)
        result = _delete(target, item)
        expect(result is None, f"Deleting {item.id!r} failed: {result}")
        expect(not target.find([item.id]), f"`find` still gives the deleted {item.id!r}.")
        expect(not target.digest([item.id]), f"`digest` still gives the deleted {item.id!r}.")
    trial.expect_holds(trial.samples.others, written)
    [gone] = trial.source().read([item])
    expect(isinstance(gone, ItemError), "Reading a deleted item must give an ItemError.")


@checks.add(unless="snapshots")
def deleting_a_changed_item_is_a_conflict(trial: Trial) -> None:
    samples = trial.samples
    written = trial.migrate(samples.items)
    with trial.target() as target:
        stale = trial.find(target, samples.original)
    written |= trial.migrate([samples.edited])
    with trial.begin() as target:
        result = _delete(target, stale)
    expect(isinstance(result, Conflict), f"Expected a Conflict, not {result!r}.")
    trial.expect_holds([*samples.others, samples.edited], written)


@checks.add(unless="snapshots")
def delete_takes_nothing_else_along(trial: Trial) -> None:
    items = trial.samples.items
    written = trial.migrate(items)
    referenced = {to for item in items for _, to in item.references}
    needed = next((item for item in items if item.id in referenced), items[0])
    with trial.begin() as target:
        result = _delete(target, trial.find(target, needed))
    trial.expect_holds([item for item in items if result or item is not needed], written)


# References


@checks.add(needs="cycles")
def a_cycle_is_written_as_one(trial: Trial) -> None:
    samples, target = trial.samples, trial.begin()
    expect(samples.cycle, "The adapter declares `cycles`, so its samples need a `cycle`.")
    written = trial.write(target, samples.items)
    changes = [trial.change(target, item) for item in samples.cycle]
    cycle = trial.link(changes, target.write_cycle(changes))
    trial.commit(target)
    trial.expect_committed(target, cycle)
    if target.capabilities.references:
        for item in samples.cycle:
            _expect_references(trial, target, item)
    trial.finish(target)
    trial.expect_holds([*samples.items, *samples.cycle], written | cycle)


@checks.add(needs="chains")
def a_chain_is_written_in_one_call(trial: Trial) -> None:
    samples, target = trial.samples, trial.begin()
    can = target.capabilities
    expect(can.cycles and can.transactions, "`chains` needs `cycles` and `transactions`.")
    written = trial.write(target, filter(samples.is_container, samples.items))
    changes = [trial.change(target, item) for item in samples.items if item.id not in written]
    written |= trial.link(changes, target.write_cycle(changes))
    trial.commit(target)
    trial.expect_committed(target, {each.item.id: written[each.item.id] for each in changes})
    for change in changes if can.references else ():
        _expect_references(trial, target, change.item)
    trial.finish(target)
    trial.expect_holds(samples.items, written)


@checks.add(needs="references")
def references_become_target_ids(trial: Trial) -> None:
    written = trial.migrate(trial.samples.items)
    target = trial.target()
    for item in trial.samples.items:
        expect(not written[item.id].unresolved, f"{item.id!r} left a known reference unresolved.")
        _expect_references(trial, target, item)


@checks.add(needs="references", given="late")
def a_late_reference_is_filled_in(trial: Trial) -> None:
    assert trial.samples.late is not None
    early, late = trial.samples.late
    unresolved = trial.migrate([*trial.samples.items, early])[early.id].unresolved
    expect({to for _, to in unresolved} == {late.id}, f"{late.id!r} is not reported unresolved.")
    trial.migrate([late])
    expect(not trial.migrate([early])[early.id].unresolved, "The reference is still unresolved.")
    _expect_references(trial, trial.target(), early)


def _expect_references(trial: Trial, target: Target, item: Item) -> None:
    held = {to for _, to in trial.find(target, item).references}
    lost = {trial.links[to] for _, to in item.references} - held
    expect(not lost, f"{item.id!r} lacks its references to {sorted(lost)}.")


# Snapshots


@checks.add(needs="snapshots")
def only_a_complete_snapshot_becomes_the_default(trial: Trial) -> None:
    samples = trial.samples
    written = trial.migrate(samples.items)
    target = trial.begin()
    trial.write(target, samples.others)
    trial.commit(target)
    trial.expect_holds(samples.items, written)
    expect(target.end([Unseen(samples.original.id, "It failed.")]), "`end` made no remark.")
    trial.expect_holds(samples.items, written)
    unseen = [part.id for part in trial.adapter(target.tag).scan() if isinstance(part, Unseen)]
    expect(unseen == [samples.original.id], "What a snapshot lacks must be scanned as Unseen.")


@checks.add(needs="snapshots")
def a_finished_snapshot_stays_as_it_is(trial: Trial) -> None:
    target = trial.begin()
    trial.write(target, trial.samples.items)
    trial.finish(target)
    before = scanned(trial.adapter(target.tag))
    with trial.target(target.transfer) as again:
        [result] = again.delete([trial.find(again, trial.samples.original)])
        expect(isinstance(result, ItemError), "Deleting from a snapshot must give an ItemError.")
    trial.migrate([*trial.samples.others, trial.samples.edited])
    expect(scanned(trial.adapter(target.tag)) == before, "A finished snapshot changed.")


@checks.add(needs="snapshots")
def a_discarded_snapshot_starts_again(trial: Trial) -> None:
    target = trial.begin()
    trial.write(target, trial.samples.items)
    trial.commit(target)
    target.discard()
    target.discard()
    expect(not target.find(list(trial.links.values())), "Discarded items can still be found.")
    target.begin()
    written = trial.write(target, trial.samples.others)
    trial.finish(target)
    trial.expect_holds(trial.samples.others, written)
