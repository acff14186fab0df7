import os
from contextlib import closing

import pytest

from connectors.adapters.database.dialects.generic import Database
from connectors.errors import Conflict, ItemError, Retry, Stop
from connectors.item import Reference
from connectors.writing import Change, Written
from tests.connectors.adapters.database.driving import Db, changes, copy, scan, troubles

FAMILY = """
CREATE TABLE parent (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE child (id INTEGER PRIMARY KEY,
    needs INTEGER NOT NULL REFERENCES parent ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED,
    likes INTEGER REFERENCES parent);
"""
MEMBERS = "INSERT INTO parent VALUES (1, 'a'), (2, 'b'); INSERT INTO child VALUES (1, 1, 2);"
CYCLE = """
CREATE TABLE store (id INTEGER PRIMARY KEY, boss INTEGER NOT NULL REFERENCES staff);
CREATE TABLE staff (id INTEGER PRIMARY KEY, store INTEGER NOT NULL REFERENCES store,
    mentor INTEGER REFERENCES staff);
CREATE TABLE badge (staff INTEGER PRIMARY KEY REFERENCES staff);
CREATE TABLE visit (badge INTEGER REFERENCES badge, day TEXT);
INSERT INTO store VALUES (10, 20); INSERT INTO staff VALUES (20, 10, 21), (21, 10, 21);
INSERT INTO badge VALUES (21); INSERT INTO visit VALUES (21, 'mon'), (21, 'mon');
"""


@pytest.fixture
def family(sqlite):
    with sqlite(FAMILY + MEMBERS).source() as source:
        return source.describe(), scan(source)


def test_a_missing_required_parent_fails_the_row_and_is_named(database, family):
    description, items = family
    with database(FAMILY).target(description) as target:
        [outcome] = target.write(changes(target, [items["child:1"]]))

        assert str(outcome) == "child.needs requires parent:1, which is not on the target."
        assert target.commit() == {}


def test_an_optional_parent_waits_and_an_unlinked_one_counts(database, family):
    description, items = family
    store = database(FAMILY + "INSERT INTO parent VALUES (1, 'a')")
    with store.target(description) as target:
        [outcome] = target.write(changes(target, [items["child:1"]]))
        target.commit()

    assert outcome.unresolved == [Reference("child.likes", "parent:2")]
    assert store.rows("SELECT * FROM child") == [(1, 1, None)]


def test_one_bad_row_fails_alone(sqlite, database):
    rows = ", ".join(f"({n}, {n})" for n in range(20))
    source = sqlite(f"CREATE TABLE T (ID INTEGER PRIMARY KEY, V INT); INSERT INTO t VALUES {rows}")
    target = database("CREATE TABLE t (id INTEGER PRIMARY KEY, v INT CHECK (v <> 13))")

    assert list(troubles(copy(source.source(), target))) == ["T:13"]
    assert target.rows("SELECT count(*) FROM t") == [(19,)]


def test_a_deferred_unique_constraint_fails_the_row(sqlite, postgres):
    source = sqlite(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, v); INSERT INTO t VALUES (1, 5), (2, 5)"
    )
    target = postgres("CREATE TABLE t (id int PRIMARY KEY, v int UNIQUE INITIALLY DEFERRED)")

    assert list(troubles(copy(source.source(), target))) == ["t:2"]


def test_a_trigger_that_breaks_a_deferred_key_fails_the_row(sqlite):
    source = sqlite(FAMILY + "INSERT INTO parent VALUES (1, 'a'), (2, 'b')")
    target = sqlite(f"""{FAMILY} CREATE TRIGGER t AFTER INSERT ON parent WHEN new.id = 2
        BEGIN INSERT INTO child VALUES (1, 99, NULL); END""")

    assert list(troubles(copy(source.source(), target))) == ["parent:2"]


def test_on_conflict_replace_does_not_get_to_delete_anothers_row(sqlite):
    table = "CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT UNIQUE ON CONFLICT REPLACE);"
    source = sqlite(f"{table} INSERT INTO t VALUES (1, 'a')")
    target = sqlite(f"{table} INSERT INTO t VALUES (2, 'a')")

    assert "UNIQUE" in troubles(copy(source.source(), target))["t:1"]
    assert target.rows("SELECT id FROM t") == [(2,)]


