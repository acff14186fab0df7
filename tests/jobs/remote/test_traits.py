"""A remote connector is whatever the adapter behind it is."""

import re
from datetime import UTC, datetime

import pytest
from django.core.management import call_command

from connectors import operations as connector_operations
from connectors.errors import Refused
from connectors.models import Catalog, Navigator
from connectors.remote.calls import Calls
from connectors.settings import FlagField, SettingsForm, TextListField
from jobs import operations
from jobs.authoring.checking import findings
from jobs.models import Job
from jobs.run import batches, foreground
from jobs.undo.operations import undo
from tests.console.test_job_form import edit
from tests.console.test_pages import HTMX
from tests.jobs.conftest import by_id
from tests.jobs.memory import MemoryAdapter
from tests.jobs.remote.conftest import named
from tests.jobs.rulesets import object_type, rules
from tests.trees import make_tree


class Options(SettingsForm):
    tidy = FlagField(initial=True, help_text="Tidies up.")
    skip = TextListField()


def test_a_job_is_applied_unasked_and_refused_once_the_connector_has_told(engine, project, relay):
    server = relay("target")
    server.stop()
    job = "source: source, target: target, type: sync, transactional: true"
    project.jobs(keep=job)
    server.start()
    with pytest.raises(Refused, match="cannot take a whole sync"):
        project.launch("keep")
    server.stop()
    with pytest.raises(Refused, match="cannot take a whole sync"):
        project.jobs(other=job)
    # What was learnt under other settings refuses nothing.
    engine.connect("target", "remote", **server.settings, timeout=5)
    project.jobs(other=job)


def test_what_is_served_read_only_or_is_only_a_source_is_no_target(engine, relay, tmp_path):
    relay("target", read_only=True)
    with pytest.raises(Refused, match="'target' is served read-only"):
        engine.run()
    engine.source.put("a")
    assert engine.run(type="comparison").counts == {"missing": 1}
    engine.connect("mail", "mail", path=tmp_path)
    relay("mail")
    with pytest.raises(Refused, match="'mail' can only be a source"):
        engine.run(target="mail")


def test_an_archive_is_written_and_read_at_the_first_try(engine, relay, tmp_path):
    engine.source.put("a", "one")
    for name in ("out", "in"):
        engine.connect(name, "offline", path=tmp_path / "archive")
        relay(name)
    written = engine.run(name="pack", target="out")
    assert (written.counts, written.writes_snapshot) == ({"imported": 1}, True)
    assert engine.then(operations.verify, written).status == "completed"
    # As the console and schedules launch it, before anything is known of the source.
    unpack = engine.job("unpack", source="in")
    assert foreground.run(operations.launch(unpack, look=False)).counts == {"imported": 1}
    engine.source.put("a", "two")
    engine.run(name="pack", target="out")
    assert foreground.run(operations.launch(unpack)).actions == {"update": 1}
    assert Catalog.objects.get(connector=named("in"), scanned_at__isnull=False).tag == "latest"
    tags = [tag["name"] for tag in connector_operations.inspect(named("in"))["tags"]]
    assert (tags[0], tags[-1], len(tags)) == ("latest", "latest-deleted", 4)


def test_an_execution_keeps_the_notation_that_it_started_with(engine, relay, tmp_path):
    (tmp_path / "t.csv").write_text("id,value\na,01/02/2020 12:00\n")
    table = {"path": str(tmp_path / "t.csv"), "types": {"value": "text"}}
    engine.connect("source", "table", **table, date_order="dmy", timezone="Asia/Tokyo")
    server = relay("source")
    object_type("row", value={"type": "datetime"})
    paused = engine.run(rules=rules(), until="compute")
    server.point_at(table | {"date_order": "mdy"})
    connector_operations.refresh_all()
    assert named("source").notation.date_order == "mdy"
    assert engine.then(operations.resume, paused).counts == {"imported": 1}
    assert engine.target.values() == {"a": datetime(2020, 2, 1, 3, tzinfo=UTC)}


def test_sub_selects_and_look_ups_run_there(engine, people, relay):
    relay("source")
    older = "age IN (SELECT age FROM person WHERE age > 35)"
    ask = "GetDataFromSql('{}', 'SELECT value FROM person WHERE id = :id - 1', id)"
    execution = engine.run(roots=older, rules=rules(value=ask.format("source")))
    assert (execution.status, sorted(engine.target.values().values())) == (
        "completed",
        ["Ann", "Bob"],
    )
    engine.connect("other", "memory", system="other")
    relay("other")
    elsewhere = rules(value=ask.format("other"))
    assert not findings(elsewhere, [])
    connector_operations.inspect(named("other"))
    assert "'other' runs no SQL" in findings(elsewhere, [])[0].message


