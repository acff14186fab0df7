import os
from contextlib import contextmanager
from functools import partial
from itertools import count
from unittest import mock

import pytest

from connectors.adapters.alfresco_bulk import AlfrescoBulkAdapter
from connectors.conformance import Status, Subject, document_samples, run
from connectors.item import Body, Item
from jobs.undo.operations import undo
from tests.connectors.adapters.alfresco_bulk.conftest import SIDECAR, Reading, lay_over, sidecar
from tests.jobs.conftest import Crash, by_id
from tests.jobs.rulesets import route, rule_set
from tests.trees import contents, make_tree, mode, snapshot


@pytest.fixture(autouse=True)
def _no_wait_for_the_clock(monkeypatch):
    monkeypatch.setattr("connectors.adapters.filesystem.source._outwait_clock_tick", bool)


@pytest.fixture
def sync(engine):
    return partial(engine.run, type="sync", allow_deletes=10)


def test_it_conforms(tmp_path):
    numbers = count()

    @contextmanager
    def scratch():
        yield {"path": str(tmp_path / str(next(numbers)))}

    results = list(run(Subject(AlfrescoBulkAdapter, scratch, document_samples())))
    assert [each for each in results if each.status == Status.FAILED] == []


def test_the_public_set_makes_the_round_trip(engine, data, tmp_path):
    source, target = data / "SinglePassTests", tmp_path / "target"
    engine.connect("source", "alfresco-bulk", path=source, without_content="empty")
    engine.connect("target", "alfresco-bulk", path=target)
    execution = engine.run()
    errors = {id: error for id, error in by_id(execution, "error").items() if error}
    assert set(errors.values()) == {"Alfresco will import this minor version as a major one."}
    assert len(errors) == 8

    def essence(found):
        own = ("version_label", "version_major", "uid", "gid", "mtime_ns", "folder_access", "mode")
        return [
            (i.path, i.type, i.created, found.texts.get(i.id), i.attributes | dict.fromkeys(own))
            for i in sorted(found.items.values(), key=lambda i: i.path)
        ]

    assert essence(Reading(target)) == essence(Reading(source, without_content="empty"))
    assert mode(target / f"VersionTests/fileWithVersions.txt{SIDECAR}.v3") == 0o444
    assert set(by_id(engine.run()).values()) <= {"unchanged", "partially_imported"}


def test_the_second_pass_and_the_failure_cases(engine, ends, data):
    source, target = ends
    lay_over(data / "MultiPassTests/pass1", source)
    engine.run()
    lay_over(data / "MultiPassTests/pass2", source)
    lay_over(data / "FailureTests", source)
    execution = engine.run()
    actions, errors = by_id(execution, "action"), by_id(execution, "error")
    assert (actions["test.txt"], actions["anotherFile.txt"]) == ("update", "create")
    assert "pass2" in Reading(target).items["test.txt"].attributes["description"]
    assert not list(target.rglob("*.v1"))
    assert "line 10: cm:taggable" in errors["InvalidTag/invalidTag.txt"]
    assert "file2.txt" in errors["DuplicateName/file1.txt"]
    assert not list((target / "DuplicateName").iterdir())


def test_a_sync_adds_versions_deletes_and_is_undone(engine, ends, sync):
    source, target = ends
    make_tree(source, {"f/a": "1", "stays": "", f"f{SIDECAR}": sidecar({"cm:title": "F"})})
    sync()
    make_tree(source, {"f/a": "2"})
    sync()
    assert Reading(target).texts == {"f/a@1": "1", "f/a": "2", "stays": ""}
    before = snapshot(target)

    make_tree(source, {"f/a.v1": "2", "f/a": "3"})
    delta = sync()
    assert Reading(target).texts == {"f/a@1": "1", "f/a@2": "2", "f/a": "3", "stays": ""}
    engine.then(undo, delta)
    assert snapshot(target) | {"f": None} == before | {"f": None}

    sync()
    before = contents(target)
    for name in ("f/a", "f/a.v1", f"f{SIDECAR}"):
        (source / name).unlink()
    (source / "f").rmdir()
    deletion = sync()
    assert list(contents(target)) == ["stays", f"stays{SIDECAR}"]
    engine.then(undo, deletion)
    assert contents(target) == before