def test_what_a_trigger_changes_or_drops_is_reported(sqlite):
    target = sqlite(f"""{FAMILY}
        CREATE TRIGGER a AFTER INSERT ON parent WHEN new.id = 1
            BEGIN UPDATE parent SET name = 'A' WHERE id = 1; END;
        CREATE TRIGGER b BEFORE INSERT ON parent WHEN new.id = 2 BEGIN SELECT RAISE(IGNORE); END""")

    outcomes = copy(sqlite(FAMILY + MEMBERS).source(), target)

    assert outcomes["parent:1"].altered == ["parent.name holds 'A' instead of 'a'."]
    assert "a trigger or rule dropped" in str(outcomes["parent:2"])


def test_a_value_without_a_column_or_table_fails_with_the_remedy(sqlite, family):
    target = sqlite("CREATE TABLE parent (id INTEGER PRIMARY KEY)")
    description, items = family

    with target.target(description) as adapter:
        outcomes = adapter.write([Change(items["parent:1"]), Change(items["child:1"])])
        notes = adapter.review()

    assert "no column for 'name'" in str(outcomes[0])
    assert "no table 'child'. Create it, or set `create_tables: true`" in str(outcomes[1])
    assert len(notes) == 2
    with pytest.raises(Stop, match="none of the tables"):
        sqlite("CREATE TABLE other (a)").target(description).review()


def test_created_tables_keep_cyclic_keys_and_a_new_file_is_private(sqlite, database):
    target = database()

    assert troubles(copy(sqlite(CYCLE).source(), target, create_tables=True)) == {}

    assert target.rows("SELECT * FROM staff ORDER BY id") == [(20, 10, 21), (21, 10, 21)]
    kinds = {(k.name, k.weak_on_cycle) for k in target.source().describe().reference_types}
    assert kinds >= {("store.boss", False), ("staff.store", False), ("staff.mentor", True)}
    if target.is_sqlite:
        assert os.stat(target.source().store().path).st_mode & 0o777 == 0o600


def test_new_keys_are_followed_through_cycles_and_shared_keys(sqlite, database):
    source, target = sqlite(CYCLE), database()
    copy(source.source(), target, create_tables=True)

    outcomes = copy(source.source(), target, keys="new")

    assert troubles(outcomes) == {}
    assert outcomes["badge:21"].id == "badge:23"
    assert target.rows("SELECT * FROM store WHERE id > 10") == [(11, 22)]
    assert target.rows("SELECT * FROM staff WHERE id > 21 ORDER BY 1") == [
        (22, 11, 23),
        (23, 11, 23),
    ]
    assert target.rows("SELECT badge FROM visit ORDER BY 1") == [(21,), (21,), (23,), (23,)]


def test_with_new_keys_an_unlinked_row_of_the_same_number_is_not_the_parent(database, family):
    description, items = family
    with database(FAMILY + MEMBERS).target(description, keys="new") as target:
        [alone] = target.write(changes(target, [items["child:1"]]))
        [linked] = target.write(changes(target, [items["child:1"]], {"parent:1": "parent:2"}))

    assert "requires parent:1" in str(alone)
    assert (linked.attributes["needs"], linked.attributes["likes"]) == (2, None)


def test_new_keys_can_come_from_a_default(sqlite, postgres):
    target = postgres("""
        CREATE TABLE parent (id uuid PRIMARY KEY DEFAULT gen_random_uuid(), name text);
        CREATE TABLE child (id serial PRIMARY KEY, needs uuid NOT NULL REFERENCES parent,
            likes uuid)
    """)

    assert troubles(copy(sqlite(FAMILY + MEMBERS).source(), target, keys="new")) == {}

    joins = "JOIN parent a ON a.id = needs JOIN parent b ON b.id = likes"
    assert target.rows(f"SELECT a.name, b.name FROM child {joins}") == [("a", "b")]


