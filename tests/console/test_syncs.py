"""Syncs and their schedules, plans, holds, conflicts, undos, comparisons and proofs."""

import io
import re

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from connectors.models import Scan
from jobs import operations
from jobs.models import Delivery, Execution, Job, ScheduleState
from jobs.sync.batches import batches
from tests.console.conftest import work
from tests.console.test_pages import item
from tests.jobs.conftest import by_id
from tests.trees import make_tree


def read(page):
    return " ".join(re.sub("<[^>]*>|filter_alt", " ", page).split())


def buttons(page):
    return re.findall(r'class="m-button[^"]*">([^<]+)<', page)


def latest():
    work()
    return Execution.objects.first()


@pytest.fixture
def synced(engine):
    for number in range(3):
        engine.source.put(f"item{number}", "old")
    return engine.run(type="sync", batch_size=2, schedule={"cron": "0 2 * * *"})


@pytest.mark.parametrize(
    ("keys", "offered", "withheld"),
    [
        ({"type": "migration"}, "Pilot, Plan, Compute and execute", "Prove"),
        ({"type": "sync"}, "Plan, Sync now", "Pilot"),
        ({"type": "comparison"}, "Pilot, Compare", "Plan"),
        ({"type": "deletion", "root_ids": ["a"]}, "Plan, Delete the items", "Prove"),
        ({"type": "deletion"}, "Edit", "Delete the items"),
    ],
)
def test_a_job_offers_the_launches_of_its_type(console, engine, keys, offered, withheld):
    shown = buttons(console.text("jobs_job_change", engine.job(**keys).pk))
    assert set(offered.split(", ")) <= set(shown)
    assert withheld not in shown


def test_a_pilot_takes_its_sample_and_a_deletion_asks_first(console, engine, synced):
    job = engine.job("purge", type="deletion", roots="name LIKE 'item%'", conflict="overwrite")
    assert "Sample: Enter a whole number" in console.post(
        "jobs_job_launch", job.pk, data={"sample": "x"}
    )
    page = console.post("jobs_job_launch", job.pk, data={"sample": 2})
    assert ("are deleted from target" in page, job.executions.count()) == (True, 0)
    assert 'name="sample" value="2"' in page
    console.post("jobs_job_launch", job.pk, data={"sample": 2, "confirmed": ""})
    assert latest().counts == {"deleted": 2}


def test_a_plan_shows_each_category_with_differences_side_by_side(console, engine, synced):
    engine.source.put("item0", "same\nnew")
    engine.source.put("item3")
    console.post("jobs_job_launch", synced.job_id, data={"until": "plan"})
    plan = latest()
    assert "1 Creates 1 Updates 0 Moves" in read(console.text("jobs_execution_change", plan.pk))
    page = read(console.text("jobs_execution_plan", plan.pk, plan="updates"))
    assert ("item0" in page, "item3" in page) == (True, False)
    assert "value 1 same 1 old 2 new" in page
    listed = console.text("jobs_execution_items", plan.pk, plan="creates", export="csv")
    assert ("item0" in listed, "item3" in listed) == (False, True)
    assert console.get("jobs_execution_plan", plan.pk, plan="others").status_code == 400


def test_a_confirmation_covers_only_the_number_that_it_showed(console, engine, synced):
    engine.source.items.clear()
    held = engine.run()
    page = console.text("jobs_execution_change", held.pk)
    assert ("Review the deletes" in page, "Execute" in buttons(page)) == (True, False)
    assert "motion resume" not in page
    assert "deletes wait for a confirmation" in console.text("index")
    page = console.text("jobs_execution_allow", held.pk)
    assert ('name="number" value="3"' in page, "item2" in page) == (True, True)

    console.post("jobs_execution_allow", held.pk, data={"number": 2})
    assert (latest().status, len(engine.target.items)) == ("held", 3)
    console.post("jobs_execution_allow", held.pk, data={"number": 3})
    assert (latest().status, engine.target.items) == ("completed", {})
    assert "no deletes that wait" in console.post(
        "jobs_execution_allow", held.pk, data={"number": 3}
    )


def test_an_item_that_leaves_is_not_offered_for_correction(console, engine, synced):
    del engine.source.items["item0"]
    plan = engine.run(until="check")
    leaving = item(plan, "item0").pk
    assert "Exclude" not in buttons(console.text("jobs_jobitem_change", leaving))
    assert "to leave the target cannot be excluded" in console.post("jobs_jobitem_exclude", leaving)