def test_a_broken_sidecar_deletes_nothing(ends, sync):
    source, target = ends
    make_tree(source, {"a": "2", "a.v1": "1", f"a{SIDECAR}": sidecar({"cm:title": "T"})})
    sync(roots="objecttypename = 'document' AND version_major = true")
    before = contents(target)
    make_tree(source, {f"a{SIDECAR}": "<properties>"})
    assert sync().unseen
    assert contents(target) == before


def test_what_the_layout_cannot_express_is_refused_or_reported(engine, ends):
    _, target = ends
    engine.connect("source", "memory", system="source")
    cases = {
        "report.v2": {},
        "what?": {},
        "comma": {"x:to": ["a,b", "c"]},
        "private": {"acl": ["allow:user:alice:read"]},
        "public": {"acl": ["allow:everyone::read"], "x:to": ["a", "b"], "x:text": " <a>\r\n"},
    }
    for name, attributes in cases.items():
        own = {"path": f"/{name}", "attributes": attributes, "body": Body("xml", "<a/>")}
        engine.source.items[name] = Item(name, "thing", name, "1", **own)
    errors = by_id(engine.run(), "error")
    assert "does not take the name" in errors["what?"]
    assert "holds a comma" in errors["comma"]
    assert "permissions: target" in errors["private"]
    items = Reading(target, multiple=["x:to"]).items
    assert {id: item.name for id, item in items.items()} == {
        "report.v2_": "report.v2",
        "public": "public",
    }
    assert items["public"].attributes["x:to"] == ["a", "b"]
    assert items["public"].attributes["x:text"] == " <a>\r\n"


def test_others_files_are_safe(engine, ends):
    source, target = ends
    make_tree(source, {"a": "1", "b": "1"})
    make_tree(target, {f"b{SIDECAR}": "theirs"})
    assert by_id(engine.run()) == {"a": "imported", "b": "conflict"}
    make_tree(target, {f"a{SIDECAR}": sidecar({"cm:title": "Theirs"})})
    before = contents(target)
    make_tree(source, {"a": "2"})
    assert by_id(engine.run())["a"] == "conflict"
    assert contents(target) == before


def test_narrower_modes_reach_the_versions_that_updates_left(engine, ends):
    source, target = ends
    for text in "12":
        make_tree(source, {"a": text})
        engine.run()
    (source / "a").chmod(0o600)
    assert "Its earlier copy is still there" in by_id(engine.run(), "error")["a"]
    engine.run(rules=rule_set(route(attributes={"acl": "'allow:everyone::read'"})))
    assert [mode(path) for path in target.iterdir()] == [0o600] * 4


@pytest.mark.parametrize(
    ("change", "call", "nth"),
    [
        ("create", "rename", 3),
        *(("update", "rename", nth) for nth in (3, 4, 5)),
        ("delete", "unlink", 2),
    ],
)
def test_a_kill_between_an_items_files_is_made_good(ends, sync, change, call, nth):
    source, target = ends
    make_tree(source, {"stays": "", "a": "1"} if change != "create" else {"stays": ""})
    sync()
    make_tree(source, {"a": "2", f"a{SIDECAR}": sidecar({"cm:title": "Two"})})
    if change == "delete":
        for path in source.glob("a*"):
            path.unlink()
    calls, real = count(1), getattr(os, call)

    def dying(*args, **kwargs):
        # Nothing tidies up after a kill.
        if kwargs and next(calls) >= nth:
            raise Crash
        return real(*args, **kwargs)

    with mock.patch.object(os, call, dying), pytest.raises(Crash):
        sync()
    assert list(target.glob(".motion-*"))
    assert not any(by_id(sync(), "error").values())
    expected = {"create": {"a": "2"}, "update": {"a@1": "1", "a": "2"}, "delete": {}}[change]
    assert Reading(target).texts == expected | {"stays": ""}
    assert len(os.listdir(target)) == 2 * (len(expected) + 1)
