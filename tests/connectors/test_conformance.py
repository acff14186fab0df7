"""The suite passes a sound adapter, and catches each deliberate fault by the right check."""

import subprocess
import sys
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from itertools import count
from uuid import uuid4

import pytest
from django import forms

from connectors import values
from connectors.adapter import Adapter, Target
from connectors.conformance import CHECKS, Status, Subject, file_samples, run
from connectors.description import Capabilities, Description, Store
from connectors.errors import Away, Conflict, ItemError, Orphaned
from connectors.item import Attachment, Item, Reference
from connectors.settings import SecretField, SettingsForm
from connectors.writing import Written
from tests.connectors.test_document_conformance import FAULTS as DOCUMENT_FAULTS

SAMPLES = file_samples()
STORES = {}


class Memory(Target):
    class Settings(SettingsForm):
        name = forms.CharField()
        password = SecretField()

    capabilities = Capabilities(
        transactions=True,
        parallel_writes=True,
        references=True,
        cycles=True,
        chains=True,
        atomic=True,
        moves=True,
    )

    def __init__(self, *args):
        super().__init__(*args)
        self.items = STORES[self.settings["name"]]
        self.staged = {}

    def check(self):
        return "Memory"

    def describe(self):
        return SAMPLES.description

    def store(self):
        return Store(self.settings["name"])

    def scan(self):
        return (replace(item, attachments=[]) for item in self.items.values())

    def read(self, items):
        return [self.items.get(item.id, ItemError("Gone.")) for item in items]

    def place(self, change):
        return f"#{change.item.id}"

    def find(self, ids):
        held = self.items | self.staged
        return {id: held[id] for id in ids if held.get(id)}

    def compare(self, change):
        return [] if self.convert(change).stamp == change.existing.stamp else ["content"]

    def content(self, attachment):
        return b"".join(attachment.chunks())

    def convert(self, change):
        item, links = change.item, change.links
        contents = {a.name: self.content(a) for a in item.attachments}
        references = [Reference(kind, links[to]) for kind, to in item.references if to in links]
        return replace(
            item,
            id=change.target_id,
            stamp=values.fingerprint([contents, [list(r) for r in references]]),
            references=references,
            attachments=[Attachment(name, lambda c=c: [c]) for name, c in contents.items()],
        )

    def guard(self, id, expected):
        if getattr(self.find([id]).get(id), "stamp", None) != getattr(expected, "stamp", None):
            raise Conflict("It changed.")

    def write_one(self, change):
        try:
            self.guard(change.target_id, change.existing)
            if change.former:
                self.guard(change.former.id, change.former)
            item = self.staged[change.target_id] = self.convert(change)
        except ItemError as error:
            return error
        if change.former:
            self.staged[change.former.id] = None
        unresolved = [r for r in change.item.references if r.to not in change.links]
        return Written(item.id, item.stamp, item.stamp, unresolved)

    def write(self, changes):
        return [self.write_one(change) for change in changes]

    def write_cycle(self, changes):
        before, links = dict(self.staged), {c.item.id: c.target_id for c in changes}
        results = self.write([replace(c, links=c.links | links) for c in changes])
        if errors := [result for result in results if isinstance(result, ItemError)]:
            self.staged = before
            return errors[:1] * len(changes)
        return results

    def delete(self, items):
        staying = self.find(self.items.keys() - {item.id for item in items}).values()
        return [self.delete_one(item, staying) for item in items]

    def delete_one(self, item, staying):
        try:
            self.guard(item.id, item)
        except Conflict as conflict:
            return conflict
        if referrers := [o.id for o in staying if item.id in dict(map(reversed, o.references))]:
            return Orphaned("Others refer to it.", referrers)
        self.staged[item.id] = None
        return None

    def commit(self):
        for id, item in self.staged.items():
            self.items[id] = item
            if item is None:
                del self.items[id]
        self.staged = {}
        return {}

    def rollback(self):
        self.staged = {}


@contextmanager
def scratch():
    name = uuid4().hex
    STORES[name] = {}
    yield {"name": name, "password": "hunter/2"}
    del STORES[name]


FAULTS = []


def caught_by(*names):
    def register(adapter):
        FAULTS.extend((adapter, name) for name in names)
        return adapter

    return register


@caught_by("secrets_are_not_shown")
class ShowsPassword(Memory):
    def store(self):
        return Store("memory://me:hunter%2F2@host")


