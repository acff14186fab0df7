"""Access lists, set and checked with Samba's own tools."""

from connectors.adapters.smb import messages
from connectors.adapters.smb.backend import SmbBackend
from connectors.adapters.smb.lsa import Lsa
from jobs import operations
from jobs.undo.operations import undo
from tests.connectors.adapters.opentext.driving import settings_of
from tests.connectors.adapters.smb.conftest import opened
from tests.doubles.opentext import ContentServer
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import rules
from tests.trees import make_tree

MOTION = "FILES\\motion:ALLOWED/0x0/FULL"
ALICE, BOB = "FILES\\alice:ALLOWED/0x0/READ", "FILES\\bob:ALLOWED/0x0/READ"
SALES = "Unix Group\\sales:ALLOWED/0x0/CHANGE"
OWN = "allow:user:FILES\\motion:read,write,delete,manage"
STRANGER = "S-1-5-21-1-2-3-1105"


def scanned(settings):
    with opened(settings) as adapter:
        return {item.id: item.attributes for item in adapter.scan()}


def mode(path):
    return path.stat().st_mode & 0o777


def test_a_scan_gives_owner_principals_rights_denials_and_inheritance(samba):
    root = make_tree(samba.new_folder(), {"d/report": "x", "d/public": "x", "public": "x"})
    samba.set_acl(
        root / "d",
        "FILES\\motion:ALLOWED/OI|CI/FULL",
        ALICE,
        "CREATOR OWNER:ALLOWED/OI|CI|IO/FULL",
    )
    samba.set_acl(
        root / "d/report",
        "FILES\\bob:DENIED/0x0/0x2",
        MOTION,
        f"{STRANGER}:ALLOWED/0x0/R",
        "Unix Group\\sales:ALLOWED/I/0x1301bf",
        "S-1-5-32-544:ALLOWED/I/FULL",
    )
    found = scanned(samba.settings(root))
    inherited = [
        "allow:group:BUILTIN\\Administrators:read,write,delete,manage",
        "allow:group:Unix Group\\sales:read,write,delete",
    ]
    assert found["d/report"]["inherited_acl"] == inherited
    assert found["d/report"]["acl"] == [
        *inherited,
        OWN,
        f"allow:user:{STRANGER}:read,smb/0x120089",
        "deny:user:FILES\\bob:write,smb/0x2",
    ]
    [owner] = [line[6:] for line in samba.smbcacls(root / "d/report") if line.startswith("OWNER:")]
    assert found["d/report"]["owner"] == f"user:{owner}"
    assert found["d"]["acl"] == ["allow:user:FILES\\alice:read,smb/this_folder", OWN]
    # Both are for everyone, but one lies in a folder that is not.
    assert found["public"]["acl"] == ["allow:everyone::read,write,delete,manage"]
    assert found["d/public"]["acl"] == [OWN.replace("motion", "alice"), OWN]


def test_a_restricted_file_arrives_closed_in_a_folder_and_follows_its_list(
    samba, share, engine, tmp_path
):
    root = make_tree(share("source"), {"d/open": "1", "secret": "2", "unknown": "3"})
    engine.connect("target", "filesystem", path=(target := tmp_path / "target"))
    samba.set_acl(root / "secret", MOTION, ALICE)
    # The account may read the file, but not its list.
    samba.set_acl(root / "unknown", "Everyone:ALLOWED/0x0/0x100081", "S-1-3-4:ALLOWED/0x0/0x1")
    assert "acl" not in scanned(samba.settings(root))["unknown"]
    assert engine.run(type="sync").status == "completed"
    assert [mode(target / n) & 0o044 for n in ("d/open", "secret", "unknown")] == [0o044, 0, 0]

    samba.set_acl(root / "d", MOTION)
    assert by_id(engine.run(type="sync"), "action") == {"d": "update", "d/open": "update"}
    assert (mode(target / "d"), mode(target / "d/open")) == (0o700, 0o600)


