from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from connectors.adapters.database import ids
from connectors.adapters.database.schema import Column, Table, columns_by_name
from connectors.errors import Stop
from connectors.item import Reference, Unseen
from tests.connectors.adapters.database.driving import Db, scan

parts = st.integers(-(2**63), 2**63 - 1) | st.floats(allow_nan=False) | st.binary(max_size=3)
parts |= st.text("1.,:%#x'e-", max_size=5) | st.text(max_size=3)


@given(st.tuples(parts, parts))
def test_an_id_gives_back_its_key_with_its_types(key):
    columns = columns_by_name(Column(name, "any", affinity="blob") for name in "ab")
    table = Table("odd:%name", columns, ("a", "b"))

    id = ids.row_id(table, key)

    assert (ids.table_name(id), repr(ids.key_of(table, id))) == (table.name, repr(key))
    assert ids.split_copy(id) is None


def test_foreign_keys_of_every_form_name_their_parent_row(database):
    source = database("""
        CREATE TABLE pair (a INTEGER, b TEXT, code TEXT UNIQUE, PRIMARY KEY (a, b));
        CREATE TABLE child (id INTEGER PRIMARY KEY, y TEXT NOT NULL, x INTEGER NOT NULL,
            code TEXT REFERENCES PAIR (CODE), up INTEGER REFERENCES Child,
            FOREIGN KEY (y, x) REFERENCES pair (b, a));
        INSERT INTO pair VALUES (1, 'p,q', 'c');
        INSERT INTO child VALUES (7, 'p,q', 1, 'c', 7), (8, 'p,q', 1, NULL, NULL);
    """).source()

    items = scan(source)

    assert set(items["child:7"].references) == {
        Reference("child.y,x", "pair:1,p%2Cq"),
        Reference("child.code", "pair:1,p%2Cq"),
        Reference("child.up", "child:7"),
    }
    assert items["child:8"].references == [Reference("child.y,x", "pair:1,p%2Cq")]
    kinds = {
        k.name: (k.strong, k.weak_on_cycle, k.reverse_of) for k in source.describe().reference_types
    }
    assert kinds["child.y,x"] == (True, False, None)
    assert kinds["child.up"] == (True, True, None)
    assert kinds["child.up:reverse"] == (False, False, "child.up")


def test_a_reference_follows_the_parents_collation(sqlite):
    source = sqlite("""
        CREATE TABLE tag (name TEXT COLLATE NOCASE PRIMARY KEY);
        CREATE TABLE post (id INTEGER PRIMARY KEY, tag REFERENCES tag);
        INSERT INTO tag VALUES ('News'); INSERT INTO post VALUES (1, 'NEWS');
    """).source()

    assert scan(source)["post:1"].references == [Reference("post.tag", "tag:News")]


def test_sqlite_values_get_their_declared_type_only_if_they_have_it(sqlite):
    source = sqlite("""
        CREATE TABLE t (id INTEGER PRIMARY KEY, at DATETIME, price NUMERIC, ok BOOLEAN);
        INSERT INTO t VALUES (1, '2020-07-01 12:00:00', 0.99, 1), (2, 'soon', 'free', 2);
    """).source(timezone="Europe/Lisbon")

    first, second = (list(item.attributes.values()) for item in scan(source).values())

    assert first == [1, datetime(2020, 7, 1, 11, tzinfo=UTC), Decimal("0.99"), True]
    assert second == [2, "soon", "free", 2]


def test_a_bulky_value_waits_for_read_but_moves_the_stamp(database):
    store = database(f"""CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT);
        INSERT INTO t VALUES (1, '{"a" * 70_000}')""")
    [item] = store.source().scan()
    assert (item.whole, item.size, item.attributes) == (False, 70_000, {"id": 1})

    store.run("UPDATE t SET v = replace(v, 'a', 'b')")

    with store.source() as source:
        [full] = source.read([item])
    assert full.attributes["v"] == "b" * 70_000
    assert full.stamp != item.stamp


def test_a_scan_sees_one_snapshot(database):
    store = database("""CREATE TABLE a (id INTEGER PRIMARY KEY); INSERT INTO a VALUES (1);
        CREATE TABLE b (id INTEGER PRIMARY KEY)""")
    if store.is_sqlite:
        store.run("PRAGMA journal_mode = WAL")
    items = store.source().scan()
    next(items)

    store.run("INSERT INTO b VALUES (1)")

    assert list(items) == []


def test_tables_limits_the_scan_and_is_part_of_the_scope(sqlite):
    store = sqlite("""CREATE TABLE one (id INTEGER PRIMARY KEY); INSERT INTO one VALUES (1);
        CREATE TABLE two (id INTEGER PRIMARY KEY); INSERT INTO two VALUES (1)""")

    assert list(scan(store.source(tables="TWO"))) == ["two:1"]
    assert store.source(tables="two").store().scope != store.source().store().scope
    with pytest.raises(Stop, match="Did you mean 'two'"):
        store.source(tables="twos").check()


