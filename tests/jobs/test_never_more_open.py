"""An item is not left more open than at its source, whatever goes wrong on its way."""

from contextlib import ExitStack

import pytest
from werkzeug import Response

from connectors.adapters.cmis.browser import Browser
from connectors.adapters.filesystem.source import FilesystemSource
from connectors.adapters.filesystem.target import FilesystemAdapter
from connectors.errors import ItemError
from connectors.models import Connector
from jobs import operations
from jobs.models import Exclusion, Execution
from jobs.undo.operations import undo
from tests.connectors.adapters.cmis.conftest import cmis
from tests.connectors.adapters.opentext.driving import settings_of
from tests.doubles.opentext import ALL, READ, ContentServer, Type
from tests.jobs.conftest import Crash, by_id
from tests.jobs.rulesets import route, rule_set
from tests.servers.connector import ServedConnector
from tests.trees import mode

__all__ = ["cmis"]

ANN, BOTH = {"ann": ALL}, {"ann": ALL, "bob": READ}
IMPOSSIBLE = "2020-02-30"


@pytest.fixture
def otcs(engine, waits):
    with ExitStack() as stack:

        def start(name):
            server = stack.enter_context(ContentServer())
            for user in ("ann", "bob", "guest"):
                server.add_user(user)
            engine.connect(name, "opentext", **settings_of(server))
            return server

        yield start


@pytest.fixture
def share(engine, tmp_path):
    (folder := tmp_path / "share").mkdir(0o755)
    for name, bits in (("open", 0o644), ("closed", 0o600)):
        (folder / name).write_text(name)
        (folder / name).chmod(bits)
    engine.connect("source", "filesystem", path=folder)
    return folder


def archive(engine, tmp_path, title):
    engine.connect("target", "offline", path=tmp_path / "archive")
    rules = rule_set(route(type="letter", attributes={"title": title}))
    assert engine.run(rules=rules).status == "completed"


def test_an_archive_keeps_the_list_that_rules_drop(otcs, engine, tmp_path):
    otcs("source").add("/d", b"secret", acl=ANN)
    final = otcs("final")
    archive(engine, tmp_path, "'x'")
    assert engine.run(name="in", source="target", target="final").status == "completed"
    assert {"ann", "bob", "guest"} & {*final.ever_read(b"secret")} == {"ann"}


def test_an_anonymised_archive_says_only_that_an_item_is_restricted(otcs, engine, tmp_path):
    otcs("source").add("/d", b"secret", acl=ANN)
    final = otcs("final")
    archive(engine, tmp_path, "Hash(creator)")
    with Connector.objects.get(name="target").open() as adapter:
        assert [item.attributes["acl"] for item in adapter.scan()] == [["restricted"]]
    [error] = by_id(engine.run(name="in", source="target", target="final"), "error").values()
    assert "does not say to whom" in error
    assert final.tree() == {}


@pytest.mark.parametrize("title", ["'x'", "Hash(uid)"])
def test_a_private_file_stays_so_through_an_archive(otcs, share, engine, tmp_path, title):
    final = otcs("final")
    archive(engine, tmp_path, title)
    with Connector.objects.get(name="target").open() as adapter:
        assert {"uid" in item.attributes for item in adapter.scan()} == {title == "'x'"}
    errors = by_id(engine.run(name="in", source="target", target="final"), "error")
    assert "its mode is 600" in errors["closed"]
    assert list(final.tree()) == ["/open"]
    engine.connect("folder", "filesystem", path=(folder := tmp_path / "folder"))
    assert engine.run(name="back", source="target", target="folder").status == "completed"
    modes = {path.name: path.stat().st_mode & 0o777 for path in folder.iterdir()}
    assert modes == {"open": 0o644, "closed": 0o600}


