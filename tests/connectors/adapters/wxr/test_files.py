"""Exports as people have them."""

import gzip
import re
from collections import Counter
from contextlib import nullcontext
from xml.etree import ElementTree

import pytest

from connectors.adapters.wxr import WxrAdapter, pieces
from connectors.adapters.wxr.export import ExportFile
from connectors.conformance import Status, Subject, run
from connectors.errors import Retry, Stop
from tests.connectors.adapters.wxr.exports import (
    Scanned,
    comment,
    medium,
    meta,
    named,
    opened,
    post,
    term,
    xml,
)

SAMPLE = xml(
    term(1, "news"),
    post(2, named("news"), comment(3, content="Olá"), content="Café\n\n</item> ]]> <![CDATA["),
    post(4, meta("key", "one\ntwo"), creator="ana"),
)
WXR = re.compile(r"\{https?://wordpress.org/export/1\.\d/\}")


def test_conformance(path, tmp_path):
    (tmp_path / "a.txt").write_text("a")
    path.write_text(SAMPLE.replace("</channel>", f"{medium(5, 'a.txt')}</channel>"))
    settings = {"path": str(path), "uploads": str(tmp_path)}
    results = list(run(Subject(WxrAdapter, lambda: nullcontext(settings))))
    assert [result.message for result in results if result.status == Status.FAILED] == []
    assert any(result.status == Status.PASSED for result in results)


def counted_by_expat(file):
    root = ElementTree.parse(file).getroot()
    for element in root.iter():
        element.tag = WXR.sub("wp_", element.tag)
    posts = root.findall("channel/item")
    terms = {("category", e.text) for e in root.iter("wp_category_nicename")}
    terms |= {("post_tag", e.text) for e in root.iter("wp_tag_slug")}
    terms |= {
        (e.findtext("wp_term_taxonomy"), e.findtext("wp_term_slug")) for e in root.iter("wp_term")
    }
    terms |= {
        ({"tag": "post_tag"}.get(e.get("domain"), e.get("domain")), e.get("nicename"))
        for e in root.iterfind("channel/item/category[@nicename]")
        if e.get("domain") != "post_format"
    }
    logins = [*root.iter("wp_author_login"), *root.iterfind("channel/item/{*}creator")]
    return (
        Counter(e.findtext("wp_post_type", "post") for e in posts)
        + Counter(taxonomy for taxonomy, _ in terms)
        + Counter(user=len({e.text.strip().strip(">") for e in logins}))
        + Counter(comment=len(root.findall("channel/item/wp_comment")))
    )


def test_each_public_export_gives_its_counts_or_is_refused_with_its_line(public_data):
    read, refused = 0, 0
    for file in (public_data / "wxr").glob("*.xml"):
        try:
            expected = counted_by_expat(file)
        except ElementTree.ParseError as error:
            expected, line = None, error.position[0]
        if expected is None:
            with pytest.raises(Stop, match=f"{file.name}, line {line}: "):
                Scanned(file)
            refused += 1
        else:
            assert Counter(item.type for item in Scanned(file).values()) == expected, file.name
            read += 1
    assert (read, refused) == (32, 3)


@pytest.mark.parametrize(
    "saved",
    [
        SAMPLE.encode("utf-8-sig"),
        f"\n \r\n{SAMPLE}".encode("utf-8-sig"),
        SAMPLE.replace("\n", "\r\n").encode(),
        SAMPLE.replace("\n", "\r").encode(),
        SAMPLE.replace("\n", "\r\n").encode("utf-16"),
        ("\ufeff" + SAMPLE.replace("UTF-8", "UTF-16")).encode("utf-16-be"),
        SAMPLE.replace("UTF-8", "UTF-16").encode(),
        SAMPLE.replace("UTF-8", "ISO-8859-1").encode("latin-1"),
        SAMPLE.replace("<wp:", "<w:").replace("/wp:", "/w:").replace(":wp=", ":w=").encode(),
        re.sub(r"xmlns:(content|wp)=\S+?\"", "", SAMPLE).encode(),
        SAMPLE.replace("<wp:term>", "<atom:link/><!-- <item></item> --><wp:term>").encode(),
        re.sub("<wp:wxr_version>.*", "", SAMPLE).encode(),
    ],
    ids=range(12),
)
def test_however_it_was_saved_it_gives_the_same_items(path, saved, monkeypatch):
    path.write_bytes(SAMPLE.encode())
    clean = Scanned(path)
    assert clean["post:2"].attributes["content"] == "Café\n\n</item> ]]> <![CDATA["
    monkeypatch.setattr(pieces, "CHUNK_SIZE", 7)
    path.write_bytes(saved)
    assert Scanned(path) == clean


