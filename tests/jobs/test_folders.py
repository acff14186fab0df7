"""The filesystem adapter, through the engine."""

import errno
import hashlib
import json
import os
import shutil
import struct
import tracemalloc
from types import SimpleNamespace

import pytest
from django.core.management import call_command

from audit.errors import Refused
from connectors.adapters.filesystem import FilesystemAdapter, staging
from connectors.adapters.filesystem import source as reading
from jobs import operations
from jobs.models import Execution, Link, SideCreation
from tests.jobs.conftest import Crash, by_id
from tests.jobs.rulesets import rules
from tests.trees import make_tree, mode, snapshot, traces

NAMES = [
    os.fsdecode(b"caf\xe9"),
    "café",
    "cafe\u0301",
    "a\nb",
    " -x ",
    "a\\b",
    "\ufffddce9",
    "n" * 255,
]


def test_a_tree_arrives_identical_whatever_its_names(engine, folders):
    source, target = folders
    make_tree(source, {f"{name}/{name}": name.encode(errors="replace") for name in NAMES})
    make_tree(source, {"empty": "", "hollow/": "", "locked/file": "x", "run.sh": "#!"})
    (source / "run.sh").chmod(0o4750)
    (source / "locked").chmod(0o555)
    os.utime(source / "empty", ns=(0, -123_456_789))
    assert engine.run().status == "completed"
    assert snapshot(target) == snapshot(source)
    before = traces(target)
    assert engine.run().actions == {}
    assert traces(target) == before


def test_a_path_longer_than_the_system_allows_in_one_call_arrives(engine, folders):
    def descend(root, make):
        descriptor = os.open(root, os.O_RDONLY)
        for _ in range(100):
            if make:
                os.mkdir("d" * 60, dir_fd=descriptor)
            outer, descriptor = descriptor, os.open("d" * 60, os.O_RDONLY, dir_fd=descriptor)
            os.close(outer)
        os.close(descriptor)

    descend(folders[0], make=True)
    assert engine.run().counts == {"imported": 100}
    descend(folders[1], make=False)


def test_links_stay_links_and_are_never_followed(engine, folders, tmp_path):
    source, target = folders
    make_tree(tmp_path / "outside", {"secret": "s"})
    for name, leads_to in {"out": "../outside", "broken": "nowhere", "loop": "loop"}.items():
        (source / name).symlink_to(leads_to)
    assert set(by_id(engine.run(), "type").values()) == {"symlink"}
    assert snapshot(target) == snapshot(source)


def test_a_link_on_the_target_does_not_lead_a_write_outside(engine, folders, tmp_path):
    source, target = folders
    make_tree(source, {"docs/a": "a"})
    outside = make_tree(tmp_path / "outside", {})
    target.mkdir()
    (target / "docs").symlink_to(outside)
    execution = engine.run(conflict="overwrite", mark_failed_by_reference=False)
    assert by_id(execution) == {"docs": "conflict", "docs/a": "failed"}
    assert snapshot(outside) == {}


@pytest.mark.parametrize("path", ["/../escaped", "/a/../../escaped", "//escaped", "/a\0b", None])
def test_no_item_path_leads_outside_the_root(engine, tmp_path, path):
    engine.connect("target", "filesystem", path=tmp_path / "target")
    engine.source.put("A")
    engine.source.items["A"].path = path
    assert by_id(engine.run(), "step") == {"A": "decide"}
    assert list(snapshot(tmp_path)) == ["target"]


def test_names_that_the_target_folds_together_are_reported(engine, folders, monkeypatch):
    monkeypatch.setattr(FilesystemAdapter, "_folds_names", True)
    make_tree(folders[0], dict.fromkeys(["Smile.jpg", "smile.jpg", "café", "cafe\u0301", "ok"], ""))
    assert engine.run().counts == {"conflict": 4, "imported": 1}


def test_a_pipe_is_skipped_with_a_word(engine, folders):
    os.mkfifo(folders[0] / "pipe")
    execution = engine.run()
    assert (execution.status, execution.counts) == ("completed", {"skipped": 1})
    assert "pipes" in by_id(execution, "note")["pipe"]