def test_conflicts_are_resolved_one_by_one_or_all_at_once(console, engine, synced):
    for id in list(engine.source.items):
        engine.source.put(id, "ours")
        engine.target.put(id, "theirs")
    run = engine.run()
    console.post("jobs_jobitem_resolve", item(run, "item0").pk, data={"keep": "target"})
    assert latest().counts["conflict"] == 2
    assert "settles 2 conflicts" in console.text("jobs_execution_resolve", run.pk, keep="source")
    assert "valid choice" in console.post("jobs_execution_resolve", run.pk, query="?keep=both")
    console.post("jobs_execution_resolve", run.pk, query="?keep=source")
    assert latest().status == "completed"
    assert engine.target.values() == {"item0": "theirs", "item1": "ours", "item2": "ours"}


def test_an_overtaken_sync_offers_a_new_run_and_no_retry(console, engine, synced):
    engine.source.put("item0", "ours")
    engine.target.put("item0", "theirs")
    first, _ = engine.run(), engine.run()
    shown = buttons(console.text("jobs_execution_change", first.pk))
    assert ("Retry all" in shown, "Run the job again" in shown) == (False, True)
    page = console.post("jobs_execution_resolve", first.pk, query="?keep=source")
    assert "next plan or run acts on it" in page


def test_an_undo_asks_first_and_its_paused_schedule_is_on_the_dashboard(console, engine, synced):
    assert "It deletes 3 items" in console.text("jobs_execution_undo", synced.pk)
    console.post("jobs_execution_undo", synced.pk)
    undo = latest()
    assert engine.target.items == {}
    page = console.text("jobs_execution_change", synced.pk)
    assert f"Its undo is execution {undo.pk}" in read(page)
    assert not {"Undo", "Verify"} & set(buttons(page))
    assert "job schedule paused" in read(console.text("index"))
    console.post("jobs_job_resume", synced.job_id, data={"listed": ""})
    assert "Nothing does." in console.text("index")


def test_a_schedule_is_paused_with_a_reason(console, synced):
    assert console.text("jobs_job_schedules").count("02:00 UTC") == 5
    console.post("jobs_job_pause", synced.job_id, data={"reason": "Cut-over"})
    assert ScheduleState.objects.get().paused_at
    page = console.text("jobs_job_schedules")
    assert ("Paused by ada. Cut-over" in page, "02:00 UTC" in page) == (True, False)


def test_reports_are_tested_and_unsent_ones_are_sent_again(console, engine, settings, mailoutbox):
    settings.EMAIL_HOST = ""
    job = engine.job(report={"mail": ["ops@example.org"]})
    assert "did not reach ops@example.org" in console.post("jobs_job_test_report", job.pk)
    engine.run()
    assert "Still not sent: 1" in console.post("jobs_job_send_reports", job.pk)
    assert "ops@example.org" in console.text("jobs_job_schedules")
    settings.EMAIL_HOST = "localhost"
    console.post("jobs_job_send_reports", job.pk)
    assert (len(mailoutbox), Delivery.objects.count()) == (1, 0)


def test_the_status_page_shows_the_lag_and_queues_scans(console, engine, synced):
    assert "in step" in console.text("jobs_job_syncs")
    engine.source.put("item3")
    engine.run(until="compute")
    page = read(console.text("jobs_job_syncs"))
    assert ("in step" in page, "1 change " in page) == (False, True)
    console.post("jobs_job_scan_sources")
    assert Scan.objects.filter(status="queued").count() == 1


def test_batches_have_remarks_and_are_cancelled_and_deleted(console, engine, synced):
    job = synced.job_id
    columns = {"export": "csv", "columns": "state,size,updated"}
    listed = console.text("jobs_job_batches", job, **columns).splitlines()
    assert listed[1:] == ["finished,1,1", "finished,2,2"]
    assert "imported Created." in read(console.text("jobs_job_batch", job, batches()[0].pk))
    assert console.get("jobs_job_batch", engine.job("other").pk, batches()[0].pk).status_code == 404

    queued = operations.launch(synced.job, background=True)
    assert "Cancel after this batch" in console.text("jobs_job_batches", job)
    page = console.post("jobs_execution_abort", queued.pk, data={"batches": ""})
    assert "No sync of this job is running" in page

    console.get("jobs_job_delete_batches", job, days=1)
    assert "no batches that are so old" in console.text("jobs_job_batches", job)
    page = console.text("jobs_job_delete_batches", job, days=0)
    later = engine.run()
    before = re.search('name="before" value="(.*?)"', page)[1]
    console.post("jobs_job_delete_batches", job, data={"before": before})
    assert list(Execution.objects.all()) == [later]


