import sqlite3
from contextlib import closing
from dataclasses import replace
from datetime import date

import pytest

from audit.roles import Role
from connectors import operations
from connectors.concealing import concealed
from connectors.description import Attribute, Description, ItemType
from connectors.errors import ItemError, Refused
from connectors.guarding import Guarded
from connectors.item import HIDDEN, Body, Item
from connectors.models import CatalogItem, Connector
from connectors.sensitive import Sensitive
from tests.api.conftest import api  # noqa: F401 (a fixture)
from tests.console.conftest import Console

SECRET = "zq7x@hidden.example"
SHOP = f"""
CREATE TABLE Customer (id INTEGER PRIMARY KEY, name TEXT, Email TEXT, Phone TEXT, city TEXT);
CREATE TABLE Shop (id INTEGER PRIMARY KEY, Phone TEXT, owner INTEGER REFERENCES Customer);
CREATE TABLE log (line TEXT);
INSERT INTO Customer VALUES (1, 'Ann', '{SECRET}', '555-0101', 'Oslo');
INSERT INTO Shop VALUES (1, '555-0199', 1);
"""
PEOPLE = Description([ItemType("Person", [Attribute("Email"), Attribute("born", sensitive=True)])])
ANN = Item("1", "Person", "Ann", "s", whole=True)
ANN.attributes = {"Email": SECRET, "born": date(1990, 1, 2), "city": "Oslo"}


@pytest.fixture
def shop(tmp_path):
    """A function that runs SQL on shop.db."""

    def run(script):
        with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
            database.executescript(script)

    run(SHOP)
    return run


@pytest.fixture
def connector(db, shop, tmp_path):
    settings = {"url": f"sqlite:///{tmp_path}/shop.db"}
    marks = ["email", "Customer.Phone"]
    return Connector.objects.create(
        name="shop", adapter="database", settings=settings, sensitive=marks
    )


def project(marks):
    return f"""
connectors:
  shop: {{adapter: database, url: "sqlite:///shop.db", sensitive: {marks}}}
  copy: {{adapter: database, url: "sqlite:///copy.db", create_tables: true}}
jobs:
  move: {{source: shop, target: copy}}
"""


def holders(motion, text):
    """The files of Motion's home that have the text in them."""
    files = (path for path in motion.home.rglob("*") if path.is_file())
    return [path.name for path in files if text.encode() in path.read_bytes()]


def catalogued(id):
    return CatalogItem.objects.get(systemid=id).item


def test_hiding_covers_marks_and_what_the_adapter_calls_sensitive():
    hidden = Sensitive(["EMAIL"], PEOPLE).hide(ANN)
    assert hidden.attributes == {"Email": HIDDEN, "born": HIDDEN, "city": "Oslo"}
    assert (hidden.deferred, hidden.whole) == (["Email", "born"], False)
    assert Sensitive(["EMAIL"], PEOPLE).hide(hidden) == hidden
    assert ANN.attributes["Email"] == SECRET
    other = replace(ANN, type="Team")
    assert Sensitive(["Person.Email"], PEOPLE).hide(other) is other


def test_a_body_that_repeats_the_value_is_withheld():
    sensitive = Sensitive(["Email"])
    assert sensitive.hide(replace(ANN, body=Body("xml", f"<a>{SECRET}</a>"))).body is None
    assert sensitive.hide(replace(ANN, body=Body("xml", "<a/>"))).body == Body("xml", "<a/>")


@pytest.mark.parametrize(
    ("value", "message", "scrubbed"),
    [
        (SECRET, f"Key ({SECRET.upper()}) exists.", "Key ((hidden)) exists."),
        ("a long and private note", "'a long an...vate note'", "'(hidden)...(hidden)'"),
        (42, "Row 142 cannot hold 42.", "Row 142 cannot hold (hidden)."),
        (["a\nb", None], r"Not 'a\nb'.", "Not '(hidden)'."),
    ],
)
def test_a_message_loses_the_value_however_it_is_spelt(value, message, scrubbed):
    item = replace(ANN, attributes={"Email": value})
    assert Sensitive(["Email"]).scrub(message, item) == scrubbed


def test_the_catalog_hides_what_a_read_gives_under_the_same_keyed_stamp(connector):
    operations.scan(connector)
    scanned = catalogued("Customer:1")
    with connector.open() as source:
        [full] = source.read([scanned])
        [plain] = source.adapter.read([scanned])
    assert (scanned.attributes["Email"], scanned.attributes["Phone"]) == (HIDDEN, HIDDEN)
    assert catalogued("Shop:1").attributes["Phone"] == "555-0199"
    assert (full.attributes["Email"], full.stamp) == (SECRET, scanned.stamp)
    assert plain.stamp[:32] not in scanned.stamp


def test_a_change_of_a_sensitive_value_is_a_change(connector, shop):
    operations.scan(connector)
    assert operations.scan(connector).changed == operations.scan(connector, full=True).changed == 0
    shop("UPDATE Customer SET Email = 'new@hidden.example'")
    assert operations.scan(connector).changed == 1


