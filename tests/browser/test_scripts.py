import sqlite3
from contextlib import closing

import pytest
from playwright.sync_api import expect

from tests.jobs.scripts.conftest import SITE

pytestmark = pytest.mark.server

PROJECT = """
connectors:
  site:
    adapter: database
    url: sqlite:///site.db
    items: SELECT id AS systemid, id AS name, 'Site' AS objecttypename, xml AS body FROM node
"""


def test_a_script_is_written_tried_saved_and_run_by_a_worker(motion, visitor, tmp_path):
    with closing(sqlite3.connect(tmp_path / "site.db")) as database, database:
        database.execute("CREATE TABLE node AS SELECT 'home' AS id, ? AS xml", [SITE])
    motion.apply(PROJECT)
    motion("scan", "site")
    page, keys = visitor.page, visitor.page.keyboard
    visitor.sign_in()
    page.goto(f"{visitor.url.rstrip('/').removesuffix('/admin')}/admin/jobs/script/add/")
    visitor.choose("Kind", "Error Handling")
    visitor.sees("target_connector")
    visitor.look("script-handler")
    visitor.choose("Kind", "Migration")
    expect(visitor.field("Target")).to_have_count(0)

    visitor.fill({"Name": "rename"})
    visitor.field("Code").click()
    keys.type("for name in data.iter('stageName'):\nprint(name.text)\nname.text = name.txt\n")
    keys.press("Shift+Tab")
    keys.type("itme")
    visitor.sees("Line 4: Unknown name 'itme'")
    keys.press("Control+Enter")
    visitor.sees("Line 3: AttributeError")
    visitor.look("script-fault")

    code = visitor.field("Code").input_value()
    code = code.replace("name.txt", "name.text.upper()").replace("itme", "item.name = 'Home'")
    visitor.fill({"Code": code})
    visitor.sees("The syntax is sound.")
    visitor.press("Try")
    visitor.sees("+<stageName>INTERNET</stageName>")
    visitor.look("script-tried")
    visitor.press("Save")
    visitor.sees("Saved rename.")
    visitor.press("Try")
    visitor.sees("Difference in the body")
    visitor.look("script")

    motion.apply(
        "connectors: {copy: {adapter: database, url: 'sqlite:///copy.db', create_tables: true}}\n"
        "jobs: {move: {source: site, target: copy, script: rename}}"
    )
    visitor.go("Jobs")
    visitor.press("move")
    visitor.press("Compute and execute")
    visitor.waits_for("completed")
    with closing(sqlite3.connect(tmp_path / "copy.db")) as database:
        assert "INTERNET" in database.execute("SELECT body FROM Site").fetchone()[0]
