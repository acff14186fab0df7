"""Jobs from and to a repository."""

import shutil
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from connectors.adapters.cmis.target import CmisAdapter
from jobs.undo.operations import undo
from tests.doubles.cmis.spelling import CONSUMER
from tests.doubles.test_cmis import client_of
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set

SYNC = {"type": "sync", "allow_deletes": 99}
INVOICE = {
    "cmis:objectTypeId": "D:acme:invoice",
    "cmis:secondaryObjectTypeIds": ["P:cm:titled"],
    "cm:title": "März\r\n& more",
    "acme:number": 0,
    "acme:total": Decimal("12345678901234567.10"),
    "acme:due": -2_177_452_799_211,
    "acme:paid": False,
    "acme:tags": ["up", "up", "a, b"],
    "acme:origin": "post",
}


def versions_of(server, path, *names):
    """As cmislib reads them, oldest first."""
    found = client_of(server).getObjectByPath(path).getAllVersions().getResults()[::-1]
    return [(v.getContentStream().read(), *map(v.properties.get, names)) for v in found]


def test_a_repository_is_copied_kept_in_step_and_undone(cmis, engine):
    source, target = cmis("source", "alfresco", renditions="*"), cmis("target", "alfresco")
    old, new = source.repository, target.repository
    invoice = old.add("/Library/a/invoice", b"1", **INVOICE)
    old.revise(invoice, b"2", major=False, comment="Geändert")
    letter = old.add("/Library/b/letter", b"x")
    a, b = invoice.parents[0], letter.parents[0]
    old.file(invoice, into=b)
    old.relate(invoice, letter)
    old.relate(letter, invoice)
    old.apply_acl(a, {"GROUP_Sales": [CONSUMER]})
    old.check_out(letter, "ann")
    letter.renditions["pdf"] = b"%PDF"

    first = engine.run(**SYNC)
    assert first.counts == {"imported": 5}
    assert "the rendition pdf" in by_id(first, "note")[letter.id]
    assert versions_of(
        target, "/Library/b/invoice", "cmis:versionLabel", "cmis:checkinComment"
    ) == [
        (b"1", "1.0", None),
        (b"2", "1.1", "Geändert"),
    ]
    copy, client = new.at("/Library/a/invoice"), client_of(target)
    assert copy.states[-1].properties == invoice.states[-1].properties
    read = client.getObjectByPath("/Library/a/invoice")
    assert [each.target.name for each in read.getRelationships()] == ["letter"]
    assert read.getACL().entries["GROUP_Sales"].permissions == [CONSUMER]
    assert len(new.relationships) == 2
    target.calls.clear()
    assert not engine.run(**SYNC).actions
    assert {*target.calls} <= {"", "typedescendants", "object", "versions", "acl", "parents"}

    def state():
        nodes = new.nodes.values()
        places = {new.name(n): (n.states[-1].properties, n.aces, len(n.parents)) for n in nodes}
        return repr(
            [sorted(new.histories().items()), sorted(places.items()), len(new.relationships)]
        )

    before = state()
    letter.working = None
    old.delete(letter)
    old.update(invoice, {"cmis:name": "bill", "acme:tags": None, "acme:paid": True}, "ann")
    old.file(invoice, out_of=b)
    old.revise(invoice, b"3")
    delta = engine.run(**SYNC)
    assert (delta.status, new.histories()) == ("completed", old.histories())
    assert copy.states[-1].properties == invoice.states[-1].properties
    assert (len(copy.parents), new.relationships) == (1, {})
    assert engine.then(undo, delta).status == "completed"
    assert state() == before
    assert engine.then(undo, first).status == "completed"
    assert [new.name(node) for node in new.nodes.values()] == ["Company Home", "Library"]


