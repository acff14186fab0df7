"""Each recipe, from the command's own output to a finished run."""

import re
import sqlite3
from contextlib import closing

import pytest

from audit.errors import Refused
from connectors.models import CatalogItem
from jobs.models import Job
from jobs.proving.operations import reconcile
from jobs.run import foreground
from motion.recipes.recipe import recipe_named
from tests import datasets
from tests.motion.recipes.conftest import run
from tests.trees import snapshot


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def dumped(path):
    with closing(sqlite3.connect(path)) as database:
        return "\n".join(database.iterdump())


def test_a_share_arrives_without_its_litter(start, tmp_path):
    share, library = tmp_path / "share", tmp_path / "library"
    (share / "2020").mkdir(parents=True)
    (share / "2020" / "report.docx").write_text("text")
    before = snapshot(share)
    for name in ("~$report.docx", ".~lock.report.docx#", "Thumbs.db"):
        (share / "2020" / name).touch()
    start("file-share", {"/path/to": tmp_path})
    assert run("copy-share").counts == {"imported": 2}
    assert snapshot(library).keys() == before.keys()
    assert (library / "2020" / "report.docx").read_text() == "text"
    start("file-share", {"/path/to": tmp_path} | uncommenting("roots", "perm", "type", "schedule"))
    assert Job.objects.get().schedule


def uncommenting(*starts):
    return {f"# {start}": start for start in starts}


def test_a_subset_of_chinook_arrives_with_nobodys_real_details(start, public_data, tmp_path):
    chinook, staging = tmp_path / "chinook.db", tmp_path / "staging.db"
    datasets.copy_chinook(public_data, chinook)
    datasets.empty_chinook(public_data, staging)
    # Rows that the subset does not reach only cost time.
    with closing(sqlite3.connect(chinook)) as database:
        database.executescript(
            "DELETE FROM PlaylistTrack; DELETE FROM InvoiceLine WHERE InvoiceId > 12;"
            "DELETE FROM Track WHERE TrackId NOT IN (SELECT TrackId FROM InvoiceLine);"
        )
    start("staging-subset")
    assert run("refresh-staging").counts.keys() == {"imported"}

    invoices = "SELECT InvoiceId, CustomerId, Total FROM Invoice"
    chosen = query(chinook, f"{invoices} WHERE CustomerId <= 10 ORDER BY 1")
    assert query(staging, invoices) == chosen
    assert query(staging, "PRAGMA foreign_key_check") == []
    columns = "FirstName, LastName, Email, Phone, Fax, Address, PostalCode"
    people = query(chinook, f"SELECT {columns} FROM Customer UNION SELECT {columns} FROM Employee")
    people += query(chinook, "SELECT substr(BirthDate, 1, 10) FROM Employee")
    held = dumped(staging) + str(list(CatalogItem.objects.values_list("data", flat=True)))
    # Frank is an album too.
    real = {value for row in people for value in row} - {None, "Frank"}
    assert [value for value in real if f"'{value}'" in held or f'"{value}"' in held] == []


def test_a_half_edited_subset_copies_nothing_that_has_no_rule(start, tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database:
        database.executescript(
            """
            CREATE TABLE Customer (CustomerId INTEGER PRIMARY KEY, Email, name, body, iban);
            CREATE TABLE note (id INTEGER PRIMARY KEY, customer REFERENCES Customer, text);
            INSERT INTO Customer VALUES (1, 'real@mail', 'Real Name', 'real body', 'real iban');
            INSERT INTO note VALUES (1, 1, 'real note');
            """
        )
    with closing(sqlite3.connect(tmp_path / "staging.db")) as database:
        database.executescript(re.sub("INSERT.*", "", dumped(tmp_path / "shop.db")))
    edits = {"chinook.db": "shop.db"}
    with pytest.raises(Refused, match=r"production\.sensitive: .*FirstName"):
        start("staging-subset", edits)

    text = recipe_named("staging-subset").text
    edits[re.search(r"\[FirstName.*?\]", text, re.S)[0]] = "[Email]"
    edits[re.search(r'\["Invoice.*\]', text)[0]] = '["note.customer:reverse"]'
    with pytest.raises(Refused, match=r"routes\[1\].*SupportRepId"):
        start("staging-subset", edits)

    rules = text[text.index("          SupportRepId") : text.index("jobs:")]
    start("staging-subset", edits | {rules: "          Email: Pseudonym(Email, 'email')\n"})
    execution = run("refresh-staging")
    assert execution.counts == {"imported": 1, "failed": 1}
    assert "iban" in execution.dropped
    assert "real" not in dumped(tmp_path / "staging.db").lower()


def test_one_wordpress_site_moves_to_another(start, new_wordpress, monkeypatch):
    old, new = new_wordpress(), new_wordpress()
    for sample in ("posts/1", "pages/2", "pages/3"):
        new.api.delete(f"wp/v2/{sample}", params={"force": True}).raise_for_status()
    first = old.api.post("wp/v2/posts", json={"title": "First", "status": "publish"}).json()
    content = f'<a href="{first["link"]}">First</a>'
    old.api.post("wp/v2/pages", json={"title": "Draft", "content": content})
    monkeypatch.setenv("OLD_SITE_PASSWORD", old.password)
    monkeypatch.setenv("NEW_SITE_PASSWORD", new.password)
    edits = {"https://old.example": old.url, "https://new.example": new.url}
    start("wordpress-to-wordpress", edits)
    assert run("move-site").status == "completed"

    [moved] = new.api.get("wp/v2/posts", params={"slug": "first"}).json()
    asked = {"search": "Draft", "status": "draft", "context": "edit"}
    [draft] = new.api.get("wp/v2/pages", params=asked).json()
    assert draft["content"]["raw"] == f'<a href="{moved["link"]}">First</a>'
    assert foreground.run(reconcile(Job.objects.get())).status == "completed"


def test_the_variants_in_the_wordpress_recipes_comments_apply(start):
    text = recipe_named("wordpress-to-wordpress").text
    options = uncommenting("website", "target_options", "  users", "  terms")
    start("wordpress-to-wordpress", options)
    assert Job.objects.get().target_options.keys() == {"users", "terms"}
    live = text[text.index("  old-site:\n") : text.index("  # With only")]
    start("wordpress-to-wordpress", {live: ""} | uncommenting("old-site"))
    assert Job.objects.get().source.adapter == "wxr"
