import errno
import os
from dataclasses import replace
from types import SimpleNamespace

import pytest

from connectors.adapters.sftp import transfers
from connectors.adapters.sftp.backend import SftpBackend
from connectors.adapters.sftp.packets import BLOCK_SIZE, string
from connectors.adapters.storage import reading, tree
from connectors.errors import Retry
from connectors.item import CHUNK_SIZE, Unseen
from jobs.undo.operations import undo
from tests.connectors.adapters.sftp.conftest import opened
from tests.connectors.adapters.storage.suite import LONG_AGO, old_tree
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set
from tests.servers.openssh import OpenSsh
from tests.trees import contents, make_tree, mode, snapshot

UP, DOWN = {"source": "local", "target": "server"}, {"source": "server", "target": "local"}


def held(root):
    return {name: content for name, (_, _, content) in snapshot(root).items()}


def with_modes(root, modes):
    make_tree(root, dict.fromkeys(modes, "x"))
    for name, bits in modes.items():
        (root / name).chmod(bits)


def test_an_upload_keeps_links_times_and_modes_and_opens_nothing(engine, ends):
    local, root = ends
    modes = {"open": 0o755, "own": 0o600, "team": 0o660, "shut/a": 0o644, "shut/": 0o750}
    with_modes(local, modes | {os.fsdecode(b"caf\xe9"): 0o644})
    (local / "link").symlink_to("open")
    os.utime(local / "shut", (LONG_AGO, LONG_AGO))
    execution = engine.run(**UP)
    assert execution.status == "completed"
    assert held(root) == held(local)
    assert [mode(root / name) for name in modes] == [0o755, 0o600, 0o600, 0o644, 0o700]
    assert (root / "shut").stat().st_mtime == LONG_AGO
    assert by_id(execution, "note")["team"] == "Its mode is 600, not 660."
    assert any("Owners and groups are not kept" in note for note in execution.notes)


def test_a_download_gives_nothing_to_this_machines_users(engine, ends, openssh):
    local, root = ends
    modes = {"open": 0o644, "own": 0o600, "team": 0o640, "shut/a": 0o644, "shut/": 0o750}
    with_modes(root, modes)
    (root / "link").symlink_to("open")
    root.chmod(0o755)
    openssh.hand_over(root)
    assert engine.run(**DOWN).status == "completed"
    assert held(local) == held(root)
    assert [mode(local / name) for name in modes] == [0o644, 0o600, 0o600, 0o644, 0o700]
    assert {path.lstat().st_uid for path in [local, *local.rglob("*")]} == {os.getuid()}


def test_nothing_goes_through_a_link_and_an_open_copy_is_not_adopted(engine, ends, openssh):
    local, root = ends
    with_modes(local, {"d/a": 0o644, "own": 0o600, "same": 0o644})
    with_modes(root, {"own": 0o644, "same": 0o644})
    (root / "d").symlink_to(outside := openssh.new_folder())
    root.chmod(0o755)
    execution = engine.run(**UP)
    assert contents(outside) == {}
    assert "mode (644 is more open than 600)" in by_id(execution, "error")["own"]
    assert by_id(execution)["same"] == "unchanged"


def test_names_that_a_server_takes_for_one_are_both_reported(engine, ends, openssh):
    local, root = ends
    make_tree(local, {"Smile.jpg": "1", "smile.jpg": "2", "other": "3"})
    engine.connect("server", "sftp", **openssh.settings(root, ignores_case=True))
    plan = engine.run(until="check", **UP)
    assert by_id(plan) == {"Smile.jpg": "conflict", "smile.jpg": "conflict", "other": "validated"}


def test_what_cannot_be_listed_or_read_is_not_deleted(engine, ends, openssh):
    local, root = ends
    openssh.hand_over(make_tree(root, {"d/a": "a", "b": "b"}))
    engine.run(type="sync", **DOWN)
    for name in ("d", "b"):
        (root / name).chmod(0)
    try:
        with opened(openssh.settings(root)) as source:
            unseen = [each for each in source.scan() if isinstance(each, Unseen)]
        execution = engine.run(type="sync", allow_deletes=10, **DOWN)
    finally:
        (root / "d").chmod(0o755)
        (local / "d").chmod(0o755)
    assert unseen == [Unseen("d/", "Cannot list /d: Permission denied.", prefix=True)]
    assert by_id(execution, "error")["b"].startswith("Cannot read /b: Permission denied.")
    assert contents(local) == {"b": "b", "d": None, "d/a": "a"}


