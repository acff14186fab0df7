import pytest

from audit.roles import Role
from connectors import operations
from connectors.models import Connector
from jobs.models import Script
from tests.api.conftest import Api


@pytest.fixture
def saved(api, pages):
    operations.scan(Connector.objects.get(name="source"))
    return api.post("scripts/", 201, name="shout", code="data.text = data.text.upper()\n")


def test_a_script_is_saved_copied_and_deleted(api, saved):
    assert (saved["kind"], saved["warnings"], saved["code"][-1]) == ("migration", [], "\n")
    assert api("PUT", saved["url"], saved) == saved
    copy = api.post(saved["url"] + "copy/", 201)
    assert (copy["name"], copy["code"]) == ("Copy of shout", saved["code"])
    api.delete(saved["url"])
    assert api.column("name", "scripts/", kind="migration") == ["Copy of shout"]


def test_bad_syntax_and_files_are_refused(api, saved):
    assert "Line 2: " in str(api.patch(saved["url"], 400, code="pass\nif"))
    assert "Only a project file" in str(api.post("scripts/", 400, name="x", file="x.py"))


def test_a_script_in_use_keeps_its_kind_and_is_not_deleted(api, pages, saved):
    pages.job(script=Script.objects.get())
    assert "Job 'job' needs it" in str(api.patch(saved["url"], 400, kind="trace"))
    assert "Job 'job' uses" in str(api.delete(saved["url"], 409))


def test_saved_changed_and_new_code_can_be_tried(api, saved):
    on = {"connector": "source", "item": "page"}
    assert api.post(saved["url"] + "try/", **on)["body_after"]["text"] == "<p>HELLO</p>"
    assert api.post(saved["url"] + "try/", code="pass\n1 / 0", **on)["line"] == 2
    assert api.post("scripts/try/", kind="trace", code="trace = 1", **on)["outcome"] == "traced"
    assert "connector" in api.post(saved["url"] + "try/", 400)["errors"]
    assert list(api.rows("scripts/")) == [saved]


def test_only_administrators_write_and_try(saved):
    operator = Api("olga", Role.OPERATOR)
    assert operator.get(saved["url"]) == saved
    for url in ("scripts/", "scripts/try/", saved["url"] + "try/", saved["url"] + "copy/"):
        operator.post(url, 403, name="x", code="pass", connector="source")


def test_the_item_audit_is_filtered_by_script(api, pages, saved):
    pages.run(script=Script.objects.create(name="idle", code="pass"))
    assert api.column("script_name", "audit/items/", script_name="idle") == ["idle", "idle"]
    assert api.column("script_name", "audit/items/", script_id=saved["id"]) == []
