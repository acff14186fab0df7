import json

import pytest
from django_q.models import OrmQ

from audit.models import Revision
from connectors import operations
from connectors.models import Connector

SECRET = "planted-5ecret"


@pytest.fixture
def share(api, tmp_path):
    """The URL of a scanned folder that holds a note, and a folder of 25 files."""
    (tmp_path / "many").mkdir()
    (tmp_path / "note.html").write_text("<script>alert(1)</script>")
    for number in range(25):
        (tmp_path / "many" / f"{number:02}.txt").write_text("x")
    settings = {"path": str(tmp_path)}
    made = api.post("connectors/", 201, name="share", adapter="filesystem", settings=settings)
    operations.scan(Connector.objects.get())
    return made["url"]


def test_an_adapter_lists_its_settings_and_marks_the_secret_ones(api):
    assert "filesystem" in [adapter["name"] for adapter in api.get("adapters/")]
    settings = api.get("adapters/database/")["settings"]
    assert [setting["name"] for setting in settings if setting["secret"]] == ["password"]
    api.get("adapters/unknown/", 404)


def test_a_secret_goes_in_is_kept_and_never_comes_out(api, tmp_path):
    settings = {"url": f"sqlite:///{tmp_path}/shop.db", "password": SECRET}
    made = api.post("connectors/", 201, name="shop", adapter="database", settings=settings)
    replies = [
        made,
        api("PUT", made["url"], made | {"description": "Sent back as it came"}),
        api.post(f"{made['url']}copy/", 201),
        api.post(f"{made['url']}test/"),
        api.post(f"{made['url']}refresh/"),
        *(api.get(path) for path in ("connectors/", "audit/", "status/")),
    ]
    assert SECRET not in json.dumps(replies)
    assert [each.secrets for each in Connector.objects.all()] == [{"password": SECRET}] * 2


def test_a_test_stores_nothing(api, share, tmp_path):
    before = list(Connector.objects.values()), Revision.objects.count()
    new = api.post("connectors/test/", adapter="filesystem", settings={"path": str(tmp_path)})
    changed = api.post(f"{share}test/", settings={"path": str(tmp_path / "gone")})
    assert (new["healthy"], changed["healthy"]) == (True, False)
    assert (list(Connector.objects.values()), Revision.objects.count()) == before


def test_a_refresh_stores_the_health(api, share):
    assert api.column("name", "connectors/", healthy=True) == []
    api.post(f"{share}refresh/")
    assert api.column("name", "connectors/", healthy=True) == ["share"]


@pytest.mark.parametrize(
    ("adapter", "settings"),
    [("filesystem", {"path": "share"}), ("database", {"url": "sqlite:///shop.db"})],
)
def test_a_relative_path_is_refused(api, adapter, settings):
    fault = api.post("connectors/", 400, name="near", adapter=adapter, settings=settings)
    assert fault["errors"]["settings"].keys() == settings.keys()


def test_a_connector_in_use_cannot_be_deleted(api, engine):
    job = engine.job()
    assert "is used by" in api.delete(f"connectors/{job.source_id}/", 409)["detail"]
    job.delete()
    api.delete(f"connectors/{job.source_id}/")


def test_a_scan_is_queued_and_joins_the_history(api, share, django_capture_on_commit_callbacks):
    with django_capture_on_commit_callbacks(execute=True):
        scan = api.post(f"{share}scan/", 202, full=True)
    assert OrmQ.objects.get().task["args"] == (scan["id"],)
    assert api.column("status", f"{share}scans/") == ["queued", "completed"]
    assert api.column("url", f"{share}scans/", status="queued") == [scan["url"]]


def test_the_catalog_is_summed_up_by_type(api, share):
    files = {"label": "file", "items": 26, "bytes": 50, "percent": 100 * 26 / 27}
    assert api.get(f"{share}catalog/")["types"][0] == files
    assert "not been scanned" in api.get(f"{share}catalog/", 400, tag="other")["detail"]


def test_a_clause_is_counted_or_its_fault_named(api, share):
    assert api.post(f"{share}count/", clause="extension = 'txt'") == {"count": 25}
    assert "'name'" in api.post(f"{share}count/", 400, clause="nme = 'a'")["errors"]["clause"]


def test_an_item_leads_to_its_attachment_as_a_download(api, share):
    [url] = api.column("url", f"{share}items/", q="note")
    assert api.get(url)["attributes"]["extension"] == "html"
    [attachment] = api.get(f"{url}content/")["attachments"]
    response = api.send("GET", attachment["url"])
    assert response["Content-Type"] == "application/octet-stream"
    assert response["Content-Disposition"] == 'attachment; filename="note.html"'
    assert response.getvalue() == b"<script>alert(1)</script>"


def test_a_name_that_is_not_utf8_arrives_exactly(api, engine):
    engine.source.put("caf\udce9\0")
    connector = engine.compute().source
    assert api.column("id", f"connectors/{connector.pk}/items/") == ["caf\udce9\0"]


def test_a_tree_comes_twenty_at_a_time(api, share):
    navigator = api.post("navigators/", 201, name="t", roots="name = 'many'", references=["child"])
    tree = f"{navigator['url']}tree/"
    [root] = api.rows(tree, connector="share")
    assert root["has_children"]
    first = api.get(tree, connector="share", parent=root["item"]["pk"])
    second = api.get(first["next"])
    assert (len(first["results"]), len(second["results"]), second["next"]) == (20, 5, None)
