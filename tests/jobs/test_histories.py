"""Histories between the shipped adapters, when versions are deleted and names change hands."""

from contextlib import ExitStack

import pytest

from jobs.resolving import resolve
from jobs.undo.operations import undo
from tests.connectors.adapters.cmis.conftest import cmis
from tests.connectors.adapters.opentext.driving import settings_of
from tests.doubles.opentext import ContentServer

__all__ = ["cmis"]

COPY = {"permissions": "target"}
SYNC = COPY | {"type": "sync", "allow_deletes": 99}


@pytest.fixture
def otcs(engine, waits):
    with ExitStack() as stack:

        def start(name):
            server = stack.enter_context(ContentServer())
            engine.connect(name, "opentext", **settings_of(server))
            return server

        yield start


@pytest.fixture
def old(cmis):
    return cmis("source", "alfresco").repository


class Target:
    def __init__(self, kind, server):
        self.kind, self.server = kind, server

    def history(self, name="d"):
        """A letter for each version."""
        if self.kind == "bulk":
            earlier = sorted(self.server.glob(f"{name}.v*"), key=lambda p: int(p.suffix[2:]))
            return "".join(path.read_text() for path in (*earlier, self.server / name))
        if self.kind == "cmis":
            return b"".join(self.server.histories()[f"/Library/{name}"]).decode()
        return b"".join(self.server.tree()[f"/{name}"]).decode()


@pytest.fixture
def new(request, otcs, cmis, engine, tmp_path):
    if request.param == "bulk":
        engine.connect("target", "alfresco-bulk", path=tmp_path / "bulk")
        return Target("bulk", tmp_path / "bulk")
    if request.param == "cmis":
        return Target("cmis", cmis("target", "alfresco").repository)
    return Target("opentext", otcs("target"))


def errors(execution):
    return list(execution.items.exclude(error="").values_list("error", flat=True))


@pytest.mark.parametrize("new", ["opentext", "cmis", "bulk"], indirect=True)
def test_a_sync_deletes_the_version_that_the_source_has_deleted(engine, old, new):
    document = old.add("/Library/d", b"1", b"2", b"3", b"4")
    engine.run(**SYNC)
    old.delete(document, document.states[0])
    old.delete(document, document.states[1])
    deleting = engine.run(**SYNC)
    assert (errors(deleting), new.history()) == ([], "24")
    if new.kind != "bulk":
        assert "cannot put a version back" in " ".join(
            errors(undone := engine.then(undo, deleting))
        )
        assert undone.counts["failed"] + undone.counts.get("failed_by_reference", 0) >= 2
        assert new.history() == "24"
    else:
        old.revise(document, b"5", b"6")
        assert (errors(engine.run(**SYNC)), new.history()) == ([], "2456")


@pytest.mark.parametrize("new", ["opentext", "bulk"], indirect=True)
def test_no_version_is_skipped_where_the_source_has_purged_all_that_were_sent(engine, old, new):
    document = old.add("/Library/d", b"1", b"2")
    engine.run(**COPY)
    old.revise(document, b"3", b"4")
    del document.states[:2]
    said = errors(engine.run(**COPY))
    if new.kind == "bulk":
        assert ("is not kept as a version" in said[0], new.history()) == (True, "134")
    else:
        assert (said, new.history()) == ([], "1234")


def test_a_version_limit_at_the_source_doubles_nothing(engine, otcs, cmis):
    source, new = otcs("source"), Target("cmis", cmis("target", "alfresco").repository)
    document = source.add("/d", b"1", b"2", b"3")
    del document.versions[0]
    engine.run(**SYNC)
    source.add_version(document, b"4")
    del document.versions[0]
    assert (errors(engine.run(**SYNC)), new.history()) == ([], "34")


