from datetime import UTC, datetime

import pytest

from connectors.errors import Retry, Stop
from connectors.item import Body, Reference
from tests.connectors.adapters.database.driving import scan

SITE = """
CREATE TABLE node (id INTEGER PRIMARY KEY, parent INTEGER, title TEXT, kind TEXT, changed TEXT,
    xml TEXT, file TEXT);
INSERT INTO node VALUES (1, NULL, '50% :off', 'Site', '2020-07-01 12:00:00', NULL, NULL),
    (2, 1, 'News', 'Channel', NULL, '<a/>', NULL);
"""
ITEMS = """SELECT id + 0 AS SystemId, title AS name, kind AS objecttypename, xml AS body,
    changed AS lastmodificationtime, title LIKE '%:off' AS sale FROM node; -- all of them"""
REFERENCES = {
    "subChannel": {"strength": "weak", "sql": "SELECT parent, id FROM node"},
    "parentChannel": {
        "strength": "strong",
        "weak_on_cycle": "false",
        "sql": "SELECT id, parent FROM node",
    },
}


def test_queries_give_items_and_references(database):
    with database(SITE).source(items=ITEMS, references=REFERENCES, timezone="Asia/Tokyo") as source:
        description, items = source.describe(), scan(source)

    site, channel = items["1"], items["2"]
    assert (site.name, site.type, site.attributes) == ("50% :off", "Site", {"sale": True})
    assert site.modified == datetime(2020, 7, 1, 3, tzinfo=UTC)
    assert (site.whole, site.references) == (True, [Reference("subChannel", "2")])
    assert (channel.whole, channel.body) == (False, Body("xml", "<a/>"))
    assert channel.references == [Reference("parentChannel", "1")]
    assert [kind.name for kind in description.item_types] == ["Channel", "Site"]
    assert [(k.strong, k.weak_on_cycle) for k in description.reference_types] == [
        (False, False),
        (True, False),
    ]


def test_a_changed_reference_changes_the_stamp(sqlite):
    site = sqlite(SITE)
    source = site.source(items=ITEMS, references=REFERENCES)
    before = scan(source)["1"].stamp

    site.run("UPDATE node SET parent = NULL")

    assert scan(source)["1"].stamp != before


def test_a_blob_column_is_an_attachment(sqlite):
    source = sqlite(SITE).source(
        items="SELECT id AS systemid, CASE id WHEN 1 THEN x'00ff' END AS Data FROM node",
        attachments={"content": {"blob": "data"}},
    )

    with_blob, without = scan(source).values()

    assert b"".join(with_blob.attachments[0].chunks()) == b"\x00\xff"
    assert (with_blob.attributes, with_blob.size, without.attachments) == ({}, 2, [])


def test_a_bad_path_or_time_fails_only_its_item(sqlite, tmp_path):
    root = tmp_path / "root"
    root.mkdir()
    (root / "here").write_text("bytes")
    (tmp_path / "secret").write_text("outside")
    (root / "link").symlink_to(tmp_path / "secret")
    source = sqlite("""CREATE TABLE f (name, at); INSERT INTO f VALUES
        ('here', 1498832115000), ('gone', NULL), ('../secret', NULL), ('link', NULL), ('', 'soon')
    """).source(
        items="SELECT name AS systemid, name AS file, at AS creationtime FROM f",
        attachments={"content": {"path": "file"}},
        attachment_root=str(root),
    )

    items = scan(source)

    assert b"".join(items["here"].attachments[0].chunks()) == b"bytes"
    assert items["here"].created == datetime(2017, 6, 30, 14, 15, 15, tzinfo=UTC)
    assert "No such file" in str(items["gone"])
    assert "lies outside" in str(items["../secret"])
    assert "lies outside" in str(items["link"])
    assert str(items[""]) == "'soon' is no valid value for creationtime."

    (root / "here").write_text("longer bytes")
    with pytest.raises(Retry):
        list(items["here"].attachments[0].chunks())
    assert scan(source)["here"].stamp != items["here"].stamp


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"items": "SELECT id FROM node"}, "needs a column named systemid"),
        ({"items": "SELECT id AS systemid, title, title FROM node"}, "two columns named 'title'"),
        ({"items": "SELECT parent AS systemid FROM node"}, "systemid is NULL"),
        ({"items": "SELECT * FROM nowhere"}, "items: The query failed: .*nowhere"),
        ({"references": {"r": {"sql": "SELECT 1"}}}, "references: r: Expected two columns"),
        ({"attachments": {"a": {"blob": "sail"}}}, "Did you mean 'sale'"),
    ],
)
def test_a_faulty_query_stops_the_scan_and_is_named(sqlite, settings, message):
    with pytest.raises(Stop, match=message):
        list(sqlite(SITE).source(**{"items": ITEMS} | settings).scan())


def test_a_query_cannot_write(database):
    site = database(SITE)

    for query in (
        "DELETE FROM node RETURNING id AS systemid",
        "SELECT 1 AS systemid) t; COMMIT; DELETE FROM node; SELECT * FROM (SELECT 1 AS systemid",
    ):
        with pytest.raises(Stop):
            list(site.source(items=query).scan())

    assert site.rows("SELECT count(*) FROM node") == [(2,)]


def test_a_count_since_1970_may_be_text(sqlite):
    source = sqlite("""CREATE TABLE t (at TEXT); INSERT INTO t VALUES
        (1601011201230), (1601011201), ('20200925'), ('202009251030')
    """).source(items="SELECT rowid AS systemid, at AS creationtime FROM t")

    milliseconds, seconds, day, ambiguous = scan(source).values()

    assert milliseconds.created == datetime(2020, 9, 25, 5, 20, 1, 230_000, UTC)
    assert seconds.created == datetime(2020, 9, 25, 5, 20, 1, tzinfo=UTC)
    assert day.created == datetime(2020, 9, 25, tzinfo=UTC)
    assert "no valid value" in str(ambiguous)
