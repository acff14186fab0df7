"""Items that rules have reshaped, all the way from a project file."""

from textwrap import dedent, indent

import pytest

from connectors.adapters.offline import OfflineAdapter
from jobs import operations
from jobs.models import Job
from jobs.run import foreground
from jobs.serializers import JobItemSerializer
from motion.projects import applying
from tests import datasets
from tests.connectors.adapters.database.driving import Db, scan

SHOP = """
CREATE TABLE Customer (
    CustomerId INTEGER PRIMARY KEY, Name TEXT NOT NULL, Email TEXT NOT NULL UNIQUE, Zip TEXT,
    Friend INTEGER REFERENCES Customer);
CREATE TABLE Invoice (
    InvoiceId INTEGER PRIMARY KEY, CustomerId INTEGER NOT NULL REFERENCES Customer, Total NUMERIC);
INSERT INTO Customer VALUES (7, 'Ann', 'a@x', '007', 8), (8, 'Bo', 'b@x', NULL, 7);
INSERT INTO Invoice VALUES (1, 8, 1.5), (2, 7, 20);
"""
OWN = """
CREATE TABLE person (
    id {key}, full_name text NOT NULL, old_id integer, friend_id integer REFERENCES person,
    notes text, state text NOT NULL DEFAULT 'new');
CREATE TABLE sale (id {key}, person_id integer NOT NULL REFERENCES person, amount numeric);
INSERT INTO person (full_name) VALUES ('Zed');
"""
RENAMING = """
- when: objecttypename = 'Customer'
  type: person
  attributes: {{{person} full_name: Name, friend_id: "{friend}"}}
- when: objecttypename = 'Invoice'
  type: sale
  attributes: {{{sale} person_id: "{buyer}", amount: Total}}
"""
BY_REFERENCE = {
    "friend": "Reference('Customer.Friend')",
    "buyer": "Reference('Invoice.CustomerId')",
}
BY_COPY = {"friend": "Friend", "buyer": "CustomerId"}
SALES = """
SELECT p.full_name, f.full_name, CAST(amount AS float) FROM sale
JOIN person p ON p.id = person_id JOIN person f ON f.id = p.friend_id ORDER BY 1
"""
SOLD = [("Ann", "Bo", 20), ("Bo", "Ann", 1.5)]


@pytest.fixture
def shop(sqlite):
    return sqlite(SHOP)


@pytest.fixture
def move(db, tmp_path):
    """A function that runs the routes between two connectors, and gives the items by id."""

    def run(source, target, routes, status=0, more="", **settings):
        ends = [
            {"adapter": "database", "url": e.url} if isinstance(e, Db) else e
            for e in (source, target)
        ]
        (project := tmp_path / "project.yml").write_text(
            f"connectors: {{source: {ends[0]}, target: {ends[1] | settings}}}\n"
            "jobs: {move: {source: source, target: target, rules: shape, runners: 1}}\n"
            f"{more}\nrule_sets:\n  shape:\n    unmatched: copy\n    routes:\n"
            + indent(dedent(routes), "      ")
        )
        applying.apply(project)
        execution = foreground.run(operations.launch(Job.objects.get()))
        rows = JobItemSerializer(execution.items_between().with_data(), many=True).data
        items = {row["id"]: row for row in rows}
        assert (execution.status != "completed") == bool(status), (execution.error, items)
        return items

    return run


def own(database, script=OWN):
    store = database()
    key = "integer PRIMARY KEY" if store.is_sqlite else "serial PRIMARY KEY"
    return store.run(script.format(key=key, bytes="blob" if store.is_sqlite else "bytea"))


def tables(store):
    with store.source() as source:
        return {kind.name: kind for kind in source.describe().item_types}


def references(store):
    with store.source() as source:
        return {kind.name for kind in source.describe().reference_types if kind.strong}


def statuses(items):
    return {item["status"] for item in items.values()}


@pytest.mark.parametrize("keys", ["keep", "new"])
def test_an_anonymised_chinook_keeps_its_foreign_keys(move, database, public_data, tmp_path, keys):
    chinook = Db(datasets.copy_chinook(public_data, tmp_path / "chinook.db"))
    for table in ("PlaylistTrack", "InvoiceLine", "Track"):
        chinook.run(f"DELETE FROM {table} WHERE TrackId > 200")
    routes = """
    - when: objecttypename IN ('Customer', 'Employee')
      unmapped: copy
      attributes: {Email: "Concatenate(Hash(Email), '@example.org')", Phone: "GetValue(null)"}
    """
    copy = database()
    move(chinook, copy, routes, create_tables=True, keys=keys)

    sales = """SELECT c."LastName", e."LastName", count(*) FROM "InvoiceLine"
        JOIN "Invoice" USING ("InvoiceId") JOIN "Customer" c USING ("CustomerId")
        JOIN "Employee" e ON e."EmployeeId" = c."SupportRepId" GROUP BY 1, 2"""
    assert set(copy.rows(sales)) == set(chinook.rows(sales))
    assert references(copy) == references(chinook)
    assert tables(copy).keys() == tables(chinook).keys()
    people = copy.rows('SELECT "Email", "Phone" FROM "Customer"')
    assert {(email.partition("@")[2], phone) for email, phone in people} == {("example.org", None)}
    assert statuses(move(chinook, copy, routes, create_tables=True, keys=keys)) == {"unchanged"}