def test_a_list_that_cannot_be_set_still_shuts_out_whom_it_drops(otcs, engine):
    source, target = otcs("source"), otcs("target")
    nodes = [source.add("/f", acl=BOTH), source.add("/f/d", b"1", b"2", acl=BOTH)]
    engine.run()
    for node in nodes:
        source.set_acl(node, ANN | {"newcomer": READ})
    errors = by_id(engine.run(), "error")
    assert "has lost the access" in errors[str(nodes[0].id)]
    for path in ("/f", "/f/d"):
        assert {"ann", "bob"} & {*target.who_may("see", target.at(path))} == {"ann"}
    target.add_user("newcomer")
    assert engine.run().status == "completed"
    assert "newcomer" in target.who_may("see_contents", target.at("/f/d"))


def test_a_file_that_is_closed_later_is_closed_on_the_target(otcs, share, engine):
    target = otcs("target")
    engine.run()
    assert "guest" in target.who_may("see", target.at("/open"))
    (share / "open").chmod(0o600)
    assert "has lost the access" in by_id(engine.run(), "error")["open"]
    assert "guest" not in target.who_may("see", target.at("/open"))


@pytest.fixture
def alfresco(cmis):
    server = cmis("target", "alfresco")
    server.repository.users |= {"Admin", "ann", "bob"}
    return server


def bob_reads(server):
    return "bob" in server.repository.readers(server.repository.at("/Library/d"))


def test_cmis_shuts_out_whom_a_failed_list_drops(otcs, alfresco, engine):
    source = otcs("source")
    document = source.add("/d", b"1", b"2", acl=BOTH)
    engine.run()
    assert bob_reads(alfresco)
    source.set_acl(document, ANN | {"newcomer": READ})
    assert "has lost the access" in str(by_id(engine.run(), "error"))
    assert not bob_reads(alfresco)
    alfresco.repository.users.add("newcomer")
    source.set_acl(document, BOTH | {"newcomer": READ})
    assert engine.run().status == "completed"
    assert bob_reads(alfresco)


def unless_broken():
    """Rules that fail a document whose description is IMPOSSIBLE."""
    check = "If(IsNull(GetDateFromString(description, 'YYYY-MM-DD')), description)"
    return rule_set(route(attributes={"description": check}, unmapped="copy"))


def test_a_document_whose_rules_fail_still_shuts_out_whom_it_drops(otcs, engine):
    source, target, rules = otcs("source"), otcs("target"), unless_broken()
    document = source.add("/d", b"1", acl=BOTH)
    engine.run(rules=rules)
    source.set_acl(document, ANN)
    document.description = IMPOSSIBLE
    failed = engine.run(rules=rules)
    assert "has lost the access" in by_id(failed, "error")[str(document.id)]
    assert {"ann", "bob"} & {*target.who_may("see", target.at("/d"))} == {"ann"}
    assert engine.then(undo, failed).status == "completed"
    assert "bob" in target.who_may("see", target.at("/d"))
    engine.run(rules=rules)
    document.description = "mended"
    assert engine.run(rules=rules).actions == {"update": 1}


def test_so_does_one_whose_new_version_fails_in_a_sync_to_cmis(otcs, alfresco, engine):
    source, job = otcs("source"), {"type": "sync", "rules": unless_broken()}
    document = source.add("/d", b"1", acl=BOTH)
    engine.run(**job)
    source.set_acl(document, ANN)
    source.add_version(document, b"2")
    document.description = IMPOSSIBLE
    assert "has lost the access" in by_id(engine.run(**job), "error")[str(document.id)]
    assert not bob_reads(alfresco)
    assert engine.run(rules=None).status == "completed"


def test_an_earlier_version_follows_its_documents_description(otcs, engine):
    source, _, rules = otcs("source"), otcs("target"), unless_broken()
    document = source.add("/d", b"1", b"2")
    document.description = IMPOSSIBLE
    assert by_id(engine.run(rules=rules))[f"{document.id}@1"] == "failed"
    document.description = "mended"
    assert engine.run(rules=rules).counts == {"imported": 2}


def test_a_list_that_only_grows_takes_nothing_away_where_its_rule_fails(otcs, engine):
    source, target = otcs("source"), otcs("target")
    document = source.add("/d", b"1", acl=ANN)
    rule = "If(IsNull(GetDateFromString(description, 'YYYY-MM-DD')), 'allow:user:bob:read')"
    rules = rule_set(route(attributes={"acl": rule}, unmapped="copy"))
    engine.run(rules=rules)
    source.set_acl(document, ANN | {"guest": READ})
    document.description = IMPOSSIBLE
    assert engine.run(rules=rules).counts == {"failed": 1}
    assert "bob" in target.who_may("see", target.at("/d"))


