import re
from datetime import timedelta

import pytest
from django.conf import settings as site_settings
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from prometheus_client import parser
from prometheus_client.openmetrics import parser as open_metrics

from connectors.errors import ItemError
from connectors.models import Connector
from connectors.operations import inspect
from jobs import operations
from jobs.models import Cluster, Execution, ScheduleState, StorageMark
from jobs.run import background, foreground, leases
from motion.models import Installation
from tests.api.conftest import Api
from tests.jobs.conftest import engine  # noqa: F401 (a fixture)
from tests.test_docs import page

HOUR = timedelta(hours=1)


@pytest.fixture
def storage(db, settings, tmp_path):
    Installation.objects.create(key_check="")
    own = {"BACKEND": "django.core.files.storage.FileSystemStorage"}
    own["OPTIONS"] = {"location": tmp_path / "storage"}
    settings.STORAGES = site_settings.STORAGES | {"default": own}
    return tmp_path / "storage"


def health(path="/health"):
    response = Client().get(path, headers={"Host": "10.0.0.7:8000"})
    return response.status_code, response.content


def test_health_needs_no_account_no_known_host_and_no_https(storage, settings):
    settings.SECURE_SSL_REDIRECT = True
    assert health() == health("/health/") == (200, b"ok\n")
    assert health("/admin/")[0] == health("/metrics")[0] == 400
    assert list(storage.iterdir()) == []


def test_health_is_never_cached_and_sets_no_cookie(storage, client):
    response = client.head("/health")
    assert (response.status_code, response.cookies) == (200, {})
    assert "no-store" in response["Cache-Control"]
    assert client.post("/health").status_code == 405


def test_health_fails_without_the_database_and_only_the_log_says_why(storage, caplog):
    with connection.cursor() as cursor:
        cursor.execute("DROP TABLE motion_installation")
    assert health() == (503, b"failing\n")
    assert "motion_installation" in caplog.text


def test_health_fails_when_nothing_can_be_stored(storage, caplog):
    storage.write_text("not a folder")
    assert health() == (503, b"failing\n")
    assert "storage failed" in caplog.text


def test_health_fails_when_the_shared_storage_is_not_mounted(storage):
    StorageMark.objects.create(name="marks/one", place="/mnt/motion")
    assert health()[0] == 503


def test_workers_have_a_health_of_their_own(storage):
    assert (health()[0], health("/health/workers")[0]) == (200, 503)
    Cluster.objects.create(machine="one", pid=1, workers=2)
    assert health("/health/workers") == (200, b"ok\n")
    Cluster.objects.update(seen_at=timezone.now() - HOUR)
    assert health("/health/workers")[0] == 503


@pytest.fixture
def scrape(db):
    """Gives each sample by its name without `motion_`, and then its labels' values."""
    viewer = Api("prometheus", "viewer")

    def scrape():
        families = parser.text_string_to_metric_families(viewer.get("/metrics").decode())
        return {
            (sample.name.removeprefix("motion_"), *sample.labels.values()): sample.value
            for family in families
            for sample in family.samples
        }

    return scrape


def test_metrics_need_a_token_unless_they_are_made_public(db, client, settings):
    assert client.get("/metrics").status_code == 401
    Api("nobody", None).get("/metrics", 403)
    settings.MOTION_PUBLIC_METRICS = True
    assert b"\nmotion_workers 0.0\n" in client.get("/metrics").content


