import pytest

from audit.errors import Refused
from jobs import operations
from jobs.models import Pair
from jobs.resolving import resolve
from jobs.undo.operations import undo
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set

SHOP = """
CREATE TABLE customer (id INTEGER PRIMARY KEY, name TEXT);
CREATE TABLE invoice (id INTEGER PRIMARY KEY, customer INTEGER NOT NULL REFERENCES customer);
"""
NAMES = "SELECT name FROM customer ORDER BY 1"
SOLD = "SELECT name FROM invoice JOIN customer c ON c.id = customer ORDER BY 1"


@pytest.fixture
def shops(engine, sqlite, database):
    """The target has a customer of its own, and assigns the keys."""
    source = sqlite(SHOP + "INSERT INTO customer VALUES (11, 'ann'), (12, 'bob');")
    target = database(SHOP + "INSERT INTO customer VALUES (1, 'own');")
    engine.connect("source", "database", url=source.url)
    engine.connect("target", "database", url=target.url, keys="new")
    return source, target


def names(database, query=NAMES):
    return " ".join(name for (name,) in database.rows(query))


def test_rows_that_lost_runs_made_are_linked_again(shops, sync, backup):
    source, target = shops
    sync()
    backup.take()
    source.run(
        "INSERT INTO customer VALUES (13, 'cy'), (14, 'cy'); INSERT INTO invoice VALUES (1, 13);"
        "INSERT INTO invoice VALUES (2, 11); UPDATE customer SET name = 'anne' WHERE id = 11;"
    )
    sync()
    source.run("INSERT INTO customer VALUES (15, 'dee'); INSERT INTO invoice VALUES (3, 15);")
    backup.restore()

    assert sync(until="check").due == {"create": 2}
    after = sync()
    assert (after.status, after.actions) == ("completed", {"create": 2})
    assert (names(target), names(target, SOLD)) == ("anne bob cy cy dee own", "anne cy dee")
    assert not Pair.objects.get().doubts
    source.run("UPDATE customer SET name = 'cyril' WHERE id = 13")
    assert sync().actions == {"update": 1}
    assert names(target, SOLD) == "anne cyril dee"


def test_a_run_that_does_not_scan_settles_nothing_about_what_it_cannot_see(engine, backup):
    engine.target.assigns_ids = True
    engine.source.put("a", "1")
    engine.run()
    backup.take()
    engine.source.put("b", "2")
    engine.run()
    backup.restore()
    engine.run(scan=False)
    assert (engine.run().counts, len(engine.target.items)) == ({"unchanged": 2}, 2)


def test_a_key_that_was_given_out_again_goes_to_its_new_row(shops, sync, backup):
    source, target = shops
    sync()
    backup.take()
    source.run("DELETE FROM customer WHERE id = 12")
    sync()
    source.run("INSERT INTO customer VALUES (13, 'cy')")
    sync()
    backup.restore()
    after = sync(conflict="overwrite")
    assert (after.status, after.actions, names(target)) == ("completed", {}, "ann cy own")


def test_a_row_that_may_have_a_copy_waits_until_that_is_deleted(engine, shops, backup):
    source, target = shops
    engine.run()
    backup.take()
    source.run("INSERT INTO customer VALUES (13, 'cy'); INSERT INTO invoice VALUES (1, 13);")
    engine.run()
    source.run("UPDATE customer SET name = 'cyril' WHERE id = 13")
    backup.restore()

    held = engine.run(conflict="overwrite")
    assert (by_id(held)["customer:13"], names(target)) == ("conflict", "ann bob cy own")
    assert held.notes[-1].endswith("written them: customer:4, invoice:1.")
    target.run("DELETE FROM invoice; DELETE FROM customer WHERE name = 'cy'")
    assert engine.then(operations.retry, held).status == "completed"
    assert (names(target), names(target, SOLD)) == ("ann bob cyril own", "cyril")


def test_doubt_lasts_until_it_is_resolved_and_spares_later_items(engine, backup):
    engine.target.assigns_ids = True
    engine.source.put("a", "new")
    engine.target.put("7", "somebody's")
    engine.job()
    backup.take()
    backup.restore()
    assert by_id(engine.run()) == {"a": "conflict"}
    engine.source.put("b", "later")
    held = engine.run()
    assert by_id(held) == {"a": "conflict", "b": "imported"}
    resolve(held, "source")
    engine.run()
    assert sorted(engine.target.values().values()) == ["later", "new", "somebody's"]


def test_a_job_that_first_ran_after_the_backup_finds_its_reshaped_rows(engine, sqlite, backup):
    source = sqlite(SHOP + "INSERT INTO customer VALUES (11, 'ann'), (12, 'bob');")
    target = sqlite("CREATE TABLE person (number INTEGER PRIMARY KEY, who TEXT)")
    engine.connect("source", "database", url=source.url, tables=["customer"])
    engine.connect("target", "database", url=target.url)
    engine.job(rules=rule_set(route("c", type="person", attributes={"who": "ToUpperCase(name)"})))
    backup.take()
    assert engine.run().actions == {"create": 2}
    backup.restore()
    assert engine.run().counts == {"unchanged": 2}


def test_rows_that_refer_to_each_other_are_found_together(engine, sqlite, backup):
    schema = "CREATE TABLE p (id INTEGER PRIMARY KEY, name TEXT, mate INTEGER REFERENCES p);"
    source = sqlite(schema + "INSERT INTO p VALUES (7, 'a', 8), (8, 'b', 7)")
    engine.connect("source", "database", url=source.url)
    engine.connect("target", "database", url=sqlite(schema).url, keys="new")
    engine.job()
    backup.take()
    engine.run()
    backup.restore()
    assert engine.run().counts == {"unchanged": 2}


def test_a_site_gets_no_second_copies(sites, sync, backup):
    old, new = sites
    home, gone = old.add("home"), old.add("gone")
    sync()
    backup.take()
    about = old.add("about", '<a href="https://old.example/home/">Home</a>', parent=home)
    old.add("team", '<a href="https://old.example/home/about/">Up</a>', parent=about)
    old.add("one", '<a href="https://old.example/two/">Two</a>')
    old.add("two", '<a href="https://old.example/one/">One</a>')
    old.edit(home, slug="start")
    del old.items[gone]
    sync()
    old.add("news")
    backup.restore()

    new.writes.clear()
    assert sync().status == "completed"
    assert (new.writes, new.slugs()) == (["news"], ["about", "news", "one", "start", "team", "two"])


def test_a_page_that_has_changed_since_its_lost_creation_is_held_back(sites, sync, backup):
    old, new = sites
    old.add("home")
    sync()
    backup.take()
    about = old.add("about")
    sync()
    old.edit(about, slug="renamed")
    backup.restore()
    assert by_id(sync())[about] == "conflict"
    assert new.slugs() == ["about", "home"]


def test_deleted_pages_are_not_brought_back_twice(engine, sites, sync, backup):
    old, _ = sites
    old.add("home")
    gone = old.add("gone")
    sync()
    del old.items[gone]
    deleting = sync()
    backup.take()
    backup.restore()
    with pytest.raises(Refused, match="second copies"):
        engine.then(undo, deleting)
