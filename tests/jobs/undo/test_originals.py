import errno
import os
import tracemalloc
from datetime import timedelta
from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from django.utils import timezone

from jobs import housekeeping
from jobs.models import Journal, Original
from jobs.undo import operations, packs, retention
from motion.sharing import folder_storage
from tests.jobs.conftest import by_id
from tests.trees import contents, make_tree, mode


@pytest.fixture(autouse=True)
def in_a_folder(settings):
    """With PostgreSQL too, so that the packs can be looked at."""
    settings.STORAGES = settings.STORAGES | {"default": folder_storage(settings.MOTION_HOME)}


def packs_of(execution):
    folder = f"originals/{execution.pk}-{execution.uid.hex[:8]}"
    return list(Path(default_storage.path(folder)).glob("*"))


def test_a_batch_of_originals_is_one_private_encrypted_file(synced, sync):
    make_tree(synced[0], {"a": "edited", "b": "edited", "d/c": "edited"})
    execution = sync()
    assert execution.originals.count() == 3
    stored = packs_of(execution)
    assert len(stored) == execution.items.values("level").distinct().count() < 3
    assert {(mode(pack), mode(pack.parent)) for pack in stored} == {(0o600, 0o700)}
    assert not any(b"three" in p.read_bytes() or b"mtime" in p.read_bytes() for p in stored)


def test_an_original_streams_both_ways(folders, sync, undo):
    source, target = folders
    content = os.urandom(1024) * 24 * 1024
    make_tree(source, {"big": content})
    sync()
    make_tree(source, {"big": "small"})
    tracemalloc.start()
    undo(sync())
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < len(content) / 2
    assert (target / "big").read_bytes() == content


def test_a_pure_move_saves_no_content_and_is_moved_back(folders, sync, undo):
    source, target = folders
    make_tree(source, {"a": "x" * 100_000})
    sync()
    inode = (target / "a").stat().st_ino
    (source / "a").rename(source / "b")
    moved = sync()
    assert sum(pack.stat().st_size for pack in packs_of(moved)) < 2000
    assert by_id(undo(moved)) == {"a": "imported", "b": "not_present"}
    assert contents(target) == {"a": "x" * 100_000}
    assert (target / "a").stat().st_ino == inode


def test_a_moved_file_stays_while_a_stranger_has_its_earlier_place(synced, sync, undo):
    source, target = synced
    (source / "a").rename(source / "z")
    moved = sync()
    before = contents(make_tree(target, {"a": "theirs"}))
    assert by_id(undo(moved)) == {"a": "conflict", "z": "failed_by_reference"}
    assert contents(target) == before


def test_an_item_whose_original_has_no_room_is_left_alone(folders, sync, monkeypatch):
    source, target = folders
    make_tree(source, {"big": "x" * 200, "gone": "x" * 200, "small": "x"})
    sync()
    make_tree(source, {"big": "new", "small": "new"})
    (source / "gone").unlink()
    monkeypatch.setattr(packs, "room_for_originals", lambda: 100)
    execution = sync()
    assert by_id(execution, "step") == {"big": "save", "gone": "save", "small": ""}
    assert contents(target) == {"big": "x" * 200, "gone": "x" * 200, "small": "new"}


def test_a_disk_that_fails_leaves_no_pack_and_the_item_alone(synced, sync, monkeypatch):
    def full(name):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(packs, "_flush", full)
    make_tree(synced[0], {"a": "edited"})
    execution = sync()
    assert "No space left on device" in by_id(execution, "error")["a"]
    assert (packs_of(execution), (synced[1] / "a").read_text()) == ([], "one")


@pytest.mark.parametrize("offset", [0, -20])
def test_a_damaged_original_is_not_restored(synced, sync, undo, offset):
    make_tree(synced[0], {"a": "edited"})
    execution = sync()
    [pack] = packs_of(execution)
    data = bytearray(pack.read_bytes())
    data[offset] ^= 1
    pack.write_bytes(data)
    assert "damaged" in by_id(undo(execution), "error")["a"]
    assert (synced[1] / "a").read_text() == "edited"


def test_without_originals_only_creations_are_undone(synced, sync, undo):
    source, target = synced
    make_tree(source, {"a": "edited", "new": "new"})
    (source / "b").rename(source / "moved")
    execution = sync(keep_originals=0)
    assert packs_of(execution) == []
    assert "It cannot restore 2 items: the originals were not saved." in operations.consequences(
        execution
    )
    assert by_id(undo(execution)) == {
        "a": "failed",
        "b": "failed",
        "moved": "failed_by_reference",
        "new": "deleted",
    }
    assert contents(target) == {"a": "edited", "d": None, "d/c": "three", "moved": "two"}


def test_the_next_run_purges_expired_originals(synced, sync, undo):
    make_tree(synced[0], {"a": "edited"})
    execution = sync(keep_originals=2)
    assert round((operations.kept_until(execution) - timezone.now()) / timedelta(days=1)) == 2
    assert retention.purge_expired() == 0
    Journal.objects.update(kept_until=timezone.now())
    sync()
    assert (packs_of(execution), operations.kept_until(execution)) == ([], None)
    assert "has expired" in by_id(undo(execution), "error")["a"]
    assert (synced[1] / "a").read_text() == "edited"


def test_originals_outlast_their_time_while_an_undo_needs_them(synced, sync):
    make_tree(synced[0], {"a": "edited"})
    operations.undo(sync())
    Journal.objects.update(kept_until=timezone.now())
    assert retention.purge_expired() == 0


def test_originals_are_deleted_with_their_execution(
    synced, sync, django_capture_on_commit_callbacks
):
    make_tree(synced[0], {"a": "edited"})
    execution = sync()
    [pack] = packs_of(execution)
    with django_capture_on_commit_callbacks(execute=True):
        housekeeping.delete_execution(execution)
    assert not pack.parent.exists()
    assert not Original.objects.exists()
