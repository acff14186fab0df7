"""The checks for document systems pass a sound one, and each catches a deliberate fault."""

from contextlib import contextmanager, suppress
from dataclasses import replace

import pytest

from connectors.conformance import CHECKS, Status, Subject, run
from connectors.documents.vocabulary import split_version
from connectors.errors import ItemError
from tests.jobs.repositories import OPEN, REPOSITORIES, SAMPLES, Repository, RepositoryAdapter

FAULTS = {}


@contextmanager
def scratch():
    REPOSITORIES["scratch"] = Repository()
    yield {"name": "scratch"}


def caught_by(*names):
    def register(adapter):
        FAULTS.update(dict.fromkeys(names, adapter))
        return adapter

    return register


@caught_by("clues_lead_to_what_a_write_made")
class RecognisesNothing(RepositoryAdapter):
    def recognise(self, clues):
        return [[] for _ in clues]


@caught_by("an_update_adds_a_version", "versions_arrive_in_order")
class ListsNewestFirst(RepositoryAdapter):
    def versions(self, id):
        return super().versions(id)[::-1]


@caught_by("a_delta_adds_just_the_new_versions", "a_taken_name_is_offered_and_not_taken_again")
@caught_by("a_free_name_has_a_place_of_its_own")
class OffersNothing(RepositoryAdapter):
    def place(self, change):
        return None


@caught_by("a_repeated_write_adds_no_version")
class AlwaysAdds(RepositoryAdapter):
    def _write(self, change, acl=None):
        return super()._write(replace(change, target_id=None, existing=None), acl)


@caught_by("deleting_a_version_leaves_the_document")
class DeletesTheNode(RepositoryAdapter):
    def _delete(self, item):
        del self.held.nodes[split_version(item.id)[0]]


@caught_by("a_deleted_document_comes_back_with_its_versions")
class SavesNoOrder(RepositoryAdapter):
    def originals(self, items):
        return [replace(item, references=[]) for item in self.read(items)]


@caught_by("an_undone_delta_leaves_the_document_as_it_was")
class RestoresOnTop(RepositoryAdapter):
    def _restore(self, change):
        return self._write(change)


@caught_by("an_item_gets_its_list_and_follows_it", "an_item_that_is_too_open_differs")
@caught_by("an_item_inherits_nothing_beyond_its_list")
class SetsNoList(RepositoryAdapter):
    def _list(self, change, existing):
        return OPEN


@caught_by("a_copy_that_is_too_open_can_be_restricted")
class OnlySaysThatItRestricts(RepositoryAdapter):
    def restrict(self, changes):
        return ["It is closed."] * len(changes)


@caught_by("a_list_that_rules_drop_still_holds")
class LooksOnlyAtTheRulesResult(RepositoryAdapter):
    def _list(self, change, existing):
        return change.item.attributes.get("acl", OPEN)


@caught_by("a_denial_is_set_or_fails_the_item", "restrictions_that_cannot_be_kept_fail_the_item")
class FallsBackToOpen(RepositoryAdapter):
    def _list(self, change, existing):
        with suppress(ItemError):
            return super()._list(change, existing)
        return OPEN


def test_a_sound_document_system_passes():
    results = list(run(Subject(RepositoryAdapter, scratch, SAMPLES)))
    assert {r.check: r.message for r in results if r.status == Status.FAILED} == {}
    assert {r.status for r in results if r.check in FAULTS} == {Status.PASSED}


@pytest.mark.parametrize("name", FAULTS)
def test_each_check_catches_a_fault(name):
    [check] = [check for check in CHECKS if check.name == name]
    assert check.run(Subject(FAULTS[name], scratch, SAMPLES)).status == Status.FAILED