def test_a_source_gives_typed_values_renditions_and_what_people_see(cmis):
    server = cmis("source", "nuxeo")
    repository = server.repository
    plain = {k: v for k, v in INVOICE.items() if k.startswith(("acme", "cmis:object"))}
    node = repository.add("/Library/A long folder name/a", b"1", **plain)
    repository.update(node, {"cmis:name": "1/2"}, "ann", (b"unversioned", "text/plain", "b.txt"))
    repository.apply_acl(node, {"Sales": ["cmis:write"], "bob": ["cmis:read"]})
    node.inherits, node.renditions = False, {"pdf": b"%PDF", "zip": b"PK"}
    node.parents[0].denied = ["bob"]
    settings = server.settings | {"root": "/Library", "renditions": "pdf"}
    with CmisAdapter(CmisAdapter.Settings.read(settings)) as adapter:
        folder, version, document = adapter.read(list(adapter.scan()))
        assert [
            {each.name: b"".join(each.chunks()) for each in item.attachments}
            for item in (version, document)
        ] == [{"content": b"1"}, {"content": b"unversioned", "pdf": b"%PDF"}]
        kind = next(k for k in adapter.describe().item_types if k.name == "D:acme:invoice")
    facts = document.attributes
    assert (document.path, facts["file_name"]) == ("/A long folder name/1%2F2", "b.txt")
    assert facts["acme:due"] == datetime(1901, 1, 1, 0, 0, 0, 789000, UTC)
    assert str(facts["acme:total"]) == "12345678901234567.10"
    assert facts["acl"] == ["allow:group:Sales:read,write", "allow:user:bob:read"]
    assert "acl" not in folder.attributes
    demands = {a.name: (a.kind, a.required, a.max_length, a.allowed) for a in kind.attributes}
    assert [demands[f"acme:{name}"] for name in ("number", "code", "state")] == [
        ("integer", True, None, []),
        ("text", False, 4, []),
        ("text", False, None, ["new", "sent"]),
    ]


@pytest.fixture
def files(engine, tmp_path):
    (folder := tmp_path / "files").mkdir(0o755)
    engine.connect("source", "filesystem", path=folder)
    return folder


def test_files_arrive_by_path_and_those_that_cannot_are_named(cmis, engine, files):
    new = cmis("target", "alfresco", root="/Sites/new").repository
    (files / "a").mkdir()
    for name in ("a/ok.txt", "a/taken", "what?", "Smile", "smile", "private", "caf\udce9"):
        (files / name).write_bytes(b"ours")
    (files / "private").chmod(0o600)
    (files / "link").symlink_to("a")
    new.add("/Sites/new/a/taken", b"theirs")
    first = engine.run(**SYNC)
    statuses, errors = by_id(first), by_id(first, "error")
    assert [statuses[id] for id in ("link", "Smile", "smile", "a/taken")] == [
        "skipped",
        *["conflict"] * 3,
    ]
    assert "not valid as a file name" in errors["what?"]
    assert "its mode is 600" in errors["private"]
    assert sum("not UTF-8" in error for error in errors.values()) == 1
    assert new.histories() == {"/Sites/new/a/taken": [b"theirs"], "/Sites/new/a/ok.txt": [b"ours"]}

    node = new.at("/Sites/new/a/ok.txt")
    (files / "a/ok.txt").write_bytes(b"newer")
    for holder, content in (("ann", b"ours"), ("motion", b"work in progress")):
        new.check_out(node, holder)
        node.working.content = content
        assert f"checked out by {holder}" in by_id(engine.run(**SYNC), "error")["a/ok.txt"]
        assert node.working.content == content
        node.working = None
    engine.run(**SYNC)
    assert [(each.content, each.mime_type) for each in node.states][1:] == [
        (b"newer", "text/plain")
    ]

    new.relate(new.at("/Sites/new/a/taken"), node)
    (files / "a/ok.txt").unlink()
    assert by_id(engine.run(**SYNC))["a/ok.txt"] == "orphaned"