def test_an_edited_copy_keeps_its_access_and_its_conflict_says_so(otcs, engine):
    source, target = otcs("source"), otcs("target")
    document = source.add("/d", b"1", acl=BOTH)
    engine.run()
    target.add_version(target.at("/d"), b"theirs")
    source.set_acl(document, ANN)
    assert "close it by hand" in by_id(engine.run(), "error")[str(document.id)]
    assert "bob" in target.who_may("see", target.at("/d"))


def unreadable(adapter, *arguments, real=FilesystemSource._stream):
    if not adapter.transfer:
        raise ItemError("Permission denied.")
    yield from real(adapter, *arguments)


def test_a_file_that_is_closed_to_motion_too_is_closed_in_a_folder(
    share, engine, tmp_path, monkeypatch
):
    engine.connect("target", "filesystem", path=(folder := tmp_path / "folder"))
    engine.run()
    with monkeypatch.context() as patch:
        patch.setattr(FilesystemSource, "_stream", unreadable)
        for bits in (0o640, 0o600):
            (share / "open").chmod(bits)
            failed = engine.run()
            assert "has lost the access" in by_id(failed, "error")["open"]
            assert mode(folder / "open") == bits
    assert engine.then(undo, failed).status == "completed"
    assert engine.run().counts == {"imported": 1, "unchanged": 1}
    assert mode(folder / "open") == 0o600


@pytest.fixture
def folder(share, engine, tmp_path):
    engine.connect("target", "filesystem", path=tmp_path / "folder")
    return tmp_path / "folder"


def only_open(**fields):
    return rule_set(route(when=f"mode = {0o644}", unmapped="copy"), **fields)


@pytest.mark.parametrize("type", ["migration", "sync"])
def test_a_file_that_no_route_matches_any_more_is_closed(share, folder, engine, type):
    job = {"rules": only_open(unmatched="skip"), "type": type}
    engine.run(**job)
    (share / "open").chmod(0o600)
    assert "has lost the access" in by_id(engine.run(**job), "note")["open"]
    assert mode(folder / "open") == 0o600
    (share / "open").chmod(0o644)
    assert engine.run(**job).actions == {"update": 1}
    assert mode(folder / "open") == 0o644


def test_so_is_one_that_is_excluded(share, folder, engine):
    Exclusion.objects.create(job=engine.run().job, attribute="name", value="open")
    (share / "open").chmod(0o600)
    assert by_id(engine.run())["open"] == "excluded"
    assert mode(folder / "open") == 0o600


def test_a_plan_and_a_verification_take_no_access_away(share, folder, engine):
    rules = only_open(unmatched="fail")
    first = engine.run(rules=rules)
    (share / "open").chmod(0o600)
    assert engine.run(rules=rules, until="check").status == "planned"
    engine.then(operations.verify, first)
    assert mode(folder / "open") == 0o644


@pytest.mark.parametrize("done", [False, True])
def test_a_kill_while_access_is_taken_away_leaves_no_conflict(
    share, folder, engine, monkeypatch, done
):
    def killed(adapter, changes, real=FilesystemAdapter.restrict):
        real(adapter, changes * done)
        raise Crash

    rules = only_open(unmatched="fail")
    engine.run(rules=rules)
    (share / "open").chmod(0o600)
    with monkeypatch.context() as patch:
        patch.setattr(FilesystemAdapter, "restrict", killed)
        with pytest.raises(Crash):
            engine.run(rules=rules)
    engine.then(operations.resume, Execution.objects.latest("pk"))
    assert mode(folder / "open") == 0o600
    assert engine.run(rules=None).status == "completed"


