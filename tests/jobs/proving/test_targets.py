import os
import sqlite3
from contextlib import closing

import pytest

from connectors.models import CatalogItem, Connector
from jobs import housekeeping
from jobs.models import Execution, Link
from jobs.proving.operations import reconcile
from jobs.run import foreground
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import route, rule_set, rules
from tests.trees import make_tree

SCHEMA = """
CREATE TABLE band (id INTEGER PRIMARY KEY, title TEXT, fee NUMERIC(6, 2), born DATETIME);
CREATE TABLE album (id INTEGER PRIMARY KEY, band INTEGER REFERENCES band, cover BLOB);
"""
ROWS = """
INSERT INTO band VALUES (1, 'One', 1.5, '2020-01-02 03:04:05'), (2, 'Two', NULL, NULL);
INSERT INTO album VALUES (1, 2, x'00ff');
"""


def execute(path, sql):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(sql)


@pytest.fixture
def shop(engine, tmp_path):
    execute(path := tmp_path / "source.db", SCHEMA + ROWS)
    engine.connect("source", "database", url=f"sqlite:///{path}")
    return path


def copy_to(engine, path, **settings):
    engine.connect("target", "database", url=f"sqlite:///{path}", **settings)
    return path


def checksums_agree(proved):
    both = [(f.source_checksum, f.target_checksum) for f in proved.findings.values()]
    return all(source == target != "" for source, target in both)


def test_rows_are_read_back_from_a_database(engine, shop, prove, tmp_path):
    copy = copy_to(engine, tmp_path / "copy.db", create_tables=True)
    engine.run()
    proved = prove()
    assert (proved.unverified, checksums_agree(proved)) == ({}, True)
    execute(shop, "UPDATE band SET title = 'Uno' WHERE id = 1")
    execute(copy, "UPDATE album SET cover = x'00'; INSERT INTO band (id) VALUES (9)")
    proved = prove()
    assert proved.unverified == {
        "band:1": "source_changed",
        "album:1": "target_changed",
        "band:9": "target_only",
    }
    found = proved.findings["album:1"]
    assert found.source_checksum != found.target_checksum
    assert "cover" in found.remark


def test_rows_are_read_back_from_postgresql(engine, shop, prove, new_postgres):
    engine.connect("target", "database", url=new_postgres(), create_tables=True)
    engine.run(type="sync")
    proved = prove()
    assert (proved.unverified, checksums_agree(proved)) == ({}, True)


def test_new_keys_are_followed_through_the_links(engine, shop, prove, tmp_path):
    copy = copy_to(engine, tmp_path / "copy.db", keys="new")
    execute(copy, SCHEMA + "INSERT INTO band (id) VALUES (2)")
    engine.run()
    proved = prove()
    assert [f.kind for f in proved.execution.findings.all()] == ["verified"] * 3 + ["target_only"]
    assert "another form" in proved.findings["album:1"].remark
    execute(copy, "UPDATE album SET band = 2")
    assert prove().kinds["album:1"] == "target_changed"


def test_rows_are_read_back_from_a_table(engine, shop, prove, tmp_path):
    engine.connect("target", "table", path=(table := tmp_path / "bands.csv"))
    engine.run(roots="objecttypename = 'band'", rules=rules(title="ToUpperCase(title)"))
    assert prove().unverified == {"album:1": "outside"}
    table.write_bytes(table.read_bytes().replace(b"ONE", b"One"))
    assert prove().kinds["band:1"] == "target_changed"


@pytest.mark.parametrize("target", ["database", "table"])
def test_files_are_read_back_from_rows(engine, tree, prove, tmp_path, target):
    if target == "table":
        engine.connect("target", "table", path=tmp_path / "out" / "files.csv")
    else:
        copy_to(engine, tmp_path / "files.db", create_tables=True)
    assert engine.run().status == "completed"
    proved = prove()
    found = proved.findings["a.txt"]
    assert (proved.unverified, found.source_checksum) == ({}, found.target_checksum)
    make_tree(tree[0], {"a.txt": "aab"})
    assert prove().unverified == {"a.txt": "source_changed"}


@pytest.fixture
def archive(engine, tree, tmp_path):
    engine.connect("target", "offline", path=(path := tmp_path / "archive"), zip=False)
    return path


@pytest.mark.parametrize("deleted", [False, True])
def test_the_jobs_latest_snapshot_is_read(engine, tree, archive, prove, deleted):
    engine.run()
    make_tree(tree[0], {"b.txt": "second"})
    latest = engine.run().target_pin
    engine.run(name="other", root_ids=["a.txt"])
    if deleted:
        housekeeping.delete_executions(Execution.objects.all())
    proved = prove()
    assert (proved.unverified, proved.execution.target_pin) == ({}, latest)
    make_tree(tree[0], {"a.txt": "third"})
    assert prove().unverified == {"a.txt": "source_changed"}
    assert len(list(archive.iterdir())) == 3


