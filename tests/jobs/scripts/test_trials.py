import sqlite3
from contextlib import closing

import pytest

from connectors import operations
from connectors.errors import Refused
from connectors.item import HIDDEN
from connectors.models import Connector
from jobs.models import Script
from jobs.trials import Fact, try_out
from tests.trees import snapshot


def attempt(code, item="", kind="migration", **options):
    source, target = (Connector.objects.get(name=name) for name in ("source", "target"))
    operations.scan(source)
    return try_out(Script(kind=kind, code=code), source, item, **{"target": target} | options)


@pytest.fixture
def files(folders):
    for name in ("a.txt", "b.txt"):
        (folders[0] / name).write_text("Old")
    return folders


@pytest.fixture
def people(engine, tmp_path):
    for name in ("source", "target"):
        with closing(sqlite3.connect(tmp_path / name)) as database:
            database.executescript(
                "CREATE TABLE person (id INTEGER PRIMARY KEY, pin TEXT);"
                "INSERT INTO person VALUES (1, 'clear-4711')"
            )
        engine.connect(name, "database", url=f"sqlite:///{tmp_path / name}")


def test_it_shows_what_a_migration_script_changes(files):
    code = "print('Hello'); item.attributes['x'] = 1; attachments['content'] = 'Newer'; data = [1]"
    trial = attempt(code, "b.txt")
    assert (trial.item, trial.outcome, trial.log) == ("b.txt", "changed", [("info", "Hello")])
    assert [fact for fact in trial.facts if fact.change] == [
        Fact("attribute", "x", None, 1, "added"),
        Fact("attachment", "content", "3 bytes: Old", "5 bytes: Newer", "changed"),
    ]
    assert trial.difference[-1] == "+[1]"
    assert (files[0] / "b.txt").read_text() == "Old"


def test_the_same_bytes_are_no_change(files):
    assert attempt("attachments['content'] = 'Old'").outcome == "unchanged"


def test_a_fault_comes_with_its_line_and_the_log_so_far(files):
    trial = attempt("print('Hello')\n1 / 0")
    assert (trial.outcome, trial.line, len(trial.log)) == ("failed", 2, 1)
    assert trial.message == "ZeroDivisionError: division by zero"


def test_a_trace_script_gives_its_choice(files):
    outcomes = [
        attempt("trace = item.name < 'b'", id, "trace").outcome for id in ("a.txt", "b.txt")
    ]
    assert outcomes == ["traced", "not_traced"]


def test_a_comparison_gets_the_targets_item_as_it_is_now(engine, files):
    code = (
        "if target_item and target_attachments['content'].read() != b'Old':\n"
        "    status_info.status, status_info.error_message = Status.DIFFERENT, 'Edited'"
    )
    assert attempt(code, "a.txt", "comparison").outcome == "missing"
    assert not files[1].exists()
    engine.run()
    assert attempt(code, "a.txt", "comparison").outcome == "equal"
    (files[1] / "a.txt").write_text("New")
    trial = attempt(code, "a.txt", "comparison")
    assert (trial.outcome, trial.message) == ("different", "Edited")


def test_a_comparison_follows_the_link(engine):
    engine.source.put("a")
    engine.target.assigns_ids = True
    engine.run()
    assert attempt("print(target_item.system_id)", "a", "comparison").log == [("info", "100")]


def test_a_handlers_deletions_are_only_told(engine, files, tmp_path):
    engine.run()
    before = snapshot(tmp_path)
    code = (
        "source_connector.delete(item); target_connector.delete(item)\n"
        "item.attributes['why'] = job_item.error; status_info.status = Status.FAILED_RETRYABLE"
    )
    trial = attempt(code, "a.txt", "error_handling", error="In the way")
    assert trial.outcome == "retry"
    assert Fact("attribute", "why", None, "In the way", "added") in trial.facts
    assert trial.log[1].text == "A real run would delete a.txt from target."
    assert snapshot(tmp_path) == before


def test_a_handler_without_a_target_is_told_so_when_it_needs_one(files):
    trial = attempt("pass\ntarget_connector.find('a')", kind="error_handling", target=None)
    assert (trial.line, trial.message) == (2, "This try-out has no target. Name one.")


@pytest.mark.parametrize("kind", ["job", "error_handling"])
def test_sql_cannot_write(people, kind):
    trial = attempt("datasource.exec_driver_sql('DELETE FROM person')", kind=kind)
    assert "readonly" in trial.message


@pytest.mark.parametrize(
    ("kind", "code"),
    [
        ("migration", "print(item.attributes); item.name = item.attributes['pin'][:9]"),
        ("comparison", "print(source_item.attributes, target_item.attributes)"),
        ("error_handling", "print(source_connector.read(item).attributes)"),
        ("error_handling", "print(target_connector.find(item).attributes)"),
        ("job", "print(datasource.exec_driver_sql('SELECT pin FROM person').all())"),
    ],
)
def test_sensitive_values_stay_hidden(people, kind, code):
    Connector.objects.filter(name="source").update(sensitive=["pin"])
    trial = attempt(code, "person:1", kind)
    assert "clear-" not in repr(trial)
    assert "no datasource" in trial.message if kind == "job" else HIDDEN in trial.log[0].text


def test_what_it_cannot_try_is_refused(files):
    with pytest.raises(Refused, match=r"has no item 'c\.txt'"):
        attempt("pass", "c.txt")
    with pytest.raises(Refused, match="needs a target"):
        attempt("pass", kind="comparison", target=None)
