"""A compound's parts, an email's attachments and renditions are as safe as their node."""

from tests.connectors.adapters.mail import outlook
from tests.connectors.adapters.opentext.driving import ruled
from tests.doubles.opentext import File, Type
from tests.jobs.conftest import by_id


def test_others_work_in_a_compound_is_safe_and_an_undo_restores_its_parts(migration, server):
    def bring(content, child, **fields):
        migration.put("book", content)
        migration.route(ruled("book", "opentext_compound", Children=f"ReferenceTo('{child}')"))
        return migration.run(type="sync", **fields)

    migration.put("one"), migration.put("two")
    bring(b"1", "one")
    assert "deleted" not in migration.run(type="sync", mirror=True).counts
    master = server.at("/book/book")
    server.add("/book/theirs", type=Type.SHORTCUT, original_id=server.at("/one").id)
    server.add_version(master, b"theirs")
    before = server.tree()
    assert by_id(bring(b"2", "two", mirror=False))["book"] == "conflict"
    assert server.tree() == before

    overwritten = bring(b"2", "two", conflict="overwrite")
    assert master.contents == [b"1", b"theirs", b"2"]
    assert server.at("/book").children.keys() == {"book", "theirs", "two"}
    assert migration.undo(overwritten).status == "completed"
    assert server.tree() == before


def test_an_emails_attachments_follow_it_unless_somebody_has_changed_one(migration, server):
    def sync(files=None):
        if files:
            migration.put("a.msg", outlook.message("Agenda", "Bob", files))
        options = {"extract_email_attachments": True, "cross_reference_code": "Attachment"}
        return migration.run(options, type="sync")

    migration.put("stays")
    migration.route(ruled("a.msg", "opentext_email"))
    sync({"plan": b"1"})
    before = server.tree()
    assert migration.undo(sync({"plan": b"2", "map": b"3"})).status == "completed"
    assert server.tree() == before

    (migration.share / "a.msg").unlink()
    deletion = sync()
    assert list(server.tree()) == ["/stays"]
    assert migration.undo(deletion).status == "completed"
    assert server.tree() == before

    server.add_version(plan := server.at("/a.msg - plan"), b"theirs")
    assert by_id(sync({"plan": b"4"}))["a.msg"] == "conflict"
    assert plan.contents == [b"1", b"theirs"]


def test_a_rendition_that_somebody_has_added_keeps_its_document(migration, server):
    files = [migration.put(name) for name in ("signed", "thumbnail")]
    migration.put("stays")
    migration.connect(automatic_renditions=["Thumbnail"])
    migration.run(type="sync")
    for file in files:
        server.at(file.name).versions[-1].renditions[file.name] = File(b"theirs")
        file.unlink()
    assert by_id(migration.run(type="sync")) == {"signed": "conflict", "thumbnail": "deleted"}
    assert sorted(server.tree()) == ["/signed", "/stays"]
