import re
from pathlib import Path

import pytest

from jobs import operations
from tests.connectors.adapters.mail import outlook
from tests.connectors.adapters.mail.letters import letter, mbox, put
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import rules

FIRST = letter("Budget", "Secret plan\n", [("plan.pdf", b"%PDF 1"), ("plan.pdf", b"%PDF 2")])
REPLY = letter("Re: Budget", In_Reply_To="<Budget@x>", List_Id="<staff>")
MSG = outlook.message("Agenda", "Bo", {"agenda.doc": b"DOC"})
ARRIVED = {
    "Inbox/2024-03-01 1305 Budget #.eml": FIRST,
    "Inbox/2024-03-01 1305 Re Budget #.eml": REPLY,
    "Saved/Agenda.msg": MSG,
}


@pytest.fixture
def mail(engine, tmp_path):
    root = put(tmp_path / "mail", {"Inbox": mbox(FIRST, REPLY), "Saved/Agenda.msg": MSG})
    engine.connect("source", "mail", path=root)
    engine.connect("target", "filesystem", path=tmp_path / "out")
    return root


def plain(path):
    return re.sub("[0-9a-f]{12}", "#", str(path)).lstrip("/")


def files_in(root):
    return {plain(p.relative_to(root)): p.read_bytes() for p in root.rglob("*") if p.is_file()}


def test_mail_arrives_closed_in_a_folder_is_proved_and_stays_in_step(engine, mail, tmp_path, prove):
    out = tmp_path / "out"
    first = engine.run(type="sync", allow_deletes=9)
    assert (first.counts, files_in(out)) == ({"imported": 5}, ARRIVED)
    assert {path.stat().st_mode & 0o077 for path in (out, *out.rglob("*"))} == {0}
    assert not engine.then(operations.verify, first).needs_attention
    assert prove().unverified == {}
    assert not engine.run(name="comparison", type="comparison").needs_attention

    put(mail, {"Inbox": mbox(REPLY), "Old": mbox(FIRST)})
    assert engine.run(type="sync", allow_deletes=9).status == "completed"
    moved = {
        name.replace("Inbox", "Old") if data == FIRST else name for name, data in ARRIVED.items()
    }
    assert files_in(out).keys() == moved

    put(mail, {"Old": b"\0", "Old.msf": b""})
    assert len(engine.run(type="sync", allow_deletes=9).unseen) == 1
    assert files_in(out).keys() == moved


def test_mail_stays_whole_and_closed_through_an_archive(engine, mail, tmp_path, prove):
    engine.connect("archive", "offline", path=tmp_path / "archive")
    assert engine.run(name="in", target="archive").counts == {"imported": 5}
    assert prove("in").unverified == {}
    assert engine.run(name="out", source="archive").counts == {"imported": 5}
    assert files_in(tmp_path / "out") == ARRIVED
    assert {path.stat().st_mode & 0o077 for path in (tmp_path / "out").rglob("*")} == {0}


def test_mail_arrives_closed_on_content_server(migration, server, mail, prove):
    server.add_user("alice")
    migration.read_from("mail", path=str(mail))
    assert migration.run().counts == {"imported": 5}
    held = {plain(path): server.at(path) for path in server.tree() if "." in path}
    assert {path: node.contents[0] for path, node in held.items()} == ARRIVED
    assert server.ever_read(FIRST) == set()
    assert prove("from-origin-mail").unverified == {}


def test_mail_arrives_closed_in_a_cmis_repository(engine, cmis, mail, prove):
    repository = cmis("target").repository
    assert engine.run().counts == {"imported": 5}
    held = {path: data for path, [data] in repository.histories().items()}
    assert {plain(path.removeprefix("/Library")): data for path, data in held.items()} == ARRIVED
    assert {who for path in held for who in repository.readers(repository.at(path))} == {"motion"}
    assert prove().unverified == {}


def test_the_manuals_way_files_attachments_on_their_own(engine, mail, tmp_path):
    engine.connect("source", "mail", path=mail, attachment_items=True)
    manual = (Path(__file__).parents[4] / "docs/adapters/mail.md").read_text()
    engine.run(roots=re.search("roots: (.*attachment.*)", manual)[1])
    assert files_in(tmp_path / "out") == {
        "Inbox/2024-03-01 1305 Budget #.eml - plan.pdf": b"%PDF 1",
        "Inbox/2024-03-01 1305 Budget #.eml - plan (2).pdf": b"%PDF 2",
        "Saved/Agenda.msg - agenda.doc": b"DOC",
    }


def test_clauses_see_any_header_and_rules_the_text(engine, mail, tmp_path):
    clause = "headers LIKE 'List-Id: %' AND sent > '2024-03-01' AND from_address LIKE 'ann@%'"
    chosen = engine.compute(name="chosen", roots=clause)
    assert sorted(map(plain, by_id(chosen, "name").values()))[0].endswith("Re Budget #.eml")
    path = "If(Matches(text, 'Secret'), Concatenate('/secret/', name), path)"
    engine.run(rules=rules(path=path))
    assert files_in(tmp_path / "out" / "secret") == {"2024-03-01 1305 Budget #.eml": FIRST}
