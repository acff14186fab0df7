import re
import shutil
from functools import partial

import pytest

from connectors import scanning, values
from connectors.adapters.imap import account as accounts
from connectors.adapters.imap import fetching, kin, survey
from connectors.adapters.imap.session import Session, members
from connectors.models import Connector
from tests.connectors.adapters.imap.conftest import mail, opened, scan, subjects


@pytest.fixture
def sync(engine, target):
    return partial(engine.run, type="sync")


def headers_fetched(account):
    sets = re.findall(r"FETCH (\S+) .*BODY.PEEK\[(?:HEADER)?\]", "\n".join(account.commands()))
    return sum(len(list(members(each))) for each in sets)


def assert_catalog_is_as_a_full_scan(account, **settings):
    catalog = scanning.catalog_of(Connector.objects.get(name="source"))
    stored = map(values.loads, catalog.present_items().values_list("data", flat=True))
    with opened(account, **settings) as source:
        assert {each["id"]: each for each in stored} == {i.id: i.record() for i in source.scan()}


def renumber(account, folder):
    """As when a server loses its index: a new UIDVALIDITY, and other UIDs."""
    with account.owner() as owner:
        owner.do("RENAME", folder, "Aside")
        owner.do("CREATE", folder)
        owner.add(folder, mail("filler"))
        owner.remove(folder, 1)
        owner.change("Aside", "MOVE", "1:*", folder)
        owner.select("INBOX")
        owner.do("DELETE", "Aside")


@pytest.mark.parametrize("kind", ["full", "basic"])
def test_a_delta_fetches_only_what_is_new_or_has_other_flags(dovecot, engine, kind):
    account = dovecot.account(kind)
    engine.connect("source", "imap", **account.settings)
    with account.owner() as owner:
        assert (b"CONDSTORE" in owner.capability()[1][-1]) == (kind == "full")
        owner.do("CREATE", "Old")
        for number in range(10):
            owner.add("INBOX", mail("m" * (number + 1)))
        assert (scan().added, headers_fetched(account)) == (12, 10)
        assert (scan().seen, headers_fetched(account)) == (0, 0)

    with account.owner() as owner:
        owner.change("INBOX", "STORE", 3, "+FLAGS", r"(\Seen)")
        owner.remove("INBOX", "5,10")
        owner.do("CREATE", "New")
        owner.do("DELETE", "Old")
        owner.add("New", mail("new"))
    record = scan()

    assert (record.added, record.changed, record.deleted) == (2, 1, 3)
    assert headers_fetched(account) == 2
    assert_catalog_is_as_a_full_scan(account)


@pytest.mark.parametrize(
    ("module", "limit", "most"),
    [(kin, "_MOST_SOUGHT", 500), (kin, "_MOST_SOUGHT", 0), (accounts, "MOST_CHANGES", 1)],
)
def test_threads_hold_across_deltas(account, target, monkeypatch, module, limit, most):
    monkeypatch.setattr(module, limit, most)
    with account.owner() as owner:
        owner.do("CREATE", "Archive")
        owner.add("INBOX", mail("first"))
        owner.add("INBOX", mail("third", "first second"))
        owner.add("INBOX", mail("answer", "question"))
        owner.add("INBOX", mail("question"))
        scan()
        owner.add("Archive", mail("second", "first"))
        owner.add("Archive", mail("fourth", 'first third q"\\uote'))
        owner.change("INBOX", "MOVE", 4, "Archive")
    scan()

    assert_catalog_is_as_a_full_scan(account)


def test_a_sync_moves_what_was_moved_renamed_or_renumbered(account, sync, target):
    with account.owner() as owner:
        owner.do("CREATE", "Work")
        owner.do("CREATE", "Team")
        for folder, subject in ("INBOX", "a"), ("INBOX", "b"), ("Work", "c"), ("Team", "d"):
            owner.add(folder, mail(subject))
        owner.change("Team", "COPY", 1, "Team")
        sync()
        owner.change("INBOX", "MOVE", 1, "Work")
        owner.do("RENAME", "Work", "Done")
    renumber(account, "Team")

    assert sync().status == "completed"

    assert subjects(target) == ["Done/a", "Done/c", "INBOX/b", "Team/d", "Team/d"]
    assert sorted(path.name for path in target.iterdir()) == ["Done", "INBOX", "Team"]
    assert not sync().items.exists()


def test_a_repeated_copy_makes_no_duplicate_after_a_new_uidvalidity(account, engine, target):
    with account.owner() as owner:
        owner.do("CREATE", "Work")
        owner.add("Work", mail("a"))
        owner.add("Work", mail("b"))
        owner.add("Work", mail("b"))
    engine.run()
    renumber(account, "Work")

    assert engine.run().status == "completed"
    assert subjects(target) == ["Work/a", "Work/b", "Work/b"]


def test_an_old_uid_is_not_read_under_a_new_uidvalidity(account):
    with account.owner() as owner:
        owner.do("CREATE", "Work")
        owner.add("Work", mail("a"))
        owner.add("Work", mail("b"))
    with opened(account) as source:
        *_, last = source.scan()
    renumber(account, "Work")

    with opened(account) as source:
        assert [type(each) for each in source.read([last])] == [fetching.Gone]