@caught_by("store_is_stable")
class Wanders(Memory):
    def store(self):
        return Store(uuid4().hex)


@caught_by("description_covers_the_items")
class HidesReferenceTypes(Memory):
    def describe(self):
        return Description(SAMPLES.description.item_types)


@caught_by("description_survives_the_codec")
class DescribesWithTuples(Memory):
    def describe(self):
        return replace(SAMPLES.description, metadata={"version": (1, 2)})


@caught_by("scan_gives_each_item_once")
class ScansTwice(Memory):
    def scan(self):
        return [*super().scan(), *super().scan()]


@caught_by("times_carry_a_zone", "items_come_back_as_written")
class DropsZones(Memory):
    def convert(self, change):
        return replace(super().convert(change), modified=change.item.modified.replace(tzinfo=None))


@caught_by("stamps_are_stable", "write_find_digest_and_scan_agree")
class StampsByCounter(Memory):
    counter = count()

    def scan(self):
        return (replace(item, stamp=str(next(self.counter))) for item in super().scan())


@caught_by("an_update_changes_one_stamp", "compare_names_only_real_differences")
class StampsBySizeAndTime(Memory):
    def convert(self, change):
        return replace(super().convert(change), stamp=f"{change.item.size} {change.item.modified}")


@caught_by("read_needs_no_scan_and_keeps_order")
class ReadsSorted(Memory):
    def read(self, items):
        return super().read(sorted(items, key=lambda item: item.id))


@caught_by("whole_items_leave_nothing_out")
class CallsEverythingWhole(Memory):
    def scan(self):
        return (replace(item, whole=True) for item in super().scan())


@caught_by("attachments_can_be_read_again")
class StreamsOnce(Memory):
    def read(self, items):
        def once(attachment):
            stream = iter([b"first", b"second"])
            return Attachment(attachment.name, lambda: stream)

        return [
            replace(item, attachments=[once(a) for a in item.attachments])
            for item in super().read(items)
        ]


@caught_by("looking_creates_nothing")
class ReviewLeavesProbe(Memory):
    def review(self):
        self.items["probe"] = Item("probe", "file", "probe", "probe")
        return []


@caught_by("looking_changes_nothing")
class ComparesByWriting(Memory):
    def compare(self, change):
        self.items[change.target_id] = self.convert(change)
        return []


@caught_by("items_come_back_as_written")
class KeepsFirstChunk(Memory):
    def content(self, attachment):
        return next(attachment.chunks(), b"")


@caught_by("write_find_digest_and_scan_agree")
class DigestsDifferently(Memory):
    def digest(self, ids):
        return dict.fromkeys(self.find(ids), "other")


@caught_by("every_step_can_be_repeated")
class BeginWipes(Memory):
    def begin(self):
        self.items.clear()


@caught_by("writers_see_each_others_commits")
class CachesListing(Memory):
    listing = None

    def find(self, ids):
        if self.listing is None:
            self.listing = set(self.items)
        return super().find(self.listing.intersection(ids))


@caught_by(
    "creating_over_an_item_is_a_conflict",
    "updating_a_changed_item_is_a_conflict",
    "deleting_a_changed_item_is_a_conflict",
    "restoring_over_another_item_is_a_conflict",
    "a_changed_item_is_not_moved",
)
class Unguarded(Memory):
    def guard(self, id, expected):
        pass


@caught_by(
    "a_failing_attachment_fails_one_item",
    "a_failed_update_keeps_the_old_item",
)
class LeavesPartialItem(Memory):
    def write_one(self, change):
        self.staged[change.target_id] = replace(change.item, id=change.target_id, attachments=[])
        return super().write_one(change)


@caught_by("an_outage_of_the_source_passes_through")
class BlamesTheItemForAnOutage(Memory):
    def content(self, attachment):
        try:
            return super().content(attachment)
        except Away as outage:
            raise ItemError(str(outage)) from None


@caught_by("a_failing_attachment_fails_one_item", "a_failed_item_can_be_written_again")
class SwallowsErrors(Memory):
    def content(self, attachment):
        with suppress(ItemError):
            return super().content(attachment)
        return b""


@caught_by("rollback_leaves_no_trace")
class IgnoresRollback(Memory):
    def rollback(self):
        pass


@caught_by("closing_without_commit_leaves_no_trace")
class CommitsOnClose(Memory):
    def close(self):
        self.commit()


@caught_by("delete_removes_just_the_item")
class PretendsToDelete(Memory):
    def delete(self, items):
        return [None]


