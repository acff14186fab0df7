import tracemalloc
from contextlib import nullcontext

import pytest

from connectors.adapters.mail import files
from connectors.adapters.mail.source import MailAdapter
from connectors.conformance import Status, Subject, run
from connectors.documents.vocabulary import referred
from connectors.errors import Retry, Stop
from tests.connectors.adapters.mail import outlook
from tests.connectors.adapters.mail.letters import (
    SEPARATOR,
    Scanned,
    contents,
    letter,
    mbox,
    opened,
    put,
)

A, B, C = (letter(subject) for subject in "abc")
MSG = outlook.message("outlook", "Bo", {"plan.pdf": b"%PDF"})


def test_conformance(tmp_path):
    reply = letter("re", files=[("a.pdf", b"1")], In_Reply_To="<a@x>")
    put(tmp_path, {"Inbox": mbox(A, A, reply), "Inbox.sbd/b.eml": B, "c.msg": MSG})
    settings = {"path": str(tmp_path), "attachment_items": True}
    results = list(run(Subject(MailAdapter, lambda: nullcontext(settings))))
    assert [result.message for result in results if result.status == Status.FAILED] == []
    assert any(result.status == Status.PASSED for result in results)


def test_each_programs_layout_gives_the_folders_that_its_user_sees(tmp_path):
    gone = letter("gone", X_Mozilla_Status="0009")
    seen = letter("sub", X_Mozilla_Status="0005", X_Mozilla_Keys="$label1   ")
    thunderbird = {"Inbox": mbox(A, gone), "Inbox.msf": b"", "Inbox.sbd/v1.2": mbox(seen)}
    thunderbird |= {"Trash": b"", "Trash.msf": b""}
    apple = {"Work.mbox/mbox": mbox(B), "Work.mbox/table_of_contents": b"\0", "Work/._c.eml": b"\0"}
    google = {"Takeout/All.mbox": mbox(letter("g", X_Gmail_Labels='Inbox,"a, b"'))}
    put(tmp_path, thunderbird | apple | google | {"Work/c.EML": C, "notes.txt": b"From me\n"})
    (tmp_path / "link.eml").symlink_to("Work/c.EML")
    found = Scanned(tmp_path)
    folders = {item.id: item.path for item in found.items if item.type == "folder"}
    assert sorted(folders.values()) == [
        *("/Inbox", "/Inbox/v1.2", "/Takeout", "/Takeout/All", "/Trash", "/Work")
    ]
    assert {s: folders[referred(item, "parent")] for s, item in found.by_subject.items()} == {
        "a": "/Inbox",
        "sub": "/Inbox/v1.2",
        "b": "/Work",
        "c": "/Work",
        "g": "/Takeout/All",
    }
    assert found.by_subject["sub"].attributes["flags"] == ["\\Flagged", "\\Seen"]
    assert [found.by_subject[s].attributes["labels"] for s in ("sub", "g")] == [
        *(["$label1"], ["Inbox", "a, b"])
    ]
    assert all(name in " ".join(found.remarks) for name in ("gone", "notes.txt", "link.eml"))
    assert (len(found.remarks), found.unseen) == (2, {})

    assert Scanned(tmp_path / "Inbox", include_deleted=True).originals == [A, gone]
    for one, original in {"Inbox": A, "Work.mbox": B, "Work/c.EML": C}.items():
        alone = Scanned(tmp_path / one)
        assert (alone.originals, alone.items[0].path.count("/")) == ([original], 1)
    with pytest.raises(Stop, match=r"is no \.eml"):
        Scanned(tmp_path / "notes.txt")


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
def test_an_mbox_gives_back_each_messages_bytes(tmp_path, monkeypatch, newline):
    monkeypatch.setattr(files, "CHUNK_SIZE", 11)
    letters = [letter("q", "From me\n>From you\n\n" + SEPARATOR.decode() + "To: x\n\n"), A, B]
    put(tmp_path, {"a.mbox": mbox(*letters).replace(b"\n", newline)})
    assert Scanned(tmp_path).originals == [each.replace(b"\n", newline) for each in letters]


