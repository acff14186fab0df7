import pytest

from connectors.models import Connector
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set
from tests.jobs.test_sensitive import SECRET, stored
from tests.trees import make_tree

SCHEMA = """
    CREATE TABLE node (id INTEGER PRIMARY KEY, label TEXT UNIQUE, parent INTEGER REFERENCES node);
"""
ROWS = "INSERT INTO node VALUES (1, 'one', NULL), (2, 'two', 1), (3, 'three', 2);"


@pytest.fixture
def databases(engine, sqlite, database):
    ends = sqlite(SCHEMA + ROWS), database(SCHEMA)
    for name, end in zip(("source", "target"), ends, strict=True):
        engine.connect(name, "database", url=end.url)
    return ends


def rows(database):
    return database.rows("SELECT * FROM node ORDER BY id")


@pytest.mark.parametrize("transactional", [False, True])
def test_rows_come_back_in_dependency_order(databases, sync, undo, transactional):
    source, target = databases
    first, before = sync(transactional=transactional), rows(target)
    # The new row takes a unique value over, so has to go before the old one can come back.
    source.run("""
        DELETE FROM node WHERE id IN (2, 3);
        INSERT INTO node VALUES (4, 'two', NULL), (5, 'five', NULL);
        UPDATE node SET label = 'edited', parent = 5 WHERE id = 1;
    """)
    second = sync()
    assert second.status == "completed"
    undoing = undo(second)
    assert (undoing.status, undoing.actions) == (
        "completed",
        {"create": 2, "update": 1, "delete": 2},
    )
    assert rows(target) == before
    assert undo(first).counts == {"deleted": 3}
    assert sync().status == "completed"
    assert rows(target) == rows(source)


def test_a_cycle_is_restored_and_removed_as_one(databases, sync, undo):
    source, target = databases
    source.run("UPDATE node SET parent = 3 WHERE id = 1; INSERT INTO node VALUES (9, 'kept', NULL)")
    first, before = sync(), rows(target)
    source.run("DELETE FROM node WHERE id < 9")
    assert undo(sync()).actions == {"create": 3}
    assert rows(target) == before
    assert undo(first).counts == {"deleted": 4}


def test_a_created_row_that_a_strangers_refers_to_is_orphaned(engine, databases, undo):
    execution = engine.run()
    databases[1].run("INSERT INTO node VALUES (9, 'theirs', 1)")
    assert by_id(undo(execution)) == {
        "node:1": "orphaned",
        "node:2": "deleted",
        "node:3": "deleted",
    }


def test_a_row_comes_back_under_the_key_that_the_target_gave_it(engine, databases, sync, undo):
    source, target = databases
    engine.connect("target", "database", url=target.url, keys="new")
    target.run("INSERT INTO node VALUES (50, 'theirs', NULL)")
    sync()
    before = rows(target)
    source.run("DELETE FROM node WHERE id > 1")
    assert undo(sync()).status == "completed"
    assert rows(target) == before


def test_an_edit_of_a_column_that_the_rules_leave_alone_stays(engine, databases, sync, undo):
    source, target = databases
    target.run("ALTER TABLE node ADD COLUMN remark TEXT")
    copied = route(attributes={"id": "id", "label": "label", "parent": "parent"})
    sync(rules=rule_set(copied))
    source.run("""
        UPDATE node SET label = 'edited' WHERE id = 1;
        INSERT INTO node VALUES (4, 'four', NULL), (5, 'five', NULL);
    """)
    execution = sync()
    target.run("UPDATE node SET remark = 'theirs' WHERE id IN (1, 4)")
    assert by_id(undo(execution)) == {
        "node:1": "imported",
        "node:4": "conflict",
        "node:5": "deleted",
    }
    assert rows(target)[0] == (1, "one", None, "theirs")


def test_a_sensitive_value_is_restored_and_not_stored(databases, sync, undo):
    source, target = databases
    Connector.objects.filter(name="source").update(sensitive=["label"])
    source.run(f"UPDATE node SET label = '{SECRET}' WHERE id = 3")
    sync()
    source.run("DELETE FROM node WHERE id = 3")
    execution = sync()
    target.run(f"INSERT INTO node VALUES (9, '{SECRET}', NULL)")
    refused = undo(execution)
    assert refused.counts == {"failed": 1}
    assert SECRET not in stored(refused)
    target.run("DELETE FROM node WHERE id = 9")
    assert undo(execution).status == "completed"
    assert rows(target) == [*rows(source), (3, SECRET, 2)]


def test_a_tables_rows_come_back(engine, tmp_path, sync, undo):
    for name in ("source", "target"):
        engine.connect(name, "table", path=tmp_path / f"{name}.csv", id="id")
    make_tree(tmp_path, {"source.csv": "id,code\n1,007\n2,1.50\n3,\n"})
    first = sync()
    before = sorted((tmp_path / "target.csv").read_text().splitlines())
    make_tree(tmp_path, {"source.csv": "id,code\n1,edited\n3,filled\n4,new\n"})
    assert undo(sync()).actions == {"create": 1, "update": 2, "delete": 1}
    assert sorted((tmp_path / "target.csv").read_text().splitlines()) == before
    assert undo(first).counts == {"deleted": 3}
    assert sync().counts == {"imported": 3}
