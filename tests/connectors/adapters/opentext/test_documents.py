"""Folders, documents and versions, without rules."""

import os
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from jobs import operations
from tests.connectors.adapters.opentext.driving import errors_of, settings_of
from tests.doubles.opentext import ALL, READ, Attribute, ContentServer, File, Type
from tests.jobs.conftest import by_id

ALFRESCO = Path("/work/shared/data/alfresco")
needs_data = pytest.mark.skipif(not ALFRESCO.is_dir(), reason=f"{ALFRESCO} is absent")


def test_a_share_arrives_is_kept_in_step_and_is_taken_back(migration, server):
    moment = datetime(2011, 2, 3, 4, 5, 6, tzinfo=UTC).timestamp()
    large = os.urandom(2500)
    os.utime(migration.put("a/b.txt", b"first"), (moment, moment))
    migration.put("a/large.bin", large), migration.put("a/50%2F50.txt"), migration.put("c/d.txt")
    first = migration.run(type="sync")
    assert first.counts == {"imported": 6}
    before = server.tree()
    assert (before["/a/b.txt"], before["/a/large.bin"]) == ([b"first"], [large])
    assert "/a/50%2F50.txt" in before
    assert sum("/v2/multipart/" in line and line[-2] == "/" for line in server.log) == 3
    assert server.at("/a/b.txt").external["external_modify_date"] == "2011-02-03T04:05:06"
    assert any("no place for gid, " in note for note in first.notes)

    server.log.clear()
    assert migration.run(type="sync").counts == {}
    assert all(line.startswith("GET") or "/v1/auth" in line for line in server.log)

    node = server.at("/a/large.bin")
    migration.put("a/b.txt", b"second")
    (migration.share / "a/large.bin").rename(migration.share / "moved.bin")
    shutil.rmtree(migration.share / "c")
    delta = migration.run(type="sync")
    assert not errors_of(delta)
    assert server.at("/a/b.txt").contents == [b"first", b"second"]
    assert (node.path, node.contents, server.at("/c")) == ("/moved.bin", [large], None)
    assert migration.engine.then(operations.verify, delta).status == "completed"

    assert migration.undo(delta).status == "completed"
    assert server.tree() == before
    assert migration.undo(first).status == "completed"
    assert server.tree() == {}


def test_what_is_not_motions_stays(migration, server):
    for path in ("same.txt", "other.txt", "edited.txt", "f/ours.txt", "Twin", "twin", "a:b", "x "):
        migration.put(path)
    server.add("/same.txt", b"same.txt"), server.add("/other.txt", b"theirs")
    (migration.share / "link").symlink_to("same.txt")
    first = migration.run(type="sync")
    statuses = by_id(first)
    assert [statuses[id] for id in ("same.txt", "other.txt", "Twin", "twin", "link", "x ")] == [
        *("unchanged", "conflict", "conflict", "conflict", "skipped", "partially_imported")
    ]
    assert "no colon" in errors_of(first)["a:b"]

    server.add_version(server.at("/edited.txt"), b"theirs")
    server.add("/f/theirs.txt", b"theirs", hidden=True)
    migration.put("edited.txt", b"newer")
    shutil.rmtree(migration.share / "f")
    statuses = by_id(migration.run(type="sync"))
    assert [statuses[id] for id in ("edited.txt", "f/ours.txt", "f")] == [
        *("conflict", "deleted", "orphaned")
    ]
    assert {server.at(p).contents[-1] for p in ("/edited.txt", "/other.txt", "/f/theirs.txt")} == {
        b"theirs"
    }


