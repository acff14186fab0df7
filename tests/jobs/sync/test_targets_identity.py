"""A link is followed only while its target item is still that item."""

import pytest

from jobs.resolving import named, resolve
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set

TABLES = """
CREATE TABLE a (id INTEGER PRIMARY KEY, name TEXT, mail TEXT UNIQUE);
CREATE TABLE b (id INTEGER PRIMARY KEY, a_id INTEGER {} REFERENCES a, v TEXT);
"""
PARENTS = "SELECT v, name FROM b LEFT JOIN a ON a.id = a_id ORDER BY 1"
CHILD = "INSERT INTO b VALUES (1, 2, 'of bob')"


@pytest.fixture
def family(engine, sqlite, sync):
    def synced(null="NOT NULL", there=None, keys="new", more=""):
        rows = "INSERT INTO a VALUES (1, 'ann', 'a@'), (2, 'bob', 'b@');"
        source, target = sqlite(TABLES.format(null) + rows + more), sqlite(there)
        engine.connect("source", "database", url=source.url)
        engine.connect("target", "database", url=target.url, create_tables=True, keys=keys)
        sync()
        return source, target

    return synced


@pytest.mark.parametrize("fields", [{}, {"batch_size": 1}, {"transactional": True}])
@pytest.mark.parametrize("null", ["NOT NULL", ""])
def test_a_child_waits_for_a_lost_parent_whose_key_went_to_another(family, sync, null, fields):
    source, target = family(null)
    target.run("DELETE FROM a WHERE id = 2")
    source.run(f"INSERT INTO a VALUES (3, 'cy', 'c@'); {CHILD}")
    sync(**fields)
    assert ("of bob", "cy") not in target.rows(PARENTS)
    assert sync(**fields).status == "completed"
    assert target.rows(PARENTS) == [("of bob", "bob")]


def test_a_lost_parent_is_written_again_for_a_new_child(family, sync):
    source, target = family()
    target.run("DELETE FROM a WHERE id = 2")
    source.run(CHILD)
    sync()
    sync()
    assert target.rows(PARENTS) == [("of bob", "bob")]


def test_an_ousted_link_queues_its_referrers(family, sync):
    there = TABLES.replace("{} REFERENCES a", "")
    source, target = family("", there, more=CHILD)
    target.run("DELETE FROM a WHERE id >= (SELECT a_id FROM b)")
    source.run("INSERT INTO a VALUES (3, 'cy', 'c@')")
    sync()
    assert target.rows(PARENTS) == [("of bob", None)]
    sync()
    assert target.rows(PARENTS) == [("of bob", "bob")]


def test_a_child_is_not_attached_to_a_stranger_with_its_parents_key(family, sync):
    source, target = family()
    target.run("DELETE FROM a WHERE id = 2; INSERT INTO a (name) VALUES ('stranger')")
    source.run(CHILD)
    assert by_id(sync()) == {"a:2": "conflict", "b:1": "conflict"}
    assert target.rows(PARENTS) == []
    target.run("UPDATE a SET id = 7 WHERE id = 2")
    sync()
    assert target.rows(PARENTS) == [("of bob", "bob")]


@pytest.mark.parametrize(
    ("id", "keep", "name"),
    [("a:2", "target", "x"), ("a:2", "source", "bob"), ("b:1", "source", "x")],
)
def test_a_resolution_frees_the_child_of_a_doubtful_parent(family, sync, id, keep, name):
    source, target = family()
    target.run("UPDATE a SET name = 'x', mail = NULL WHERE id = 2")
    source.run(CHILD)
    execution = sync()
    resolve(execution, keep, named(execution, [id]))
    sync()
    assert target.rows(PARENTS) == [("of bob", name)]


@pytest.mark.parametrize(
    ("mail", "options"),
    [
        ("mail", {}),
        ("NULL", {"keys": "keep"}),
        ("NULL", {"there": TABLES.format("").replace("KEY", "KEY AUTOINCREMENT")}),
    ],
)
def test_an_edited_parent_that_can_be_recognised_gets_its_child(family, sync, mail, options):
    source, target = family(**options)
    target.run(f"UPDATE a SET name = 'rob', mail = {mail} WHERE id = 2")
    source.run(CHILD)
    assert by_id(sync()) == {"b:1": "imported"}
    assert target.rows(PARENTS) == [("of bob", "rob")]


def by_kind():
    routes = [
        route(name, when=f"kind = '{name}'", type=name, attributes={"who": "name"})
        for name in ("person", "firm")
    ]
    return rule_set(*routes, route("d", type="deal", attributes={"c": "Reference('d.c')"}))


@pytest.fixture
def parties(engine, sqlite, database):
    source = sqlite("""
        CREATE TABLE c (id INTEGER PRIMARY KEY, name TEXT, kind TEXT);
        CREATE TABLE d (id INTEGER PRIMARY KEY, c INTEGER REFERENCES c);
        INSERT INTO c VALUES (1, 'ann', 'person'), (2, 'bob', 'person')""")
    target = database("""
        CREATE TABLE person (id INTEGER PRIMARY KEY, who TEXT);
        CREATE TABLE firm (id INTEGER PRIMARY KEY, who TEXT);
        CREATE TABLE deal (id INTEGER PRIMARY KEY, c INTEGER REFERENCES person)""")
    engine.connect("source", "database", url=source.url)
    engine.connect("target", "database", url=target.url, keys="new")
    return source, target


@pytest.mark.parametrize("transactional", [False, True])
def test_a_row_whose_route_changes_moves_to_the_other_table(parties, sync, transactional):
    source, target = parties
    sync(rules=by_kind())
    source.run("UPDATE c SET kind = 'firm' WHERE id = 1")
    assert sync(rules=by_kind(), transactional=transactional).status == "completed"
    assert target.rows("SELECT p.who, f.who FROM person p, firm f") == [("bob", "ann")]
    assert sync(rules=by_kind(), transactional=transactional).actions == {}


def test_a_foreign_key_does_not_get_a_key_of_another_table(parties, sync):
    source, target = parties
    sync(rules=by_kind())
    source.run("UPDATE c SET kind = 'firm' WHERE id = 2; INSERT INTO d VALUES (1, 2)")
    assert by_id(sync(rules=by_kind()))["d:1"] == "failed"
    assert target.rows("SELECT * FROM deal") == []