def test_a_missing_or_foreign_file_stops_and_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("not a database, " * 20)

    with pytest.raises(Stop, match="There is no SQLite database"):
        list(Db(f"sqlite:///{tmp_path}/absent").source().scan())
    with pytest.raises(Stop, match="not a database"):
        Db(f"sqlite:///{tmp_path}/notes").source().check()
    assert [path.name for path in tmp_path.iterdir()] == ["notes"]


def test_a_file_is_one_store_by_any_path_until_it_is_replaced(sqlite, tmp_path):
    first, second = sqlite("CREATE TABLE t (a)"), sqlite("CREATE TABLE t (a)")
    before = first.source().store()
    (tmp_path / "link").symlink_to(before.path)
    assert Db(f"sqlite+pysqlite:///{tmp_path}/./link").source().store() == before

    Path(second.source().store().path).replace(before.path)

    after = first.source().store()
    assert (after.location, after.instance == before.instance) == (before.location, False)


def test_each_schema_is_a_tag_and_a_store(postgres):
    server = postgres("""CREATE SCHEMA "Other%"; CREATE TABLE "Other%".t (id int PRIMARY KEY);
        INSERT INTO "Other%".t VALUES (1)""")
    respelt = Db(
        server.url.replace("postgresql://", "postgres://").replace("127.0.0.1", "localhost")
    )

    assert {tag.name for tag in server.source().tags()} == {"default", "public", "Other%"}
    assert list(scan(server.source("Other%"))) == ["t:1"]
    assert respelt.source("public").store() == server.source().store()
    assert server.source("Other%").store().location != server.source().store().location
    with pytest.raises(Stop, match="no schema 'absent'"):
        list(server.source("absent").scan())


def test_inherited_and_partitioned_tables_give_each_row_once(postgres):
    source = postgres("""
        CREATE TABLE base (id int PRIMARY KEY);
        CREATE TABLE heir (extra text, PRIMARY KEY (id)) INHERITS (base);
        CREATE TABLE whole (id int PRIMARY KEY) PARTITION BY RANGE (id);
        CREATE TABLE part PARTITION OF whole DEFAULT;
        INSERT INTO base VALUES (1); INSERT INTO heir VALUES (2); INSERT INTO whole VALUES (3);
    """).source()

    assert list(scan(source)) == ["base:1", "heir:2", "whole:3"]


def test_a_table_that_may_not_be_read_is_unseen(postgres):
    server = postgres("""
        CREATE TABLE closed (id int PRIMARY KEY); CREATE TABLE open (id int PRIMARY KEY);
        INSERT INTO open VALUES (1); GRANT SELECT ON open TO pg_monitor;
    """)

    unseen, item = Db(f"{server.url}?options=-c%20role%3Dpg_monitor").source().scan()

    assert unseen == Unseen("closed:", "permission denied for table closed.", prefix=True)
    assert item.id == "open:1"


def test_rows_that_a_policy_may_hide_are_unseen(postgres):
    server = postgres("""
        CREATE TABLE "T%" (id int PRIMARY KEY); INSERT INTO "T%" VALUES (1), (2);
        ALTER TABLE "T%" ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON "T%" USING (id = 1);
        GRANT SELECT ON "T%" TO pg_monitor;
    """)

    item, unseen = Db(f"{server.url}?options=-c%20role%3Dpg_monitor").source().scan()

    assert (item.id, unseen.id, unseen.prefix) == ("T%25:1", "T%25:", True)
    assert "Row-level security" in unseen.reason
    assert list(scan(server.source())) == ["T%25:1", "T%25:2"]


def test_a_scan_names_the_bulky_values_that_it_leaves_out(database):
    store = database(
        "CREATE TABLE t (id integer PRIMARY KEY, big text);"
        f"INSERT INTO t VALUES (1, '{'x' * 70_000}')"
    )
    for settings in ({}, {"items": "SELECT id AS systemid, big FROM t"}):
        with store.source(**settings) as source:
            [scanned] = source.scan()
            [full] = source.read([scanned])
        assert (scanned.deferred, "big" in scanned.attributes) == (["big"], False)
        assert (full.deferred, len(full.attributes["big"])) == (None, 70_000)


def test_the_description_says_what_the_schema_demands(database):
    store = database()
    key = "integer" if store.is_sqlite else "serial"
    store.run(
        f"""CREATE TABLE t (
        id {key} PRIMARY KEY, title varchar(40) NOT NULL, rank integer NOT NULL DEFAULT 0,
        state varchar(9) CHECK (state IN ('new', 'it''s old')), "Size" integer,
        CHECK ("Size" IN (1, 2)), CHECK (rank IN (1, 2) OR rank < 0))"""
    )
    with store.source() as source:
        [table] = source.describe().item_types
    assert {a.name: (a.required, a.max_length, a.allowed) for a in table.attributes} == {
        "id": (False, None, []),
        "title": (True, 40, []),
        "rank": (False, None, []),
        "state": (False, 9, ["new", "it's old"]),
        "Size": (False, None, ["1", "2"]),
    }


def test_an_enums_labels_are_the_allowed_values(postgres):
    store = postgres("CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TABLE t (m mood)")
    with store.source() as source:
        assert source.describe().item_types[0].attributes[0].allowed == ["sad", "glad"]
