import hashlib
import os
import shutil

import pytest

from audit.models import ItemRecord
from connectors.errors import ItemError
from connectors.models import CatalogItem, Connector
from jobs import operations
from jobs.comparing import extras
from jobs.comparing.showing import side_by_side
from jobs.models import Hold, JobItem, Link
from jobs.run import foreground
from jobs.run.log import read_log
from tests.jobs.comparing.conftest import ROWS, Database, shown
from tests.jobs.conftest import Crash, by_id
from tests.jobs.memory import MemoryAdapter
from tests.jobs.rulesets import rules, script
from tests.jobs.scripts.conftest import example
from tests.trees import make_tree, traces

NODES = """
SELECT id AS systemid, id AS name, 'page' AS objecttypename, '/' || id AS path, body FROM node
"""


def compare(engine, **fields):
    return engine.run(name="compare", type="comparison", **fields)


def unequal(execution):
    return {id: status for id, status in by_id(execution).items() if status != "equal"}


def rewrite(path, text):
    """Without a new time."""
    before = path.stat()
    path.write_text(text)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture
def drifted(engine, folders):
    """A copy in which each file has gone its own way."""
    source, target = folders
    names = ("same", "content", "time", "mode", "lost", "d/deleted")
    make_tree(source, dict.fromkeys(names, "one"))
    (source / "mode").chmod(0o600)
    engine.run()
    rewrite(target / "content", "two!")
    os.utime(target / "time", (0, 10**9))
    (target / "mode").chmod(0o644)
    (target / "lost").unlink()
    (source / "d/deleted").unlink()
    (target / "stranger").write_text("")
    return folders


def test_items_are_equal_different_missing_or_extra(engine, drifted):
    execution = compare(engine)
    assert unequal(execution) == {
        **dict.fromkeys(["content", "time", "mode"], "different"),
        "lost": "missing",
        **dict.fromkeys(["d/deleted", "stranger"], "extra"),
    }
    assert execution.counts == {"equal": 2, "different": 3, "missing": 1, "extra": 2}
    assert execution.status == "completed_with_errors"
    assert shown(execution, "content") == {
        "content": tuple(
            f"{len(data)} bytes, SHA-256 {hashlib.sha256(data).hexdigest()}"
            for data in (b"one", b"two!")
        )
    }
    assert shown(execution, "mode") == {"mode": ("600", "644")}
    assert shown(execution, "time")["modified"][1] == "2001-09-09T01:46:40+00:00"
    assert ItemRecord.objects.filter(execution_id=execution.pk).count() == 8


@pytest.mark.parametrize(
    ("aspect", "different"),
    [("existence", []), ("time", ["time"]), ("attributes", ["mode"]), ("attachments", ["content"])],
)
def test_only_the_chosen_aspect_counts(engine, drifted, aspect, different):
    found = unequal(compare(engine, compare=[aspect]))
    assert [id for id, status in found.items() if status == "different"] == different
    assert found["lost"] == "missing"


def test_it_changes_neither_a_read_only_target_nor_links(engine, drifted):
    Connector.objects.filter(name="target").update(read_only=True)

    def state():
        return traces(drifted[1]), list(Link.objects.values()), Hold.objects.count()

    before = state()
    assert compare(engine).counts["different"] == 3
    assert state() == before


def test_it_calls_no_write_path(engine, monkeypatch):
    engine.source.put("a", 1)
    engine.target.put("a", 2)
    engine.target.put("b")
    for name in ("begin", "write", "commit", "delete", "sweep", "seal", "end", "discard"):
        monkeypatch.setattr(MemoryAdapter, name, None)
    assert by_id(compare(engine)) == {"a": "different", "b": "extra"}
    assert not Link.objects.exists()


def test_a_copy_made_by_another_tool_is_found_by_place(engine, folders):
    shutil.copytree(make_tree(folders[0], {"d/a": "one", "b": "two"}), folders[1])
    execution = compare(engine)
    assert (execution.status, execution.counts) == ("completed", {"equal": 3})


def test_a_target_that_is_empty_or_absent_lacks_everything(engine, folders):
    make_tree(folders[0], {"a": "one"})
    assert compare(engine).counts == {"missing": 1}
    assert not folders[1].exists()
    engine.run()
    (folders[1] / "a").unlink()
    assert compare(engine).counts == {"missing": 1}


def test_where_the_target_chooses_ids_the_link_finds_the_copy(engine):
    engine.target.assigns_ids = True
    engine.source.put("a", 1)
    engine.run()
    engine.source.put("b", 1)
    execution = compare(engine)
    assert by_id(execution) == {"a": "equal", "b": "missing"}
    assert "no link" in by_id(execution, "error")["b"]


