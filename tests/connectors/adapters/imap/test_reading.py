import os
import tracemalloc
from contextlib import nullcontext
from datetime import UTC, datetime

import pytest

from connectors.adapters.imap import ImapAdapter, fetching, replies
from connectors.adapters.imap.session import Session
from connectors.conformance import CHECKS, Status, Subject
from connectors.errors import Stop
from tests.connectors.adapters.imap.conftest import mail, opened, scan, subjects
from tests.jobs.conftest import by_id
from tests.servers.dovecot import RECEIVED


def paths(account, root="", **settings):
    with opened(account, url=account.settings["url"] + root, **settings) as source:
        return sorted(
            item.path if item.type == "folder" else item.path.partition("2024")[0] + "*"
            for item in source.scan()
        )


@pytest.mark.parametrize("attachment_items", [False, True])
def test_conformance(account, attachment_items):
    with account.owner() as owner:
        owner.do("CREATE", "Work/Entwürfe")
        owner.add("INBOX", mail("plan", attachment=b"%PDF"), r"\Seen")
        owner.add("Work/Entwürfe", mail("reply", "plan"))
    settings = account.settings | {"attachment_items": attachment_items}
    subject = Subject(ImapAdapter, lambda: nullcontext(settings))
    for check in CHECKS:
        result = check.run(subject)
        # Only the checks for targets are skipped.
        assert result.status == (Status.SKIPPED if check.writes else Status.PASSED), result


def test_a_message_is_an_item_and_nothing_changes_on_the_server(account):
    original = mail("plan", attachment=b"%PDF\0\xff")
    with account.owner() as owner:
        owner.do("CREATE", "Sent")
        owner.add("INBOX", original)
        owner.add("Sent", mail("reply", "plan"), r"\Flagged \Deleted $Label1")
    before, _ = account.files(), account.commands()
    assert [path.parent.name for path in before].count("new") == 1

    with opened(account) as source:
        scanned = [item for item in source.scan() if item.type == "message"]
        plan, reply = source.read(scanned)
        attachments = {each.name: b"".join(each.chunks()) for each in plan.attachments}

    assert attachments == {"content": original, "content/plan.pdf": b"%PDF\0\xff"}
    assert plan.attributes["text"].strip() == "About plan."
    assert plan.attributes["sent"] == datetime(2024, 3, 1, 8, 30, tzinfo=UTC)
    assert plan.attributes["received"] == RECEIVED
    assert "flags" not in plan.attributes
    assert reply.attributes["flags"] == ["$Label1", r"\Deleted", r"\Flagged"]
    assert reply.references == [("parent", "Sent"), ("replies_to", plan.id)]
    assert account.files() == before
    verbs = {line.removeprefix("UID ").split()[0] for line in account.commands()}
    assert verbs - {"LOGOUT"} == {"LIST", "EXAMINE", "SEARCH", "FETCH"}
    with account.owner() as owner:
        assert owner.status("INBOX", "(RECENT UNSEEN)")[1] == [b"INBOX (RECENT 1 UNSEEN 1)"]


AWKWARD = ['q"u\\o', "100%", "%2F", "st*r", "a;1", " R&D ", "{3}", "NIL", "(x) [y]", "日本語"]


@pytest.mark.parametrize(
    ("kind", "special"),
    [
        ("full", {"..": "%2E.", "up/../x.y": "up/%2E./x.y", "only/leaf": "only/leaf"}),
        ("basic", {"a/b": "a%2Fb", "a.b": "a/b", "only.leaf": "only/leaf"}),
    ],
)
def test_folder_names_stay_data_and_mail_arrives_closed(dovecot, engine, target, kind, special):
    places = {name: name for name in AWKWARD} | {"%2F": "%252F", "a;1": "a%3B1"} | special
    account = dovecot.account(kind)
    with account.owner() as owner:
        for number, name in enumerate(places):
            owner.do("CREATE", name)
            owner.add(name, mail(f"m{number}"))
    engine.connect("source", "imap", **account.settings)

    assert engine.run().status == "completed"

    assert subjects(target) == sorted(f"{at}/m{n}" for n, at in enumerate(places.values()))
    assert os.listdir(target.parent) == ["target"]
    assert {path.stat().st_mode & 0o077 for path in target.rglob("*")} == {0}