def test_patterns_and_a_metadata_table_work_as_for_a_folder(openssh, root, tmp_path):
    make_tree(root, {"d/A.pdf": "a", "d/b.txt": "b", "e/c.txt": "c", "old/f.pdf": "f"})
    (tmp_path / "index.csv").write_text(f"path,title,size\n{root}/d/a.pdf,Report,large\n")
    table = {"path": str(tmp_path / "index.csv")}
    with opened(openssh.settings(root, include="*.pdf", exclude="old/", metadata=table)) as source:
        folder, file = source.read(list(source.scan()))
        assert [source.could_see(id) for id in ("d/new.pdf", "old/f.pdf")] == [True, False]
    assert (folder.id, file.path, file.references) == ("d", "/d/A.pdf", [("parent", "d")])
    shown = ("title", "metadata_size", "size", "extension")
    assert [file.attributes[name] for name in shown] == ["Report", "large", 1, "pdf"]


@pytest.mark.parametrize("detect", ["content", "time"])
def test_a_file_that_changes_while_it_is_read_is_read_again(openssh, root, detect):
    old_tree(root, {"a": "old"})
    with opened(openssh.settings(root, detect=detect)) as source:
        [item] = source.read(list(source.scan()))
        make_tree(root, {"a": "new"})
        os.utime(root / "a", (LONG_AGO, LONG_AGO + (detect == "time")))
        with pytest.raises(Retry, match="/a kept changing"):
            list(item.attachments[0].chunks())
        [again] = source.read([item])
        assert list(again.attachments[0].chunks()) == [b"new"]
        assert [each.stamp for each in source.scan()] == [again.stamp] != [item.stamp]


def test_by_time_a_scan_reads_nothing_and_a_read_outwaits_the_tick(openssh, root, monkeypatch):
    old_tree(root, {"a": "one"})
    clock = SimpleNamespace(
        time_ns=lambda: LONG_AGO * 10**9, sleep=lambda seconds: old_tree(root, {"a": "two"})
    )
    monkeypatch.setattr(reading, "time", clock)
    with opened(openssh.settings(root, detect="time")) as source:
        with monkeypatch.context() as patch:
            patch.delattr(transfers, "download")
            [item] = source.read(list(source.scan()))
        assert list(item.attachments[0].chunks()) == [b"two"]


def test_many_names_cost_one_listing_unless_the_folder_is_far_larger(openssh, root, monkeypatch):
    make_tree(root, {f"d/{number}": "" for number in range(12)})
    ids, asked = [f"d/{number}" for number in range(9, 15)], []
    with opened(openssh.settings(root)) as target:
        stat = target.backend.stat
        monkeypatch.setattr(target.backend, "stat", lambda id: asked.append(id) or stat(id))
        assert (list(target.find(ids)), asked) == (ids[:3], ["", "d"])
        monkeypatch.setattr(tree, "_ENTRIES_PER_NAME", 1)
        assert list(target.find(ids)) == ids[:3]
        assert set(asked) >= set(ids[3:])


def test_a_file_comes_whole_from_a_server_that_gives_less_than_asked(openssh, root, monkeypatch):
    data = os.urandom(2 * CHUNK_SIZE + 5)
    make_tree(root, {"a": data})
    # OpenSSH gives 255 KB at most.
    monkeypatch.setattr(transfers, "BLOCK_SIZE", CHUNK_SIZE)
    with opened(openssh.settings(root)) as source:
        entry = source.backend.stat("a")
        for size in (entry.size, None):
            assert b"".join(source.backend.stream(replace(entry, size=size))) == data


def test_a_server_without_extensions_or_attributes_still_takes_files(engine, tmp_path):
    local = old_tree(tmp_path / "local", {"a": "one"})
    engine.connect("local", "filesystem", path=local)
    with OpenSsh("-P posix-rename,fsync,statvfs,setstat,fsetstat") as server:
        engine.connect("server", "sftp", **server.settings(root := server.new_folder()))
        first = engine.run(**UP)
        assert by_id(first, "error") == {"a": "The target did not keep its modification time."}
        old_tree(local, {"a": "two"})
        assert by_id(engine.run(**UP), "action") == {"a": "update"}
        assert held(root) == {"a": b"two"}


