import io
import json
import re
from datetime import timedelta

import openpyxl
import pytest
from django import forms
from django.utils import timezone

from audit.models import ItemRecord, Revision
from connectors import operations as connector_operations
from connectors.errors import ItemError
from connectors.item import Body
from connectors.models import Connector, Navigator
from connectors.settings import SettingsForm
from jobs import operations
from jobs.models import Execution, Job, JobItem
from jobs.progress import progress
from jobs.run import background, batches
from jobs.run.runner import Runner
from tests.console.conftest import work
from tests.jobs.conftest import by_id
from tests.jobs.memory import MemoryAdapter
from tests.trees import make_tree

HTMX = {"HX-Request": "true"}
JOB = {
    "name": "new",
    "type": "migration",
    "selection": "all",
    "audit": "audit",
    "log_level": "info",
    "retries": 3,
    "patience": 60,
    "conflict": "protect",
    "permissions": "source",
    "keep_originals": 30,
}


def pk_of(name):
    return Connector.objects.get(name=name).pk


def item(execution, id):
    return JobItem.objects.get(execution=execution, source_id=id)


def exported(console, execution, **query):
    text = console.text("jobs_execution_items", execution.pk, export="csv", **query)
    return text.removeprefix("\ufeff").splitlines()


def test_testing_a_connector_saves_nothing(console, tmp_path):
    form = {"name": "share", "settings-path": str(tmp_path / "x"), "read_only": "on", "test": "1"}
    options = {"data": form, "query": "?adapter=filesystem", "headers": HTMX}
    assert "No such file" in console.post("connectors_connector_add", **options)
    (tmp_path / "x").mkdir()
    assert "m-good" in console.post("connectors_connector_add", **options)
    assert not Connector.objects.exists()


def test_a_stored_password_is_kept_until_it_is_removed(console, tmp_path):
    form = {"name": "db", "settings-url": f"sqlite:///{tmp_path}/a.db", "settings-keys": "keep"}
    console.post(
        "connectors_connector_add",
        data=form | {"settings-password": "x"},
        query="?adapter=database",
    )
    console.post("connectors_connector_edit", pk_of("db"), data=form)
    assert (Connector.objects.get().secrets, Connector.history.count()) == ({"password": "x"}, 1)
    console.post("connectors_connector_edit", pk_of("db"), data=form | {"remove-password": "on"})
    assert Connector.objects.get().secrets == {}
    assert json.loads(Revision.objects.first().changes) == {"secrets_version": [1, 2]}


def test_workers_refresh_health_every_ten_minutes(engine, folders):
    background.schedule_routines()
    schedule = background.Schedule.objects.get(func="connectors.operations.refresh_all")
    assert schedule.minutes == 10
    engine.run()
    folders[0].rmdir()
    connector_operations.refresh_all()
    assert dict(Connector.objects.values_list("name", "healthy")) == {
        "source": False,
        "target": True,
    }


def test_a_connector_in_use_and_a_job_with_executions_are_not_deleted(console, pages):
    job = pages.run().job
    assert "is used by jobs" in console.post("connectors_connector_delete", pk_of("source"))
    assert "has executions" in console.post("jobs_job_delete", job.pk)
    console.post("jobs_job_delete_completed", job.pk)
    console.post("jobs_job_delete", job.pk)
    console.post("connectors_connector_delete", pk_of("source"))
    assert list(Connector.objects.values_list("name", flat=True)) == ["target"]
    deleted = Revision.objects.filter(type="deleted", username="ada", channel="console")
    assert set(deleted.values_list("entity", flat=True)) == {"execution", "job", "connector"}
    assert "imported" in console.text("audit_itemrecord_object", object="page")


def test_only_completed_executions_are_deleted_from_a_job(console, pages):
    done = pages.run()
    pages.then(operations.verify, done)
    paused = pages.run(until=operations.COMPUTE_ONLY)
    console.post("jobs_job_delete_completed", done.job_id)
    assert list(Execution.objects.all()) == [paused]
    chosen = {"action": "delete_executions", "_selected_action": paused.pk}
    assert "These executions are deleted" in console.post("jobs_execution_changelist", data=chosen)
    console.post("jobs_execution_changelist", data=chosen | {"confirmed": ""})
    assert not Execution.objects.exists()


