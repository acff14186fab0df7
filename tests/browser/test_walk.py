"""A migration lead's first day, without a terminal."""

import csv
import sqlite3
from contextlib import closing

import pytest
import yaml
from playwright.sync_api import expect

from motion.demo import site
from motion.demo.installing import PROJECT

pytestmark = pytest.mark.server


def test_the_quick_start_and_then_a_failure_is_found_fixed_and_retried(visitor, tmp_path):
    site.generate(tmp_path / "site.db")
    visitor.sign_in()
    visitor.sees("Your first migration")
    visitor.look("dashboard-empty")
    connect_the_site(visitor, tmp_path)
    add_connector(visitor, "Offline", "Offline archive", {"Path": str(tmp_path / "archive")})
    make_a_navigator(visitor)
    make_the_export_job(visitor)
    compute_and_then_execute(visitor)
    browse_the_archive(visitor)
    import_until_articles_fail(visitor, tmp_path)
    fix_and_retry(visitor, tmp_path)
    follow_the_audit_trail(visitor)
    look_around(visitor)


def add_connector(visitor, kind, name, settings, before_saving=lambda: None):
    visitor.go("Connectors")
    visitor.press("New connector")
    visitor.look("connector-choose")
    visitor.page.get_by_role("heading", name=kind).click()
    visitor.fill({"Name": name} | settings)
    before_saving()
    visitor.press("Save")
    visitor.sees(f"Saved {name}.")


def connect_the_site(visitor, tmp_path):
    demo = yaml.safe_load(PROJECT.read_text())["connectors"]["demo-site"]
    settings = {
        name.capitalize(): yaml.safe_dump(demo[name]) for name in ("references", "attachments")
    }
    settings |= {"URL": f"sqlite:///{tmp_path}/sight.db", "Items": demo["items"]}

    def test_it():
        visitor.field("Read only").check()
        visitor.press("Test")
        expect(visitor.page.locator("#test-result .m-bad")).to_contain_text("sight.db")
        visitor.fill({"URL": f"sqlite:///{tmp_path}/site.db"})
        visitor.press("Test")
        expect(visitor.page.locator("#test-result .m-good")).to_be_visible()
        visitor.look("connector-form")

    add_connector(visitor, "Database", "Website", settings, test_it)
    visitor.look("connector")
    visitor.press("Metadata")
    visitor.sees("parentChannel")
    visitor.look("connector-metadata")


def make_a_navigator(visitor):
    visitor.go("Navigators")
    visitor.press("New navigator")
    visitor.fill({"Name": "Site navigator", "Root clause": "objecttypename = 'Site'"})
    for reference in ("subChannel", "channelContent"):
        visitor.field(reference).check()
    visitor.look("navigator-form")
    visitor.press("Save")


def make_the_export_job(visitor):
    visitor.go("Jobs")
    visitor.press("New job")
    visitor.fill({"Name": "Export site to offline"})
    visitor.choose("Source", "Website")
    expect(visitor.field("Target")).not_to_contain_text("Website")
    visitor.choose("Target", "Offline archive")
    expect(visitor.field("Target tag")).to_contain_text("latest")
    visitor.look("job-form-general")

    visitor.press("Items")
    visitor.field("Chosen items").check()
    visitor.choose("Navigator", "Site navigator")
    visitor.field("Travel").check()
    visitor.field("Expand Travel").click()
    visitor.sees("Travel")
    visitor.press("Add items")
    expect(visitor.field("Ids")).not_to_be_empty()
    visitor.look("job-form-items")

    visitor.press("Policies")
    for reference in ("subChannel", "channelContent"):
        expect(visitor.field(reference)).to_be_checked()
    visitor.look("job-form-policies")

    visitor.press("Filters")
    visitor.fill({"Filter while expanding": "nmae <> 'Kitchen'"})
    visitor.sees("Did you mean 'name'?")
    visitor.fill({"Filter after expanding": "objecttypename = 'Site'"})
    visitor.sees("2 items match.")
    visitor.look("job-form-filters")
    visitor.fill({"Filter while expanding": "", "Filter after expanding": ""})
    visitor.press("Save")
    visitor.sees("Saved Export site to offline.")


def compute_and_then_execute(visitor):
    visitor.press("Compute only")
    visitor.waits_for("computed")
    visitor.press("Items")
    visitor.sees("1 to 50 of 219")
    visitor.page.locator("td", has_text="Project").get_by_label(
        "Only rows with this type"
    ).first.click()
    visitor.sees("Type: Project")
    visitor.press("Execute")
    visitor.waits_for("completed")
    visitor.sees("219 imported")
    visitor.look("execution-stats")
    for tab in ("Items", "Plan", "Log", "History"):
        visitor.press(tab)
        visitor.look(f"execution-{tab.lower()}")


def browse_the_archive(visitor):
    visitor.go("Navigators")
    visitor.look("navigators")
    visitor.press("Site navigator")
    visitor.choose("Connector", "Offline archive")
    tree = visitor.page.locator(".m-tree")
    tree.get_by_label("Expand Travel").click()
    for _ in range(3):
        tree.locator("ul [aria-expanded=false]").first.click()
        expect(visitor.page.locator(".htmx-request, .htmx-settling")).to_have_count(0)
    tree.locator(".m-node", has_text="Article").first.get_by_role("button").click()
    visitor.sees("Body (XML)")
    visitor.look("navigator")


