import pytest

from connectors.adapters.database import DatabaseAdapter
from jobs.models import Orphan
from jobs.undo.operations import undo
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set
from tests.trees import make_tree

SHOP = """
CREATE TABLE customer (id INTEGER PRIMARY KEY, mail TEXT UNIQUE, note TEXT);
CREATE TABLE invoice (id INTEGER PRIMARY KEY, customer INTEGER NOT NULL REFERENCES customer);
INSERT INTO customer VALUES (11, 'ann', NULL), (12, 'bob', NULL), (13, NULL, 'cy');
INSERT INTO invoice VALUES (21, 11), (23, 13);
"""
SOLD = "SELECT coalesce(mail, note) FROM invoice JOIN customer c ON c.id = customer ORDER BY 1"


@pytest.fixture
def ends(engine, sqlite, database):
    def connect(script=SHOP, there=None, **settings):
        source, target = sqlite(script), database(there)
        engine.connect("source", "database", url=source.url)
        engine.connect("target", "database", url=target.url, create_tables=True, **settings)
        return source, target

    return connect


def people():
    return rule_set(
        route("c", when="objecttypename = 'customer'", type="person", attributes={"who": "mail"}),
        route("i", type="sale", attributes={"person": "Reference('invoice.customer')"}),
    )


@pytest.mark.parametrize("transactional", [False, True])
@pytest.mark.parametrize("keys", ["keep", "new"])
def test_rows_are_created_updated_and_deleted(ends, sync, keys, transactional):
    source, target = ends(keys=keys)
    sync(transactional=transactional)
    source.run("""
        INSERT INTO customer VALUES (14, 'dee', NULL); INSERT INTO invoice VALUES (24, 14);
        UPDATE invoice SET customer = 12 WHERE id = 21;
        DELETE FROM invoice WHERE id = 23; DELETE FROM customer WHERE id IN (11, 13)""")
    assert sync(transactional=transactional).actions == {"create": 2, "update": 1, "delete": 3}
    assert target.rows(SOLD) == [("bob",), ("dee",)]
    assert target.rows("SELECT count(*) FROM customer") == [(2,)]


def test_where_the_target_assigns_ids_a_changed_key_changes_no_row(ends, sync):
    source, target = ends(keys="new")
    sync()
    before = [target.rows(f"SELECT * FROM {name} ORDER BY 1") for name in ("customer", "invoice")]
    source.run("UPDATE customer SET id = 15 WHERE id = 11")
    source.run("UPDATE invoice SET customer = 15 WHERE id = 21")
    assert sync().actions == {"update": 2}
    assert [target.rows(f"SELECT * FROM {n} ORDER BY 1") for n in ("customer", "invoice")] == before


def test_without_a_unique_value_a_changed_key_makes_a_new_row(ends, sync):
    source, target = ends(keys="new")
    sync()
    source.run("UPDATE customer SET id = 15 WHERE id = 13")
    source.run("UPDATE invoice SET customer = 15 WHERE id = 23")
    assert sync().actions == {"create": 1, "update": 1, "delete": 1}
    assert target.rows(SOLD) == [("ann",), ("cy",)]


def test_a_changed_key_moves_its_row_with_the_targets_own_columns(ends, sync):
    there = "CREATE TABLE customer (id INTEGER PRIMARY KEY, mail TEXT UNIQUE, note TEXT, own TEXT)"
    source, target = ends(there=there)
    sync()
    target.run("UPDATE customer SET own = 'theirs' WHERE id = 12")
    sync(conflict="overwrite")
    source.run("UPDATE customer SET id = 15 WHERE id = 12")
    assert sync().actions == {"update": 1}
    assert target.rows("SELECT id, own FROM customer WHERE mail = 'bob'") == [(15, "theirs")]


@pytest.mark.parametrize("action", ["CASCADE", "SET NULL"])
def test_a_row_that_somebodys_row_refers_to_is_orphaned(ends, sync, action):
    source, target = ends()
    sync()
    target.run(f"""
        CREATE TABLE call (id INTEGER PRIMARY KEY,
            who INTEGER REFERENCES customer ON DELETE {action});
        INSERT INTO call VALUES (7, 12)""")
    source.run("DELETE FROM customer WHERE id = 12")
    assert by_id(sync()) == {"customer:12": "orphaned"}
    assert Orphan.objects.get().referrers == ["call:7"]
    assert target.rows("SELECT * FROM call") == [(7, 12)]
    target.run("DELETE FROM call")
    assert by_id(sync()) == {"customer:12": "deleted"}