def test_a_new_owner_alone_is_a_change(samba):
    root = samba.new_folder()
    with opened(samba.settings(root)) as adapter:
        (root / "d").mkdir()
        samba.set_acl(root / "d", MOTION, "FILES\\alice:ALLOWED/0x0/FULL")
        [before] = adapter.scan()
        samba.smbcacls(root / "d", "--chown", "FILES\\alice", user="keeper")
        [after] = adapter.scan()
    assert after.attributes["owner"] == "user:FILES\\alice"
    assert after.attributes["acl"] == before.attributes["acl"]
    assert after.stamp != before.stamp


def test_a_share_without_lists_is_not_taken_for_an_open_one(samba, share, engine, tmp_path):
    make_tree(share("source", share="plain"), {"a": "1"})
    engine.connect("target", "filesystem", path=tmp_path / "target")
    assert engine.run().status == "completed"
    assert mode(tmp_path / "target/a") == 0o600

    share("bare", share="plain")
    plan = engine.run(name="there", target="bare", until=operations.PLAN_ONLY)
    assert "no permissions for single items" in str(plan.notes)


def test_a_list_reaches_content_server_by_a_rule(samba, share, engine):
    root = make_tree(share("source"), {"report": "secret"})
    samba.set_acl(root / "report", MOTION, ALICE)
    rule = r"MultiValue_ReplaceNulls(If(Matches(acl, ':FILES.motion:'), null, "
    rule += r"Replace(acl, 'FILES\', '')))"
    with ContentServer() as server:
        for user in ("alice", "bob"):
            server.add_user(user)
        engine.connect("target", "opentext", **settings_of(server))
        execution = engine.run(rules=rules(acl=rule))
        assert by_id(execution, "error") == {"report": ""}
        assert {"alice", "bob"} & {*server.ever_read(b"secret")} == {"alice"}


def test_a_list_goes_from_share_to_share_and_an_undo_puts_it_back(samba, share, engine):
    source, target = make_tree(share("source"), {"d/a": "1"}), share("target")
    folder = ["FILES\\motion:ALLOWED/OI|CI/FULL", "Unix Group\\sales:ALLOWED/OI|CI/READ", BOB]
    file = ["FILES\\bob:DENIED/0x0/D", MOTION, SALES, "FILES\\bob:ALLOWED/0x0/R"]
    samba.set_acl(source / "d", *folder)
    samba.set_acl(source / "d/a", *file)
    engine.run(type="sync")
    assert (samba.acl(target / "d"), samba.acl(target / "d/a")) == ({*folder}, {*file})

    samba.set_acl(source / "d", *folder[:2])
    samba.set_acl(source / "d/a", MOTION, ALICE)
    second = engine.run(type="sync")
    assert by_id(second, "action") == {"d": "update", "d/a": "update"}
    assert (samba.acl(target / "d"), samba.acl(target / "d/a")) == ({*folder[:2]}, {MOTION, ALICE})
    assert [samba.can_read(user, target / "d/a") for user in ("alice", "bob")] == [True, False]

    assert engine.then(undo, second).status == "completed"
    assert (samba.acl(target / "d"), samba.acl(target / "d/a")) == ({*folder}, {*file})


def test_what_no_list_can_say_is_closed_before_its_first_byte(
    samba, share, engine, tmp_path, monkeypatch
):
    source = make_tree(tmp_path / "source", {"open": "1", "mine": "2", "theirs": "3", "set": "4"})
    for path, bits in ((source, 0o755), (source / "open", 0o644), (source / "mine", 0o600)):
        path.chmod(bits)
    engine.connect("source", "filesystem", path=source)
    target = share("target", transfers=1)
    samba.set_acl(target, "Everyone:ALLOWED/OI|CI/FULL")
    real, early = SmbBackend.put, {}

    def put(backend, id, content, *rest):
        def chunks(given):
            early[given[0]] = samba.acl(target / id)
            yield from given

        content.chunks = chunks(content.chunks)
        return real(backend, id, content, *rest)

    monkeypatch.setattr(SmbBackend, "put", put)
    # There is a user `bob`, but no such group.
    acl = "If(name == 'theirs', 'allow:group:bob:read', "
    acl += "If(name == 'set', 'allow:user:alice:read', null))"
    execution = engine.run(rules=rules(acl=acl))
    assert execution.status == "completed"
    assert [early[content] for content in (b"2", b"3", b"4")] == [
        {MOTION},
        {MOTION},
        {MOTION, ALICE},
    ]
    assert "The server knows no group bob" in by_id(execution, "note")["theirs"]
    assert [samba.can_read("bob", target / name) for name in ("open", "mine")] == [True, False]