@pytest.mark.parametrize("pointing", [BY_REFERENCE, BY_COPY], ids=["reference", "copy"])
@pytest.mark.parametrize("keys", ["renamed", "left", "new"])
@pytest.mark.parametrize("create", [False, True], ids=["own", "created"])
def test_rows_go_to_other_tables_and_columns(move, shop, database, keys, pointing, create):
    named = {"person": "id: CustomerId,", "sale": "id: InvoiceId,"}
    routes = RENAMING.format(**(dict.fromkeys(named, "") if keys == "left" else named), **pointing)
    target = database() if create else own(database)
    settings = {"keys": "new" if keys == "new" else "keep", "create_tables": create}

    assert statuses(move(shop, target, routes, **settings)) == {"imported"}

    assert target.rows(SALES) == SOLD
    [(ann,)] = target.rows("SELECT id FROM person WHERE full_name = 'Ann'")
    assert (ann == 7) == (keys == "renamed")
    assert tables(target).keys() == {"person", "sale"}
    assert "person.friend_id" in references(target) or pointing is BY_REFERENCE
    assert statuses(move(shop, target, routes, **settings)) == {"unchanged"}


def test_an_old_key_in_a_column_of_its_own_does_not_draw_the_foreign_keys(move, shop, database):
    target = own(database)
    move(shop, target, RENAMING.format(person="old_id: CustomerId,", sale="", **BY_COPY))
    assert target.rows(SALES) == SOLD
    assert target.rows("SELECT old_id FROM person WHERE full_name = 'Ann'") == [(7,)]


def test_copied_foreign_keys_follow_a_key_that_a_rule_computes(move, shop, database):
    routes = """
    - when: objecttypename = 'Customer'
      unmapped: copy
      attributes: {CustomerId: "Concatenate('c', CustomerId)"}
    """
    target = database()
    move(shop, target, routes, create_tables=True)
    assert target.rows('SELECT "CustomerId" FROM "Invoice" ORDER BY "InvoiceId"') == [
        ("c8",),
        ("c7",),
    ]
    assert target.rows('SELECT "Friend" FROM "Customer" ORDER BY 1') == [("c7",), ("c8",)]


def test_rows_of_two_tables_share_one(move, shop, database):
    routes = """
    - {when: objecttypename = 'Customer', type: entry, attributes: {label: Name}}
    - {when: objecttypename = 'Invoice', type: entry, attributes: {label: systemid, sum: Total}}
    """
    target = database()
    move(shop, target, routes, create_tables=True)
    assert [a.name for a in tables(target)["entry"].attributes] == ["id", "label", "sum"]
    labels = target.rows("SELECT label FROM entry ORDER BY 1")
    assert labels == [("Ann",), ("Bo",), ("Invoice:1",), ("Invoice:2",)]


def test_an_update_leaves_other_columns_alone_and_their_edits_are_no_conflict(move, shop, database):
    target, routes = own(database), RENAMING.format(person="", sale="", **BY_REFERENCE)
    move(shop, target, routes)
    target.run("UPDATE person SET notes = 'called', state = 'old'")
    shop.run("UPDATE Customer SET Name = 'Anna' WHERE CustomerId = 7")
    items = move(shop, target, routes)
    assert (items["Customer:7"]["status"], items["Customer:8"]["status"]) == (
        "imported",
        "unchanged",
    )
    rows = target.rows("SELECT full_name, notes, state FROM person ORDER BY 1")
    assert rows == [(name, "called", "old") for name in ("Anna", "Bo", "Zed")]

    target.run("UPDATE person SET full_name = 'Annie' WHERE full_name = 'Anna'")
    shop.run("UPDATE Customer SET Name = 'Anne' WHERE CustomerId = 7")
    assert move(shop, target, routes, status=1)["Customer:7"]["status"] == "conflict"


def test_an_edit_is_a_conflict_where_a_type_from_a_rule_shares_a_table(move, shop, database):
    target = own(database)
    routes = """
    - {when: "Name = 'Bo'", type: person, attributes: {full_name: Name}}
    - {when: "Name = 'Ann'", type_rule: "'person'", attributes: {full_name: Name, notes: Zip}}
    """
    shop.run("DELETE FROM Invoice; UPDATE Customer SET Friend = NULL")
    types = "object_types: {person: {attributes: {full_name: {type: string}}}}"
    move(shop, target, routes, more=types)
    target.run("UPDATE person SET notes = 'called' WHERE full_name = 'Ann'")
    shop.run("UPDATE Customer SET Zip = '008' WHERE Name = 'Ann'")
    assert move(shop, target, routes, status=1, more=types)["Customer:7"]["status"] == "conflict"


