import re
from importlib.metadata import EntryPoints

import pytest
import schemathesis
from django.contrib.staticfiles import finders
from django.core.management import call_command
from django.core.signals import request_finished, request_started
from django.core.wsgi import get_wsgi_application
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks

from audit.models import ItemRecord, Revision
from connectors import registry
from connectors.errors import ItemError
from connectors.item import Attachment
from connectors.models import Navigator, SelfTest
from connectors.settings import PathField
from jobs import operations
from jobs.models import MappingList, ObjectType, RuleSet
from jobs.proving.operations import reconcile
from jobs.run import foreground
from jobs.scheduling.operations import pause
from jobs.sync.batches import batches
from tests.api.conftest import Api
from tests.jobs.conftest import waits  # noqa: F401 (a fixture)
from tests.jobs.memory import SYSTEMS
from tests.jobs.rulesets import script
from tests.jobs.websites import sites  # noqa: F401 (a fixture)

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]
# Requests that chance does not find, so that their replies are checked too.
SOUND = {
    "connectors_create": {
        "body": {"name": "new", "adapter": "offline", "settings": {"path": "/a"}}
    },
    "connectors_test_create": {"body": {"adapter": "filesystem", "settings": {"path": "/a"}}},
    "connectors_selftest_create": {},
    "connectors_count_create": {"body": {"clause": "name = 'a.txt'"}},
    "connectors_items_attachment_retrieve": {"query": {"name": "content"}},
    "executions_items_attachment_retrieve": {"query": {"name": "logo"}},
    "executions_items_body_update": {"body": {"text": "<p/>"}},
    "rule_sets_missing_list": {"query": {"list": "folders"}},
    "rule_sets_try_create": {"body": {}},
    "scripts_create": {"body": {"name": "new", "kind": "migration", "code": "pass"}},
    "recipes_fill_create": {"body": {"values": {"jobs.copy-share": "mine"}}},
    "recipes_apply_create": {"body": {"values": {}}},
    "scripts_copy_create": {},
    "scripts_try": {"body": {"connector": "folder"}},
    "scripts_try_new": {"body": {"connector": "folder", "code": "item.name = 'b'"}},
    "executions_values_retrieve": {"query": {"attribute": "value"}},
    "executions_items_attributes_partial_update": {"body": {"attributes": {"value": "new"}}},
    "navigators_tree_retrieve": {"query": {"connector": "folder"}},
    "executions_resolve_create": {"body": {"keep": "target", "ids": ["page"]}},
    "executions_prune_create": {"body": {}},
    "executions_undo_create": {"body": {}},
    "syncs_roll_back_create": {"body": {"to": "start"}},
    "syncs_delete_batches_create": {"body": {"older_than": 0}},
    "schedules_preview_create": {"body": {"cron": "0 2 * * *", "timezone": "Asia/Tokyo"}},
    "schedules_pause_create": {"body": {}},
    "deliveries_send_create": {"body": {}},
    **{f"syncs_{name}_create": {} for name in ("scan", "adopt", "download_state")},
    **{f"jobs_{name}_create": {} for name in ("reconcile", "test_report")},
    "schedules_resume_create": {},
}


def test_the_schema_is_valid_and_made_without_a_warning(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yml")


def test_the_docs_page_takes_all_its_assets_from_this_server(api):
    links = re.findall(r'(?:src|href)="([^"]+)"', api.get("/api/docs/").decode())
    *assets, script = links
    assert assets
    assert all(finders.find(link.removeprefix("/static/")) for link in assets)
    assert script.startswith("/api/docs/")
    assert b"/api/schema/" in api.get(script)


@pytest.fixture
def confined(monkeypatch, settings, tmp_path):
    """Only adapters for folders, and any path means one in `tmp_path`. No worker is running."""
    settings.EMAIL_HOST, settings.MOTION_WEBHOOKS = "", {}
    safe = EntryPoints(e for e in registry._installed() if e.name in ("filesystem", "offline"))
    monkeypatch.setattr(registry, "_installed", lambda: safe)
    clean = PathField.clean
    monkeypatch.setattr(PathField, "clean", lambda *given: clean(*given) and tmp_path / "folder")
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "a.txt").write_text("a")


@pytest.fixture
def application():
    """The WSGI application, kept from closing the connection that holds the test's transaction."""
    for signal in (request_started, request_finished):
        signal.disconnect(close_old_connections)
    yield get_wsgi_application()
    for signal in (request_started, request_finished):
        signal.connect(close_old_connections)