def test_a_closed_folder_closes_the_unchanged_files_that_fail_in_it(share, engine, otcs):
    target = otcs("target")
    (share / "f").mkdir(0o755)
    (share / "open").rename(share / "f/open")
    engine.run(type="sync")
    (share / "f").chmod(0o700)
    engine.run(type="sync")
    for path in ("/f", "/f/open"):
        assert "guest" not in target.who_may("see", target.at(path))


def test_a_served_folder_is_closed_too(share, engine, tmp_path):
    rules = only_open(unmatched="fail")
    with ServedConnector("filesystem", {"path": str(tmp_path / "far")}) as server:
        engine.connect("target", "remote", **server.point_at({"path": str(tmp_path / "far")}))
        engine.run(rules=rules)
        (share / "open").chmod(0o600)
        assert "has lost the access" in by_id(engine.run(rules=rules), "error")["open"]
        assert mode(tmp_path / "far/open") == 0o600
        assert engine.run(rules=None).status == "completed"


def test_a_draft_is_not_opened_with_its_document(otcs, alfresco, engine):
    source = otcs("source")
    document = source.add("/d", type=Type.DOCUMENT, advanced=True, acl=BOTH)
    source.add_version(document, b"draft")
    source.add_version(document, b"published", major=True)
    assert "would open version" in by_id(engine.run(), "error")[str(document.id)]
    assert not bob_reads(alfresco)


def test_a_version_that_the_source_has_removed_is_not_opened(otcs, engine):
    source, target = otcs("source"), otcs("target")
    redacted, whole = source.add("/r", b"secret", acl=ANN), source.add("/w", b"1", b"2", acl=ANN)
    engine.run()
    for document in (redacted, whole):
        source.add_version(document, b"3")
        source.add_version(document, b"4")
        source.set_acl(document, BOTH)
    del redacted.versions[0]
    assert "would open version 1" in str(by_id(engine.run(), "error"))
    assert "bob" not in target.ever_read(b"secret")
    assert "bob" in target.who_may("see_contents", target.at("/w"))


def narrow_and_add_a_secret(source, engine):
    document = source.add("/d", b"open", acl=BOTH)
    engine.run()
    source.set_acl(document, ANN)
    source.add_version(document, b"secret")
    return engine.run()


def test_an_undo_does_not_open_a_version_that_stays(otcs, engine):
    source, target = otcs("source"), otcs("target")
    delta = narrow_and_add_a_secret(source, engine)
    refusal = Response('{"error": "It is a record"}', 500, content_type="application/json")
    target.fail("DELETE .*/versions/", refusal, times=9)
    undone = engine.then(undo, delta)
    assert "Later versions stay" in str(list(undone.items.values_list("note", "error")))
    assert "bob" not in target.ever_read(b"secret")


def test_nor_does_it_in_cmis(otcs, alfresco, engine, monkeypatch):
    delta = narrow_and_add_a_secret(otcs("source"), engine)
    post = Browser.post

    def refuse_deletes(browser, action, id, *more):
        return post(browser, action, "missing" if action == "delete" else id, *more)

    monkeypatch.setattr(Browser, "post", refuse_deletes)
    undone = engine.then(undo, delta)
    assert "Later versions stay" in str(list(undone.items.values_list("note", "error")))
    assert not bob_reads(alfresco)


def test_a_private_file_does_not_go_to_alfrescos_importer(share, engine, tmp_path):
    engine.connect("target", "alfresco-bulk", path=tmp_path / "bulk")
    assert by_id(engine.run()) == {"open": "imported", "closed": "failed"}
    assert not list((tmp_path / "bulk").glob("closed*"))


def test_a_folder_that_is_made_on_the_way_does_not_show_a_closed_name(otcs, engine):
    source, target = otcs("source"), otcs("target")
    source.add("/Layoffs", acl=ANN)
    source.add("/Layoffs/d", b"1", acl=ANN)
    moved = {"path": "Concatenate('/In', path)"}
    engine.run(rules=rule_set(route(when="objecttypename = 'document'", attributes=moved)))
    assert {"ann", "guest"} & {*target.ever_saw(target.at("/In/Layoffs"))} == {"ann"}
    assert "guest" in target.who_may("see", target.at("/In"))