def test_one_server_feeds_another_with_histories_categories_and_permissions(migration, server):
    def define(on):
        on.add_group("Sales", "bob")
        lines = Attribute(
            "Lines", "set", 3, attributes=(Attribute("Part"), Attribute("By", "user"))
        )
        return on.add_category("Order", Attribute("Due", "date"), Attribute("Tags", most=3), lines)

    values = {"Due": "2020-01-02T00:00:00", "Tags": ["x", "y"]}
    server.add_user("shifts the ids"), define(server)
    with ContentServer(page_cap=2) as old:
        order = define(old)
        plan = old.add("/Plans/plan.txt", b"0", b"1", b"1", advanced=True, description="A plan")
        old.add_version(plan, b"2", major=True, description="Final")
        del plan.versions[0]
        plan.versions[0].renditions["pdf"] = File(b"%PDF", "plan.pdf")
        lines = [{"Part": "a", "By": None}, {"Part": "b", "By": old.member("bob").id}]
        old.set_values(plan, order, values | {"Lines": lines})
        old.set_acl(plan, {"Sales": READ | {"modify"}, "motion": ALL})
        old.move(old.at("/Plans"), old.root, "In/out")
        old.add("/link", type=Type.SHORTCUT, original_id=plan.id)
        old.add("/site", type=Type.URL, url="https://example.com/")
        old.add("/Book", type=Type.COMPOUND_DOCUMENT), old.add("/Book/one.txt", b"one")
        migration.read_from("opentext", **settings_of(old))
        assert migration.run(type="sync").counts == {"imported": 8}

        copy = server.root.children["in/out"].children["plan.txt"]
        assert (copy.contents, copy.labels) == ([b"1", b"1", b"2"], ["0.1", "0.2", "1.0"])
        assert (copy.description, copy.versions[-1].description) == ("A plan", "Final")
        assert copy.versions[0].renditions["pdf"].content == b"%PDF"
        lines[1]["By"] = server.member("bob").id
        assert server.values(copy) == {"Order": values | {"Lines": lines}}
        assert server.acl(copy) == {"Sales": READ | {"modify"}, "motion": ALL}
        assert server.ever_saw(copy) == {"bob", "motion"}
        assert server.at("/link").original_id == copy.id
        assert server.at("/site").url == "https://example.com/"
        assert server.at("/Book").type == Type.COMPOUND_DOCUMENT

        old.add_version(plan, b"3"), old.add_version(plan, b"4")
        old.move(plan, old.root, "renamed.txt")
        delta = migration.run(type="sync")
        assert not errors_of(delta)
        assert (copy.path, copy.contents) == ("/renamed.txt", [b"1", b"1", b"2", b"3", b"4"])

        old.delete(old.at("/link")), old.delete(plan)
        deletion = migration.run(type="sync")
        assert (deletion.status, server.at("/renamed.txt")) == ("completed", None)
    server.recycled.clear()
    assert migration.undo(deletion).status == "completed"
    again = server.at("/renamed.txt")
    assert (again.contents, again.labels) == (copy.contents, copy.labels)
    assert (server.acl(again), server.values(again)) == (server.acl(copy), server.values(copy))
    assert server.at("/link").original_id == again.id
    assert migration.undo(delta).status == "completed"
    assert (again.path, again.contents) == ("/In/out/plan.txt", [b"1", b"1", b"2"])


@needs_data
def test_alfrescos_test_data_arrives_with_versions_and_metadata_in_order(migration, server):
    data = ALFRESCO / "SinglePassTests"
    category = server.add_category("Alfresco", Attribute("Title"), Attribute("Label"))
    migration.read_from("alfresco-bulk", path=str(data))
    rules = {"Title": "title", "Label": "version_label"}
    migration.route(
        {"categories": [f"Alfresco-{category.id}"], "unmapped": "copy", "attributes": rules}
    )
    execution = migration.run()
    assert execution.counts == {"imported": 83, "failed": 4}
    assert all("has no content file" in error for error in errors_of(execution).values())
    assert any("no place for" in note and "aspects" in note for note in execution.notes)

    def on_disk(name, *labels):
        names = [*(f"{name}.v{label}" for label in labels), name]
        return [(data / "VersionTests" / each).read_bytes() for each in names]

    node = server.at("/VersionTests/majorMinor.txt")
    labels = ("0", "0.1", "0.2", "1.0", "1.1", "2.0", "2.999", "999.999")
    assert node.contents == on_disk("majorMinor.txt", *labels)
    assert node.labels == ["1.0", "1.1", "1.2", "2.0", "2.1", "3.0", "3.1", "3.2", "4.0"]
    assert len(server.at("/VersionTests/fileWithGappyVersions.txt").versions) == 11
    node = server.at("/VersionTests/fileWithVersionsAndMetadata.txt")
    assert node.contents == on_disk(node.name, 1, 2, 3)
    assert [each.description[:17] for each in node.versions] == [
        *(f"This is version {n}" for n in (1, 2, 3)),
        "This is the final",
    ]
    assert node.description.startswith("This is the final")
    labels = [server.values(node, each)["Alfresco"]["Label"] for each in node.versions[:-1]]
    assert labels == ["1", "2", "3"]
    node = server.at("/MetadataTests/basicProperties.txt")
    assert server.values(node)["Alfresco"]["Title"] == "Of foxes and lazy dogs."
    assert node.external["external_create_date"] == "1901-01-01T02:34:56"
    assert server.at("/MetadataTests/renamedFileWasRenamed.txt")


@needs_data
def test_alfrescos_second_pass_and_failure_cases(migration, server):
    def bring(part):
        shutil.copytree(ALFRESCO / part, share, copy_function=shutil.copyfile, dirs_exist_ok=True)
        for folder, _, _ in os.walk(share):
            os.chmod(folder, 0o755)
        return migration.run()

    migration.read_from("alfresco-bulk", path=str(share := migration.share))
    assert bring("MultiPassTests/pass1").actions == {"create": 3}
    assert bring("MultiPassTests/pass2").actions == {"create": 2, "update": 2}
    node = server.at("/subDirectory/test.txt")
    assert node.description
    assert len(node.versions) == 1

    errors = errors_of(bring("FailureTests"))
    assert "cm:taggable refers to" in errors.pop("InvalidTag/invalidTag.txt")
    assert sorted(errors) == ["DuplicateName/file1.txt", "DuplicateName/file2.txt"]
    assert server.tree("/DuplicateName") == {}
