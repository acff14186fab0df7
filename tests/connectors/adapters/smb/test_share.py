"""Signing in, names, times, locks and links."""

import os
import select
import socket
import uuid
from pathlib import Path

import pytest
from smbprotocol.transport import Tcp

from connectors.adapters.smb import SmbAdapter
from connectors.errors import Away, Refused, Retry, Stop
from jobs import operations
from jobs.undo.operations import undo
from tests.connectors.adapters.smb.conftest import opened
from tests.jobs.conftest import by_id
from tests.servers.samba import PASSWORD
from tests.trees import contents, make_tree


def test_a_url_gives_domain_user_and_password():
    form = SmbAdapter.Settings
    typed = SmbAdapter.settings_for("smb://CORP;ann:p%40ss;x@files:4450/docs/a b", Path())
    read = form.read(form.prepare(typed, Path()))
    assert [read[name] for name in ("url", "domain", "user", "password")] == [
        "smb://files:4450/docs/a%20b",
        "CORP",
        "ann",
        "p@ss;x",
    ]
    for url, fault in (("smb://files", "Name a share"), ("smb://files/a\\..\\b", "Separate")):
        with pytest.raises(Refused, match=fault):
            form.read({"url": url, "user": "ann", "password": "x"})


def test_the_command_copies_there_and_back_with_times_to_100_ns(samba, motion, tmp_path):
    files = {"it's %41 & #[x]; 日本語 🙂.txt": "1", " d/.hidden": "", "n" * 250: "2"}
    source, time = make_tree(tmp_path / "source", files), 1_500_000_000_123_456_789
    os.utime(source / ("n" * 250), ns=(time, time))
    place = f"127.0.0.1:{samba.port}/files/{samba.new_folder().name}/new/root"
    url = f"smb://FILES;motion:{PASSWORD.replace(' ', '%20')}@{place}"
    for result in (motion("copy", "source", url), motion("copy", url, "back")):
        assert "s3cret" not in result.stdout + result.stderr
    assert contents(tmp_path / "back") == contents(source)
    assert (tmp_path / "back" / ("n" * 250)).stat().st_mtime_ns == time - 89


def test_a_wrong_password_or_share_names_the_remedy(samba):
    good = samba.settings(samba.files)
    for wrong, text in (
        ({"password": "wrong"}, "The name or the password is wrong. Check `user`"),
        ({"user": "stranger"}, "only as a guest"),
        ({"url": f"smb://127.0.0.1:{samba.port}/none"}, "There is no such share"),
    ):
        with opened(good | wrong) as adapter, pytest.raises(Stop, match=text) as caught:
            adapter.check()
        assert not isinstance(caught.value, Away)


def test_encryption_is_used_where_a_setting_or_the_share_asks_for_it(samba, monkeypatch):
    root, real, seen = make_tree(samba.new_folder(), {"a": "confidential"}), Tcp.recv, []
    monkeypatch.setattr(Tcp, "recv", lambda *given: seen.append(data := real(*given)) or data)
    for settings, hidden in (({}, False), ({"encrypt": True}, True), ({"share": "sealed"}, True)):
        seen.clear()
        with opened(samba.settings(root, **settings)) as adapter:
            [item] = adapter.read(list(adapter.scan()))
            assert b"".join(item.attachments[0].chunks()) == b"confidential"
        assert (b"confidential" not in b"".join(filter(None, seen))) == hidden


def test_a_reply_without_its_signature_is_refused(samba, monkeypatch):
    def unsigned(*given):
        data = real(*given)
        # The last reply of the sign-in, to an echo.
        if data and data[12] == 0xD:
            return data[:16] + bytes([data[16] & ~0x8]) + data[17:48] + bytes(16) + data[64:]
        return data

    real = Tcp.recv
    monkeypatch.setattr(Tcp, "recv", unsigned)
    with opened(samba.settings(samba.files)) as adapter, pytest.raises(Away, match="signature"):
        adapter.check()


def test_a_server_that_says_nothing_is_away():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"smb://127.0.0.1:{silent.getsockname()[1]}/files"
        settings = {"url": url, "user": "a", "password": "b", "timeout": 1}
        with opened(settings) as adapter, pytest.raises(Away, match="does not answer"):
            adapter.check()


def test_a_plan_reports_the_names_that_a_share_cannot_hold(share, engine, tmp_path):
    faults = {"a:b": "':'", "dot.": "ends in '.'", "space ": "ends in ' '", "Nul.txt": "device"}
    files = dict.fromkeys([*faults, "Twin", "twin", "console"], "x")
    engine.connect("source", "filesystem", path=make_tree(tmp_path / "source", files))
    target = share("target")
    plan = engine.run(until=operations.PLAN_ONLY)
    errors = by_id(plan, "error")
    assert {name: text in errors[name] for name, text in faults.items()} == dict.fromkeys(
        faults, True
    )
    assert (bool(errors["Twin"]), bool(errors["twin"]), errors["console"]) == (True, True, "")
    assert all(text in str(plan.notes) for text in ("only in case", "dot or a space", "CON"))
    assert list(target.iterdir()) == []


