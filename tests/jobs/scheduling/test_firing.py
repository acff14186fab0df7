import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.management import call_command
from django.db import connection

from audit.actors import Actor, acting
from audit.errors import Refused
from audit.models import Revision
from connectors.models import Connector
from jobs import housekeeping, operations
from jobs.models import Execution, Job, Pair
from jobs.run import background, foreground
from jobs.scheduling import firing, listing
from jobs.scheduling.operations import pause, pause_leading_to, resume
from tests.jobs.conftest import Crash
from tests.jobs.memory import SYSTEMS

NIGHTLY, HOURLY = {"cron": "0 2 * * *"}, {"cron": "0 * * * *"}


def runs(**filters):
    return list(Execution.objects.filter(**filters).order_by("pk").values_list("status", flat=True))


def remarks(job):
    return " ".join(listing.standing(job).remarks)


def test_a_job_runs_when_it_is_due_and_not_before(engine, workers):
    engine.job(schedule=NIGHTLY)
    workers.at("01:59")
    assert runs() == []
    workers.at("02:00")
    workers.at("02:01")
    assert runs(launched_by="schedule") == ["completed"]
    assert engine.target.values() == {"a": "1"}


def test_after_downtime_it_runs_once(engine, workers):
    engine.job(schedule=HOURLY)
    workers.at("12:30", day=9)
    workers.at("12:31", day=9)
    assert runs() == ["completed"]


def test_clusters_that_tick_together_launch_once(engine, workers, monkeypatch):
    engine.job(schedule=NIGHTLY)
    workers.set("02:00")
    # Only the lock may stand in their way, and both have seen the job as due.
    monkeypatch.setattr(firing, "_obstacle", lambda job: "")
    together = threading.Barrier(2)
    monkeypatch.setattr(firing, "acting", lambda actor: (together.wait(60), acting(actor))[1])

    def tick(number):
        try:
            firing.fire_all()
        finally:
            connection.close()

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(tick, range(2)))
    assert runs() == ["queued"]


def test_a_tick_that_is_killed_loses_no_due_time(engine, workers, monkeypatch):
    engine.job(schedule=NIGHTLY)

    def die(execution_id):
        raise Crash

    with monkeypatch.context() as patch:
        patch.setattr(background, "enqueue", die)
        with pytest.raises(Crash):
            workers.tick("02:00")
    workers.at("02:01")
    assert runs() == ["completed"]


def test_a_changed_schedule_counts_from_its_change(engine, workers):
    engine.job(schedule=NIGHTLY | {"enabled": False})
    workers.at("03:00")
    engine.job(schedule=NIGHTLY)
    workers.at("03:01")
    assert runs() == []
    engine.job(schedule={"cron": "0 4 * * *"})
    workers.at("04:00")
    engine.job(schedule={})
    workers.at("04:00", day=2)
    assert runs() == ["completed"]


def test_a_due_time_is_skipped_while_the_job_runs(engine, workers):
    job = engine.job(schedule=HOURLY)
    workers.tick("02:00")
    workers.at("03:00")
    workers.at("03:01")
    assert runs() == ["completed"]
    assert "had not ended" in remarks(job)
    workers.at("04:00")
    assert (runs(), remarks(job)) == (["completed"] * 2, "")


def test_a_due_time_is_skipped_while_the_chain_runs(engine, workers):
    engine.job(schedule=HOURLY, trigger_job=engine.job("next"))
    workers.tick("02:00")
    workers.turn()
    assert runs() == ["completed", "queued"]
    workers.at("03:00")
    assert runs() == ["completed", "completed"]


def test_a_held_run_stops_the_schedule_until_somebody_decides(engine, workers):
    job = engine.job(type="sync", schedule=HOURLY)
    workers.at("02:00")
    engine.source.items.clear()
    workers.at("03:00")
    workers.at("04:00")
    assert runs() == ["completed", "held"]
    assert "--allow-deletes" in remarks(job)
    engine.then(operations.resume, Execution.objects.first(), allow_deletes=1)
    workers.at("05:00")
    assert runs() == ["completed"] * 3