def test_the_targets_own_faults_count_in_validation(engine, relay, monkeypatch):
    faults = classmethod(lambda cls, given: {"value": "Too loud."} if given["value"] == "A" else {})
    monkeypatch.setattr(MemoryAdapter, "faults", faults)
    relay("target")
    for id in "aA":
        engine.source.put(id, id)
    execution = engine.run(rules=rules(), until="validate")
    assert by_id(execution) == {"a": "validated", "A": "failed"}
    assert "Too loud." in by_id(execution, "error")["A"]


def test_websites_keep_their_links_and_can_be_undone(engine, sites, relay):
    old, new = sites
    old.add("about")
    old.add("home", '<a href="https://old.example/about/">Us</a>')
    relay("source"), relay("target")
    execution = engine.run()
    assert execution.counts == {"imported": 2}
    assert new.content("home") == '<a href="https://new.example/blog/about/">Us</a>'
    assert engine.run().counts == {"unchanged": 2}
    assert (engine.then(undo, execution).status, new.slugs()) == ("completed", [])


def test_a_batch_is_placed_and_compared_in_a_request_each(engine, relay, monkeypatch):
    asked, perform = [], Calls.perform
    monkeypatch.setattr(Calls, "perform", lambda *a: asked.append(a[1]) or perform(*a))
    for number in range(30):
        engine.source.put(str(number))
        engine.target.put(str(number))
    relay("target")
    assert engine.run().counts == {"unchanged": 30}
    assert engine.run(name="compare", type="comparison").status == "completed"
    assert max(map(asked.count, ("place", "compare", "fold"))) < 8


def test_the_console_and_describe_show_what_is_behind_it(
    engine, console, folders, relay, monkeypatch, capsys
):
    make_tree(folders[0], {"top/a": ""})
    monkeypatch.setattr(MemoryAdapter, "Options", Options)
    engine.connect("target", "memory", system="target")
    source, target = relay("source", read_only=True), relay("target")
    call_command("describe", "target")
    said = capsys.readouterr().out
    assert "Job scripts may not run there" in said
    assert "tidy (default True): Tidies up." in said
    console.post("connectors_connector_refresh", named("source").pk)
    page = console.text("connectors_connector_metadata", named("source").pk)
    assert ("Served read-only" in page, "<th>file</th>" in page) == (True, True)
    assert ">read-only</span>" in console.text("connectors_connector_change", named("source").pk)
    assert "Scratch" not in console.text("connectors_connector_edit", named("source").pk)

    connector_operations.scan(named("source"))
    navigator = Navigator.objects.create(name="folders", references=["child"])
    asked = {"navigator": navigator.pk, "source": named("source").pk, "headers": HTMX}
    tree = console.text("connectors_navigator_tree", **asked)
    assert re.findall(r'class="m-node-name[^>]*>([^<]+)<', tree) == ["top"]

    source.stop(), target.stop()
    job = engine.job(target_options={"skip": ["a"]})
    edit(console, job, {"target_options-tidy": []})
    assert Job.objects.get().target_options == {"skip": ["a"], "tidy": False}
    connector_operations.refresh_all()
    assert (named("target").healthy, named("target").options_form.read({})["tidy"]) == (False, True)
    assert "Cannot reach" in console.text("connectors_connector_metadata", named("target").pk)


@pytest.mark.parametrize(("adapter", "others"), [("filesystem", 2), ("memory", 0)])
def test_runners_are_added_where_the_target_takes_parallel_writes(
    engine, folders, relay, monkeypatch, adapter, others
):
    started = []
    monkeypatch.setattr(batches, "MOST_ITEMS", 1)
    monkeypatch.setattr("multiprocessing.context.ForkProcess.start", lambda self: started.append(1))
    monkeypatch.setattr("multiprocessing.context.ForkProcess.join", lambda self: None)
    monkeypatch.setattr(foreground.connections, "close_all", lambda: None)
    make_tree(folders[0], dict.fromkeys("abc", "text"))
    if adapter == "memory":
        engine.connect("target", "memory", system="target")
    relay("target")
    foreground.run(operations.launch(engine.job(runners=3), look=False, until="check"))
    assert len(started) == others