def test_extras_stay_within_the_jobs_scope(engine, folders):
    make_tree(folders[0], {"in/a": "", "out/b": ""})
    engine.run()
    make_tree(folders[1], {"in/x": "", "out/y": ""})
    execution = compare(engine, root_ids=["in"], references=["child"])
    assert by_id(execution) == {"in": "equal", "in/a": "equal", "in/x": "extra"}


def test_a_sample_calls_nothing_extra(engine):
    for system in (engine.source, engine.target):
        system.put("a")
    engine.target.put("b")
    sample = operations.launch(engine.job(type="comparison"), sample=1)
    assert foreground.run(sample).counts == {"equal": 1}


def test_the_jobs_rules_come_first(engine, databases):
    databases[1].do(ROWS + "UPDATE team SET title = 'RED' WHERE id = 1")
    execution = compare(
        engine, roots="objecttypename = 'team'", rules=rules(title="ToUpperCase(title)")
    )
    assert unequal(execution) == {"team:2": "different"}
    assert shown(execution, "team:2") == {"title": ("BLUE", "Blue")}


def test_a_value_from_the_clock_is_no_difference(engine, databases):
    stamped = {
        "roots": "objecttypename = 'team'",
        "rules": rules(title="Concatenate('', Sysdate())"),
    }
    engine.run(**stamped)
    databases[1].do("UPDATE team SET title = 'Some time ago'")
    assert compare(engine, **stamped).counts == {"equal": 2}


def test_what_the_target_converts_is_no_difference(engine, tmp_path):
    source = Database(tmp_path / "a.db", "CREATE TABLE t (id INTEGER PRIMARY KEY, n INTEGER)")
    target = Database(tmp_path / "b.db", "CREATE TABLE t (id INTEGER PRIMARY KEY, n REAL)")
    source.do("INSERT INTO t VALUES (1, 5), (2, 6)")
    target.do("INSERT INTO t VALUES (1, 5.0), (2, 6.5)")
    engine.connect("source", "database", url=source.url)
    engine.connect("target", "database", url=target.url)
    assert by_id(compare(engine)) == {"t:1": "equal", "t:2": "different"}


@pytest.fixture
def pages(engine, tmp_path):
    database = Database(tmp_path / "pages.db", "CREATE TABLE node (id, body)")
    database.do("INSERT INTO node VALUES ('a', '<p>\n<b>one</b>\n</p>'), ('b', '<p/>')")
    engine.connect("source", "database", url=database.url, items=NODES)
    return database


@pytest.mark.parametrize("adapter", ["offline", "filesystem", "table", "database"])
def test_a_body_differs_line_by_line_on_each_target(engine, pages, tmp_path, adapter):
    settings = {"path": tmp_path / ("copy.csv" if adapter == "table" else "copy")}
    if adapter == "database":
        settings = {"url": f"sqlite:///{tmp_path}/copy.db", "create_tables": True}
    engine.connect("target", adapter, **settings)
    pages.do("INSERT INTO node VALUES ('c', '<p/>')")
    engine.run()
    assert compare(engine).counts == {"equal": 3}
    pages.do("UPDATE node SET body = replace(body, 'one', 'two'), id = replace(id, 'c', 'd')")
    execution = compare(engine, compare=["body"])
    extra = "page:c" if adapter == "database" else "c"
    assert unequal(execution) == {"a": "different", extra: "extra", "d": "missing"}
    [body] = side_by_side(execution.items.get(source_id="a")).fields
    assert [line for line in body.lines if line.changed] == [
        (True, 2, "<b>two</b>", 2, "<b>one</b>")
    ]


def test_an_archive_is_compared_with_a_folder_and_with_its_other_snapshot(
    engine, folders, tmp_path
):
    make_tree(folders[0], {"a": "one", "b": "one"})
    engine.run()
    engine.connect("archive", "offline", path=tmp_path / "archive")
    first = engine.run(name="export", target="archive").target_pin
    rewrite(folders[0] / "a", "two")
    engine.run(name="export", target="archive")
    before = traces(tmp_path / "archive")
    assert by_id(compare(engine, source="archive")) == {"a": "different", "b": "equal"}
    between = compare(engine, source="archive", target="archive", target_tag=first)
    assert by_id(between) == {"a": "different", "b": "equal"}
    assert traces(tmp_path / "archive") == before


def test_two_tables_are_compared_by_id(engine, tmp_path):
    (tmp_path / "a.csv").write_text("No,Title\n1,One\n2,Two\n3,Three\n")
    (tmp_path / "b.csv").write_text("No,Title\n4,Four\n2,Zwei\n1,One\n")
    engine.connect("source", "table", path=tmp_path / "a.csv", id=["No"])
    engine.connect("target", "table", path=tmp_path / "b.csv", id=["No"])
    execution = compare(engine)
    assert by_id(execution) == {"1": "equal", "2": "different", "3": "missing", "4": "extra"}
    assert shown(execution, "2") == {"Title": ("Two", "Zwei")}


