import errno
import os

import pytest

from connectors.adapters.filesystem import FilesystemAdapter, staging
from connectors.adapters.filesystem.source import FilesystemSource
from jobs.models import Link, Orphan, Pair
from jobs.run.context import transfer_for
from tests.jobs.conftest import Crash, by_id
from tests.jobs.rulesets import rules
from tests.trees import make_tree, mode, snapshot


@pytest.fixture
def synced(folders, sync):
    make_tree(folders[0], {"a/x": "one", "b/": "", "stays": ""})
    sync()
    return folders


def test_a_moved_file_keeps_its_inode(synced, sync):
    source, target = synced
    inode = (target / "a/x").stat().st_ino
    (source / "a/x").rename(source / "b/y")
    assert sync().actions == {"update": 1}
    assert snapshot(target) == snapshot(source)
    assert (target / "b/y").stat().st_ino == inode
    assert sync().actions == {}


def test_the_files_of_a_renamed_folder_keep_their_inodes(synced, sync):
    source, target = synced
    inode = (target / "a/x").stat().st_ino
    (source / "a").rename(source / "c")
    sync()
    assert snapshot(target) == snapshot(source)
    assert (target / "c/x").stat().st_ino == inode


def test_a_file_that_a_rule_puts_elsewhere_is_moved(synced, sync):
    _, target = synced
    inode = (target / "a/x").stat().st_ino
    sync(rules=rules(path="Concatenate('/new', path)"))
    assert sorted(os.listdir(target)) == ["new"]
    assert (target / "new/a/x").stat().st_ino == inode


def test_a_file_that_moves_out_of_sight_is_not_left_as_open_as_it_was(synced, sync):
    source, target = synced
    (source / "a/x").rename(source / "b/y")
    (source / "b/y").chmod(0o600)
    sync()
    assert snapshot(target) == snapshot(source)
    assert mode(target / "b/y") == 0o600


def test_a_move_to_another_disk_is_a_copy_and_a_delete(synced, sync, monkeypatch):
    source, target = synced
    rename = os.rename

    def within_one_folder(old, new, *, src_dir_fd, dst_dir_fd):
        if src_dir_fd != dst_dir_fd:
            raise OSError(errno.EXDEV, os.strerror(errno.EXDEV))
        rename(old, new, src_dir_fd=src_dir_fd, dst_dir_fd=dst_dir_fd)

    (source / "a/x").rename(source / "b/y")
    with monkeypatch.context() as patch:
        patch.setattr(os, "rename", within_one_folder)
        assert "failed" not in sync().counts
    assert snapshot(target) == snapshot(source)


@pytest.mark.parametrize(
    ("step", "calls", "after"),
    [("move", 1, True), ("commit", 1, False), ("move", 2, True), ("commit", 1, True)],
    ids=["staging", "intended", "renamed", "flushed"],
)
def test_a_move_that_is_killed_is_finished(synced, sync, monkeypatch, step, calls, after):
    source, target = synced
    (source / "a/x").rename(source / "b/y")
    real, left = getattr(staging.Staging, step), iter(range(calls - 1))

    def dying(*arguments):
        if next(left, None) is not None:
            return real(*arguments)
        patch.setattr(staging.Staging, "rollback", lambda self: None)
        if after:
            real(*arguments)
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(staging.Staging, step, dying)
        with pytest.raises(Crash):
            sync()
    Pair.objects.update(unswept=True)
    assert not {"failed", "conflict"} & sync().counts.keys()
    assert snapshot(target) == snapshot(source)
    assert Link.objects.get(target_id="b/y").created


@pytest.mark.parametrize("folds", [False, True])
def test_a_rename_that_changes_only_case_arrives(folders, sync, monkeypatch, folds):
    source, target = folders
    monkeypatch.setattr(FilesystemAdapter, "_folds_names", folds)
    make_tree(source, {"smile": "1", "frown": "2", "stays": ""})
    sync()
    inode = (target / "smile").stat().st_ino
    (source / "smile").rename(source / "Smile")
    (source / "frown").rename(source / "Frown")
    (source / "Frown").chmod(0o600)
    sync()
    assert snapshot(target) == snapshot(source)
    assert (target / "Smile").stat().st_ino == inode
    assert sync().actions == {}


def test_a_file_and_a_folder_take_each_others_place(synced, sync):
    source, target = synced
    (source / "a/x").unlink()
    (source / "a").rmdir()
    (source / "stays").unlink()
    make_tree(source, {"a": "now a file", "stays/inside": "now a folder"})
    sync()
    assert snapshot(target) == snapshot(source)


def test_a_folder_with_somebodys_file_is_orphaned_until_that_goes(synced, sync):
    source, target = synced
    (target / "b/theirs").touch()
    (source / "b").rmdir()
    assert by_id(sync()) == {"b": "orphaned"}
    assert Orphan.objects.get().referrers == ["b/theirs"]
    (target / "b/theirs").unlink()
    assert by_id(sync()) == {"b": "deleted"}


def test_only_its_own_leftovers_go_with_a_folder(folders, sync):
    source, target = folders
    make_tree(source, {"own/": "", "other/": "", "stays": ""})
    for name, mark in {"own": transfer_for(sync()).mark, "other": "0"}.items():
        (target / name / f".motion-{mark}-0123456789ab-0.part").touch()
        (source / name).rmdir()
    assert by_id(sync()) == {"own": "deleted", "other": "orphaned"}


def test_a_mirror_removes_only_what_the_source_could_have_shown(folders, engine, sync, monkeypatch):
    source, target = folders
    patterns = {"include": ["*.txt"], "exclude": ["cache/", "/draft.txt"]}
    engine.connect("source", "filesystem", path=source, **patterns)
    make_tree(source, {"a.txt": ""})
    (source / "linked").symlink_to(source.parent)
    sync(mirror=True)
    unseen = ["a.pdf", "draft.txt", "deep/cache/a.txt", "linked/a.txt", "disk/a.txt"]
    make_tree(target, dict.fromkeys([*unseen, "extra.txt", "deep/draft.txt"], ""))
    os.mkfifo(target / "pipe.txt")
    mounts = lambda self: [str(target / "disk")] * (self.root == target)  # noqa: E731
    monkeypatch.setattr(FilesystemSource, "_mount_points", mounts)
    assert by_id(sync(mirror=True)) == {"extra.txt": "deleted", "deep/draft.txt": "deleted"}


def test_a_mirror_under_rules_spares_what_the_source_excludes(folders, engine, sync):
    source, target = folders
    engine.connect("source", "filesystem", path=source, exclude=["*.tmp"])
    make_tree(source, {"a": "", "b.tmp": ""})
    sync(mirror=True, rules=rules(mode="'600'"))
    (target / "b.tmp").touch()
    assert by_id(sync(mirror=True, rules=rules(mode="'600'"))) == {}
