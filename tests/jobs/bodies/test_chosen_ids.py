"""A target that chooses its ids, and shows each write at once."""

from itertools import product

import pytest

from connectors.errors import Retry, Unsure
from jobs import operations
from jobs.models import Clue, Execution, Link
from jobs.run import writer
from jobs.undo.operations import undo
from tests.jobs.conftest import Crash, by_id


@pytest.fixture
def five(sites, monkeypatch):
    monkeypatch.setattr(writer, "_SLICE", 2)
    for slug in "abcde":
        sites[0].add(slug)
    return sites


@pytest.mark.parametrize(
    ("moment", "fault"), [*product(["before", "after"], [Crash, Unsure]), ("before", Retry)]
)
def test_each_item_is_created_once_whatever_happens_to_a_write(engine, five, moment, fault):
    _, new = five
    getattr(new, moment)["d"] = [fault("Lost.")]
    if fault is Crash:
        with pytest.raises(Crash):
            engine.run()
    execution = engine.run()
    assert (execution.counts, execution.actions) == ({"imported": 5}, {"create": 5})
    assert new.slugs() == list("abcde")
    assert Link.objects.filter(created=True, intended=False, stale=False).count() == 5
    assert not Clue.objects.exists()


def test_a_reply_that_is_always_lost_fails_the_item_and_makes_it_once(engine, five):
    _, new = five
    new.after["b"] = [Unsure("Lost.")] * 4
    assert engine.run(retries=3).counts == {"imported": 4, "failed": 1}
    assert engine.run().status == "completed"
    assert new.slugs() == list("abcde")


def test_twins_stay_two_through_a_crash(engine, sites):
    old, new = sites
    for _ in range(3):
        old.add("twin")
    new.after["twin"] = [None, Crash()]
    with pytest.raises(Crash):
        engine.run()
    assert engine.run().counts == {"imported": 3}
    assert new.slugs() == ["twin"] * 3


def test_a_sync_deletes_what_a_crash_left_unrecorded_and_the_source_has_dropped(engine, five):
    old, new = five
    new.after["c"] = [Crash()]
    with pytest.raises(Crash):
        engine.run(type="sync")
    del old.items[old["c"].id]
    for _ in range(2):
        engine.run(type="sync", allow_deletes=9)
    assert new.slugs() == list("abde")


def test_a_plan_after_a_crash_mends_nothing_and_a_run_does(engine, five):
    _, new = five
    new.after["c"] = [Crash()]
    with pytest.raises(Crash):
        engine.run()
    plan = engine.run(name="other", until="check")
    assert list(by_id(plan, "action").values()) == ["", "", "update", "create", "create"]
    assert new.mended == []
    engine.run(name="third")
    assert (len(new.mended), new.slugs()) == (2, list("abcde"))


def test_an_update_whose_reply_was_lost_is_no_conflict(engine, five):
    old, new = five
    engine.run()
    old.edit(old["a"].id, content="new")
    new.after["a"] = [Unsure("Lost.")]
    assert engine.run().actions == {"update": 1}


def test_only_an_identical_item_is_adopted_and_only_once(engine, sites):
    old, new = sites
    for slug in ("same", "same", "other"):
        old.add(slug, "text")
    new.add("same", "text")
    new.add("other", "theirs")
    assert engine.run().counts == {"unchanged": 1, "imported": 2}
    assert new.slugs() == ["other", "other", "same", "same"]
    assert new.items["page:102"].attributes["content"] == "theirs"


def test_a_user_is_adopted_by_name_and_left_as_it_is(engine, sites):
    old, new = sites
    user = old.add("ann", "old", type="user")
    new.add("ann", "theirs", type="user")
    note = by_id(engine.run(until="check"), "note")[user]
    assert note == "Adopted: the target already had user:101, which keeps its own content."
    assert engine.run().counts == {"unchanged": 1}
    old.edit(user, content="newer")
    assert engine.run().counts == {"unchanged": 1}
    assert (new.content("ann"), new.writes) == ("theirs", [])


def test_what_somebody_has_put_into_the_trash_is_a_conflict(engine, five):
    _, new = five
    engine.run()
    trashed = new.get(new["a"].id)
    new.trash[trashed.id] = trashed
    del new.items[trashed.id]
    assert engine.run().counts == {"conflict": 1, "unchanged": 4}
    assert new.slugs() == list("bcde")
    assert engine.run(conflict="overwrite").actions == {"create": 1}


def test_an_undo_removes_what_a_crash_left_unrecorded(engine, five):
    _, new = five
    new.after["c"] = [Crash()]
    with pytest.raises(Crash):
        engine.run()
    operations.abort(Execution.objects.get())
    engine.then(undo, Execution.objects.get())
    assert new.slugs() == []


@pytest.mark.parametrize("fault", [None, Crash(), Unsure("Lost.")])
def test_an_undo_follows_an_item_that_comes_back_under_a_new_id(engine, sites, fault):
    old, new = sites
    post = old.add("post", '[gallery ids="2"]')
    image = old.add("cat", "first", type="image")
    old.add("covered", cover=image)
    engine.run(type="sync")
    old.edit(image, content="second")
    update = engine.run(type="sync")
    before = dict(old.items)
    del old.items[image], old.items[old["covered"].id]
    old.edit(post, content="none")
    deletion = engine.run(type="sync", allow_deletes=9)
    assert new.slugs() == ["post"]

    new.after["cat"] = [fault]
    if isinstance(fault, Crash):
        with pytest.raises(Crash):
            engine.then(undo, deletion)
    assert engine.then(undo, deletion).counts == {"imported": 3}
    assert new.slugs() == ["cat", "covered", "post"]
    assert new.content("post") == f'[gallery ids="{new.number("cat")}"]'
    assert new["covered"].references == [("cover", new["cat"].id)]

    assert engine.then(undo, update).status == "completed"
    assert new.content("cat") == "first"
    old.items = before
    assert engine.run(type="sync", allow_deletes=9).status == "completed"
    assert new.slugs() == ["cat", "covered", "post"]
