import os
import shutil

from jobs.models import Hold, Link, SideCreation, SyncState
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set
from tests.trees import contents, make_tree, snapshot, traces


def state(root):
    """All but the times of folders, which move with their contents."""
    return {
        name: (mode, data is not None and time, data)
        for name, (mode, time, data) in snapshot(root).items()
    }


def into(folder):
    attributes = {"path": f"Concatenate('/{folder}/', name)"}
    return rule_set(route(when="objecttypename = 'file'", attributes=attributes), unmatched="skip")


def test_what_was_created_goes_and_what_was_adopted_is_only_unlinked(engine, folders, undo):
    source, target = folders
    make_tree(source, {"d/e/new": "new", "same": "same"})
    target.mkdir()
    shutil.copy2(source / "same", target)
    before, execution = traces(target), engine.run()
    assert not execution.originals.exists()
    assert not execution.former_links.exists()

    undoing = undo(execution)
    assert (undoing.status, undoing.counts) == ("completed", {"deleted": 3, "skipped": 1})
    assert traces(target) == before
    assert not Link.objects.exists()


def test_a_sync_is_taken_back_and_the_next_brings_its_changes_again(synced, sync, undo):
    source, target = synced
    before, token = state(target), SyncState.objects.get().token
    make_tree(source, {"a": "edited", "new/f": "new"})
    (source / "a").chmod(0o600)
    (source / "b").rename(source / "new/b")
    shutil.rmtree(source / "d")
    changed = sync()

    undoing = undo(changed)
    assert (undoing.status, undoing.actions) == (
        "completed",
        {"create": 2, "update": 2, "delete": 2},
    )
    assert state(target) == before
    assert SyncState.objects.get().token == token
    stamps = {link.target_id: link.target_stamp for link in Link.objects.all()}
    assert all(stamps[id].startswith(f"{inode}:") for id, (inode, _) in traces(target).items())
    assert Hold.objects.count() == len(stamps) == 4

    again = sync()
    assert (again.status, again.actions) == ("completed", changed.actions)
    assert snapshot(target) == snapshot(source)


def test_executions_are_undone_one_after_the_other_all_the_way_back(folders, sync, undo):
    source, target = folders
    target.mkdir()

    def to_folder():
        (source / "a").rename(source / "z")
        make_tree(source, {"a/inner": "inner"})

    def to_file():
        shutil.rmtree(source / "a")
        (source / "z").rename(source / "a")

    def chain():
        (source / "b").rename(source / "c")
        (source / "a").rename(source / "b")

    history = []
    for change in (
        lambda: make_tree(source, {"a": "one", "b": "two"}),
        lambda: make_tree(source, {"a": "edited"}),
        *(to_folder, to_file, chain),
    ):
        change()
        history.append((state(target), sync()))
    for before, execution in reversed(history):
        assert undo(execution).status == "completed"
        assert state(target) == before
    assert not Link.objects.exists()


def test_what_a_person_has_changed_since_stays_and_is_reported(synced, sync, undo):
    source, target = synced
    make_tree(source, {"a": "edited", "d/c": "edited", "new": "new", "fine": "new"})
    (source / "b").unlink()
    changed = sync()
    make_tree(target, {"a": "theirs", "b": "theirs", "new": "theirs"})
    (target / "d/c").unlink()
    # A backup tool changes no content.
    os.chmod(target / "fine", (target / "fine").stat().st_mode)

    undoing = undo(changed)
    assert by_id(undoing) == dict.fromkeys(["a", "b", "new", "d/c"], "conflict") | {
        "fine": "deleted"
    }
    assert contents(target) == {"a": "theirs", "b": "theirs", "d": None, "new": "theirs"}


def test_what_a_later_execution_changed_waits_until_that_is_undone(synced, sync, undo):
    source, target = synced
    make_tree(source, {"a": "second", "b": "second"})
    second = sync()
    make_tree(source, {"a": "third"})
    third = sync()

    undoing = undo(second)
    assert by_id(undoing) == {"a": "conflict", "b": "imported"}
    assert f"Execution {third.pk} has changed it" in by_id(undoing, "error")["a"]
    assert (target / "a").read_text() == "third"

    undo(third)
    again = undo(second)
    assert (again, again.status) == (undoing, "completed")
    assert (target / "a").read_text() == "one"


def test_a_created_folder_with_a_strangers_file_is_orphaned(engine, folders, undo):
    source, target = folders
    make_tree(source, {"d/ours": "ours"})
    execution = engine.run()
    make_tree(target, {"d/theirs": "theirs"})
    assert by_id(undo(execution)) == {"d/ours": "deleted", "d": "orphaned"}
    assert contents(target) == {"d": None, "d/theirs": "theirs"}


def test_folders_made_on_the_side_go_and_come_back(folders, sync, undo):
    source, target = folders
    make_tree(source, {"a": "one"})
    first = sync(rules=into("x/y"))
    (target / "x/y").chmod(0o750)
    before = state(target)
    second = sync(rules=into("z"))
    assert list(contents(target)) == ["z", "z/a"]

    assert undo(second).status == "completed"
    assert state(target) == before
    assert undo(first).counts == {"deleted": 3}
    assert (contents(target), SideCreation.objects.count()) == ({}, 0)


def test_a_strangers_file_comes_back_and_is_a_conflict_again(engine, folders, undo):
    source, target = folders
    make_tree(source, {"a": "ours"})
    before = state(make_tree(target, {"a": "theirs"}))
    undo(engine.run(conflict="overwrite"))
    assert state(target) == before
    assert engine.run(conflict="protect").counts == {"conflict": 1}


def test_a_mirrors_extras_and_the_edits_that_it_repaired_come_back(synced, sync, undo):
    _, target = synced
    before = state(make_tree(target, {"a": "theirs", "extra/file": "extra"}))
    mirrored = sync(mirror=True)
    assert mirrored.actions == {"update": 1, "delete": 2}
    assert undo(mirrored).status == "completed"
    assert state(target) == before


def test_a_deletion_comes_back_with_its_links(engine, synced, sync, undo):
    _, target = synced
    before = snapshot(target)
    deletion = engine.run(name="delete", type="deletion", roots="name IN ('d', 'c')")
    assert undo(deletion).actions == {"create": 2}
    assert snapshot(target) == before
    assert sync().actions == {}


def test_a_deletion_from_the_target_itself_comes_back_with_others_links(engine, synced, sync, undo):
    source, target = synced
    before = state(target)
    deletion = engine.run(name="delete", type="deletion", source="target", roots="name = 'a'")
    assert undo(deletion).actions == {"create": 1}
    assert state(target) == before
    (source / "a").unlink()
    assert sync().actions == {"delete": 1}


def test_an_undo_does_not_need_the_source(synced, sync, undo):
    source, target = synced
    before = state(target)
    make_tree(source, {os.fsdecode(b"odd\xff"): "new", "a": "edited"})
    changed = sync()
    shutil.rmtree(source)
    assert undo(changed).status == "completed"
    assert state(target) == before


def test_a_swap_of_a_file_and_a_folder_is_taken_back_across_batches(
    synced, sync, undo, monkeypatch
):
    source, target = synced
    before = state(target)
    (source / "a").rename(source / "aside")
    (source / "d").rename(source / "a")
    (source / "aside").rename(source / "d")
    changed = sync()
    monkeypatch.setattr("jobs.run.batches.MOST_ITEMS", 1)
    assert undo(changed).status == "completed"
    assert state(target) == before