@pytest.mark.parametrize(
    ("patterns", "expected"),
    [
        ({"include": ["*.pdf"]}, {"a.pdf", "x", "x/y", "x/y/b.pdf", "tmp", "tmp/d.pdf"}),
        ({"include": ["*.pdf"], "exclude": ["tmp/", "/a.pdf"]}, {"x", "x/y", "x/y/b.pdf"}),
        ({"include": ["x/y"]}, {"x", "x/y", "x/y/b.pdf"}),
        ({"exclude": ["*.pdf", "z"]}, {"x", "x/y", "x/c.txt", "tmp"}),
    ],
)
def test_patterns_choose_what_is_scanned(engine, folders, patterns, expected):
    source, target = folders
    make_tree(source, dict.fromkeys(["a.pdf", "x/y/b.pdf", "x/c.txt", "tmp/d.pdf", "z/e.txt"], ""))
    engine.connect("source", "filesystem", path=source, **patterns)
    engine.run()
    assert set(snapshot(target)) == expected


@pytest.mark.parametrize("inner", ["source", "source/sub/new", "alias/new", "."])
def test_a_source_and_a_target_that_overlap_are_refused(engine, folders, tmp_path, inner):
    (tmp_path / "alias").symlink_to("source")
    engine.connect("target", "filesystem", path=tmp_path / inner)
    with pytest.raises(Refused, match="overlaps"):
        engine.run()