def test_of_small_files_sent_together_each_has_its_own_outcome(engine, ends, monkeypatch):
    local, root = ends
    make_tree(local, {"a": "a", "taken": "ours", "d/locked": "b", "d/too": "c", "e/z": "z"})
    create = SftpBackend.create

    def meddle(backend, files):
        if any(file.id == "taken" for file in files):
            make_tree(root, {"taken": "theirs"})
        else:
            (root / "d").chmod(0o555)
        return create(backend, files)

    monkeypatch.setattr(SftpBackend, "create", meddle)
    errors = by_id(engine.run(**UP), "error")
    assert errors["taken"] == "Something else has just changed 'taken' on the target."
    assert errors["d/locked"] == "Cannot write /d/locked: Permission denied."
    assert contents(root) == {"a": "a", "d": None, "e": None, "e/z": "z", "taken": "theirs"}


@pytest.mark.parametrize("then", ["update", "delete", "undo"])
def test_a_copy_that_a_failed_update_has_closed_is_still_motions(engine, ends, then):
    local, root = ends
    with_modes(local, {"a": 0o644, "edited": 0o644, "stays": 0o644})
    job = UP | {"type": "sync"}
    engine.run(**job)
    with_modes(local, {"a": 0o600, "edited": 0o600})
    root.chmod(0o555)
    failed = engine.run(**job)
    root.chmod(0o755)
    assert (by_id(failed)["a"], mode(root / "a")) == ("failed", 0o600)
    (root / "edited").write_text("theirs")
    for name in ("a", "edited") if then == "delete" else ():
        (local / name).unlink()
    statuses = by_id(engine.then(undo, failed) if then == "undo" else engine.run(**job))
    assert statuses == {"a": "deleted" if then == "delete" else "imported", "edited": "conflict"}


@pytest.mark.parametrize("size", [3 * BLOCK_SIZE, 2 * CHUNK_SIZE, 6 * CHUNK_SIZE])
def test_a_block_that_the_server_refuses_leaves_no_file_with_a_hole(
    engine, ends, monkeypatch, size
):
    local, root = ends
    make_tree(local, {"a": "a", "hole": b"x" * size, "z": "z"})
    real = transfers._writes

    def writes(handle, data, offset=0):
        """The second names no open file."""
        requests = real(handle, data, offset)
        if len(requests) > 1 and not offset:
            [requests[1]] = real(string(b"none"), b"x")
        return requests

    monkeypatch.setattr(transfers, "_writes", writes)
    assert by_id(engine.run(**UP)) == {"a": "imported", "hole": "failed", "z": "imported"}
    assert contents(root) == {"a": "a", "z": "z"}


def test_a_broken_read_is_no_change_and_no_conflict(engine, ends, monkeypatch):
    local, root = ends
    make_tree(local, {"a": "one"})
    engine.run(**UP)
    engine.connect("back", "filesystem", path=local.with_name("back"))
    fetch = {"name": "fetch", "source": "server", "target": "back"}
    engine.run(**fetch)
    real, faults = transfers.download, []

    def download(*arguments):
        if faults and faults.pop(0):
            raise OSError(errno.EIO, "Failure")
        return real(*arguments)

    monkeypatch.setattr(transfers, "download", download)
    faults[:] = [True]
    assert by_id(engine.run(**fetch)) == {"a": "unchanged"}
    make_tree(local, {"a": "two"})
    # From the third on: after the look at it and the saving of its original.
    faults[:] = [False, False, *[True] * 9]
    assert by_id(engine.run(**UP)) == {"a": "failed"}
    faults[:] = [True]
    assert (by_id(engine.run(**UP)), contents(root)) == ({"a": "imported"}, {"a": "two"})


def test_a_copy_is_closed_though_the_rules_of_its_file_fail(engine, ends):
    local, root = ends
    with_modes(local, {"a": 0o644})
    engine.run(**UP)
    (local / "a").chmod(0o600)
    failed = engine.run(**UP, rules=rule_set(route(when="name = 'other'"), unmatched="fail"))
    assert "has lost the access" in by_id(failed, "error")["a"]
    assert mode(root / "a") == 0o600
    assert engine.run(**UP, rules=None).actions == {"update": 1}