def test_characters_that_xml_forbids_or_drops_are_kept(path):
    value = 'O:1:"A":1:{s:4:"\0A\0b";s:5:"\x0b\r\n\x1f\r";}\uffff'
    text = xml(post(1, meta("key", value)), post(2, "<link>a\x08b</link>"))
    path.write_bytes(text.replace("<rss ", "<rss\r\n").encode())
    items = Scanned(path)
    assert items["post:1"].attributes["meta.key"] == value
    assert items["post:2"].path == "a\x08b"


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (b"", "is empty"),
        (gzip.compress(SAMPLE.encode()), "is compressed"),
        ("<!DOCTYPE html>\n<html><body>Fatal error", "is a web page"),
        ('<?xml version="1.0"?><feed></feed>', "its root is <feed>"),
        ("<rss><channel><item><title>A</title></item></channel></rss>", "plain RSS feed"),
        ("id,title\n1,A", "is not XML"),
        (f"\n<b>Warning</b>: x\n{SAMPLE}", "PHP warning, before `<?xml` in line 3"),
        (SAMPLE.encode("utf-16-le"), "Save it as UTF-8"),
        (SAMPLE.encode("cp1252"), "line 24: This is not UTF-8"),
        (SAMPLE.replace("UTF-8", "klingon"), "unknown encoding klingon"),
        ("\n\n" + SAMPLE[: SAMPLE.index("Café")], "line 26: The file ends before"),
        (SAMPLE.removesuffix("</rss>\n"), "The file ends before"),
        (SAMPLE[: SAMPLE.index("<item>")] + "<b>Fatal error</b>: memory", "The file ends before"),
        (xml("<item><title>&nbsp;</title></item>"), "line 11: The XML is malformed: Entity 'nbsp'"),
        (xml("<item><a:b/></item>" * 200, "<item></b>"), "line 11: The XML is malformed: Opening"),
        (SAMPLE + SAMPLE, "The XML is malformed"),
        ('<!DOCTYPE rss [<!ENTITY a SYSTEM "a.txt">]><rss>&a;</rss>', "declares XML entities"),
    ],
    ids=range(17),
)
def test_anything_else_is_refused_with_its_cause(path, saved, cause):
    path.write_bytes(saved if isinstance(saved, bytes) else saved.encode())
    with opened(path) as source, pytest.raises(Stop, match=re.escape(cause)):
        source.check()


def test_a_missing_file_or_a_folder_is_refused(path):
    for wrong, cause in [(path, "No such file"), (path.parent, "no XML file")]:
        with opened(wrong) as source, pytest.raises(Stop, match=cause):
            source.check()


def test_a_file_is_surveyed_once_and_its_index_holds_no_content(scan, path, settings, monkeypatch):
    items = scan(post(1, content="Confidential", post_password="Confidential"))
    monkeypatch.delattr(ExportFile, "records")
    assert Scanned(path) == items
    kept = [file.read_bytes() for file in settings.MOTION_HOME.glob("cache/wxr/*/*.sqlite3")]
    assert kept
    assert not any(b"onfidential" in data for data in kept)


def test_a_file_that_changes_is_read_anew_but_never_half_and_half(scan, path):
    items = scan(post(1), post(2))
    with opened(path) as source:
        scanning = source.scan()
        next(scanning)
        path.write_text(xml(post(1, title="New")))
        with pytest.raises(Retry, match="changed while it was read"):
            next(scanning)
        first, second = source.read(list(items.values()))
        assert (first.name, str(second)) == ("New", "export.xml no longer has this item.")