def test_an_edit_that_keeps_size_and_time_is_moved(engine, folders):
    source, target = folders
    file = make_tree(source, {"sub/a": "one", "sub/b": "b"}) / "sub/a"
    engine.run()
    times = file.stat()
    file.write_text("two")
    os.utime(file, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert engine.run().actions == {"update": 1}
    assert snapshot(target) == snapshot(source)


def test_an_edit_on_the_target_that_keeps_size_and_time_is_a_conflict(engine, folders):
    source, target = folders
    make_tree(source, {"a": "one"})
    engine.run()
    times = (target / "a").stat()
    (target / "a").write_text("two")
    os.utime(target / "a", ns=(times.st_atime_ns, times.st_mtime_ns))
    assert by_id(engine.run()) == {"a": "conflict"}


def test_a_file_that_changes_while_it_is_read_is_read_again(engine, folders, monkeypatch):
    source, target = folders
    make_tree(source, {"a": "old"})
    edits = [lambda: (source / "a").write_text("newer")]
    monkeypatch.setattr(reading, "_outwait_clock_tick", lambda status: edits and edits.pop()())
    execution = engine.run()
    assert (target / "a").read_text() == "newer"
    checksums = json.loads(by_id(execution, "checksums")["a"])
    assert checksums == {"content": hashlib.sha256(b"newer").hexdigest()}
    assert engine.run().actions == {}


@pytest.mark.pitfall("Full disk")
def test_a_full_disk_fails_one_file_leaves_no_part_and_is_tried_again(engine, folders, monkeypatch):
    source, target = folders
    make_tree(source, {str(number): str(number) for number in range(5)})
    write_all = staging.write_all

    def filling(descriptor, chunks):
        content = list(chunks)
        write_all(descriptor, iter(content))
        if content == [b"2"]:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as patch:
        patch.setattr(staging, "write_all", filling)
        with pytest.raises(SystemExit, match=r"^1$"):
            call_command("run", engine.job().name)
    assert "No space left" in by_id(Execution.objects.get(), "error")["2"]
    assert set(snapshot(target)) == set("0134")
    assert engine.run().actions == {"create": 1}


def test_a_file_that_has_gone_since_the_scan_is_one_named_failure(engine, folders):
    make_tree(folders[0], {"a": "a", "b": "b"})
    computed = engine.run(until=operations.COMPUTE_ONLY)
    (folders[0] / "a").unlink()
    assert by_id(engine.then(operations.resume, computed), "step") == {"a": "read", "b": ""}


@pytest.mark.pitfall("Memory")
def test_memory_does_not_grow_with_a_file(engine, folders):
    with open(folders[0] / "large", "wb") as file:
        file.truncate(100 * 2**20 + 1)
    tracemalloc.start()
    try:
        assert engine.run(read_back=True).counts == {"imported": 1}
        assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
    finally:
        tracemalloc.stop()


def test_a_private_root_is_made_private(engine, folders):
    make_tree(folders[0], {"a": "a"}).chmod(0o700)
    engine.run()
    assert mode(folders[1]) == 0o700
    assert snapshot(folders[1]) == snapshot(folders[0])


@pytest.mark.parametrize(("permissions", "expected"), [("source", 0o600), ("target", 0o644)])
def test_a_file_is_not_exposed_by_leaving_its_private_folder(
    engine, folders, permissions, expected
):
    source, target = folders
    make_tree(source, {"private/a": "a"})
    (source / "private").chmod(0o700)
    engine.run(root_ids=["private/a"], expand_strong=False, permissions=permissions)
    assert mode(target / "private/a") == expected


def test_a_folder_that_is_more_open_on_the_target_is_reported_and_its_files_are_safe(
    engine, folders
):
    source, target = folders
    make_tree(source, {"private/a": "a"})
    (source / "private").chmod(0o700)
    make_tree(target, {"private/": ""})
    assert by_id(engine.run()) == {"private": "conflict", "private/a": "imported"}
    assert (mode(target / "private"), mode(target / "private/a")) == (0o755, 0o600)


def test_closing_a_folder_at_the_source_closes_it_on_the_target(engine, folders):
    source, target = folders
    make_tree(source, {"a/b/c": "c"})
    engine.run()
    (source / "a").chmod(0o700)
    assert engine.run().status == "completed"
    assert snapshot(target) == snapshot(source)
    assert engine.run().actions == {}


def test_rights_meant_for_an_owner_and_group_that_cannot_be_kept_are_dropped(
    engine, folders, monkeypatch
):
    def refuse(*arguments):
        raise PermissionError

    make_tree(folders[0], {"tool": ""})
    (folders[0] / "tool").chmod(0o6774)
    describe = reading.items.item_from

    def owned_by_others(*arguments):
        item = describe(*arguments)
        item.attributes |= {"uid": 54321, "gid": 54321}
        return item

    monkeypatch.setattr(reading.items, "item_from", owned_by_others)
    monkeypatch.setattr(os, "fchown", refuse)
    assert "744, not 6774" in by_id(engine.run(), "note")["tool"]
    assert mode(folders[1] / "tool") == 0o744


def acl(user):
    """Owner rw, the named user r, group and others nothing."""
    entries = [(1, 6, -1), (2, 4, user), (4, 0, -1), (16, 4, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def test_a_rule_reads_extended_attributes_though_the_scan_does_not(engine, folders):
    source, target = folders
    make_tree(source, {"a": "tagged", "b": "plain"})
    try:
        os.setxattr(source / "a", "user.tag", b"red")
    except (AttributeError, OSError):
        pytest.skip("This file system has no extended attributes.")
    engine.run(rules=rules(name="If(IsNull(xattrs), 'plain', 'tagged')"))
    assert {path.name: path.read_text() for path in target.iterdir()} == {
        "tagged": "tagged",
        "plain": "plain",
    }


def test_access_lists_are_kept_and_none_is_inherited_from_the_target(engine, folders):
    source, target = folders
    make_tree(source, {"listed": "", "plain": ""})
    target.mkdir()
    try:
        os.setxattr(source / "listed", "system.posix_acl_access", acl(1234))
        os.setxattr(source / "listed", "user.tag", b"\xff")
        os.setxattr(target, "system.posix_acl_default", acl(4321))
    except (AttributeError, OSError):
        pytest.skip("This file system has no access lists.")
    engine.run()
    assert os.getxattr(target / "listed", "system.posix_acl_access") == acl(1234)
    assert os.getxattr(target / "listed", "user.tag") == b"\xff"
    assert "system.posix_acl_access" not in os.listxattr(target / "plain")


def test_a_folder_made_for_a_file_is_recorded_and_later_counts_as_created(engine, folders):
    source, target = folders
    make_tree(source, {"a/b": "b"})
    engine.run(root_ids=["a/b"], expand_strong=False)
    assert SideCreation.objects.get().target_id == "a"
    engine.run(root_ids=[])
    assert Link.objects.get(target_id="a").created
    assert snapshot(target) == snapshot(source)


def test_a_crash_leaves_no_staged_file_and_its_folders_still_count_as_created(
    engine, folders, monkeypatch
):
    source, target = folders
    make_tree(source, {"a/b": "b"})

    def crash(self):
        self.files, self.made_folders = [], []
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(staging.Staging, "commit", crash)
        with pytest.raises(Crash):
            engine.run()
    assert [name for name in snapshot(target) if name.endswith(".part")]
    assert engine.run().actions == {"create": 2}
    assert snapshot(target) == snapshot(source)


@pytest.mark.parametrize("origin", ["crash", "another program"])
def test_a_file_found_on_the_target_is_flushed_before_it_is_linked(
    engine, folders, monkeypatch, origin
):
    source, target = folders
    make_tree(source, {"a": "a"})

    def crash_once_renamed(descriptor):
        if (target / "a").exists():
            raise Crash

    if origin == "crash":
        monkeypatch.setattr(staging, "_libc", SimpleNamespace(syncfs=crash_once_renamed))
        with pytest.raises(Crash):
            engine.run()
    else:
        shutil.copytree(source, target, dirs_exist_ok=True)
    confirmed, at_flush = Link.objects.filter(intended=False), []
    libc = SimpleNamespace(syncfs=lambda descriptor: at_flush.append(confirmed.count()))
    monkeypatch.setattr(staging, "_libc", libc)
    assert engine.run().status == "completed"
    assert at_flush[:1] == [0]
    assert confirmed.count() == 1


def test_a_tree_survives_an_archive_that_has_been_moved(engine, folders, tmp_path):
    source, target = folders
    make_tree(source, {f"sub/{name}": "x" for name in NAMES} | {"hollow/": ""})
    (source / "link").symlink_to("sub")
    engine.connect("archive", "offline", path=tmp_path / "archive")
    exported = engine.run(name="export", target="archive")
    assert engine.then(operations.verify, exported).counts == {"equal": exported.total}
    engine.connect("archive", "offline", path=(tmp_path / "archive").rename(tmp_path / "moved"))
    engine.run(source="archive")
    assert snapshot(target) == snapshot(source)

    (source / "sub" / NAMES[0]).write_text("edited")
    assert engine.run(name="export", target="archive").actions == {"create": exported.total}
    assert engine.run(source="archive").actions == {"update": 1}
    assert snapshot(target) == snapshot(source)


def test_a_snapshot_that_lacks_an_item_becomes_latest_only_after_a_retry(engine, folders, tmp_path):
    source, target = folders
    make_tree(source, {"a": "a", "b": "b"})
    engine.connect("archive", "offline", path=tmp_path / "archive")
    computed = engine.run(name="export", target="archive", until=operations.COMPUTE_ONLY)
    (source / "a").rename(tmp_path / "a")
    exported = engine.then(operations.resume, computed)
    with pytest.raises(Refused):
        engine.run(source="archive")
    (tmp_path / "a").rename(source / "a")
    assert engine.then(operations.retry, exported).closing_notes == []
    engine.run(source="archive")
    assert snapshot(target) == snapshot(source)


def test_an_adopted_folder_is_never_opened_up(engine, folders):
    source, target = folders
    make_tree(source, {"shared/a": "a"})
    (make_tree(target, {"shared/theirs": ""}) / "shared").chmod(0o700)
    engine.run()
    (source / "shared").chmod(0o775)
    assert engine.run().status == "completed"
    assert mode(target / "shared") == 0o700


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can give files to any group.")
@pytest.mark.parametrize(("existing", "expected"), [(False, 0o644), (True, 0o600)])
def test_a_root_for_one_group_does_not_open_to_another(engine, folders, existing, expected):
    source, target = folders
    make_tree(source, {"a": "a"}).chmod(0o750)
    os.chown(source, -1, 4242)
    if existing:
        target.mkdir(0o750)
    engine.run()
    assert (mode(target / "a"), target.stat().st_gid == 4242) == (expected, not existing)


@pytest.mark.skipif(os.geteuid() != 0, reason="Only root can give files to any group.")
def test_a_file_that_another_group_can_read_is_not_adopted(engine, folders):
    for group, folder in enumerate(folders, 4242):
        (make_tree(folder, {"a": "a"}) / "a").chmod(0o640)
        os.chown(folder / "a", -1, group)
    assert "group (4243, not 4242)" in by_id(engine.run(), "error")["a"]


def test_an_access_list_is_followed_at_the_source_and_missed_on_the_target(engine, folders):
    source, target = folders
    make_tree(source, {"sub/": ""})
    engine.run()
    try:
        os.setxattr(source / "sub", "system.posix_acl_access", acl(1234))
    except (AttributeError, OSError):
        pytest.skip("This file system has no access lists.")
    written = engine.run()
    assert os.getxattr(target / "sub", "system.posix_acl_access") == acl(1234)
    os.removexattr(target / "sub", "system.posix_acl_access")
    assert engine.then(operations.verify, written).counts == {"different": 1}
    assert engine.run().counts == {"conflict": 1}