def test_a_cycle_with_a_refused_row_leaves_nothing(sqlite, database):
    target = database()
    description = sqlite(CYCLE).source().describe()
    with target.target(description, create_tables=True) as adapter:
        adapter.begin()
    target.run("CREATE UNIQUE INDEX one ON staff (store)")
    source = sqlite(CYCLE + "UPDATE staff SET mentor = NULL")
    items = scan(source.source())

    with target.target(description) as adapter:
        cycle = [items[id] for id in ("store:10", "staff:20", "staff:21")]
        outcomes = adapter.write_cycle(changes(adapter, cycle))
        adapter.commit()

    assert all(isinstance(outcome, ItemError) for outcome in outcomes)
    assert target.rows("SELECT * FROM store") == []


@pytest.mark.parametrize("extra", ["", ", added TEXT DEFAULT 'x'"], ids=["alike", "wider"])
def test_identical_rows_without_a_key_all_arrive(sqlite, database, extra):
    source = sqlite("CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('up'), ('up'), (NULL), ('up')")
    target = database(f"CREATE TABLE t (v TEXT{extra})")

    outcomes = copy(source.source(), target)

    assert {outcome.id for outcome in outcomes.values()} == set(scan(target.source()))
    assert sorted(target.rows("SELECT coalesce(v, '') FROM t")) == [("",), *[("up",)] * 3]


def test_a_second_run_finds_rows_without_a_key(sqlite, database):
    source = sqlite("CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('up'), ('up')")
    target = database()
    copy(source.source(), target, create_tables=True)
    source.run("INSERT INTO t VALUES ('up')")

    copy(source.source(), target)

    assert target.rows("SELECT count(*) FROM t") == [(3,)]


def test_rows_without_a_key_are_counted_again_after_others_change_them(database):
    store = database("CREATE TABLE t (v TEXT); INSERT INTO t VALUES ('a'), ('a'), ('a')")
    wanted = list(scan(store.source()))
    with store.target(store.source().describe()) as target:
        assert target.delete([target.find(wanted)[wanted[2]]]) == [None]
        target.commit()
        assert sorted(target.find(wanted)) == wanted[:2]

        store.run("UPDATE t SET v = 'b'")

        assert target.find(wanted) == {}


def test_sequences_are_past_the_kept_keys_at_each_commit_and_never_go_back(postgres):
    schema = """CREATE SEQUENCE loose; CREATE TABLE t (
        id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, a int DEFAULT nextval('loose'), b serial,
        twice int GENERATED ALWAYS AS (id * 2) STORED, note text);"""
    source = postgres(f"{schema} INSERT INTO t OVERRIDING SYSTEM VALUE VALUES (1, 50, 7)")
    target = postgres(f"{schema} SELECT setval('t_b_seq', 100)")
    assert troubles(copy(source.source(), target)) == {}

    source.run("UPDATE t SET note = 'edited'")
    assert troubles(copy(source.source(), target)) == {}

    assert target.rows("SELECT twice, note FROM t") == [(2, "edited")]
    assert target.rows("INSERT INTO t DEFAULT VALUES RETURNING id, a, b") == [(2, 51, 101)]


def test_a_delete_that_would_cascade_is_a_conflict(database, family):
    store = database(FAMILY + MEMBERS)
    with store.target(family[0]) as target:
        found = target.find(["parent:1", "child:1", "parent:nonsense"])
        [refused] = target.delete([found["parent:1"]])
        assert isinstance(refused, Conflict)
        assert target.delete([found["child:1"], found["parent:1"]]) == [None, None]
        target.commit()

    assert store.rows("SELECT id FROM parent") == [(2,)]


def test_a_lock_that_is_held_too_long_is_worth_a_retry(database, family):
    description, items = family
    store = database(FAMILY)
    with store.target(description, lock_timeout="0.01") as target:
        batch = changes(target, [items["parent:1"]])
        with closing(store.connect()) as other:
            other.execute("BEGIN IMMEDIATE" if store.is_sqlite else "BEGIN; LOCK parent")
            with pytest.raises(Retry):
                target.write(batch)
            other.execute("ROLLBACK")
        target.rollback()

        assert isinstance(target.write(batch)[0], Written)