def test_a_read_only_connector_is_not_offered_as_target(console, engine):
    Connector.objects.filter(name="source").update(read_only=True)
    form = JOB | {"source": pk_of("target"), "target": pk_of("source")}
    assert "Select a valid choice" in console.post("jobs_job_add", data=form)


def test_pasted_ids_survive_exactly_and_an_empty_choice_is_not_everything(console, engine):
    form = JOB | {"source": pk_of("source"), "target": pk_of("target"), "selection": "ids"}
    assert "This is empty" in console.post("jobs_job_add", data=form)
    console.post("jobs_job_add", data=form | {"root_ids": ' 007 \r\n\r\n"a\\nb\\udce9"\r\n007'})
    job = Job.objects.get()
    assert job.root_ids == ["007", "a\nb\udce9"]
    assert "007\n&quot;a\\nb\\udce9&quot;" in console.text("jobs_job_edit", job.pk)


def test_revising_leaves_the_revision_that_ran_and_records_who_changed_what(console, pages):
    execution = pages.run()
    assert "Saving makes revision 2" in console.text("jobs_job_edit", execution.job_id)
    form = JOB | {"name": "job", "source": pk_of("source"), "target": pk_of("target")}
    console.post("jobs_job_edit", execution.job_id, data=form | {"conflict": "ignore"})
    revision = Revision.objects.first()
    assert (revision.number, revision.username, revision.channel) == (2, "ada", "console")
    assert json.loads(revision.changes)["conflict"] == ["protect", "ignore"]
    assert "<dd>Protect</dd>" in console.text("jobs_execution_plan", execution.pk)
    console.post("jobs_job_clone", execution.job_id)
    assert Job.objects.get(name="Copy of job").conflict == "ignore"


def test_a_tree_gives_twenty_children_at_a_time(console, engine, folders):
    make_tree(folders[0], {f"top/{number:02}": "" for number in range(45)})
    scan = connector_operations.scan(Connector.objects.get(name="source"))
    navigator = Navigator.objects.create(name="folders", references=["child"])
    asked = {"navigator": navigator.pk, "source": pk_of("source"), "headers": HTMX}

    def names(**query):
        text = console.text("connectors_navigator_tree", **asked, **query)
        return re.findall(r'class="m-node-name[^>]*>([^<]+)<', text)

    top = scan.catalog.items.get(systemid="top").pk
    assert names() == ["top"]
    assert names(parent=top) == [*(f"{number:02}" for number in range(20)), "Load more"]
    assert names(parent=top, offset=40) == ["40", "41", "42", "43", "44"]


def test_a_grid_exports_what_it_shows(console, engine):
    for id, kind in {"b": "page", "=a": "page", "c": "image", "bb": "page"}.items():
        engine.source.put(id, type=kind)
    execution = engine.run()
    view = {"type": "page", "sort": "-name", "columns": "name,level", "separator": "bar"}
    assert exported(console, execution, **view) == ["Name|Level", "bb|0", "b|0", "'=a|0"]
    assert exported(console, execution, q="B") == ["Name,Level", "b,0", "bb,0"]
    workbook = console.get(
        "jobs_execution_items", execution.pk, export="xlsx", name="=a"
    ).getvalue()
    cell = openpyxl.load_workbook(io.BytesIO(workbook)).active["A2"]
    assert (cell.value, cell.data_type) == ("=a", "s")


@pytest.mark.parametrize(
    "query",
    [{"sort": "x"}, {"level": "x"}, {"since": "x"}, {"q": "\0"}, {"export": "x"}, {"columns": "x"}],
    ids=str,
)
def test_a_grid_refuses_a_parameter_that_makes_no_sense(console, pages, query):
    execution = pages.run()
    assert console.get("jobs_execution_items", execution.pk, **query).status_code == 400
    assert console.get("jobs_execution_items", execution.pk).status_code == 200


