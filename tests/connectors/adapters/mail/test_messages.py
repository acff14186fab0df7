from datetime import UTC, datetime
from email.message import EmailMessage

import pytest

from connectors import values
from connectors.adapters.mail import formats, headers, items, mime, names
from connectors.adapters.mail.message import Part
from connectors.errors import ItemError
from tests.connectors.adapters.mail import outlook
from tests.connectors.adapters.mail.letters import contents, letter

SENT = datetime(2024, 3, 1, 13, 5, tzinfo=UTC)


def item_of(data, step=1 << 20, parse=mime.parse):
    def source():
        return (data[at : at + step] for at in range(0, len(data), step))

    message = parse(source)
    return items.in_full(items.scanned("a", "1", message, None, size=len(data)), message, source)


def rich():
    message = EmailMessage()
    message["Subject"], message["From"] = "Grüße, " * 15 + "x", "Jörg <jorg@example.com>"
    message["To"] = '"Doe, Jo" <jo@example.com>, bo@example.com'
    message["Date"], message["List-Id"] = "Fri, 1 Mar 2024 14:05:00 +0100", "Café <l.example.com>"
    message.set_content("Héllo " * 30, cte="quoted-printable")
    message.add_alternative("<p>Héllo</p>", subtype="html")
    message.get_payload(1).add_related(b"\x89PNG", "image", "png", cid="<logo>")
    message.add_attachment(bytes(range(256)), "application", "pdf", filename="Ü" * 40 + ".pdf")
    return message


@pytest.mark.parametrize(("newline", "step"), [(b"\n", 1 << 20), (b"\r\n", 7)])
def test_headers_become_attributes_and_files_attachments(newline, step):
    data = rich().as_bytes().replace(b"\n", newline)
    item = item_of(data, step)
    facts = item.attributes
    assert facts["subject"] == "Grüße, " * 15 + "x"
    assert (facts["from_name"], item.creator) == ("Jörg", "jorg@example.com")
    assert facts["to_addresses"] == ["jo@example.com", "bo@example.com"]
    assert facts["to_names"] == ["Doe, Jo", "bo@example.com"]
    assert facts["sent"] == item.modified == SENT
    assert "List-Id: Café <l.example.com>" in facts["headers"]
    assert (facts["text"], facts.get("faults")) == ("Héllo " * 30 + "\n", None)
    assert contents(item) == {
        "content": data,
        "content/attachment.png": b"\x89PNG",
        f"content/{'Ü' * 40}.pdf": bytes(range(256)),
    }
    logo, _ = items.attached(item, mime.parse(lambda: [data]))
    assert (logo.attributes["inline"], logo.attributes["content_id"]) == (True, "logo")


def test_an_attached_message_keeps_its_bytes_and_its_own_files():
    inner = letter("a/b", files=[("x.pdf", b"x")], X_Odd="  spaced\n\t out").replace(b"=b", b"=c")
    inner = inner.replace(b"--b", b"--c")
    body = b"--b\nContent-Type: message/rfc822\n\n" + inner + b"\n--b--\n"
    data = letter("outer", "", Content_Type="multipart/mixed; boundary=b") + body
    assert contents(item_of(data)) == {"content": data, "content/a b.eml": inner}


def test_a_boundary_that_is_used_twice_hides_no_file():
    inner = "Content-Type: multipart/alternative; boundary=b\n\n--b\n\nHi\n--b--\n"
    data = letter("a", "TEXT", [("a.pdf", b"1")]).replace(b"\nTEXT", inner.encode())
    facts = item_of(data).attributes
    assert (facts["text"], facts["attachment_names"]) == ("Hi", ["a.pdf"])


def test_file_names_are_safe_and_distinct():
    given = {
        "../../etc/passwd": "passwd",
        "C:\\Temp\\a.pdf": "a.pdf",
        "A.PDF": "A (2).PDF",
        "a (2).pdf": "a (2) (2).pdf",
        "": "attachment.pdf",
        "..": "attachment (2).pdf",
        "nul.txt": "_nul.txt",
        "a\0\n\u202efdp.exe": "a fdp.exe",
        "é" * 300 + ".doc": "é" * 58 + ".doc",
    }
    parts = [Part(name, "application/pdf", list, 0) for name in given]
    assert names.of_parts(parts) == list(given.values())
    longest = [names.beside("é" * 120 + end, "x" * 127) for end in ("a.eml", "b.eml")]
    assert len({name for name in longest if len(name.encode()) <= 255}) == 2
    assert [*map(names.of_folder, ["a/b", "a%2Fb", "..", "5%"])] == [
        "a%2Fb",
        "a%252Fb",
        "%2E.",
        "5%",
    ]


@pytest.mark.parametrize(
    ("block", "subject"),
    [
        ("Subject: café".encode(), "café"),
        (b"Subject: caf\xe9 \x80", "café €"),
        ("Subject: мир\nContent-Type: text/plain; charset=koi8-r".encode("koi8-r"), "мир"),
        (b"Subject: =?iso-8859-1?q?caf=C3=A9?=", "café"),
        (b"Subject: =?utf-8?q?caf=E9?=", "café"),
        (b"Subject: =?x-nonsense?q?caf=E9?=", "café"),
        (b"Subject: =?utf-8?q?caf=C3?=\n =?UTF-8?b?qQ?= au lait", "café au lait"),
        (b"Subject: =?iso-2022-jp?b?GyRCRnxLXBsoQg==?=", "日本"),
        (b"Subject: =?utf-7?q?a+2AA-?=", "a?"),
        (b"\xef\xbb\xbfSubject : a", "a"),
        (b"From ann Fri Mar  1 13:05:00 2024\nSubject: a", "a"),
        (b"To: a,\nb,\nc\nSubject: a", "a"),
    ],
)
def test_headers_are_read_as_they_were_meant(block, subject):
    assert item_of(block + b"\n\nHello").attributes["subject"] == subject