def test_a_server_that_drops_the_list_gets_no_content(samba, share, engine, monkeypatch):
    source, target = make_tree(share("source"), {"a": "1"}), share("target")
    real = messages.create
    monkeypatch.setattr(messages, "create", lambda *a, descriptor=None, **k: real(*a, **k))
    samba.set_acl(source / "a", MOTION)
    assert "does not keep it private" in by_id(engine.run(), "error")["a"]
    assert list(target.iterdir()) == []


def test_a_replaced_file_keeps_the_list_that_the_target_gave_it(samba, share, engine):
    source, target = make_tree(share("source"), {"a": "1"}), share("target")
    make_tree(target, {"a": "old"})
    samba.set_acl(target / "a", MOTION, ALICE)
    assert engine.run(permissions="target", conflict="overwrite").status == "completed"
    assert ((target / "a").read_text(), samba.acl(target / "a")) == ("1", {MOTION, ALICE})
    assert samba.acl(source / "a") != {MOTION, ALICE}


def test_a_copy_that_is_in_use_loses_access_and_gains_none(samba, share, engine, waits):
    source, target = make_tree(share("source"), {"a": "1"}), share("target")
    samba.set_acl(source / "a", MOTION, ALICE)
    engine.run()
    make_tree(source, {"a": "new"})
    samba.set_acl(source / "a", MOTION, BOB)
    with samba.holding(target / "a", sharing="r"):
        assert engine.run(retries=0).status == "completed_with_errors"
    assert ((target / "a").read_text(), samba.acl(target / "a")) == ("1", {MOTION})


def test_a_mirror_removes_what_lies_in_a_restricted_folder(samba, share, engine):
    source, target = make_tree(share("source"), {"d/a": "1"}), share("target")
    samba.set_acl(source / "d", MOTION)
    engine.run(type="sync")
    make_tree(target, {"d/extra": "2"})
    samba.set_acl(target / "d/extra", "Everyone:ALLOWED/0x0/FULL")
    execution = engine.run(type="sync", mirror=True, allow_deletes=5)
    assert (execution.status, execution.error) == ("completed", "")
    assert [path.name for path in (target / "d").iterdir()] == ["a"]


def test_without_names_lists_go_by_sid(samba, share, engine, monkeypatch):
    source, target = make_tree(share("source"), {"a": "1"}), share("target")
    samba.set_acl(source / "a", MOTION, ALICE)
    monkeypatch.setattr(Lsa, "_policy", None)
    assert all(":user:S-1-5-21-" in each for each in scanned(samba.settings(source))["a"]["acl"])
    assert engine.run().status == "completed"
    assert {MOTION, ALICE} < samba.acl(target / "a")
    assert not samba.can_read("bob", target / "a")


def test_a_copy_in_use_loses_access_at_once_and_is_replaced_later(samba, engine, share, waits):
    source, target = make_tree(share("source"), {"a": "old"}), share("target")
    engine.run()
    make_tree(source, {"a": "new"})
    samba.set_acl(source / "a", MOTION, ALICE)
    with samba.holding(target / "a", sharing="r"):
        held_up = engine.run(retries=1)
    assert (by_id(held_up), samba.acl(target / "a")) == ({"a": "failed"}, {MOTION, ALICE})
    assert "Another program has /a open" in by_id(held_up, "error")["a"]
    assert (by_id(engine.run()), (target / "a").read_text()) == ({"a": "imported"}, "new")


def test_the_names_in_a_closed_root_stay_private(samba, engine, share, tmp_path):
    source = make_tree(share("source"), {"dismissal of bob": "x"})
    for name in ("open", "closed"):
        engine.connect(name, "filesystem", path=tmp_path / name)
        engine.run(name=name, target=name)
        samba.set_acl(source, MOTION, ALICE)
    assert [mode(tmp_path / name) & 0o004 for name in ("open", "closed")] == [0o004, 0]