def test_the_rows_of_a_cycle_leave_together(ends, sync):
    source, target = ends("""
        CREATE TABLE hen (id INTEGER PRIMARY KEY, egg INTEGER NOT NULL REFERENCES egg);
        CREATE TABLE egg (id INTEGER PRIMARY KEY, hen INTEGER NOT NULL REFERENCES hen);
        INSERT INTO hen VALUES (1, 1), (2, 2); INSERT INTO egg VALUES (1, 1), (2, 2)""")
    sync(batch_size=1)
    source.run("DELETE FROM hen WHERE id = 1; DELETE FROM egg WHERE id = 1")
    assert by_id(sync(batch_size=1)) == {"hen:1": "deleted", "egg:1": "deleted"}
    assert target.rows("SELECT * FROM hen, egg") == [(2, 2, 2, 2)]


def test_a_mirror_keeps_to_the_jobs_tables(ends, sync):
    there = """
        CREATE TABLE "Customer" (id INTEGER PRIMARY KEY, mail TEXT, note TEXT);
        CREATE TABLE theirs (id INTEGER PRIMARY KEY); INSERT INTO theirs VALUES (1)"""
    _, target = ends(there=there)
    sync(mirror=True)
    target.run("""INSERT INTO "Customer" VALUES (99, 'extra', NULL)""")
    assert by_id(sync(mirror=True)) == {"Customer:99": "deleted"}
    assert target.rows("SELECT * FROM theirs") == [(1,)]


def test_a_mirror_under_rules_keeps_to_the_tables_that_they_name(ends, sync):
    _, target = ends(there=SHOP)
    sync(mirror=True, rules=people())
    target.run("INSERT INTO person (id, who) VALUES (99, 'extra')")
    assert by_id(sync(mirror=True, rules=people())) == {"person:99": "deleted"}
    assert target.rows(SOLD) == [("ann",), ("cy",)]


def test_a_deletion_job_deletes_from_tables_that_rules_made(ends, engine):
    _, target = ends()
    engine.run(rules=people())
    doomed = ["customer:11", "invoice:21"]
    execution = engine.run(name="deletion", type="deletion", root_ids=doomed)
    assert by_id(execution) == dict.fromkeys(doomed, "deleted")
    assert target.rows("SELECT (SELECT count(*) FROM person), count(*) FROM sale") == [(2, 1)]


def test_a_reader_sees_nothing_of_a_transactional_sync_before_its_commit(ends, sync, monkeypatch):
    source, target = ends()
    sync()
    source.run("DELETE FROM invoice WHERE id = 23; INSERT INTO invoice VALUES (22, 12)")
    source.run("UPDATE customer SET mail = 'anne' WHERE id = 11")
    seen, commit = [], DatabaseAdapter.commit

    def watched(self):
        seen.append(target.rows(SOLD))
        return commit(self)

    monkeypatch.setattr(DatabaseAdapter, "commit", watched)
    sync(transactional=True, batch_size=1)
    assert seen[0] == [("ann",), ("cy",)]
    assert seen[1:] == [[("anne",), ("bob",)]] * (len(seen) - 1) != []


def test_files_are_renamed_and_deleted_with_their_side_rows(folders, engine, sync, database):
    source, target = folders[0], database()
    engine.connect("target", "database", url=target.url, create_tables=True)
    (source / "a").mkdir()
    for name in ("a/x", "a/y", "stays"):
        (source / name).write_text(name)
    sync()
    (source / "a/x").rename(source / "x")
    (source / "a/y").unlink()
    (source / "a").rmdir()
    assert sync().actions == {"update": 1, "delete": 2}
    held = target.rows("SELECT item, content FROM motion_attachment ORDER BY 1")
    assert held == [("file:stays", b"stays"), ("file:x", b"a/x")]
    assert target.rows("SELECT * FROM motion_reference") == []