def test_dates_are_instants_or_a_fault():
    for text in (
        "Fri, 1 Mar 2024 14:05:00 +0100 (CET)",
        "1 Mar 24 08:05 EST",
        "Fri, 01 Mar 2024 14:05:00 +01:00",
        "Fri, 01 Mar 2024 14:05:00 GMT+0100",
        "Fri, 01 Mar 2024 14:05:00 CET",
        "Fri, 01 Mar 2024 1:05:00 PM",
        "Fri Mar  1 13:05:00 2024",
        "Fri Mar  1 08:05:00 EST 2024",
        "Friday, March 1, 2024 2:05 PM +100",
        "01-Mar-2024 14:05:00 +0100",
        "2024-03-01T14:05:00+01:00",
    ):
        assert headers.instant(text) == SENT, text
    for text in ("soon", "31 Feb 2024 10:00", "1 Mar 2024 10:00 +9999", "1 Mar 2024 10:00 XYZT"):
        facts = item_of(letter("a", Date=text)).attributes
        assert ("sent" in facts, facts["faults"]) == (False, ["Its date cannot be read."])


def test_addresses_are_read_as_programs_write_them():
    for text, people in {
        "Doe, Jo <jo@x>; bo@x (Bo)": [("Doe, Jo", "jo@x"), ("Bo", "bo@x")],
        "undisclosed-recipients:;": [],
        "team: a@x, b@x;, c@x": [("", "a@x"), ("", "b@x"), ("", "c@x")],
        '"boss@y" <a@x>, root': [("boss@y", "a@x"), ("root", "")],
        "=?utf-8?q?D=C3=B6,_J?= <a@x>": [("Dö, J", "a@x")],
    }.items():
        assert list(headers.people(text)) == people


def test_a_message_that_is_cut_or_garbled_anywhere_keeps_its_original():
    data = rich().as_bytes()
    for at in range(0, len(data), 23):
        for broken in (data[:at], data[:at] + b'\xff\0"=?\n' + data[at + 3 :]):
            item = item_of(broken)
            assert contents(item)["content"] == broken
            assert values.loads(values.dumps(item.attributes)) == item.attributes
    cut = item_of(letter("a", files=[("a.pdf", b"123456789")])[:-11])
    assert contents(cut)["content/a.pdf"] == b"123456"
    assert "ends in the middle of a part" in cut.attributes["faults"][0]
    tight = letter("a", files=[("a.pdf", bytes(99))]).replace(b"base64\n\n", b"base64\n")
    assert contents(item_of(tight))["content/a.pdf"] == bytes(99)
    assert "CR alone" in item_of(letter("a").replace(b"\n", b"\r")).attributes["faults"][0]
    lost = item_of(letter("a", Content_Type="multipart/mixed; boundary=gone")).attributes
    assert (lost["text"], len(lost["faults"])) == ("Hello\n", 1)


def test_the_text_comes_from_html_where_there_is_no_other_and_says_when_it_is_cut(monkeypatch):
    page = "<style>p {}</style><p>Caf&eacute;<br>au <b>lait</b>"
    assert (
        item_of(letter("a", page, Content_Type="text/html")).attributes["text"] == "Café\nau lait"
    )
    monkeypatch.setattr(mime, "LONGEST_TEXT", 4)
    facts = item_of(letter("a")).attributes
    assert (facts["text"], facts["faults"]) == ("Hell", ["`text` has only the start of its text."])


def test_an_outlook_message_gives_the_same_attributes():
    inner = outlook.embedded({0x0037: "Früher", 0x1000: "Old"}, (), [{0x3707: "ä", 0x3701: b"1"}])
    data = outlook.file(
        {0x3FFD: 1251, 0x0037: outlook.Ansi("мир\0".encode("cp1251")), 0x0039: SENT, 0x1000: "Hi"}
        | {0x0C1A: "Ann", 0x0C1F: "/O=X/CN=ANN", 0x5D01: "ann@x", 0x1035: "<2@x>", 0x1042: "<1@x>"},
        [{0x0C15: 1, 0x3001: "Bo", 0x39FE: "bo@x"}, {0x0C15: 3, 0x3003: "cy@x"}],
        [{0x3707: "a.pdf", 0x3701: b"%PDF"}, {0x3701: inner}, {0x3707: "link"}],
    )
    item = item_of(data, parse=formats.parse)
    expected = {"subject": "мир", "sent": SENT, "text": "Hi", "from_address": "ann@x"}
    expected |= {"to_names": ["Bo"], "to_addresses": ["bo@x"], "bcc_addresses": ["cy@x"]}
    expected |= {"message_id": "2@x", "thread": "1@x", "attachment_names": ["a.pdf", "Früher.eml"]}
    expected |= {"faults": ["Its attachment 'link' is no file, and stays in it."]}
    assert {name: item.attributes[name] for name in expected} == expected
    held = contents(item)
    assert (held["content"], held["content/a.pdf"]) == (data, b"%PDF")
    earlier = item_of(held["content/Früher.eml"])
    assert (earlier.attributes["subject"], earlier.attributes["text"]) == ("Früher", "Old")
    assert contents(earlier)["content/ä"] == b"1"
    with pytest.raises(ItemError, match="damaged"):
        item_of(data[:-700], parse=formats.parse)


def test_the_text_is_whole_below_a_thousand_unclosed_tags():
    page = "<font>a " * 1000 + "<p>end"
    assert item_of(letter("a", page, Content_Type="text/html")).attributes["text"].endswith("end")
