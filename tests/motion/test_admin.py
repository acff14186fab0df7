import json
import os

import pytest
from django.contrib import admin
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from audit.models import ItemRecord
from connectors.models import Catalog, CatalogItem, Connector, Scan
from jobs import operations
from jobs.models import Execution, Job, JobItem, Link
from jobs.run.runner import Runner

MACHINE_WRITTEN = [Catalog, Scan, CatalogItem, Execution, JobItem, Link, ItemRecord]
MODELS = [Connector, Job, *MACHINE_WRITTEN]
MARKUP = "<img src=x onerror=alert(1)>"
SECRET = "tr0ub4dor"


def url(model, page, *arguments):
    return reverse(f"admin:{model._meta.app_label}_{model._meta.model_name}_{page}", args=arguments)


def run(job):
    Runner(operations.launch(job, "test").pk).work()


@pytest.fixture
def job(transactional_db, tmp_path):
    """One that has run, on names that are awkward for a page."""
    paths = {"source": tmp_path / os.fsdecode(b"caf\xe9"), "target": tmp_path / "target"}
    paths["source"].mkdir()
    (paths["source"] / MARKUP).write_text("text")
    ends = {
        name: Connector.objects.create(
            name=name, adapter="filesystem", settings={"path": str(path)}
        )
        for name, path in paths.items()
    }
    job = Job.objects.create(name="copy", **ends)
    run(job)
    return job


def pages():
    for model in MODELS:
        yield url(model, "changelist")
        yield url(model, "changelist") + "?q=img"
        assert model.objects.exists()
        for row in model.objects.all():
            yield url(model, "change", row.pk)
            yield url(model, "history", row.pk)
            if hasattr(row, "history"):
                yield url(model, "simple_history", row.pk, row.history.first().pk)


def test_every_page_needs_a_sign_in_and_shows_item_text_as_text(job, client, admin_client):
    for page in pages():
        assert client.get(page).url.startswith(reverse("admin:login")), page
        response = admin_client.get(page)
        assert response.status_code == 200, page
        assert MARKUP not in response.text, page


def test_longer_lists_take_no_more_queries(job, admin_client):
    def queries(model):
        with CaptureQueriesContext(connection) as captured:
            admin_client.get(url(model, "changelist"))
        return len(captured)

    before = [queries(model) for model in MACHINE_WRITTEN]
    with open(f"{job.source.settings['path']}/another", "w"):
        run(job)
    assert [queries(model) for model in MACHINE_WRITTEN] == before


def test_an_execution_links_to_its_own_items(job, admin_client):
    run(job)
    first = Execution.objects.last()
    link = f"{url(JobItem, 'changelist')}?execution__id__exact={first.pk}"
    assert link in admin_client.get(url(Execution, "changelist")).text
    assert list(admin_client.get(link).context["cl"].result_list) == list(first.items.all())


def test_machine_written_rows_cannot_be_changed(job, admin_client):
    execution = Execution.objects.get()
    refused = [url(Execution, "simple_history", execution.pk, execution.history.last().pk)]
    for model in MACHINE_WRITTEN:
        pk = model.objects.first().pk
        refused += [url(model, "add"), url(model, "change", pk), url(model, "delete", pk)]
    for page in refused:
        assert admin_client.post(page, {"post": "yes"}).status_code == 403, page


def test_the_task_queue_has_no_pages(admin_client):
    assert admin_client.get("/admin/django_q/schedule/add/").status_code == 404
    assert "django_q" not in {model._meta.app_label for model in admin.site._registry}


def shop(settings, **fields):
    text = settings if isinstance(settings, str) else json.dumps(settings)
    return {"name": "shop", "adapter": "database", "settings": text} | fields


@pytest.mark.parametrize(
    "settings",
    [
        {"url": "postgresql://ann@127.0.0.1/shop", "password": SECRET},
        {"url": f"postgresql://ann:{SECRET}@127.0.0.1/shop"},
    ],
)
def test_a_password_is_encrypted_kept_and_shown_nowhere(admin_client, settings):
    assert admin_client.post(url(Connector, "add"), shop(settings)).status_code == 302
    connector = Connector.objects.get()
    edit = shop(connector.settings, description="Edited")
    assert admin_client.post(url(Connector, "change", connector.pk), edit).status_code == 302

    assert Connector.objects.get().secrets == {"password": SECRET}
    assert [row.history_user.username for row in connector.history.all()] == ["admin"] * 2
    stored = [Connector.objects, Connector.history, admin.models.LogEntry.objects]
    assert SECRET not in str([list(rows.values()) for rows in stored])
    shown = [url(Connector, page, connector.pk) for page in ("change", "history")]
    shown += [url(Connector, "simple_history", connector.pk, h.pk) for h in connector.history.all()]
    for page in shown:
        assert SECRET not in admin_client.get(page).text


@pytest.mark.parametrize(
    ("form", "message"),
    [
        (shop({"url": f"postgresql://ann:{SECRET}@127.0.0.1/shop", "keys": "x"}), "keep or new"),
        (shop({"url": "sqlite:////shop.db", "pasword": SECRET}), "pasword: Unknown setting"),
        (shop({"password": SECRET}, name=""), "This field is required"),
        (shop({"password": SECRET}, adapter="nonesuch"), "Select a valid choice"),
        (shop(f'{{"password": "{SECRET}"'), "Enter a valid JSON"),
        (shop([SECRET]), "Expected a dictionary"),
    ],
)
def test_a_refused_connector_comes_back_without_its_password(admin_client, form, message):
    page = admin_client.post(url(Connector, "add"), form).text
    assert message in page
    assert SECRET not in page
    assert not Connector.objects.exists()


def test_a_job_is_checked_as_in_a_project_file(job, admin_client):
    page = url(Job, "change", job.pk)
    form = admin_client.get(page).context["adminform"].form
    values = {field.name: field.value() for field in form if field.value() is not None}

    refused = admin_client.post(page, values | {"roots": "nmae = 'a'"})
    assert "Did you mean 'name'?" in refused.context["adminform"].form.errors["roots"][0]
    assert Job.objects.get().roots == ""

    assert admin_client.post(page, values | {"roots": "name = 'a'"}).status_code == 302
    assert [revision.roots for revision in job.history.all()] == ["name = 'a'", ""]


def test_an_account_can_be_added(admin_client, django_user_model):
    password = dict.fromkeys(["password1", "password2"], "correct horse")
    page = url(django_user_model, "add")
    response = admin_client.post(page, {"username": "ann"} | password, follow=True)
    assert response.status_code == 200
    assert django_user_model.objects.get(username="ann").check_password("correct horse")