def test_undo_brings_back_a_files_row_with_its_side_rows(folders, engine, sync, database):
    source, target = folders[0], database()
    engine.connect("target", "database", url=target.url, create_tables=True)
    make_tree(source, {"a/changes": "1", "a/goes": "2", "a/moves": "3"})
    sync()
    tables = ("file", "motion_attachment", "motion_reference")
    before = [target.rows(f"SELECT * FROM {name} ORDER BY 1") for name in tables]
    (source / "a/changes").write_text("new")
    (source / "a/goes").unlink()
    (source / "a/moves").rename(source / "moved")
    engine.then(undo, sync())
    assert [target.rows(f"SELECT * FROM {name} ORDER BY 1") for name in tables] == before


def test_undo_keeps_new_keys_and_what_somebody_put_in_another_column(ends, engine, sync):
    there = "CREATE TABLE person (id INTEGER PRIMARY KEY, who TEXT, own TEXT)"
    source, target = ends(there=there, keys="new")
    sync(rules=people())
    target.run("UPDATE person SET own = 'before' WHERE who = 'bob'")
    before = target.rows("SELECT * FROM sale ORDER BY 1")
    source.run("UPDATE customer SET mail = 'rob' WHERE id = 12")
    source.run("DELETE FROM invoice WHERE id = 21; DELETE FROM customer WHERE id = 11")
    execution = sync(rules=people())
    target.run("UPDATE person SET own = 'after' WHERE who = 'rob'")
    engine.then(undo, execution)
    assert target.rows("SELECT * FROM sale ORDER BY 1") == before
    held = target.rows("SELECT who, own FROM person WHERE who IS NOT NULL ORDER BY 1")
    assert held == [("ann", None), ("bob", "after")]


@pytest.mark.parametrize("edit", ["own = 'hand-written'", "rank = 'gold'"])
def test_a_row_with_somebodys_value_in_another_column_is_orphaned(ends, sync, edit):
    there = """CREATE TABLE person (
        id INTEGER PRIMARY KEY, who TEXT, own TEXT, rank TEXT DEFAULT '5%')"""
    source, target = ends(there=there, keys="new")
    sync(rules=people())
    target.run(f"UPDATE person SET {edit} WHERE who = 'bob'")
    source.run("UPDATE customer SET mail = 'rob' WHERE id = 12")
    sync(rules=people())
    source.run("DELETE FROM customer WHERE id = 12")
    assert by_id(sync(rules=people())) == {"customer:12": "orphaned"}
    target.run("UPDATE person SET own = NULL, rank = '5%'")
    assert by_id(sync(rules=people())) == {"customer:12": "deleted"}


def test_what_the_database_fills_in_does_not_keep_a_row(ends, sync):
    there = """CREATE TABLE person (
        id INTEGER PRIMARY KEY, who TEXT, active BOOLEAN DEFAULT true, score NUMERIC DEFAULT -1.5,
        tags JSON DEFAULT '{}', made TIMESTAMP DEFAULT CURRENT_TIMESTAMP, touched TIMESTAMP,
        loud TEXT GENERATED ALWAYS AS (upper(who)) STORED)"""
    source, target = ends(there=there, keys="new")
    target.run(
        """CREATE TRIGGER touch AFTER INSERT ON person BEGIN
        UPDATE person SET touched = CURRENT_TIMESTAMP WHERE id = NEW.id; END"""
        if target.url.startswith("sqlite")
        else """CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql
        AS $$ BEGIN NEW.touched := now(); RETURN NEW; END $$;
        CREATE TRIGGER touch BEFORE INSERT ON person FOR EACH ROW EXECUTE FUNCTION touch()"""
    )
    sync(rules=people())
    assert target.rows("SELECT count(touched) FROM person") == [(3,)]
    source.run("DELETE FROM customer WHERE id = 12")
    assert by_id(sync(rules=people())) == {"customer:12": "deleted"}


def test_a_dropped_column_is_emptied_with_a_note_and_undo_fills_it_again(ends, engine, sync):
    source, target = ends()
    sync()
    source.run("ALTER TABLE customer DROP COLUMN note")
    execution = sync()
    assert target.rows("SELECT count(note) FROM customer") == [(0,)]
    assert "customer no longer has note" in execution.closing_notes[0]
    engine.then(undo, execution)
    assert target.rows("SELECT count(note) FROM customer") == [(1,)]