@caught_by("items_go_together_with_their_referrers")
class DeletesOneByOne(Memory):
    def delete(self, items):
        return [Memory.delete(self, [item])[0] for item in items]


@caught_by("an_item_that_others_need_is_orphaned")
class NamesNoReferrers(Memory):
    def delete_one(self, item, staying):
        return super().delete_one(item, staying) and Orphaned("Others refer to it.")


@caught_by("a_move_leaves_nothing_at_the_old_place")
class OnlyCopies(Memory):
    def write_one(self, change):
        return super().write_one(replace(change, former=None))


@caught_by("one_transaction_shows_only_to_its_writer")
class CommitsDeletesAtOnce(Memory):
    def delete(self, items):
        errors = super().delete(items)
        self.commit()
        return errors


@caught_by("deleted_items_come_back_as_they_were", "an_overwritten_item_comes_back_as_it_was")
class SavesNoReferences(Memory):
    def originals(self, items):
        return [replace(item, references=[]) for item in self.read(items)]


@caught_by("delete_takes_nothing_else_along")
class Cascades(Memory):
    def delete(self, items):
        self.staged |= {id: None for id in self.items if id.startswith(items[0].id)}
        return [None]


@caught_by("a_cycle_is_written_as_one", "a_cycle_fails_as_one", "a_chain_fails_as_one")
class WritesCyclesPiecemeal(Memory):
    def write_cycle(self, changes):
        return self.write(changes)


@caught_by("a_chain_is_written_in_one_call")
class TakesOnlyCycles(Memory):
    def write_cycle(self, changes):
        if not all(change.item.references for change in changes):
            return [ItemError("That is no cycle.")] * len(changes)
        return super().write_cycle(changes)


@caught_by("references_become_target_ids", "a_late_reference_is_filled_in")
class KeepsSourceIds(Memory):
    def convert(self, change):
        return replace(super().convert(change), references=change.item.references)


@caught_by(
    "only_a_complete_snapshot_becomes_the_default",
    "a_finished_snapshot_stays_as_it_is",
    "a_discarded_snapshot_starts_again",
)
class ClaimsSnapshots(Memory):
    capabilities = Capabilities(snapshots=True)


@caught_by("clues_lead_to_what_a_write_made")
class RecognisesNothing(Memory):
    capabilities = Capabilities(references=True, chooses_ids=True)

    def clues(self, changes):
        return [""] * len(changes)

    def recognise(self, clues):
        return [[] for _ in clues]


@caught_by("answers_and_lists_its_tags")
class Crashes(Memory):
    def check(self):
        raise KeyError("host")


def outcomes(subject, status):
    return {result.check: result.message for result in run(subject) if result.status == status}


def test_a_sound_target_passes_and_skips_only_what_it_does_not_declare():
    subject = Subject(Memory, scratch, SAMPLES)
    assert outcomes(subject, Status.FAILED) == {}
    undeclared = ("snapshots", "chooses_ids", "unique_names", "versions")
    assert set(outcomes(subject, Status.SKIPPED).values()) == {
        *(f"The adapter does not declare `{name}`." for name in undeclared),
        "The adapter's samples have no `lists`.",
    }


@pytest.mark.parametrize(("adapter", "name"), FAULTS)
def test_a_fault_is_caught(adapter, name):
    [check] = [check for check in CHECKS if check.name == name]
    result = check.run(Subject(adapter, scratch, SAMPLES))
    assert result.status == Status.FAILED
    assert result.message


def test_every_check_is_shown_to_fail():
    assert {*DOCUMENT_FAULTS, *(name for _, name in FAULTS)} == {check.name for check in CHECKS}


def test_a_source_is_checked_on_the_items_that_it_holds():
    class Shelf(Adapter):
        def check(self):
            return "Shelf"

        def describe(self):
            return SAMPLES.description

        def store(self):
            return Store("shelf")

        def scan(self):
            return iter(SAMPLES.items)

        def read(self, items):
            held = {item.id: item for item in SAMPLES.items}
            return [held[item.id] for item in items]

    passed = outcomes(Subject(Shelf, lambda: nullcontext({})), Status.PASSED)
    assert set(passed) == {check.name for check in CHECKS if not check.writes}


def test_the_suite_needs_neither_pytest_nor_the_orm():
    code = "import sys, connectors.conformance; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"pytest", "connectors.models"}.intersection(loaded)