def test_a_token_is_rolled_back_to_an_earlier_one(console, engine, synced):
    job, first = synced.job, synced.job.tokens.get().value
    engine.source.put("item3")
    engine.run()
    assert console.text("jobs_job_tokens", job.pk).count("Roll back to here") == 1
    assert "is not a token" in console.post("jobs_job_roll_back", job.pk, query="?to=x")
    console.post("jobs_job_roll_back", job.pk, query=f"?to={first}")
    assert (job.tokens.first().value, job.tokens.count()) == (first, 3)


def test_an_orphan_is_listed_with_its_referrers(console, engine, folders):
    source, target = folders
    make_tree(source, {"old/a": "", "b": ""})
    job = engine.run(type="sync").job
    make_tree(target, {"old/foreign": ""})
    (source / "old/a").unlink(), (source / "old").rmdir()
    engine.run()
    assert "old/foreign" in console.text("jobs_job_orphans", job.pk)


@pytest.mark.parametrize("way", ["adopt", "upload_state"])
def test_a_filled_target_is_adopted_or_gets_an_uploaded_state(console, engine, way):
    for system in (engine.source, engine.target):
        system.put("a", "same")
    job = engine.job(type="sync", mirror=True)
    state = console.post("jobs_job_download_state", job.pk).encode()
    refused = console.post("jobs_job_upload_state", job.pk, data={"state": io.BytesIO(b"{}")})
    assert "not a sync state file" in refused
    console.post(f"jobs_job_{way}", job.pk, data={"state": SimpleUploadedFile("s.json", state)})
    assert (latest().type, latest().status) == ("adoption", "completed")
    assert job.tokens.get().reason == {"adopt": "adopted", "upload_state": "uploaded"}[way]


def test_a_comparison_lists_what_is_not_equal_and_an_extra_is_the_targets(console, engine, folders):
    make_tree(folders[0], {"same": "1", "other": "2", "lacking": "3"})
    make_tree(folders[1], {"same": "1", "other": "22", "stray": "4"})
    run = engine.run(type="comparison", compare=["attachments"])
    page = read(console.text("jobs_execution_differences", run.pk, status=""))
    assert ("lacking" in page, "stray" in page, "same" in page) == (True, True, False)
    assert re.search(r"1 bytes, SHA-256 \w+ 2 bytes, SHA-256", page)
    assert "stray" not in console.text("jobs_execution_differences", run.pk, status="missing")
    extra = item(run, "stray").pk
    name = re.search(r"attachment/\?name=(\w+)", console.text("jobs_jobitem_change", extra))[1]
    assert console.text("jobs_jobitem_attachment", extra, name=name) == "4"


def test_a_proof_gives_its_verdict_findings_and_reports(console, engine, synced):
    engine.target.put("item1", "tampered")
    console.post("jobs_job_prove", synced.job_id)
    proof = latest()
    page = console.text("jobs_execution_change", proof.pk)
    assert "Not reconciled: 1 exception. 2 of 3 source items verified." in read(page)
    assert "Retry all" not in page
    exceptions = re.search(r'href="([^"]+)" class="m-link">List the', page)[1].replace("&amp;", "&")
    listed = console.client.get(exceptions).content.decode()
    assert ("item1" in listed, "item0" in listed) == (True, False)
    assert "Accepted by" in console.text("jobs_execution_report", proof.pk)
    workbook = console.get("jobs_execution_report", proof.pk, format="xlsx").getvalue()
    assert "Exceptions" in openpyxl.load_workbook(io.BytesIO(workbook)).sheetnames
    # It does not say how the job last went.
    assert "with errors" not in console.text("jobs_job_changelist")


def test_the_executions_of_a_chain_link_to_each_other(console, engine):
    engine.source.put("a")
    last = engine.job("last")
    first = engine.compute(trigger_job=last, trigger_statuses=["computed"])
    second = latest()
    assert (second.job, by_id(second)) == (Job.objects.get(name="last"), {"a": "imported"})
    for one, other in ((first, second), (second, first)):
        assert f"execution/{other.pk}/change" in console.text("jobs_execution_change", one.pk)