def test_rows_that_rules_make_alike_stay_apart_in_a_table_without_a_key(move, shop, database):
    target = database("CREATE TABLE seen (what text, notes text)")
    routes = "- {type: seen, attributes: {what: objecttypename}}"
    move(shop, target, routes)
    assert target.rows("SELECT count(*) FROM seen") == [(4,)]
    assert statuses(move(shop, target, routes)) == {"unchanged"}


DOCUMENTS = """CREATE TABLE document (
    id {key}, name text, path text, creator text, pages integer, signed date, data {bytes},
    state text NOT NULL DEFAULT 'new')"""
FILING = """
- when: objecttypename = 'file'
  type: document
  attributes:
    name: "ToUpperCase(name)"
    pages: "SplitStringRegex(name, '_', 1)"
    signed: "SplitStringRegex(name, '_', 2)"
    state: "GetValue(null)"
"""


@pytest.fixture
def share(tmp_path):
    (tmp_path / "share").mkdir()
    (tmp_path / "share/42_2020-04-03_a.txt").write_bytes(b"\0signed")
    return {"adapter": "filesystem", "path": "share"}


def test_a_file_fills_only_the_ruled_columns_of_a_users_table(move, share, database, tmp_path):
    (tmp_path / "share/many_2020-04-03_b.txt").touch()
    (tmp_path / "share/1_2020-04-03T10:00_c.txt").touch()
    target = own(database, DOCUMENTS)
    items = move(share, target, FILING + """    data: "Rendition('content')" """, status=1)
    assert target.rows(
        "SELECT name, path, creator, pages, CAST(signed AS text), data, state FROM document"
    ) == [("42_2020-04-03_A.TXT", None, None, 42, "2020-04-03", b"\0signed", "new")]
    assert "cannot hold 'many'" in items["many_2020-04-03_b.txt"]["error"]
    assert "time of day would be lost" in items["1_2020-04-03T10:00_c.txt"]["error"]
    assert tables(target).keys() == {"document"}


def test_content_without_a_column_is_not_lost_in_silence(move, share, database):
    target = own(database, DOCUMENTS)
    [item] = move(share, target, FILING, status=1).values()
    assert "Rendition rule, or set `content: drop`" in item["error"]
    assert statuses(move(share, target, FILING + "  content: drop")) == {"imported"}


def test_a_spreadsheets_rows_go_to_a_users_table_of_a_type_from_a_rule(move, database, tmp_path):
    (tmp_path / "list.csv").write_text("no,kind,count,day\n007,document,42,2020-04-03\n")
    target = own(database, DOCUMENTS)
    routes = "- {type_rule: kind, attributes: {path: \"attr('no')\", pages: count, signed: day}}"
    types = "object_types: {document: {attributes: {path: {type: string}}}}"
    move({"adapter": "table", "path": "list.csv"}, target, routes, more=types)
    rows = target.rows("SELECT name, path, pages, CAST(signed AS text) FROM document")
    assert rows == [(None, "007", 42, "2020-04-03")]


def test_a_created_table_holds_a_rules_text_as_text(move, share, database):
    routes = """
    - type: document
      attributes:
        name: "'Deed'"
        label: "If(size > 1, 'large', 0)"
        parts: "SingleToRepeatingValues(name, '_')"
        data: "Rendition('content')"
    """
    target = database()
    move(share, target, routes, create_tables=True)
    assert target.rows("SELECT name, label, CAST(parts AS text), data FROM document") == [
        ("Deed", "large", '["42","2020-04-03","a.txt"]', b"\0signed")
    ]
    assert "name_attribute" not in {a.name for a in tables(target)["document"].attributes}


def test_an_archive_of_reshaped_rows_reads_back_whole(move, motion, shop, database, tmp_path):
    routes = RENAMING.format(person="", sale="", **BY_REFERENCE)
    routes = routes.replace("type: person", "type: person\n  categories: [buyer]")
    types = "object_types: {buyer: {attributes: {full_name: {required: true}}}}"
    move(shop, {"adapter": "offline", "path": "out"}, routes, more=types)
    with OfflineAdapter(OfflineAdapter.Settings.read({"path": str(tmp_path / "out")})) as archive:
        ann = scan(archive)["Customer:7"]
    assert (ann.type, ann.categories, ann.attributes) == ("person", ["buyer"], {"full_name": "Ann"})
    assert ann.references == [("friend_id", "Customer:8")]

    target = database()
    motion("copy", "offline:out", target.url)
    assert target.rows(SALES) == SOLD
