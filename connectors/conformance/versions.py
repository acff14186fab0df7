"""What a target with `versions` must do. The checks take the steps that the engine takes."""

from collections.abc import Sequence
from dataclasses import replace

from connectors.adapter import Target
from connectors.conformance.checks import Checklist
from connectors.conformance.syncing import saved_originals
from connectors.conformance.trial import Trial, attachment_checksums, expect, succeeded
from connectors.documents.vocabulary import CONTENT
from connectors.item import Item
from connectors.writing import Change, Written

checks = Checklist(writes=True)


def _history(trial: Trial, length: int | None = None) -> list[Item]:
    """The sample document as its source gave it when it had this many versions."""
    chain = trial.samples.versions
    expect(len(chain) >= 4, "The adapter declares `versions`, so its samples need four `versions`.")
    *earlier, newest = chain[:length]
    return [*earlier, replace(newest, id=chain[-1].id, version_of=None)]


def _bring(trial: Trial, history: Sequence[Item]) -> dict[str, Written]:
    """Run an execution that adopts or writes the new versions, and writes the document."""
    target, written = trial.begin(), dict[str, Written]()
    if not trial.links:
        needed = {to for item in history for _, to in item.references}
        trial.write(target, [item for item in trial.samples.items if item.id in needed])
    for item in history:
        if item.version_of and item.id in trial.links:
            continue
        change = trial.change(target, item)
        if change.existing and item.id not in trial.links:
            differences = target.compare(change)
            expect(not differences, f"`place` offers {item.id!r} what differs in {differences}.")
            expect(item.version_of, "`place` offers the document a node that lacks its version.")
            trial.links[item.id] = change.existing.id
        else:
            written |= trial.link([change], target.write([change]))
            trial.commit(target)
    trial.finish(target)
    return written


def _contents(items: Sequence[Item]) -> list[str | None]:
    return [attachment_checksums(item).get(CONTENT) for item in items]


def _expect_history(trial: Trial, history: Sequence[Item]) -> None:
    with trial.target() as target:
        held = target.versions(trial.links[history[-1].id])
        expect(len(held) == len(history), f"It has {len(held)} versions, not {len(history)}.")
        expect(_contents(held) == _contents(history), "Its versions have other content or order.")
        for item in history:
            change = trial.change(target, item)
            expect(change.existing, f"`find` does not give {item.id!r} as {change.target_id!r}.")
            differences = target.compare(change)
            expect(not differences, f"{item.id!r} has arrived, but differs in {differences}.")


def _delete(trial: Trial, target: Target, items: Sequence[Item]) -> None:
    """Newest first. A version may have gone with its document."""
    for item in reversed(items):
        id = trial.links[item.id]
        if found := target.find([id]).get(id):
            [error] = target.delete([succeeded(found, f"Finding {id!r}")])
            expect(error is None, f"Deleting {id!r} failed: {error}")
            trial.commit(target)


@checks.add(needs="versions")
def an_update_adds_a_version(trial: Trial) -> None:
    samples = trial.samples
    id = trial.migrate(samples.items)[samples.edited.id].id
    trial.migrate([samples.edited])
    versions = trial.target().versions(id)
    expect(len(versions) == 2, f"After one update, {id!r} has {len(versions)} versions.")
    expect(
        _contents(versions) == _contents([samples.original, samples.edited]),
        f"The versions of {id!r} have other content or order.",
    )


@checks.add(needs="versions")
def versions_arrive_in_order(trial: Trial) -> None:
    history = _history(trial)
    written = _bring(trial, history)
    expect(len({w.id for w in written.values()}) == len(history), "Two versions share an id.")
    _expect_history(trial, history)
    # What was recorded for a version must still hold now that others have followed it.
    trial.expect_committed(trial.target(), written)


@checks.add(needs="versions")
def a_delta_adds_just_the_new_versions(trial: Trial) -> None:
    """One to a document that had no earlier version, and then two."""
    for length in (1, 2, 4):
        _bring(trial, history := _history(trial, length))
        _expect_history(trial, history)


@checks.add(needs="versions")
def a_repeated_write_adds_no_version(trial: Trial) -> None:
    history = _history(trial, 3)
    _bring(trial, history[:1])
    target = trial.begin()
    for item in history:
        if item.id not in trial.links:
            changes = [trial.change(target, item)]
            clues = target.clues(changes) if target.capabilities.chooses_ids else []
            made = trial.link(changes, target.write(changes))[item.id]
            trial.commit(target)
            for found in target.recognise(clues) if clues else ():
                expect(found and found[0].id == made.id, f"The clue of {item.id!r} misleads.")
        trial.write(target, [item])
        trial.commit(target)
    _expect_history(trial, history)


@checks.add(needs="versions")
def deleting_a_version_leaves_the_document(trial: Trial) -> None:
    _bring(trial, history := _history(trial, 3))
    with trial.begin() as target:
        [refusal] = target.delete([trial.find(target, history[0])])
        trial.commit(target)
        held = target.versions(trial.find(target, history[-1]).id)
        left = history if refusal else history[1:]
        expect(_contents(held) == _contents(left), "Deleting a version took others along.")


@checks.add(needs="versions")
def a_deleted_document_comes_back_with_its_versions(trial: Trial) -> None:
    _bring(trial, history := _history(trial, 3))
    target, renamed = trial.begin(), dict[str, str]()
    originals = saved_originals(trial, target, history)
    _delete(trial, target, history)
    left = target.find([item.id for item in originals])
    expect(not left, f"These were deleted, but are there: {list(left)}.")
    for item, original in zip(history, originals, strict=True):
        references = [
            each._replace(to=renamed.get(each.to, each.to)) for each in original.references
        ]
        [result] = target.restore([Change(replace(original, references=references), original.id)])
        trial.commit(target)
        restored = succeeded(result, f"Restoring {original.id!r}")
        renamed[original.id] = trial.links[item.id] = restored.id
    _expect_history(trial, history)


@checks.add(needs="versions")
def an_undone_delta_leaves_the_document_as_it_was(trial: Trial) -> None:
    _bring(trial, before := _history(trial, 2))
    with trial.target() as target:
        [original] = saved_originals(trial, target, before[-1:])
    _bring(trial, after := _history(trial, 4))
    target = trial.begin()
    [result] = target.restore([Change(original, original.id, trial.find(target, after[-1]))])
    restored = succeeded(result, "Restoring the document")
    trial.commit(target)
    held = _contents(target.versions(restored.id))
    expect(held[-1:] == _contents(before[-1:]), "The document does not have its former content.")
    told = restored.altered or restored.note
    expect(told or held == _contents(before), "Versions are left over without a word.")