def test_a_jobs_metrics_follow_its_latest_run(engine, scrape):  # noqa: F811
    name = 'the "job" \\ é'
    engine.job(name)
    assert scrape()["job_last_success_timestamp_seconds", name] == 0

    engine.source.put("good")
    clean = engine.run(name=name)
    foreground.run(operations.launch(engine.job(name), sample=1))
    engine.source.put("bad")
    engine.target.faults["bad"] = [ItemError("No.")]
    engine.run(name=name)
    engine.run(name=name, until="check")

    found = scrape()
    assert [found["executions", status] for status in ("completed", "planned", "held")] == [2, 1, 0]
    assert {key[1:]: n for key, n in found.items() if n and key[0][:6] in ("job_it", "job_st")} == {
        (name, "completed_with_errors"): 1,
        (name, "unchanged"): 1,
        (name, "failed"): 1,
    }
    assert found["job_last_success_timestamp_seconds", name] == clean.finished_at.timestamp()
    assert found["job_needs_attention", name] == 1


def test_a_sync_lags_while_a_change_is_due(engine, scrape):  # noqa: F811
    engine.source.put("a")
    engine.target.faults["a"] = [ItemError("No.")] * 9
    scans = engine.run(type="sync").catalog.scans
    scans.update(started_at=timezone.now() - HOUR)
    assert scrape()["sync_lag_seconds", "job"] >= HOUR.total_seconds()
    engine.target.faults.clear()
    engine.run(type="sync")
    assert scrape()["sync_lag_seconds", "job"] == 0


def test_metrics_show_the_queue_and_who_serves_it(engine, scrape):  # noqa: F811
    queued = operations.launch(engine.job(), background=True)
    background._call(queued.pk)
    leases.join(queued)
    for pid, age in enumerate((0, 0, 1)):
        Cluster.objects.create(machine="m", pid=pid, workers=3, seen_at=timezone.now() - age * HOUR)
    Execution.objects.update(requested_at=timezone.now() - HOUR)
    found = scrape()
    assert [found[(n,)] for n in ("clusters", "workers", "runners", "queue_tasks")] == [2, 6, 1, 1]
    assert found[("queue_wait_seconds",)] >= HOUR.total_seconds()

    # It waits for its allowed hours.
    Execution.objects.update(requested_at=timezone.now() + HOUR)
    assert scrape()[("queue_wait_seconds",)] == 0


def test_metrics_show_connectors_schedules_and_reports(engine, scrape, tmp_path):  # noqa: F811
    inspect(Connector.objects.get(name="source"))
    inspect(engine.connect("gone", "wxr", path=tmp_path / "gone.xml"))
    job, now = engine.job(), timezone.now()
    ScheduleState.objects.update_or_create(job=job, defaults={"due_at": now, "refused": True})
    for due_at in (now, now, None):
        job.deliveries.create(receiver="ann@example.com", summary={}, due_at=due_at)
    found = scrape()
    healthy = {key[1]: n for key, n in found.items() if key[0] == "connector_healthy"}
    assert healthy == {"source": 1, "gone": 0}
    assert found["schedule_due_timestamp_seconds", "job"] == now.timestamp()
    assert found["schedule_refused", "job"] == 1
    assert [found["reports_undelivered", state] for state in ("waiting", "given_up")] == [2, 1]


def test_a_scrape_reads_no_items_and_more_jobs_take_no_more_queries(engine, scrape):  # noqa: F811
    def queries(*names):
        for name in names:
            engine.run(name=name, type="sync")
        with CaptureQueriesContext(connection) as made:
            scrape()
        return [query["sql"] for query in made]

    engine.source.put("a")
    few, many = queries("one"), queries("two", "three")
    assert len(few) == len(many)
    assert not re.search("jobs_jobitem|connectors_catalogitem|jobs_link", "".join(many))


def test_the_manual_lists_each_metric_and_its_alerts_name_no_other(engine):  # noqa: F811
    engine.run(type="sync")
    accept = {"Accept": "application/openmetrics-text; version=1.0.0"}
    text = Api("prometheus", "viewer").send("GET", "/metrics", headers=accept).content.decode()
    names = {
        family.name + "_info" * (family.type == "info")
        for family in open_metrics.text_string_to_metric_families(text)
    }
    assert set(re.findall(r"\bmotion_\w+", page("docs/monitoring.md"))) == names