def test_a_retry_compares_what_failed_and_lists_extras_once(engine):
    for system in (engine.source, engine.target):
        system.put("a")
    engine.target.put("b")
    engine.source.faults["a"].append(ItemError("Unreadable."))
    execution = compare(engine)
    assert by_id(execution) == {"a": "failed", "b": "extra"}
    assert engine.then(operations.retry, execution).counts == {"equal": 1, "extra": 1}


def test_a_crash_among_the_extras_loses_none(engine, monkeypatch):
    engine.source.put("a")
    engine.target.put("b")

    def crash(*arguments):
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(extras, "_record", crash)
        with pytest.raises(Crash):
            compare(engine)
    assert compare(engine).counts == {"missing": 1, "extra": 1}


# Scripts.


def test_the_manuals_script_decides(engine, pages, tmp_path):
    def page(channel, title):
        reference = f"<referenceId>{channel}</referenceId>"
        return f"<p><t>{title}</t><channelAssociation>{reference}</channelAssociation></p>"

    pages.do(f"UPDATE node SET body = '{page(1, 'Old')}'")
    engine.connect("target", "offline", path=tmp_path / "archive")
    engine.run()
    pages.do(f"UPDATE node SET body = iif(id = 'a', '{page(2, 'Old')}', '{page(1, 'New')}')")
    pages.do("INSERT INTO node VALUES ('c', '<p/>')")
    execution = compare(engine, script=script(example("Compare channels"), "comparison"))
    assert by_id(execution) == {"a": "different", "b": "equal", "c": "missing"}
    assert by_id(execution, "error")["a"] == "Channels: ['2'] and ['1']"
    assert list(shown(execution, "a")) == ["body"]


def test_a_script_sees_the_rules_result_and_may_excuse_or_fail_an_item(engine):
    for id in "abc":
        engine.source.put(id, "x")
    engine.target.put("a", "X")
    code = (
        "1 / (source_item.name != 'c')\n"
        "same = not target_item or source_item.attributes == target_item.attributes\n"
        "status_info.status = Status.EQUAL if same else Status.DIFFERENT"
    )
    upper = rules(value="ToUpperCase(value)")
    execution = compare(engine, script=script(code, "comparison"), rules=upper)
    assert by_id(execution) == {"a": "equal", "b": "equal", "c": "failed"}


def test_an_error_handler_cannot_write(engine, folders):
    for folder in folders:
        make_tree(folder, {"a": ""})
    handler = script("target_connector.delete(item)", "error_handling")
    execution = compare(engine, script=script("1 / 0", "comparison"), error_script=handler)
    assert "read-only" in by_id(execution, "error")["a"]
    assert (folders[1] / "a").exists()


# Sensitive values.


def stored_text(execution):
    rows = [*JobItem.objects.values(), *CatalogItem.objects.values(), *ItemRecord.objects.values()]
    return str(rows) + "".join(read_log(execution))


@pytest.fixture
def emails(databases):
    databases[1].do(ROWS + "UPDATE person SET email = 'old@example.org', age = 35 WHERE id = 1")
    databases[1].do("INSERT INTO person VALUES (3, 1, 'eve@example.org', 20)")


def test_a_sensitive_difference_is_named_without_its_values(engine, emails):
    Connector.objects.update(sensitive=["email"])
    execution = compare(engine)
    assert unequal(execution) == {"person:1": "different", "person:3": "extra"}
    assert shown(execution, "person:1") == {"email": ("(hidden)",) * 2, "age": ("36", "35")}
    assert "@example" not in stored_text(execution)


def test_a_target_without_the_mark_is_not_scanned_for_extras(engine, emails):
    Connector.objects.filter(name="source").update(sensitive=["email"])
    execution = compare(engine)
    assert unequal(execution) == {"person:1": "different"}
    assert "person.email" in execution.notes[-1]
    assert "@example" not in stored_text(execution)


def test_the_targets_mark_hides_its_values(engine, emails):
    Connector.objects.filter(name="target").update(sensitive=["person.email"])
    assert "old@example" not in stored_text(compare(engine))


def test_a_scripts_words_hold_neither_sides_values(engine, emails):
    Connector.objects.update(sensitive=["email"])
    code = (
        "status_info.status = Status.DIFFERENT\n"
        "status_info.error_message = f'{source_item.attributes} {target_item.attributes}'\n"
        "print(status_info.error_message)"
    )
    execution = compare(engine, script=script(code, "comparison"))
    assert "'age': 35" in by_id(execution, "error")["person:1"]
    assert not any(name in stored_text(execution) for name in ("ada@", "old@"))