@pytest.mark.parametrize("commits", [True, False], ids=["late commit", "frozen"])
def test_a_runner_that_lost_its_lease_makes_no_row_twice(postgres, family, commits):
    description, items = family
    store, parent = postgres(FAMILY), [items["parent:1"]]
    with (
        store.target(description, keys="new") as former,
        store.target(description, keys="new") as successor,
    ):
        [intended] = former.write(changes(former, parent))
        assert not successor.find([intended.id])
        if commits:
            former.commit()
        with pytest.raises(Retry, match="looks again"):
            successor.write(changes(successor, parent))
        if not successor.find([intended.id]):
            successor.write(changes(successor, parent))
            successor.commit()
            with pytest.raises(Retry):
                former.commit()
    assert store.rows("SELECT count(*) FROM parent") == [(1,)]


def test_an_account_that_may_end_no_session_waits_for_it(postgres, family):
    description, items = family
    store, parent = postgres(FAMILY), [items["parent:1"]]
    # This role has no power over the account that takes it on.
    limited = Db(f"{store.url}{'&' if '?' in store.url else '?'}options=-crole%3Dpg_monitor")
    store.run("GRANT ALL ON parent TO pg_monitor")
    with (
        store.target(description) as former,
        limited.target(description, lock_timeout=0.01) as successor,
    ):
        former.write(changes(former, parent))
        with pytest.raises(Retry, match="lock timeout"):
            successor.write(changes(successor, parent))


def test_a_connection_that_broke_off_in_a_pipeline_is_closed_quietly(postgres, family, caplog):
    description, items = family
    with postgres(FAMILY).target(description) as target:
        target.write(changes(target, [items["parent:1"]]))
        # As a restart during `executemany` leaves it: open, and unable to roll back.
        target._destination.database._driver.pgconn.enter_pipeline_mode()
        target.rollback()

        assert not caplog.records
        assert not target.find(["parent:1"])


def test_a_lost_connection_is_retried_and_never_passes_for_a_commit(postgres, family):
    description, items = family
    store = postgres(FAMILY)
    with store.target(description) as target:
        target.write(changes(target, [items["parent:1"]]))
        store.run("""SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity
            WHERE datname = current_database() AND application_name = 'motion'""")

        with pytest.raises(Retry):
            target.find(["parent:1"])
        with pytest.raises(Retry):
            target.commit()
        target.rollback()
        target.write(changes(target, [items["parent:2"]]))
        target.commit()

    assert store.rows("SELECT id FROM parent") == [(2,)]


def test_the_generic_dialect_copies_through_standard_sql(sqlite, postgres, monkeypatch):
    source = sqlite(f"""{FAMILY} {MEMBERS}
        CREATE TABLE log (n NUMERIC); INSERT INTO log VALUES (1.5), (1.5)""")
    target = postgres()
    target.url = target.url.replace("postgresql:", "postgresql+psycopg:")
    monkeypatch.setattr("connectors.adapters.database.dialects.postgresql.PostgreSQL", Database)

    outcomes = copy(source.source(), target, create_tables=True)

    assert troubles(outcomes) == {}
    assert set(scan(target.source())) == {outcome.id for outcome in outcomes.values()}
    assert len(outcomes) == 5


def test_a_new_column_of_nulls_changes_stamps_but_no_id_or_digest(database):
    store = database("""
        CREATE TABLE t (id INTEGER PRIMARY KEY, v TEXT); INSERT INTO t VALUES (1, 'a');
        CREATE TABLE log (v TEXT); INSERT INTO log VALUES ('up');
    """)
    before = scan(store.source())

    def digests():
        with store.target(store.source().describe()) as target:
            return target.digest(list(before))

    written = digests()
    store.run("ALTER TABLE t ADD COLUMN more TEXT; ALTER TABLE log ADD COLUMN more TEXT")

    after = scan(store.source())
    assert all(after[id].stamp != item.stamp for id, item in before.items())
    assert digests() == written

    store.run("UPDATE t SET more = ''")

    assert digests()["t:1"] != written["t:1"]