def test_date_filters_take_in_their_last_day(console, pages):
    pages.run()
    today = timezone.now().date()
    for day, found in ((today, True), (today - timedelta(days=1), False)):
        executions = console.text("jobs_execution_changelist", created_at_to=day.isoformat())
        records = console.text(
            "audit_itemrecord_changelist", date="written_at", until=day.isoformat()
        )
        assert ("2 imported" in executions, "1 to 2 of 2" in records) == (found, found)


def test_failures_are_grouped_by_cause_and_one_group_is_retried(console, engine):
    for id in ("a/1", "b/2", "c"):
        engine.source.put(id)
        fault = (
            "No title."
            if id == "c"
            else f"Cannot write /{id}: {len(id) * ord(id[0])} bytes are too many."
        )
        engine.target.faults[id] = [ItemError(fault)]
    engine.source.put("child", needs="a/1")
    execution = engine.run()
    page = console.text("jobs_execution_change", execution.pk)
    assert page.count("bytes are too many.") == 1
    assert "Such as:</span> Cannot write /a/1: 291 bytes are too many." in page
    console.post("jobs_execution_retry", execution.pk, data={"like": item(execution, "b/2").pk})
    work()
    assert by_id(execution) == {
        "a/1": "imported",
        "b/2": "imported",
        "child": "imported",
        "c": "failed",
    }
    assert ItemRecord.objects.first().username == "ada"


def test_an_excluded_item_is_not_written_until_it_is_included(console, pages):
    execution = pages.run(until=operations.PLAN_ONLY)
    console.post("jobs_jobitem_exclude", item(execution, "page").pk)
    assert pages.then(operations.resume, execution).counts == {"imported": 1, "excluded": 1}
    assert "cannot be excluded" in console.post("jobs_jobitem_exclude", item(execution, "site").pk)
    console.post("jobs_jobitem_include", item(execution, "page").pk)
    assert pages.then(operations.resume, execution).counts == {"imported": 2}
    assert Revision.objects.filter(entity="job item", username="ada").count() == 2


def test_an_item_excluded_from_a_snapshot_does_not_count_as_deleted(
    console, engine, folders, tmp_path
):
    make_tree(folders[0], {"a": "", "b": ""})
    archive = engine.connect("archive", "offline", path=tmp_path / "archive")
    engine.run(target="archive")
    connector_operations.scan(archive)
    execution = engine.run(target="archive", until=operations.COMPUTE_ONLY)
    console.post("jobs_jobitem_exclude", item(execution, "b").pk)
    engine.then(operations.resume, execution)
    scan = connector_operations.scan(archive)
    assert (scan.seen, scan.deleted) == (1, 0)


def test_an_edited_body_is_checked_written_and_traced(console, pages):
    pages.run()
    execution = pages.run(until=operations.COMPUTE_ONLY, audit="trace")
    pk = item(execution, "page").pk
    assert "Not well-formed XML" in console.post("jobs_jobitem_edit_body", pk, data={"body": "<p>"})
    console.post("jobs_jobitem_edit_body", pk, data={"body": "<p>Hello\r\nthere</p>"})
    assert console.text("jobs_jobitem_body", pk, download="") == "<p>Hello\nthere</p>"
    assert pages.then(operations.resume, execution).actions == {"update": 1}
    assert pages.target.items["page"].body.text == "<p>Hello\nthere</p>"
    trace = console.text(
        "audit_itemrecord_change", ItemRecord.objects.filter(source_id="page")[0].pk
    )
    assert "-&lt;p&gt;Hello&lt;/p&gt;" in trace
    assert "+there&lt;/p&gt;" in trace


def test_an_edit_does_not_hide_a_later_change_at_the_source(console, pages):
    execution = pages.run(until=operations.COMPUTE_ONLY)
    console.post(
        "jobs_jobitem_edit_body", item(execution, "page").pk, data={"body": "<p>Edited</p>"}
    )
    pages.source.items["page"].body = Body("xml", "<p>Newer</p>")
    assert (
        "changed at the source" in by_id(pages.then(operations.resume, execution), "error")["page"]
    )