def test_other_kinds_of_mbox(tmp_path):
    loose = letter("a", "Hi\n\nFrom here on\nNote: this\n>From a\n>>From b\n")
    put(tmp_path, {"a.mbox": SEPARATOR + loose + b"From \n" + B + b"\nFrom - 1:00\n" + C[:-1]})
    assert Scanned(tmp_path, from_quoting="none").originals == [loose, B, C[:-1]]
    assert Scanned(tmp_path, from_quoting="mboxo").originals[0].endswith(b"\nFrom a\n>>From b\n")


def test_ids_and_names_stay_when_an_mbox_grows_or_is_compacted(tmp_path):
    twin, nameless = letter("a", "Other\n"), letter("", Message_ID=None, Date=None)
    letters = (B, b"X-Mozilla-Status: 0008\n" + A, A, A, twin, nameless, nameless)
    before = Scanned(put(tmp_path, {"a.mbox": mbox(*letters)})).states
    assert len({path for path, _ in before.values()}) == 6
    after = Scanned(put(tmp_path, {"a.mbox": mbox(A, A, twin, nameless, nameless, C)})).states
    assert list(after.items())[:5] == list(before.items())[1:]

    read = mbox(b"Status: RO\n" + C).replace(b"2024\n", b"2025\n", 1).replace(b"\n", b"\r\n")
    [(id, (path, stamp))] = Scanned(put(tmp_path, {"a.mbox": read})).states.items()
    assert (after[id][0] == path, after[id][1] == stamp) == (True, False)


def test_a_reply_refers_to_its_nearest_ancestor_in_any_folder(tmp_path):
    letters = {
        "Inbox": mbox(letter("c", References="<a@x> <lost@x>", In_Reply_To="<lost@x>"), A),
        "Lists": mbox(letter("stray", In_Reply_To="<lost@x>"), letter("me", In_Reply_To="<me@x>")),
        "Archive/b.eml": letter("b", In_Reply_To="Ann's note <c@x>"),
    }
    found = Scanned(put(tmp_path, letters))
    subjects = {item.id: subject for subject, item in found.by_subject.items()}
    answered = {s: subjects.get(referred(i, "replies_to")) for s, i in found.by_subject.items()}
    assert answered == {"a": None, "c": "a", "b": "c", "stray": None, "me": None}

    put(tmp_path, {"d.eml": letter("d", In_Reply_To="<b@x>"), "Archive/copy.eml": A})
    assert found.states.items() < Scanned(tmp_path).states.items()
    late = Scanned(put(tmp_path, {"lost.eml": letter("lost")})).states
    assert {subjects[id] for id in found.states if late[id] != found.states[id]} == {"c", "stray"}


def test_a_damaged_file_is_one_named_failure(tmp_path):
    damaged = {"cut.msg": MSG[:600], "empty.eml": b"", "junk.eml": b"\0\1", "junk.mbox": b"\0"}
    found = Scanned(put(tmp_path, damaged | {"text.msg": A, "binary.eml": MSG}))
    assert sorted(id.rstrip("/") for id in found.unseen) == sorted(damaged)
    assert all(f"/{id.rstrip('/')}" in reason for id, reason in found.unseen.items())
    assert found.by_subject.keys() == {"a", "outlook"}


def test_an_mbox_may_change_between_the_scan_and_the_write(tmp_path):
    with opened(put(tmp_path, {"a.mbox": mbox(A, B)}) / "a.mbox") as source:
        scanned = list(source.scan())
        _, b = source.read(scanned)
        put(tmp_path, {"a.mbox": mbox(A, B, C)})
        assert contents(b) == {"content": B}
        put(tmp_path, {"a.mbox": mbox(B, C)})
        with pytest.raises(Retry):
            contents(b)
        gone, b = source.read(scanned)
        assert ("no longer has" in str(gone), contents(b)) == (True, {"content": B})


def test_memory_does_not_grow_with_a_message(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "CHUNK_SIZE", 1 << 14)
    large = letter("large", files=[("a.pdf", bytes(1_500_000))])
    with opened(put(tmp_path, {"a.mbox": mbox(large)}) / "a.mbox") as source:
        tracemalloc.start()
        [item] = source.read(list(source.scan()))
        sizes = [sum(map(len, each.chunks())) for each in item.attachments]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert (sizes, peak < 500_000) == ([len(large), 1_500_000], True)