def test_the_url_and_patterns_select_folders(account):
    with account.owner() as owner:
        for name in ("Work", "Work/2024", "Work/Trash", "Workshop", "[Gmail]/All Mail"):
            owner.do("CREATE", name)
        for name in ("INBOX", "Work", "Work/Trash", "Workshop"):
            owner.add(name, mail("m"))

    assert paths(account, "/inbox") == ["/*"]
    assert paths(account, "/Work", exclude="2024") == ["/*", "/Trash", "/Trash/*"]
    assert paths(account, include="Trash") == ["/Work", "/Work/Trash", "/Work/Trash/*"]
    assert paths(account, exclude=["Work*", r"\[Gmail\]"]) == ["/INBOX", "/INBOX/*"]
    with pytest.raises(Stop, match=r"no folder 'Wrok'.*Work"):
        paths(account, "/Wrok")


def test_small_messages_come_in_batches_and_large_ones_in_pieces(account, monkeypatch):
    monkeypatch.setattr(fetching, "PIECE", piece := 64 * 1024)
    monkeypatch.setattr(fetching, "CHUNK_SIZE", piece)
    large = mail("large", attachment=os.urandom(3_000_000))
    originals = [*(mail(f"m{n}") for n in range(20)), large, mail("even").ljust(piece, b"x")]
    with account.owner() as owner:
        for original in originals:
            owner.add("INBOX", original)

    with opened(account, url=account.settings["url"] + "/INBOX") as source:
        scanned, _ = list(source.scan()), account.commands()
        tracemalloc.start()
        read = list(source.read(scanned))
        read[20].attachments[1].checksum()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert [b"".join(item.attachments[0].chunks()) for item in read] == originals

    assert peak < len(large) / 3
    fetched = [line.split()[2] for line in account.commands() if "BODY" in line]
    assert fetched == ["1:20", *["21"] * (len(large) // piece + 1), "22", "22"]


def test_a_message_that_goes_after_the_scan_is_one_named_failure(account, engine, target):
    with account.owner() as owner:
        for subject in "abc":
            owner.add("INBOX", mail(subject))
        scan()
        owner.remove("INBOX", 2)

    errors = [error for error in by_id(engine.run(scan=False), "error").values() if error]

    assert errors == ["The message was deleted, moved or renumbered after the scan."]
    assert subjects(target) == ["INBOX/a", "INBOX/c"]
    assert engine.run().status == "completed"


def test_a_message_that_goes_between_two_pieces_is_not_cut_short(account, monkeypatch):
    monkeypatch.setattr(fetching, "PIECE", 100)
    fetch = Session.fetch
    with account.owner() as owner, opened(account) as source:
        owner.add("INBOX", mail("a"))

        def expunging(session, name, validity, uids, fields):
            if "<200." in fields:
                owner.remove("INBOX", 1)
            return fetch(session, name, validity, uids, fields)

        monkeypatch.setattr(Session, "fetch", expunging)
        _, outcome = source.read(list(source.scan()))

    assert isinstance(outcome, fetching.Gone)


def test_a_message_that_the_server_cannot_read_fails_alone(account, engine, target, waits):
    with account.owner() as owner:
        for subject in "abc":
            owner.add("INBOX", mail(subject))
    scan()
    [broken] = (path for path in account.files() if b"About b" in path.read_bytes())
    broken.chmod(0)

    [error] = filter(None, by_id(engine.run(scan=False, retries=0), "error").values())

    assert "FETCH failed" in error
    assert subjects(target) == ["INBOX/a", "INBOX/c"]
    with opened(account) as source:
        assert [type(each).__name__ for each in source.scan()].count("Item") == 3


def test_replies_are_read_with_literals_anywhere():
    parts = [(b"1 (BODY[HEADER.FIELDS (TO)] {3}", b'")('), b' X (NIL "NIL" ""))']
    assert list(replies.parse([*parts, (b'() "/" {2}', b"a{"), b""])) == [
        [b"1", [b"BODY[HEADER.FIELDS (TO)]", b'")(', b"X", [None, b"NIL", b""]]],
        [[], b"/", b"a{"],
    ]