def import_until_articles_fail(visitor, tmp_path):
    settings = {"URL": f"sqlite:///{tmp_path}/new.db"}
    add_connector(visitor, "Database", "New site", settings, visitor.field("Create tables").check)
    visitor.press("New job")
    visitor.fill({"Name": "Import"})
    visitor.choose("Source", "Offline archive")
    visitor.choose("Target", "New site")
    visitor.choose("Audit", "Trace")
    visitor.press("Items")
    visitor.field("A clause").check()
    visitor.fill({"Root clause": "objecttypename = 'Channel'"})
    visitor.press("Save")
    visitor.press("Compute and execute")
    visitor.waits_for("completed")

    with closing(sqlite3.connect(tmp_path / "new.db")) as connection:
        connection.execute("""
            CREATE TRIGGER house_style BEFORE INSERT ON Article
            WHEN NEW.body LIKE '%Forgotten Beaches%' OR NEW.body LIKE '%Forgotten Lakes%'
            BEGIN SELECT RAISE(ABORT, 'The house style forbids the word Forgotten'); END
        """)
    visitor.press("Import")
    visitor.press("Revise")
    visitor.press("Items")
    visitor.field("Everything").check()
    visitor.press("Save as revision 2")
    visitor.press("More")
    visitor.look("job")
    visitor.press("Compute and execute")
    visitor.waits_for("completed with errors")


def fix_and_retry(visitor, tmp_path):
    visitor.go("Dashboard")
    visitor.look("dashboard")
    visitor.press("Import")
    visitor.sees("The house style forbids")
    visitor.look("execution-failures")
    execution = visitor.page.url

    visitor.press("2 failed")
    visitor.press("Export")
    visitor.field("Between cells.*").select_option("semicolon")
    with visitor.page.expect_download() as download:
        visitor.press("CSV")
    visitor.look("execution-export")
    with open(download.value.path(), encoding="utf-8-sig") as file:
        names = [row["Name"] for row in csv.DictReader(file, delimiter=";")]
    assert sorted(names) == ["Forgotten Beaches", "Forgotten Lakes"]

    visitor.page.reload()
    visitor.press("Forgotten Lakes")
    visitor.look("item")
    visitor.press("Exclude")
    visitor.page.goto(execution)
    visitor.press("Example")
    visitor.press("Why it came in")
    visitor.look("item-why")
    visitor.press("Body")
    body = visitor.field("Body").input_value().replace("Forgotten", "Quiet")
    visitor.fill({"Body": body + "<"})
    visitor.sees("Not well-formed XML")
    visitor.look("item-body")
    visitor.fill({"Body": body})
    visitor.press("Save for this job")

    visitor.page.goto(execution)
    visitor.press("Execute")
    visitor.waits_for("completed")
    visitor.sees("1 excluded")
    with closing(sqlite3.connect(tmp_path / "new.db")) as connection:
        query = "SELECT body FROM Article WHERE name IN ('Forgotten Beaches', 'Forgotten Lakes')"
        assert connection.execute(query).fetchall() == [(body,)]
    visitor.press("Verify")
    visitor.sees("218 equal")


def follow_the_audit_trail(visitor):
    visitor.go("Audit")
    visitor.press("Columns")
    visitor.look("audit")
    visitor.fill({"Search": "Forgotten Beaches"})
    visitor.field("Search").press("Enter")
    visitor.press("Forgotten Beaches")
    visitor.press("Its whole history")
    visitor.look("audit-object")
    visitor.page.locator("tr", has_text="imported").first.get_by_text("Forgotten Beaches").click()
    visitor.sees("+<h1>Quiet Beaches")
    visitor.look("audit-trace")
    visitor.go("Audit")
    visitor.press("Changes")
    visitor.look("audit-changes")
    visitor.press("Jobs")
    visitor.press("Import")
    visitor.sees("admin, by Console")
    visitor.look("audit-revision")


def look_around(visitor):
    for section in ("Jobs", "Executions", "Users", "Connectors"):
        visitor.go(section)
        visitor.look(section.lower())
    visitor.press("Website")
    visitor.press("Scans")
    visitor.look("connector-scans")
    visitor.press("Catalog")
    visitor.look("connector-catalog")
    visitor.press("Travel")
    visitor.look("catalog-item")
    visitor.go("Jobs")
    visitor.press("Import")
    visitor.press("More")
    visitor.press("Delete completed executions")
    visitor.look("confirm")
    visitor.go("Jobs")
    visitor.press("Start from a recipe")
    visitor.page.get_by_text("A file share", exact=True).click()
    visitor.fill({"The share": "relative", "The new place": "relative"})
    visitor.press("Create")
    visitor.sees("must be an absolute path")
    assert visitor.field("The share").input_value() == "relative"
    visitor.look("recipe")
    visitor.go("Users")
    visitor.press("admin")
    visitor.look("user")
    visitor.go("API")
    visitor.sees("/api/v1/adapters/")
    visitor.look("api")
