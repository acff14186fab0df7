from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from connectors import values
from connectors.description import Attribute, Description, ItemType
from connectors.item import Attachment, Body, Item, Reference
from connectors.writing import Change
from tests.connectors.adapters.database.driving import changes, copy

ATTRIBUTES = [Attribute("Price", "decimal"), Attribute("tags", multiple=True), Attribute("name")]
DESCRIPTION = Description([ItemType("Article", ATTRIBUTES), ItemType("Channel")])
MOMENT = datetime(2020, 1, 1, tzinfo=UTC)
CHANNEL = Item("c", "Channel", "Home", "1")


@pytest.fixture
def article():
    return Item(
        "a\udcff",
        "Article",
        "First",
        "1",
        modified=MOMENT,
        attributes={"Price": Decimal("1.10"), "tags": ["up", b"up"], "name": 5, "extra": "\0"},
        references=[Reference("channel", "c")],
        body=Body("xml", "<p/>"),
        attachments=[Attachment("image", lambda: [b"\x00", b"\xff"])],
    )


def test_an_item_is_kept_whole_and_its_reference_is_filled_in_later(database, article):
    store = database()
    with store.target(DESCRIPTION, create_tables=True) as target:
        target.begin()
        [early] = target.write(changes(target, [article]))
        target.write(changes(target, [CHANNEL]))
        [late] = target.write(changes(target, [article]))
        target.commit()
        assert target.digest([late.id]) == {late.id: late.digest}

    assert (early.unresolved, late.unresolved) == (article.references, [])
    [(name, price, body, *tagged)] = store.rows(
        """SELECT name, CAST("Price" AS text), body, CAST(tags AS text),
        CAST(name_attribute AS text), CAST(otherattributes AS text) FROM "Article" """
    )
    assert (name, price, body) == ("First", "1.10", "<p/>")
    assert list(map(values.loads, tagged)) == [["up", b"up"], 5, {"extra": "\0"}]
    assert store.rows("SELECT * FROM motion_reference") == [
        (late.id, 1, "channel", "c", "Channel:c")
    ]
    assert store.rows("SELECT * FROM motion_attachment") == [(late.id, 1, "image", b"\x00\xff")]


def test_side_rows_are_compared_digested_and_deleted_with_their_item(sqlite, article):
    store = sqlite()
    with store.target(DESCRIPTION, create_tables=True) as target:
        target.begin()
        [written] = target.write(changes(target, [article]))
        target.commit()
        assert target.compare(*changes(target, [article])) == []
        bare = replace(article, references=[], attachments=[], body=Body("xml", "<q/>"))
        assert target.compare(*changes(target, [bare])) == ["body", "references", "attachments"]

        store.run("UPDATE motion_attachment SET content = 'tampered'")
        assert target.digest([written.id]) != {written.id: written.digest}

        target.delete(list(target.find([written.id]).values()))
        target.commit()
    assert (
        store.rows("SELECT item FROM motion_attachment UNION SELECT item FROM motion_reference")
        == []
    )


def test_a_site_with_a_cycle_moves_from_queries_into_tables(sqlite, database):
    source = sqlite("CREATE TABLE n (id, next); INSERT INTO n VALUES (1, 2), (2, 1)").source(
        items="SELECT id AS systemid, 'Page' AS objecttypename, id * 1.5 AS weight FROM n",
        references={"next": {"strength": "strong", "sql": "SELECT * FROM n"}},
    )
    target = database()

    outcomes = copy(source, target, create_tables=True)

    assert {o.id: o.unresolved for o in outcomes.values()} == {"Page:1": [], "Page:2": []}
    assert target.rows('SELECT systemid, weight FROM "Page" ORDER BY 1') == [("1", 1.5), ("2", 3)]
    assert target.rows("SELECT target FROM motion_reference ORDER BY item") == [
        ("Page:2",),
        ("Page:1",),
    ]


def test_an_existing_table_is_used_with_the_columns_it_has(database):
    store = database("CREATE TABLE channel (systemid TEXT PRIMARY KEY, name TEXT, logo BYTEA)")
    fitting = replace(CHANNEL, attachments=[Attachment("logo", lambda: [b"\x00"])])
    wider = replace(CHANNEL, id="d", attributes={"note": "no room"})

    with store.target(DESCRIPTION) as target:
        _, refused = target.write([Change(fitting), Change(wider)])
        target.commit()
        assert any("does not keep the columns objecttypename" in n for n in target.review())

    assert "no column for 'note'" in str(refused)
    assert store.rows("SELECT * FROM channel") == [("c", "Home", b"\x00")]


def test_a_table_that_numbers_its_own_rows_takes_items_and_their_updates(sqlite):
    store = sqlite("CREATE TABLE channel (id INTEGER PRIMARY KEY, name TEXT)")
    with store.target(DESCRIPTION) as target:
        [written] = target.write(changes(target, [CHANNEL]))
        target.write(changes(target, [replace(CHANNEL, name="Start")], {"c": written.id}))
        target.commit()

    assert store.rows("SELECT * FROM channel") == [(1, "Start")]


def test_an_attachment_past_the_limit_is_refused_without_being_read_to_its_end(sqlite):
    endless = Attachment("video", lambda: iter(lambda: bytes(65536), None))
    with sqlite().target(DESCRIPTION, create_tables=True, max_attachment_mb="1") as target:
        target.begin()
        [outcome] = target.write(changes(target, [replace(CHANNEL, attachments=[endless])]))

    assert "Raise `max_attachment_mb`" in str(outcome)