def test_hidden_never_passes_for_the_value():
    class Echo:
        settings, options, tag, default_tag = {}, {}, "default", "default"

        def read(self, items):
            return items

    [result] = Guarded(Echo(), ["Email"]).read([Sensitive(["Email"]).hide(ANN)])
    assert isinstance(result, ItemError)
    assert "does not read Email again" in str(result)


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        ("Emial", "no attribute 'Emial' to treat as sensitive. Did you mean 'Email'?"),
        ("Shop.Email", "no attribute 'Shop.Email'"),
        ("systemid", "standard column"),
        ("Customer.name", "fills the standard column name"),
        ("Customer.id", "it is a key"),
        ("owner", "holds the reference Shop.owner"),
        ("line", "has no key"),
    ],
)
def test_what_cannot_be_hidden_is_refused_on_saving_and_on_scanning(api, connector, mark, message):  # noqa: F811
    assert message in str(api.patch(f"connectors/{connector.pk}/", 400, sensitive=[mark]))
    connector.sensitive = [mark]
    connector.save()
    with pytest.raises(Refused, match=message):
        operations.scan(connector)
    assert not CatalogItem.objects.exists()


@pytest.mark.parametrize("column", ["systemid", "name"])
def test_an_attribute_that_ids_or_names_are_made_of_is_refused(connector, column):
    columns = {"systemid": "id", "name": "name"} | {column: "'to ' || Email"}
    listed = ", ".join(f"{sql} AS {name}" for name, sql in columns.items())
    connector.settings["items"] = f"SELECT {listed}, Email FROM Customer"
    connector.sensitive = ["Email"]
    connector.save()
    with pytest.raises(Refused, match="it is in the items' ids, names or references"):
        operations.scan(connector)
    assert not CatalogItem.objects.exists()


def test_neither_pages_nor_the_api_nor_clauses_give_it_away(api, connector):  # noqa: F811
    console = Console("bo", Role.ADMINISTRATOR)
    operations.scan(connector)
    pk, base = CatalogItem.objects.get(systemid="Customer:1").pk, f"connectors/{connector.pk}"
    [row] = [row for row in api.rows(f"{base}/items/") if row["url"].endswith(f"/{pk}/")]
    for shown in (
        console.text("connectors_catalogitem_change", pk),
        str(api.get(row["url"])),
        str(api.get(f"{row['url']}content/")),
    ):
        assert (SECRET in shown, HIDDEN in shown, "Oslo" in shown) == (False, True, True)
    for clause in ("lower(email) LIKE 'z%'", "name IN (SELECT Email FROM Customer)"):
        assert "is sensitive" in str(api.post(f"{base}/count/", 400, clause=clause))


def test_the_form_takes_one_on_each_line(connector):
    console = Console("bo", Role.ADMINISTRATOR)
    data = {
        "name": "shop",
        "settings-url": connector.settings["url"],
        "sensitive": "Email\r\ncity ",
    }
    assert "Email, city" in console.post("connectors_connector_edit", connector.pk, data=data)


def test_unmarking_one_of_two_brings_it_back_at_the_next_scan(api, connector):  # noqa: F811
    operations.scan(connector)
    api.patch(f"connectors/{connector.pk}/", sensitive=["Email"])
    operations.scan(Connector.objects.get())
    attributes = catalogued("Customer:1").attributes
    assert (attributes["Email"], attributes["Phone"]) == (HIDDEN, "555-0101")


def test_a_scan_finishes_a_removal_that_never_ran_and_tells_others(connector, shop):
    operations.scan(connector)
    shop("DELETE FROM Shop; DELETE FROM Customer")
    Connector.objects.update(sensitive=["Email", "city"])
    heard = []

    def listen(sensitive, **rest):
        heard.append(sensitive.names("Customer"))

    concealed.connect(listen)
    operations.scan(connector)
    assert catalogued("Customer:1").attributes["city"] == HIDDEN
    assert ["city" in names for names in heard] == [True]


def test_the_value_reaches_the_target_and_no_file_of_motions(motion, shop):
    motion.apply(project("[Email]"))
    motion("run", "move")
    assert SECRET.encode() in (motion.cwd / "copy.db").read_bytes()
    assert holders(motion, "Oslo")
    assert holders(motion, SECRET) == []


def test_marking_later_removes_it_from_the_catalog_its_revisions_and_its_indexes(motion, shop):
    motion.apply(project("[]").replace("target: copy", """target: copy, roots: "Email > ''" """))
    motion("scan", "shop")
    shop(f"UPDATE Customer SET Email = 'new-{SECRET}'")
    motion("run", "move")
    assert holders(motion, SECRET)
    # While this is open, nothing but Motion's own checkpoint empties the log.
    with closing(sqlite3.connect(motion.home / "motion.sqlite3")) as reader:
        reader.execute("SELECT 1 FROM connectors_connector").fetchall()
        motion.apply(project("[Email]"))
        assert holders(motion, SECRET) == []
    assert motion.json("scan", "shop")["changed"] == 0


def test_an_archive_keeps_the_mark(motion, shop):
    archive = "\n  copy: {adapter: offline, path: out}\njobs:\n  move: {source: shop, target: copy}"
    motion.apply(project("[Email]").partition("\n  copy")[0] + archive)
    motion("run", "move")
    motion("copy", "offline:out", "sqlite:///back.db")
    assert SECRET.encode() in (motion.cwd / "back.db").read_bytes()
    assert holders(motion, SECRET) == []


def test_a_short_piece_of_a_value_is_scrubbed_where_it_stands_alone():
    item = replace(ANN, attributes={"ssn": "123-45-6789"})
    scrubbed = Sensitive(["ssn"]).scrub("123-45 ends in 6789, on line 12", item)
    assert scrubbed == f"{HIDDEN} ends in {HIDDEN}, on line 12"