def test_a_copy_of_a_known_message_gets_a_place_of_its_own(account, engine, target):
    with account.owner() as owner:
        owner.add("INBOX", mail("a"))
        engine.run()
        owner.add("INBOX", mail("a"))

    assert engine.run().status == "completed"
    assert subjects(target) == ["INBOX/a", "INBOX/a"]
    assert_catalog_is_as_a_full_scan(account)


@pytest.mark.parametrize(("type", "runs"), [("migration", 3), ("sync", 1)])
def test_copies_of_a_message_come_and_go(account, engine, target, type, runs):
    with account.owner() as owner:
        for _ in range(3):
            owner.add("INBOX", mail("a"))
        engine.run(type=type)
        owner.remove("INBOX", 1)
        assert engine.run(type=type).status == "completed"
        owner.add("INBOX", mail("a"))
        owner.add("INBOX", mail("a"))

    # A migration frees one place in each run.
    for _ in range(runs):
        execution = engine.run(type=type)
    assert execution.status == "completed"
    assert subjects(target) == ["INBOX/a"] * 4
    assert_catalog_is_as_a_full_scan(account)


@pytest.mark.parametrize("moment", [b"Work", "BODY.PEEK[HEADER]"])
def test_a_message_that_moves_during_a_scan_is_not_deleted(
    account, sync, target, monkeypatch, moment
):
    examine, fetch, moved = Session.examine, Session.fetch, []
    with account.owner() as owner:
        owner.do("CREATE", "Work")
        owner.add("Work", mail("a"))
        sync()
        owner.change("Work", "STORE", 1, "+FLAGS", r"(\Seen)")

        def move(is_time):
            if is_time and not moved:
                moved.append(owner.change("Work", "MOVE", 1, "INBOX"))

        monkeypatch.setattr(Session, "examine", lambda *a: move(a[1] == moment) or examine(*a))
        monkeypatch.setattr(Session, "fetch", lambda *a: move(moment in a[4].split()) or fetch(*a))
        sync()

    assert moved
    assert len(subjects(target)) == 1
    assert sync().status == "completed"
    assert subjects(target) == ["INBOX/a"]


def test_a_folder_that_cannot_be_opened_is_unseen_and_not_deleted(account, sync, target):
    with account.owner() as owner:
        for folder in ("Shut", "Shut/Open"):
            owner.do("CREATE", folder)
            owner.add(folder, mail("a"))
        owner.add("Shut/Open", mail("b"))
        sync()
        owner.remove("Shut/Open", 1)
    (shut := account.home / "Maildir/.Shut").chmod(0)

    execution = sync()
    shut.chmod(0o700)

    assert "Cannot open the folder Shut: " in str(execution.unseen)
    assert subjects(target) == ["Shut/Open/b", "Shut/a"]
    assert (sync().status, subjects(target)) == ("completed", ["Shut/Open/b", "Shut/a"])


@pytest.mark.parametrize("during_a_scan", [False, True])
def test_a_folder_that_is_no_longer_shared_is_not_deleted(
    dovecot, engine, sync, target, monkeypatch, during_a_scan
):
    account = dovecot.account("sharing")
    engine.connect("source", "imap", **account.settings)
    with account.owner() as owner:
        for folder in ("Own", "Shared/Team"):
            owner.do("CREATE", folder)
            owner.add(folder, mail("a"))
        sync()
        owner.do("DELETE", "Own")
    assert (sync().status, subjects(target)) == ("completed", ["Shared/Team/a"])

    unshare = partial(shutil.rmtree, account.home / "Shared/.Team")
    if during_a_scan:
        with monkeypatch.context() as patch:
            take = survey.take
            patch.setattr(survey, "take", lambda *arguments: unshare() or take(*arguments))
            assert "is no longer shared" in sync().error
    else:
        unshare()

    for _ in range(2):
        assert (sync().status, subjects(target)) == ("completed", ["Shared/Team/a"])


def test_what_a_provider_holds_back_is_unseen(account, sync, target, monkeypatch):
    with account.owner() as owner:
        owner.add("INBOX", mail("a"))
        owner.add("INBOX", mail("b"))
    sync()
    search = Session.search
    monkeypatch.setattr(Session, "search", lambda *arguments: search(*arguments)[-1:])

    assert "names 1 of the 2 messages" in str(sync().unseen)
    assert subjects(target) == ["INBOX/a", "INBOX/b"]


def test_attachments_as_items_come_and_go_with_their_message(account, engine, sync, target):
    engine.connect("source", "imap", **account.settings, attachment_items=True)
    with account.owner() as owner:
        owner.do("CREATE", "Work")
        for subject in ("a", "bb", "ccc"):
            owner.add("INBOX", mail(subject, attachment=subject.encode()))
        sync()
        owner.remove("INBOX", 1)
        owner.change("INBOX", "MOVE", 2, "Work")

    assert sync().status == "completed"

    files = {path.parent.name: path.read_bytes() for path in target.rglob("*.pdf")}
    assert (files, len(list(target.glob("*/*")))) == ({"Work": b"bb", "INBOX": b"ccc"}, 4)
    assert_catalog_is_as_a_full_scan(account, attachment_items=True)