def test_a_plan_or_a_failure_stops_no_schedule(engine, workers):
    engine.run(schedule=HOURLY, until=operations.PLAN_ONLY)
    engine.source.faults["scan"] = [Refused("It is down.")]
    workers.at("02:00")
    workers.at("03:00")
    assert runs() == ["planned", "failed", "completed"]


@pytest.mark.parametrize("system", ["target", "third"], ids=["own", "triggered"])
def test_an_interrupted_run_is_finished_in_place_of_a_new_one(engine, workers, system):
    engine.connect("third", "memory", system="third")
    job = engine.job(schedule=NIGHTLY, trigger_job=engine.job("next", target="third"))
    SYSTEMS[system].faults["commit"] = [Crash()]
    with pytest.raises(Crash):  # noqa: PT012
        foreground.run(operations.launch(job))
        foreground.run(Execution.objects.first())
    workers.at("02:00")
    assert runs() == ["completed", "completed"]


def test_one_jobs_fault_holds_up_no_other_and_is_reported(
    engine, workers, monkeypatch, settings, mailoutbox
):
    settings.EMAIL_HOST = "127.0.0.1"
    report = {"mail": ["ops@example.org"], "when": ["failure"]}
    engine.connect("locked", "memory", system="locked")
    Connector.objects.filter(name="locked").update(read_only=True)
    faulty = {
        "read-only": engine.job("a", target="locked", schedule=NIGHTLY, report=report),
        "time zone": engine.job("b", schedule=NIGHTLY | {"timezone": "Gone"}, report=report),
        "KeyError": engine.job("c", schedule=NIGHTLY, report=report),
    }
    engine.job("z", schedule=NIGHTLY, report=report)

    def launch_with_a_bug(job, launch=operations.launch, **options):
        if job.name == "c":
            raise KeyError("bug")
        return launch(job, **options)

    monkeypatch.setattr(operations, "launch", launch_with_a_bug)
    workers.at("02:00")
    workers.at("02:01")
    assert runs() == runs(job__name="z") == ["completed"]
    for (cause, job), mail in zip(faulty.items(), mailoutbox, strict=True):
        assert cause in remarks(job)
        assert cause in mail.body
        assert listing.standing(job).needs_attention


def test_a_schedule_needs_attention_when_its_chain_has_failed(engine, workers):
    engine.connect("third", "memory", system="third")
    job = engine.job(schedule=HOURLY, trigger_job=engine.job("next", target="third"))
    SYSTEMS["third"].faults["check"] = [Refused("It is down.")]
    workers.at("02:00")
    assert listing.standing(job).needs_attention
    workers.at("03:00")
    assert not listing.standing(job).needs_attention


def test_the_command_lists_pauses_and_resumes(engine, workers, capsys):
    engine.job(schedule=NIGHTLY | {"timezone": "Europe/Lisbon"})
    call_command("schedules", "pause", "job", "--reason", "Cut-over")
    assert "Cut-over" in capsys.readouterr().out
    call_command("schedules", "resume", "job")
    printed = capsys.readouterr()
    assert "Tue 2020-06-02 02:00 WEST" in printed.out
    assert "No workers are running" in printed.err
    call_command("schedules", "--json")
    [listed] = json.loads(capsys.readouterr().out)
    assert listed["next_runs"] == [f"2020-06-0{day}T02:00:00+01:00" for day in range(2, 7)]


def test_a_pause_is_audited_and_revises_no_job(engine, workers):
    job = engine.job(schedule=HOURLY)
    assert pause(job, "Cut-over")
    assert not pause(job, "Again")
    workers.at("05:30")
    assert (listing.standing(job).next_runs, remarks(job)) == ([], "Paused by Motion. Cut-over")
    resume(job)
    workers.at("05:31")
    assert runs() == []
    workers.at("06:00")
    assert runs() == ["completed"]
    assert job.history.count() == 1
    assert Revision.objects.filter(entity="schedule", object_id=job.pk).count() == 2
    with pytest.raises(Refused, match="not paused"):
        resume(job)