@pytest.mark.parametrize("new", ["opentext"], indirect=True)
def test_a_files_number_is_its_versions_id_and_a_late_one_is_a_conflict(engine, new, tmp_path):
    (folder := tmp_path / "source").mkdir()
    for name, content in {"d.v1": "1", "d.v1.1": "2", "d": "4"}.items():
        (folder / name).write_text(content)
    engine.connect("source", "alfresco-bulk", path=folder)
    engine.run(**SYNC)
    (folder / "d.v1").unlink()
    assert (errors(engine.run(**SYNC)), new.history()) == ([], "24")
    for name in ("d.v1", "d.v3"):
        (folder / name).write_text("x")
        assert "has a later version already" in errors(engine.run(**SYNC))[0]
        (folder / name).unlink()
    (folder / "d.v1.1").write_text("other")
    assert "content has changed" in errors(failing := engine.run(**SYNC))[0]
    assert (failing.counts["failed"], new.history()) == (1, "24")


@pytest.mark.parametrize("new", ["opentext"], indirect=True)
def test_a_withdrawn_newest_version_is_a_conflict_until_the_target_has_lost_it_too(
    engine, old, new
):
    document = old.add("/Library/d", b"1", b"2", b"3")
    engine.run(**SYNC)
    old.delete(document, document.states[-1])
    assert "gone back to an earlier version" in errors(engine.run(**SYNC))[0]
    assert new.history() == "123"
    del new.server.at("/d").versions[-1]
    assert (errors(engine.run(**SYNC)), new.history()) == ([], "12")


@pytest.mark.parametrize("new", ["cmis"], indirect=True)
def test_a_version_that_was_the_newest_again_keeps_its_place(engine, old, new):
    document = old.add("/Library/d", b"1", b"2", b"3")
    engine.run(**SYNC)
    old.delete(document, document.states[-1])
    engine.run(**SYNC)
    old.revise(document, b"4")
    assert (errors(engine.run(**SYNC)), new.history()) == ([], "1234")


@pytest.mark.parametrize("new", ["opentext"], indirect=True)
def test_a_version_that_was_deleted_on_the_target_is_not_added_last(engine, old, new):
    document = old.add("/Library/d", b"1", b"2", b"3")
    engine.run(**COPY)
    del new.server.at("/d").versions[1]
    old.revise(document, b"4", b"5")
    [error] = errors(engine.run(**COPY, name="again"))
    assert ("was deleted on the target" in error, new.history()) == (True, "1345")


@pytest.mark.parametrize("new", ["cmis"], indirect=True)
def test_what_was_done_by_hand_on_both_sides_is_no_conflict(engine, old, new):
    document = old.add("/Library/d", b"1", b"2")
    engine.run(**SYNC)
    for side, own in ((old, document), (new.server, new.server.at("/Library/d"))):
        side.update(own, {"cmis:name": "e"}, "ann")
        side.revise(own, b"3", b"4")
    assert (engine.run(**SYNC).counts, new.history("e")) == ({"unchanged": 4}, "1234")


@pytest.mark.parametrize("new", ["cmis"], indirect=True)
def test_a_version_that_only_the_source_has_is_settled_by_itself(engine, old, new):
    document = old.add("/Library/d", b"1")
    engine.run(**COPY)
    old.revise(document, b"2")
    new.server.revise(new.server.at("/Library/d"), b"3")
    resolve(engine.run(**COPY), "target")
    old.revise(document, b"3")
    resolve(engine.run(**COPY), "target")
    for _ in range(2):
        assert (errors(engine.run(**COPY)), new.history()) == ([], "13")


@pytest.mark.parametrize(("new", "job"), [("opentext", SYNC), ("cmis", COPY)], indirect=["new"])
def test_a_renamed_documents_name_goes_to_another(engine, old, new, job):
    document = old.add("/Library/d", b"a", b"b")
    engine.run(**job)
    old.update(document, {"cmis:name": "former"}, "ann")
    old.revise(document, b"c", b"d")
    old.add("/Library/d", b"1", b"2", b"3")
    if job is COPY:
        assert "run it again" in " ".join(errors(engine.run(**job)))
    assert errors(engine.run(**job)) == []
    assert (new.history("former"), new.history()) == ("abcd", "123")


@pytest.mark.parametrize("new", ["cmis"], indirect=True)
def test_one_sync_replaces_a_document_by_another_of_its_name(engine, old, new):
    document = old.add("/Library/d", b"a", b"b")
    engine.run(**SYNC)
    old.delete(document)
    old.add("/Library/d", b"1", b"2", b"3")
    assert (errors(engine.run(**SYNC)), new.history()) == ([], "123")