def test_rules_choose_types_and_a_change_token_guards_an_update(cmis, engine, files):
    server = cmis("target")
    new = server.repository
    for name in ("7", "seven", "scan"):
        (files / name).write_bytes(b"1")

    def run(code):
        given = {"path": "Concatenate('/In/2024/', name)", "acme:number": "name", "title": "'T'"}
        routes = [
            route("scans", when="name = 'scan'", type="D:acme:scan"),
            route(type="D:acme:invoice", attributes=given | {"acme:code": f"'{code}'"}),
        ]
        return engine.run(rules=rule_set(*routes))

    first = run("a")
    assert by_id(first) == {"7": "imported", "scan": "imported", "seven": "failed"}
    assert "acme:number must be a whole number" in by_id(first, "error")["seven"]
    node = new.at("/Library/In/2024/7")
    assert [node.states[0].properties[n] for n in ("acme:number", "cm:title")] == [7, "T"]

    def edit_first(request):
        if request.form.get("cmisaction") == "update":
            new.update(node, {"acme:code": "ann"}, "ann")

    server.fail(edit_first)
    (files / "scan").write_bytes(b"2")
    assert by_id(run("b"))["7"] == "conflict"
    assert node.states[0].properties["acme:code"] == "ann"
    assert new.histories() == {"/Library/In/2024/7": [b"1"], "/Library/scan": [b"2"]}


def test_alfrescos_test_data_arrives_with_versions_and_metadata(cmis, engine, public_data):
    server, data = cmis("target", "alfresco"), public_data / "alfresco/SinglePassTests"
    engine.connect("source", "alfresco-bulk", path=data)
    execution = engine.run()
    assert execution.counts == {"imported": 83, "failed": 4}
    assert all("no content file" in e for e in filter(None, by_id(execution, "error").values()))

    def expected(name, *numbers):
        return [(data / "VersionTests" / f"{name}{n and '.v'}{n}").read_bytes() for n in numbers]

    def arrived(name, *properties):
        return list(
            zip(*versions_of(server, f"/Library/VersionTests/{name}", *properties), strict=True)
        )

    contents, labels = arrived("majorMinor.txt", "cmis:versionLabel")
    numbers = ("0", "0.1", "0.2", "1.0", "1.1", "2.0", "2.999", "999.999", "")
    assert list(contents) == expected("majorMinor.txt", *numbers)
    assert labels == ("1.0", "1.1", "1.2", "2.0", "2.1", "3.0", "3.1", "3.2", "4.0")
    gappy = "fileWithGappyVersions.txt"
    numbers = ("1", "1", "3", "4", "5", "6", "7", "7", "9", "10", "")
    assert list(arrived(gappy)[0]) == expected(gappy, *numbers)
    _, descriptions, comments = arrived(
        "fileWithVersionsAndMetadata.txt", "cmis:description", "cmis:checkinComment"
    )
    order = ("version 1", "version 2", "version 3", "final version")
    assert all(which in text for which, text in zip(order, descriptions, strict=True))
    assert all(which in text for which, text in zip(order[1:], comments[1:], strict=True))

    held = client_of(server).getObjectByPath("/Library/MetadataTests/unicodeProperties.txt")
    assert [held.properties[n] for n in ("cm:author", "app:editInline")] == ["Пётр Манахі", True]
    assert {"P:cm:titled", "P:cm:dublincore"} < {*held.properties["cmis:secondaryObjectTypeIds"]}
    assert server.repository.at("/Library/MetadataTests/renamedFileWasRenamed.txt")
    notes = by_id(execution, "note")
    assert "no place for: residualProperty" in notes["MetadataTests/residualProperty.txt"]
    assert "the type cm:systemfolder" in notes["MetadataTests/systemDirectory"]


def test_alfrescos_second_pass_and_its_failures(cmis, engine, public_data, files):
    new, data = cmis("target", "alfresco").repository, public_data / "alfresco"
    engine.connect("source", "alfresco-bulk", path=files, node_refs="keep")

    def run(folder):
        shutil.copytree(data / folder, files, copy_function=shutil.copyfile, dirs_exist_ok=True)
        for each in [files, *files.rglob("*/")]:
            each.chmod(0o755)
        return engine.run()

    assert run("MultiPassTests/pass1").actions == {"create": 3}
    assert run("MultiPassTests/pass2").actions == {"create": 2, "update": 2}
    [only] = new.at("/Library/subDirectory/test.txt").states
    assert "description of test.txt" in only.properties["cmis:description"]

    errors = by_id(run("FailureTests"), "error")
    assert "(constraint): Node does not exist" in errors["InvalidTag/invalidTag.txt"]
    assert "file2.txt" in errors["DuplicateName/file1.txt"]
    assert "file1.txt" in errors["DuplicateName/file2.txt"]
    assert len(new.histories()) == 4