def test_a_pause_outlasts_a_revision(engine, workers):
    pause(engine.job(schedule=HOURLY))
    engine.job(schedule=NIGHTLY)
    workers.at("02:00")
    assert runs() == []


def test_all_schedules_that_lead_to_a_job_can_be_paused(engine):
    last = engine.job("last")
    first = engine.job("first", schedule=HOURLY, trigger_job=engine.job("middle", trigger_job=last))
    engine.job("other", schedule=HOURLY)
    assert pause_leading_to(last, "Undone") == [first]


def test_a_clone_does_not_run_by_itself(engine, workers):
    housekeeping.clone(engine.job(schedule=NIGHTLY))
    workers.at("02:00")
    assert runs() == runs(job__name="job") == ["completed"]


def test_a_missed_run_waits_for_the_allowed_hours(engine, workers):
    engine.job(schedule=NIGHTLY | {"hours": ["22:00-06:00"]})
    workers.at("12:00")
    assert runs() == []
    workers.at("22:00")
    assert runs() == ["completed"]


@pytest.fixture
def outlasting(engine, workers, monkeypatch):
    """A sync of two batches, whose hours ended during the first."""
    engine.source.put("b", "2")
    job = engine.job(type="sync", batch_size=1, schedule=NIGHTLY | {"hours": ["22:00-06:00"]})
    work = background.Runner.work

    def one_batch(runner, seconds):
        workers.set("06:00")
        return work(runner, until=lambda task: bool(engine.target.items))

    with monkeypatch.context() as patch:
        patch.setattr(background.Runner, "work", one_batch)
        workers.at("02:00")
    return job


def test_a_run_that_outlasts_its_hours_goes_on_in_the_next(engine, workers, outlasting):
    workers.at("21:59")
    assert (runs(), engine.target.writes) == (["queued"], ["a"])
    assert "waits for the allowed hours" in remarks(outlasting)
    workers.at("22:00")
    assert (runs(), engine.target.writes) == (["completed"], ["a", "b"])


def test_a_waiting_run_leaves_its_target_to_others(engine, workers, outlasting):
    operations.launch(engine.job("other", roots="name = 'a'"), background=True)
    workers.at("07:00")
    assert runs() == ["queued", "completed"]


def test_a_person_may_resume_a_waiting_run_at_any_hour(workers, outlasting):
    with acting(lambda: Actor("ann", "console")):
        operations.resume(Execution.objects.get(), background=True)
    workers.work()
    assert runs() == ["completed"]


def test_a_waiting_run_follows_a_change_of_hours(workers, outlasting):
    outlasting.schedule = NIGHTLY
    outlasting.save()
    workers.at("07:00")
    assert runs() == ["completed"]


@pytest.mark.parametrize(
    ("meanwhile", "reason"),
    [(pause, "paused"), (lambda job: foreground.run(operations.launch(job)), "overtook")],
    ids=["pause", "later run"],
)
def test_a_waiting_run_is_given_up_after(workers, outlasting, meanwhile, reason):
    meanwhile(outlasting)
    workers.at("22:00")
    first = Execution.objects.last()
    assert first.status == "aborted"
    assert reason in first.error


def test_a_waiting_run_is_checked_again_before_it_goes_on(engine, workers, outlasting):
    Pair.objects.update(reset_after=Execution.objects.get().pk)
    workers.at("22:00")
    assert (runs(), engine.target.writes) == (["failed"], ["a"])


def test_the_hours_bind_the_chain_too(engine, workers):
    engine.job(schedule=NIGHTLY | {"hours": ["22:00-06:00"]}, trigger_job=engine.job("next"))
    workers.tick("02:00")
    workers.turn()
    workers.at("06:00")
    assert runs() == ["completed", "queued"]
    workers.at("22:00")
    assert runs() == ["completed", "completed"]


def test_a_job_with_a_schedule_can_be_deleted(engine, workers):
    job = engine.job(schedule=NIGHTLY)
    workers.at("01:30")
    housekeeping.delete_job(job)
    assert not Job.objects.exists()