def test_the_path_from_the_root_passes_an_item_that_a_filter_took_out(console, engine):
    for id, following in {
        "root": "gone",
        "gone": "kept",
        "kept": "leaf",
        "leaf": "nowhere",
    }.items():
        engine.source.put(id, mentions=following)
    execution = engine.run(
        root_ids=["root"], references=["mentions"], filter_after="name <> 'gone'"
    )
    page = console.text("jobs_jobitem_why", item(execution, "leaf").pk)
    path = " ".join(
        re.sub("<[^>]+>", " ", page.split("its root")[1].split("Neighbours")[0]).split()
    )
    assert path == "root root → gone (filtered out) — mentions → kept — mentions → leaf"
    assert "Not at the source" in page


def test_a_running_execution_shows_its_rate_and_the_time_left(console, engine, monkeypatch):
    monkeypatch.setattr(batches, "MOST_ITEMS", 1)
    for id in "ABCD":
        engine.source.put(id)
    execution = operations.launch(engine.job(), background=True)
    Runner(execution.pk).work(until=lambda task: task.phase == "write" and task.first == 1)
    execution.refresh_from_db()
    started = execution.tasks.filter(phase="write", done=True).get().started_at
    monkeypatch.setattr(timezone, "now", lambda: started + timedelta(seconds=10))
    assert progress(execution) == ("write", 1, 4, 0.1, 30)
    header = console.text("jobs_execution_header", execution.pk)
    assert "Write: 1 of 4 items, 0.1 a second, about 30 s left" in header
    assert "No workers are running" in header


def test_a_command_is_recorded_as_one(motion):
    motion.apply("navigators: {folders: {references: child}}")
    script = "print(*Revision.objects.values_list('entity', 'channel', 'type').get())"
    assert motion("shell", "-v0", "-c", script).stdout == "navigator command created\n"


def test_a_failure_needs_attention_until_a_later_run_makes_it_good(console, pages):
    pages.target.faults["page"] = [ItemError("No.")]
    pages.then(operations.verify, pages.run())
    pages.run(until=operations.COMPUTE_ONLY)
    assert "completed with errors" in console.text("index")
    pages.run()
    assert "Nothing does." in console.text("index")


def test_excluding_the_last_failure_completes_the_execution(console, pages):
    pages.target.faults["page"] = [ItemError("No.")]
    execution = pages.run()
    pages.then(operations.verify, execution)
    assert "completed with errors" in console.text("jobs_job_changelist")
    console.post("jobs_jobitem_exclude", item(execution, "page").pk)
    assert Execution.objects.get(pk=execution.pk).status == "completed"


def test_an_execution_whose_job_has_moved_on_offers_to_run_that_again(console, pages):
    pages.target.put("page", "theirs")
    execution = pages.run()
    assert "Run the job again" not in console.text("jobs_execution_change", execution.pk)
    pages.job(conflict="overwrite")
    assert "still uses revision 1" in console.text("jobs_execution_change", execution.pk)
    console.post("jobs_job_forget", execution.job_id)
    page = console.text("jobs_execution_change", execution.pk)
    assert ("Run the job again" in page, "Retry" in page) == (True, False)
    assert "1 link is forgotten" in Revision.objects.get(entity="link", username="ada").changes


def test_a_filter_with_a_line_break_survives_the_grids_form(console, engine):
    engine.source.put("a\nb")
    assert "1 to 1 of 1" in console.text("jobs_execution_items", engine.run().pk, name="a\r\nb")


def test_an_adapters_options_are_offered_checked_and_handed_to_it(console, pages, monkeypatch):
    class Options(SettingsForm):
        depth = forms.IntegerField(initial=1, max_value=9)

    monkeypatch.setattr(MemoryAdapter, "Options", Options)
    form = JOB | {"source": pk_of("source"), "target": pk_of("target")}
    page = console.post("jobs_job_add", data=form | {"target_options-depth": "10"})
    assert "less than or equal to 9" in page
    assert "Target: Depth" in page
    console.post("jobs_job_add", data=form | {"target_options-depth": "7"})

    given = []
    monkeypatch.setattr(MemoryAdapter, "begin", lambda self: given.append(self.options))
    console.post("jobs_job_launch", Job.objects.get().pk)
    work()
    assert given == [{"depth": 7}]