def test_deleting_a_reconciliation_keeps_the_snapshots_links(engine, archive, prove):
    engine.run()
    housekeeping.delete_execution(prove().execution)
    assert Link.objects.count() == 4


def test_damage_to_an_archive_is_an_exception(engine, archive, prove):
    engine.run()
    files = [path for path in archive.rglob("*") if path.is_file()]
    [blob] = [path for path in files if path.read_bytes() == b"aaa"]
    blob.write_bytes(b"aab")
    assert prove().unverified == {"a.txt": "target_changed"}
    [index] = [path for path in files if b'"b.txt"' in path.read_bytes()]
    index.write_bytes(index.read_bytes().replace(b'"b.txt"', b'"x.txt"'))
    assert set(prove().kinds.values()) == {"target_changed"}


def test_damage_to_an_archive_that_is_the_source_is_an_exception(engine, archive, prove, tmp_path):
    engine.run()
    engine.connect("copy", "filesystem", path=tmp_path / "copy")
    engine.run(name="import", source="target", target="copy")
    [blob] = [p for p in archive.rglob("*") if p.is_file() and p.read_bytes() == b"aaa"]
    blob.write_bytes(b"aab")
    assert prove("import").unverified == {"a.txt": "failed"}


def test_a_row_in_another_table_than_its_rules_give_is_not_verified(engine, shop, prove, tmp_path):
    copy = copy_to(engine, tmp_path / "copy.db", keys="new")
    for table in ("duo", "trio"):
        execute(copy, f"CREATE TABLE {table} (id INTEGER PRIMARY KEY, title TEXT)")

    def into(table):
        routes = rule_set(route(type=table, attributes={"title": "title"}))
        return {"root_ids": ["band:1"], "rules": routes}

    engine.run(**into("DUO"))
    assert prove().kinds["band:1"] == "verified"
    keys = into("trio")
    found = prove().findings["band:1"]
    assert (found.kind, "it is a duo" in found.remark) == ("source_changed", True)
    for aspects in ([], ["existence"]):
        compared = engine.run(name="compare", type="comparison", compare=aspects, **keys)
        assert by_id(compared, "error")["band:1"] == "The target has a different type."


@pytest.mark.parametrize("target", ["database", "table"])
@pytest.mark.parametrize("ruled", [False, True])
def test_a_folders_time_is_no_difference(engine, tree, prove, tmp_path, target, ruled):
    if target == "table":
        engine.connect("target", "table", path=tmp_path / "out" / "files.csv")
    else:
        copy_to(engine, tmp_path / "files.db", create_tables=True)
    keys = {"rules": rules(touched="mtime_ns")} if ruled else {}
    os.utime(tree[0] / "d", (1, 1))
    engine.run(type="sync", **keys)
    make_tree(tree[0], {"d/new": "n"})
    assert engine.run(type="sync").status == "completed"
    assert prove().unverified == {}
    (tree[0] / "d").chmod(0o700)
    assert prove().kinds["d"] == "source_changed"


def test_an_edit_of_a_folders_row_is_found(engine, tree, prove, tmp_path):
    copy = copy_to(engine, tmp_path / "files.db", create_tables=True)
    engine.run()
    execute(copy, "UPDATE folder SET uid = 4711")
    assert prove().unverified == {"d": "target_changed"}


def test_items_of_types_that_the_job_does_not_write_are_counted(engine, shop, prove, tmp_path):
    copy = copy_to(engine, tmp_path / "copy.db", create_tables=True)
    engine.run()
    execute(copy, "CREATE TABLE fan (id INTEGER PRIMARY KEY); INSERT INTO fan VALUES (1), (2)")
    proved = prove()
    assert proved.unverified == {}
    assert proved.summary.notes[-1].endswith(": fan (2).")


def test_a_mirrors_target_is_not_scanned_without_the_sources_marks(engine, shop, prove, tmp_path):
    copy_to(engine, tmp_path / "copy.db", create_tables=True)
    Connector.objects.filter(name="source").update(sensitive=["title"])
    engine.run(type="sync")
    execution = foreground.run(reconcile(engine.job(mirror=True)))
    assert not CatalogItem.objects.filter(data__contains="One").exists()
    assert "band.title" in execution.error
    Connector.objects.update(sensitive=["title"])
    assert prove().unverified == {}