def test_a_name_can_change_its_case(samba):
    root = make_tree(samba.new_folder(), {"report": "1"})
    with opened(samba.settings(root)) as adapter:
        assert adapter.backend.stat("REPORT").id == "report"
        adapter.backend.rename("report", "Report", replace=None)
    assert contents(root) == {"Report": "1"}


@pytest.mark.parametrize("adapter", ["filesystem", "smb"])
def test_a_sync_carries_over_a_change_of_case(engine, share, tmp_path, adapter):
    source, target = share("source"), share("target")
    if adapter == "filesystem":
        engine.connect("source", adapter, path=source)
    make_tree(source, {"docs/a": "1", "report": "2", "edited": "3", "z": "4"})
    engine.run(type="sync")
    for name in ("docs", "report", "edited"):
        (source / name).rename(source / name.title())
    make_tree(source, {"Edited": "three"})
    renaming = engine.run(type="sync", allow_deletes=9)
    assert (renaming.status, contents(target)) == ("completed", contents(source))
    assert engine.then(undo, renaming).status == "completed"
    assert (target / "edited").read_text() == "3"
    engine.run(type="sync", allow_deletes=9)
    (source / "Report").unlink()
    assert (engine.run(type="sync").status, contents(target)) == ("completed", contents(source))


def test_a_locked_file_is_tried_again_and_the_others_go_on(samba, engine, share, waits, tmp_path):
    source = make_tree(share("source"), {"a": "1", "locked": "2"})
    engine.connect("target", "filesystem", path=tmp_path / "target")
    with samba.holding(source / "locked"):
        execution = engine.run(retries=1)
    assert by_id(execution) == {"a": "imported", "locked": "failed"}
    assert "Another program has /locked open" in by_id(execution, "error")["locked"]
    assert waits


def test_a_file_in_use_is_neither_replaced_nor_deleted(samba):
    root = make_tree(samba.new_folder(), {"a": "theirs", "new": "ours"})
    with opened(samba.settings(root)) as adapter, samba.holding(root / "a", sharing="r"):
        backend = adapter.backend
        with pytest.raises(Retry):
            backend.rename("new", "a", replace=backend.stat("a"))
        assert isinstance(*adapter.delete([adapter.find(["a"])["a"]]), Retry)
    assert (root / "a").read_text() == "theirs"


def test_a_dfs_link_is_reported_and_never_followed(samba, engine, tmp_path):
    name = uuid.uuid4().hex
    root = make_tree(samba.namespace / name, {"a": "1"})
    url = f"smb://127.0.0.1:{samba.port}/namespace/{name}"
    settings = samba.settings(samba.files) | {"url": url}
    # A client that followed it would come to the same port at this address.
    with socket.create_server(("127.0.0.2", samba.port)) as other:
        (root / "away").symlink_to("msdfs:127.0.0.2\\other")
        engine.connect("share", "smb", **settings)
        engine.connect("target", "filesystem", path=tmp_path / "target")
        execution = engine.run(source="share")
        assert by_id(execution) == {"a": "imported", "away": "skipped"}
        with opened(settings) as adapter:
            [link] = [item for item in adapter.scan() if item.type == "symlink"]
            assert link.attributes["link_target"] == "smb://127.0.0.2/other"
            assert "Copy smb://127.0.0.2/other" in str(*adapter.read([link]))

        refused = pytest.raises(Stop, match=r"follows none.*smb://127\.0\.0\.2/other")
        with opened(settings | {"url": f"{url}/away/below"}) as adapter, refused:
            adapter.check()

        local = make_tree(tmp_path / "local", {"away/b": "2", "c": "3"})
        engine.connect("source", "filesystem", path=local)
        statuses = by_id(engine.run(name="in", target="share"))
        assert (statuses["away"], statuses["c"]) == ("conflict", "imported")
        assert statuses["away/b"] != "imported"
        assert select.select([other], [], [], 0)[0] == []


def test_a_loop_of_links_ends_and_streams_are_remarked_on(samba):
    root = make_tree(samba.new_folder(), {"d/a": "1"})
    (root / "d/up").symlink_to("..")
    with samba.holding(root / "d/a:Zone.Identifier", mode="wb") as stream:
        stream.write(b"[ZoneTransfer]")
    with opened(samba.settings(root)) as adapter:
        found = {item.id: item for item in adapter.scan()}
        assert "alternate data streams" in adapter.remarks()[0]
    assert {id: i.type for id, i in found.items()} == {
        "d": "folder",
        "d/a": "file",
        "d/up": "symlink",
    }
    assert found["d/a"].attributes["streams"] == ["Zone.Identifier"]


def test_a_folder_that_is_shut_is_unseen_and_a_long_one_is_listed_in_full(samba):
    root = make_tree(samba.new_folder(), {"shut/a": "1"})
    samba.set_acl(root / "shut", "FILES\\alice:ALLOWED/0x0/FULL")
    names = {f"{number:0200}" for number in range(300)}
    long = make_tree(samba.new_folder(), dict.fromkeys(names, ""))
    with opened(samba.settings(root)) as adapter:
        [folder, unseen] = adapter.scan()
    assert ("acl" in folder.attributes, unseen.id, unseen.prefix) == (False, "shut/", True)
    with opened(samba.settings(long)) as adapter:
        assert {entry.id for entry in adapter.backend.list("")} == names
