"""What a target must do when a write fails or is given up."""

from collections.abc import Iterator
from dataclasses import replace

from connectors.conformance.checks import Checklist
from connectors.conformance.trial import Trial, expect, outcome
from connectors.errors import Away, ItemError, Retry
from connectors.item import Attachment, Item
from connectors.writing import Written

checks = Checklist(writes=True)


def _breaking(item: Item, error: ItemError | Away) -> Item:
    """A copy whose last attachment, given one if need be, breaks off after its first chunk."""

    def source() -> Iterator[bytes]:
        yield b"x"
        raise error

    name = item.attachments[-1].name if item.attachments else "content"
    return replace(item, attachments=[*item.attachments[:-1], Attachment(name, source)])


def _expect_failed(result: Written | ItemError, sample: Item, kind: type[ItemError]) -> bool:
    """Whether the item failed. A target that holds no attachments may say so instead."""
    if isinstance(result, Written) and not sample.attachments:
        expect(result.altered or result.note, "An attachment was dropped without a word.")
        return False
    expected = kind if sample.attachments else ItemError
    expect(isinstance(result, expected), f"Expected {expected.__name__}, not {result!r}.")
    return True


@checks.add()
def a_failing_attachment_fails_one_item(trial: Trial) -> None:
    samples, target = trial.samples, trial.begin()
    *earlier, neighbour = samples.others
    if any(to == neighbour.id for _, to in samples.original.references):
        earlier, beside = samples.others, []
    else:
        beside = [neighbour]
    written = trial.write(target, earlier)
    broken = _breaking(samples.original, ItemError("The source lost these bytes."))
    changes = [trial.change(target, item) for item in [broken, *beside]]
    result, *rest = target.write(changes)
    written |= trial.link(changes[1:], rest)
    trial.finish(target)
    if _expect_failed(result, samples.original, ItemError):
        trial.expect_holds(samples.others, written)


@checks.add()
def a_failed_item_can_be_written_again(trial: Trial) -> None:
    samples, target = trial.samples, trial.begin()
    written = trial.write(target, samples.others)
    broken = _breaking(samples.original, Retry("It changed while it was read."))
    [result] = target.write([trial.change(target, broken)])
    if _expect_failed(result, samples.original, Retry):
        written |= trial.write(target, [samples.original])
        trial.finish(target)
        trial.expect_holds(samples.items, written)


@checks.add(unless="snapshots")
def a_failed_update_keeps_the_old_item(trial: Trial) -> None:
    samples = trial.samples
    written = trial.migrate(samples.items)
    with trial.begin() as target:
        broken = _breaking(samples.edited, ItemError("The source lost these bytes."))
        result = outcome(target, trial.change(target, broken))
    if _expect_failed(result, samples.edited, ItemError):
        trial.expect_holds(samples.items, written)


@checks.add()
def an_outage_of_the_source_passes_through(trial: Trial) -> None:
    samples, target = trial.samples, trial.begin()
    written = trial.write(target, samples.others)
    trial.commit(target)
    broken = _breaking(samples.original, Away("The source has gone away."))
    try:
        [result] = target.write([trial.change(target, broken)])
    except Away:
        target.close()
    else:
        expect(not samples.original.attachments, f"`write` must raise Away, not give {result!r}.")
        return
    resumed = trial.begin(target.transfer)
    written |= trial.write(resumed, [samples.original])
    trial.finish(resumed)
    trial.expect_holds(samples.items, written)


@checks.add(needs="transactions")
def rollback_leaves_no_trace(trial: Trial) -> None:
    target = trial.begin()
    written = trial.write(target, trial.samples.others)
    trial.commit(target)
    trial.write(target, [trial.samples.original])
    target.rollback()
    del trial.links[trial.samples.original.id]
    trial.finish(target)
    trial.expect_holds(trial.samples.others, written)


@checks.add(needs="transactions")
def closing_without_commit_leaves_no_trace(trial: Trial) -> None:
    with trial.begin() as target:
        trial.write(target, trial.samples.items)
    resumed = trial.begin(target.transfer)
    found = resumed.find(list(trial.links.values()))
    expect(not found, f"These were never committed, but are there: {list(found)}.")
    trial.links.clear()
    trial.finish(resumed)
    trial.expect_holds([], {})


@checks.add(needs="cycles")
def a_cycle_fails_as_one(trial: Trial) -> None:
    samples, target = trial.samples, trial.begin()
    expect(samples.cycle, "The adapter declares `cycles`, so its samples need a `cycle`.")
    written = trial.write(target, samples.items)
    *sound, last = samples.cycle
    cycle = [*sound, _breaking(last, ItemError("The source lost these bytes."))]
    results = target.write_cycle([trial.change(target, item) for item in cycle])
    trial.finish(target)
    if _expect_failed(results[-1], last, ItemError):
        expect(all(isinstance(r, ItemError) for r in results), "Part of a cycle was written.")
        trial.expect_holds(samples.items, written)


@checks.add(needs="chains")
def a_chain_fails_as_one(trial: Trial) -> None:
    """The engine then writes its items level by level, in the same transaction."""
    samples, target = trial.samples, trial.begin()
    written = trial.write(target, filter(samples.is_container, samples.items))
    *sound, last = (item for item in samples.items if item.id not in written)
    chain = [*sound, _breaking(last, ItemError("The source lost these bytes."))]
    results = target.write_cycle([trial.change(target, item) for item in chain])
    trial.finish(target)
    if _expect_failed(results[-1], last, ItemError):
        expect(all(isinstance(r, ItemError) for r in results), "Part of a chain was written.")
        trial.expect_holds(filter(samples.is_container, samples.items), written)
