from io import BytesIO

import pytest

from connectors.item import Attachment
from tests.jobs.rulesets import route, rule_set, rules
from tests.jobs.workbooks import Owner, put, validated


@pytest.fixture
def url(engine):
    """Of an execution in which `a` has failed and `b` has arrived."""
    put(engine, "a", tags=["x"])
    put(engine, "b", "good")
    return f"executions/{validated(engine).pk}/"


def item(api, url, id):
    return next(api.rows(f"{url}items/", id=id))


def test_the_steps_run_one_by_one_and_the_result_lists_what_was_dropped(api, engine):
    put(engine, "a")
    job = engine.job(rules=rule_set(route(attributes={"title": "name"})))
    api.post(f"jobs/{job.pk}/launch/", 400, until="transform", plan=True)
    execution = api.finish(api.post(f"jobs/{job.pk}/launch/", 202, until="transform"))
    assert (execution["status"], execution["dropped"]) == ("transformed", ["value"])
    assert execution["notes"] == ["Source attributes that the rules drop: value."]
    resume = f"{execution['url']}resume/"
    assert api.finish(api.post(resume, 202, until="validate"))["counts"] == {"validated": 1}
    assert api.finish(api.post(resume, 202, until="plan"))["actions"] == {"create": 1}
    assert engine.target.items == {}
    assert item(api, execution["url"], "a")["target_attributes"] == {"title": "a"}


def test_attributes_are_edited_and_the_edits_forgotten(api, url):
    failed = item(api, url, "a")
    assert list(failed["faults"]) == ["value"]
    attributes = f"{failed['url']}attributes/"
    assert "Did you mean 'value'" in api.patch(attributes, 409, attributes={"valu": "x"})["detail"]
    api.patch(attributes, 400, attributes={"value": {"$date": "never"}})
    fields = api.patch(attributes, attributes={"value": "good", "tags": ["y", "z"]})
    assert [(f["value"], f["edited"]) for f in fields] == [(["y", "z"], True), ("good", True)]
    assert api.get(failed["url"])["status"] == "transformed"
    api.delete(attributes)
    assert [field["value"] for field in api.get(attributes)] == [["x"], "bad"]


def test_revised_rules_are_applied_only_when_asked_for(api, url):
    rules(value="'fine'")
    assert api.get(url)["rules_revised"]
    assert api.finish(api.post(f"{url}retry/", 202))["counts"] == {"imported": 1, "failed": 1}
    assert api.finish(api.post(f"{url}retry/", 202, revised=True))["counts"] == {"imported": 2}


def test_items_are_excluded_and_included_by_value_or_one_by_one(api, url):
    bad = {"attribute": "value", "values": ["bad"]}
    assert api.post(f"{url}exclude/", **bad) == {"items": 1}
    assert api.get(f"{url}exclusions/") == [{"attribute": "value", "value": "bad"}]
    assert api.get(f"{url}values/", attribute="value")["values"] == [
        {"value": "bad", "items": 1, "percent": 50, "excluded": True},
        {"value": "good", "items": 1, "percent": 50, "excluded": False},
    ]
    assert api.post(f"{url}include/", **bad) == {"items": 1}
    a, b = api.column("pk", f"{url}items/")
    api.post(f"{url}exclude/", 409, items=[a, b])
    assert api.post(f"{url}exclude/", items=[a]) == {"items": 1}
    assert api.get(url)["counts"] == {"imported": 1, "excluded": 1}


def test_duplicates_are_found_and_excluded(api, engine):
    for id, content in {"a": b"same", "b": b"same", "c": b"other"}.items():
        put(engine, id)
        engine.source.items[id].attachments = [Attachment("file", lambda c=content: [c])]
    url = f"executions/{engine.run(until='compute').pk}/"
    assert api.get(f"{url}duplicates/") == {"unread": 3, "next": None, "groups": []}
    assert api.finish(api.post(f"{url}checksum/", 202))["status"] == "computed"
    [group] = api.get(f"{url}duplicates/")["groups"]
    assert [each["id"] for each in group] == ["a", "b"]
    assert api.post(f"{url}exclude-duplicates/") == {"items": 1}


def test_resetting_imported_items_needs_its_own_confirmation(api, url):
    reset = f"{url}reset-items/"
    api.post(reset, 400)
    api.post(reset, 409, items=[item(api, url, "b")["pk"]])
    assert api.post(reset, all=True) == {"items": 1}
    assert api.post(reset, all=True, imported=True) == {"items": 2}


def test_the_workbook_goes_out_and_comes_back(api, url):
    workbook = f"/api/v1/{url}workbook/"
    data = Owner(api.get(workbook)).type("a", "value", "good").saved()
    api.post(workbook, 415, file="text")
    assert api.client.post(workbook, {"file": BytesIO(b"a,b\n1,2")}).status_code == 409
    assert api.client.post(workbook, {"file": BytesIO(data)}).json()["corrected"] == 1
    assert api.finish(api.post(f"{url}resume/", 202))["counts"] == {"imported": 2}
    assert "no failed items" in api.get(workbook, 400)["detail"]


@pytest.mark.parametrize("value", [{"a": 1}, [["a"]], [{}]])
def test_a_structure_is_no_edit(api, url, value):
    attributes = f"{item(api, url, 'a')['url']}attributes/"
    assert "structure" in api.patch(attributes, 409, attributes={"value": value})["detail"]
