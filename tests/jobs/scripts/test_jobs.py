"""The manual's scripts in real jobs."""

import sqlite3
from contextlib import closing

import pytest

from audit.models import ItemRecord
from jobs.models import Script
from jobs.run.log import read_log
from tests.jobs.conftest import by_id
from tests.jobs.scripts.conftest import SITE, example

RETRY = "status_info.status = Status.FAILED_RETRYABLE"
NODES = "SELECT id AS systemid, id AS name, kind AS objecttypename, xml AS body FROM node"


def script(code, kind="migration"):
    return Script.objects.create(name=kind, kind=kind, code=code)


def sql(path, statement, *parameters):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, parameters).fetchall()


@pytest.fixture
def site(engine, tmp_path):
    source, target = tmp_path / "site.db", tmp_path / "copy.db"
    sql(source, "CREATE TABLE node (id, kind, xml)")
    rows = [("site", "Site", SITE), ("type", "ContentType", "<type/>"), ("page", "Page", "<p />")]
    for row in rows:
        sql(source, "INSERT INTO node VALUES (?, ?, ?)", *row)
    engine.connect("source", "database", url=f"sqlite:///{source}", items=NODES)
    engine.connect("target", "database", url=f"sqlite:///{target}", create_tables=True)
    return lambda table: sql(target, f"SELECT body FROM {table}")[0][0]


@pytest.fixture
def shop(engine, tmp_path):
    """Its target wants a category that it lacks."""
    source, target = tmp_path / "old.db", tmp_path / "new.db"
    sql(source, "CREATE TABLE product (id INTEGER PRIMARY KEY, category TEXT)")
    sql(source, "INSERT INTO product VALUES (1, 'tools'), (2, 'toys')")
    sql(target, "CREATE TABLE category (name TEXT PRIMARY KEY)")
    sql(target, "CREATE TABLE product (id INTEGER PRIMARY KEY, category TEXT REFERENCES category)")
    sql(target, "INSERT INTO category VALUES ('tools')")
    engine.connect("source", "database", url=f"sqlite:///{source}")
    engine.connect("target", "database", url=f"sqlite:///{target}")
    return lambda: sql(target, "SELECT * FROM product")


def test_the_xml_edits_arrive_and_the_audit_names_the_script(engine, site):
    titles = ("Approve content types", "Remove a stage from sites", "Rename a preview instance")
    edits = script("".join(map(example, titles)))
    assert engine.run(script=edits).counts == {"imported": 3}
    assert site("ContentType") == '<type vcmStatus="approved"/>'
    assert site("Page") == "<p />"
    assert "<stageName>Internet" not in site("Site")
    assert "<appInstanceName>dsmPreviewAppInstance<" in site("Site")
    assert set(ItemRecord.objects.values_list("script_id", "script_name")) == {
        (edits.pk, "migration")
    }
    assert engine.run(script=edits).counts == {"unchanged": 3}


def test_a_fault_fails_only_its_item(engine, site):
    execution = engine.run(script=script("print('Saw', item.name)\n1 / (item.name != 'page')"))
    assert by_id(execution) == {"site": "imported", "type": "imported", "page": "failed"}
    assert "line 2: ZeroDivisionError" in by_id(execution, "error")["page"]
    assert "Saw page" in "".join(read_log(execution))


def test_a_trace_script_picks_the_traced_items(engine, site):
    engine.run(audit="trace", trace_script=script(example("Trace sites and failures"), "trace"))
    traced = ItemRecord.objects.filter(traced=True, trace__isnull=False)
    assert [record.source_id for record in traced] == ["site"]
    assert ItemRecord.objects.count() == 3


def test_a_handler_repairs_the_target_and_retries(engine, shop):
    handler = script(example("Add the missing category"), "error_handling")
    assert engine.run(error_script=handler).counts == {"imported": 2}
    assert shop() == [(1, "tools"), (2, "toys")]


def test_a_handler_repairs_the_item_and_retries(engine, shop):
    handler = script(f"item.attributes['category'] = 'tools'; {RETRY}", "error_handling")
    assert engine.run(error_script=handler).counts == {"imported": 2}
    assert shop() == [(1, "tools"), (2, "tools")]


def test_retries_are_bounded(engine, shop):
    handler = script(f"print('Attempt', job_item.attempt); {RETRY}", "error_handling")
    execution = engine.run(error_script=handler, retries=2)
    assert execution.counts == {"imported": 1, "failed": 1}
    assert "".join(read_log(execution)).count(" Attempt ") == 2


def test_a_handler_deletes_what_is_in_the_way(engine, folders):
    source, target = folders
    target.mkdir()
    (source / "a.txt").write_text("Ours")
    (target / "a.txt").write_text("Stale")
    handler = script(f"target_connector.delete(item); {RETRY}", "error_handling")
    assert engine.run(error_script=handler).counts == {"imported": 1}
    assert (target / "a.txt").read_text() == "Ours"


def test_a_file_gets_the_scripts_content_and_time(engine, folders):
    source, target = folders
    (source / "a.txt").write_text("Old")
    edits = script(
        "from datetime import *; attachments['content'] = 'Longer'\n"
        "item.last_modification_time = datetime.fromtimestamp(10**9, UTC)"
    )
    assert engine.run(script=edits, read_back=True).counts == {"imported": 1}
    assert ((target / "a.txt").read_text(), (target / "a.txt").stat().st_mtime) == ("Longer", 10**9)