@pytest.fixture
def sync_ids(confined, engine):
    """As `ids`, for a sync that has run, been proved, and planned an update and a delete."""
    source, target = SYSTEMS["kept"], SYSTEMS["copy"]
    for name in ("kept", "copy"):
        engine.connect(name, "memory", system=name)
    for id in ("changed", "deleted", "same"):
        source.put(id, "one\ntwo")
    keys = {"schedule": {"cron": "0 2 * * *"}, "report": {"mail": ["ada@example.org"]}}
    job = engine.job("sync", "kept", "copy", type="sync", **keys)
    foreground.run(operations.launch(job))
    target.put("same", "edited")
    proof = foreground.run(reconcile(job))
    source.put("changed", "one\nthree")
    del source.items["deleted"]
    plan = foreground.run(operations.launch(job, until=operations.PLAN_ONLY))
    job.orphans.create(target_id="folder", referrers=["folder/file"], update_number=1)
    pause(job)
    batch = batches().first().pk
    return {
        **{resource: {"id": job.pk} for resource in ("syncs", "schedules")},
        "syncs/{job_id}/tokens": {"job_id": job.pk},
        "jobs/{job_id}/orphans": {"job_id": job.pk},
        "jobs_test_report_create": {"id": job.pk},
        "batches": {"id": batch},
        "batches/{batch_id}/items": {"batch_id": batch},
        "executions/{execution_id}/findings": {"execution_id": proof.pk},
        **{f"executions_{name}_retrieve": {"id": proof.pk} for name in ("proof", "report")},
        "executions_plan_retrieve": {"id": plan.pk},
        "executions_items_differences_retrieve": {
            "execution_id": plan.pk,
            "id": plan.items.get(source_id="changed").pk,
        },
    }


@pytest.fixture
def website_ids(sites, engine):  # noqa: F811
    """As `ids`, for a website that has moved with a link that is not resolved."""
    sites[0].add("page", '<a href="/files/lost.pdf">')
    for name, end in {"old site": "source", "new site": "target"}.items():
        engine.connect(name, "site", site=end)
        engine.connect(end, "memory", system=end)
    job = {"id": engine.run(name="website", source="old site", target="new site").job_id}
    return dict.fromkeys(
        ("jobs_links_list", "jobs_links_totals_list", "jobs_redirects_retrieve"), job
    )


@pytest.fixture
def ids(sync_ids, website_ids, pages, tmp_path):
    """By resource or operation, path parameters that exist, to get further than a 404."""
    pages.connect("folder", "filesystem", path=tmp_path)
    files = pages.run(name="files", source="folder", type="computation")
    pages.source.items["page"].attachments = [Attachment("logo", lambda: [b"bytes"])]
    pages.target.faults["page"] = [ItemError("Too long")]
    failed = pages.run(audit="trace")
    folder = {"connector_id": files.source_id}
    SelfTest.objects.create(connector=files.source)
    routes = [{"name": "all", "type": "memo", "attributes": [["a", "MapValue(name, 'folders')"]]}]
    rules = RuleSet.objects.create(name="tidy", source=files.source, routes=routes)
    return {
        **sync_ids | website_ids,
        "adapters": {"name": "offline"},
        "connectors": {"id": files.source_id},
        "connectors/{connector_id}/items": folder | {"id": files.catalog.items.last().pk},
        "connectors/{connector_id}/scans": folder | {"id": files.catalog.scans.get().pk},
        "navigators": {"id": Navigator.objects.create(name="tree").pk},
        "rule-sets": {"id": rules.pk},
        "mapping-lists": {"id": MappingList.objects.create(name="folders").pk},
        "object-types": {"id": ObjectType.objects.create(name="a", attributes=[{"name": "a"}]).pk},
        "functions": {"name": "MapValue"},
        "recipes": {"name": "file-share"},
        "scripts": {"id": script("pass").pk},
        "jobs": {"id": failed.job_id},
        "jobs/{job_id}/revisions": {"job_id": failed.job_id},
        "executions": {"id": failed.pk},
        "executions/{execution_id}/items": {
            "execution_id": failed.pk,
            "id": failed.items.last().pk,
        },
        "audit": {"id": Revision.objects.first().pk},
        "audit/items": {"id": ItemRecord.objects.filter(traced=True).first().pk},
        "users": {"id": Api("other", "viewer").user.pk},
    }


def test_generated_requests_get_no_server_error_and_replies_match_the_schema(api, application, ids):
    schema = schemathesis.openapi.from_wsgi("/api/schema/", application, headers=api.headers)
    for operation in (result.ok() for result in schema.get_all_operations()):
        resource = re.sub(r"/(\{(id|name)\}/.*)?$", "", operation.path.removeprefix("/api/v1/"))
        subject = ids.get(operation.definition.raw["operationId"]) or ids.get(resource, {})
        known = {k: v for k, v in subject.items() if f"{{{k}}}" in operation.path}
        _exercise(operation, known, api.headers)


def _exercise(operation, path_parameters, headers):
    def send(case):
        case.path_parameters = path_parameters
        # Each request finds the same rows, whatever those before it changed or deleted.
        with transaction.atomic():
            response = case.call_and_validate(headers=headers, checks=CHECKS)
            transaction.set_rollback(True)
        return response

    @settings(max_examples=12, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(st.one_of([operation.as_strategy(mode) for mode in schemathesis.GenerationMode]))
    def send_generated(case):
        send(case)

    # Its path is given, so without a query or a body there is only one request to make.
    if operation.query or operation.body:
        send_generated()
    else:
        send(operation.Case())
    name = operation.definition.raw["operationId"]
    if operation.method.upper() == "GET" or name in SOUND:
        reply = send(operation.Case(**SOUND.get(name, {})))
        assert reply.status_code < 300, (name, reply.text)
