from datetime import datetime

import pytest

from jobs.models import Cluster

NIGHTLY = {"cron": "0 2 * * *", "timezone": "Asia/Tokyo"}


@pytest.fixture
def schedule(api, sync):
    api.patch(sync["url"], schedule=NIGHTLY)
    return f"schedules/{sync['id']}/"


def test_a_preview_gives_five_runs_on_the_schedules_own_clock(api):
    runs = api.post("schedules/preview/", **NIGHTLY)["next_runs"]
    assert [run[10:] for run in runs] == ["T02:00:00+09:00"] * 5
    assert (datetime.fromisoformat(runs[4]) - datetime.fromisoformat(runs[0])).days == 4
    assert "never fires" in api.post("schedules/preview/", 400, cron="0 0 31 2 *")["detail"]


def test_scheduled_jobs_are_listed_with_their_last_chain(api, sync, schedule):
    plain = api.job("plain", type="computation", target=None)
    api.patch(sync["url"], trigger={"job": "plain"})
    api.run(sync)
    [standing] = api.rows("schedules/")
    assert (standing["state"], standing["schedule"]) == ("on", NIGHTLY)
    assert [each["job"] for each in standing["last_run"]] == ["job", "plain"]
    assert len(standing["next_runs"]) == 5
    assert api.get(standing["url"]) == standing
    assert "has no schedule" in api.get(f"schedules/{plain['id']}/", 400)["detail"]


def test_a_schedule_warns_while_no_worker_would_run_it(api, schedule):
    assert "No workers" in api.get(schedule)["remarks"][0]
    Cluster.objects.create(machine="alive", pid=1, workers=2)
    assert api.get(schedule)["remarks"] == []


def test_a_schedule_is_paused_and_resumed(api, schedule):
    assert "not paused" in api.post(f"{schedule}resume/", 409)["detail"]
    paused = api.post(f"{schedule}pause/", reason="Cut-over")
    assert (paused["state"], paused["next_runs"]) == ("paused", [])
    assert paused["remarks"] == ["Paused by ada. Cut-over"]
    assert api.post(f"{schedule}resume/")["state"] == "on"


def test_a_test_report_says_how_each_receiver_fared(api, sync, settings, mailoutbox):
    settings.EMAIL_HOST, settings.MOTION_WEBHOOKS = "127.0.0.1", {}
    test = f"{sync['url']}test-report/"
    assert "has no `report`" in api.post(test, 409)["detail"]
    api.patch(sync["url"], report={"mail": "ada@example.org", "webhook": "ops"})
    mail, webhook = api.post(test)
    assert mail == {"receiver": "ada@example.org", "error": None}
    assert "MOTION_WEBHOOK_OPS_URL" in webhook["error"]
    assert [message.to for message in mailoutbox] == [["ada@example.org"]]


def test_a_report_waits_until_it_can_be_sent(api, sync, settings, mailoutbox):
    settings.EMAIL_HOST = ""
    api.patch(sync["url"], report={"mail": "ada@example.org"})
    run, other = api.run(sync), api.job("other")
    assert api.post("deliveries/send/") == {"sent": 0, "waiting": 1}
    [waiting] = api.rows("deliveries/", execution=run["id"])
    assert "No mail server" in waiting["error"]
    assert api.column("id", "deliveries/", job_id=other["id"]) == []
    settings.EMAIL_HOST = "127.0.0.1"
    assert api.post("deliveries/send/", job="other") == {"sent": 0, "waiting": 0}
    assert api.post("deliveries/send/", job="job") == {"sent": 1, "waiting": 0}
    assert len(mailoutbox) == 1


def test_the_status_names_the_webhooks_and_no_more(api, settings):
    settings.MOTION_WEBHOOKS = {"ops": {"url": "http://127.0.0.1/", "secret": "hush"}}
    assert api.get("status/")["webhooks"] == ["ops"]
