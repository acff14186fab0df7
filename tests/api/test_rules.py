import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.jobs.authoring.conftest import apply, sources  # noqa: F401 (fixtures)

ROUTES = [
    {"name": "pdf", "when": "extension = 'pdf'", "attributes": {"z": "MapValue(name, 'm')"}},
    {"name": "rest", "type": "report"},
]


def upload(api, path, content, status=200, **fields):
    file = SimpleUploadedFile("upload.csv", content)
    response = api.client.post(f"/api/v1/{path}/import/", {"file": file, **fields})
    assert response.status_code == status, response.content
    return response.json()


@pytest.fixture
def rules(api, sources):  # noqa: F811
    api.post("mapping-lists/", 201, name="m", entries={"a.pdf": "A"})
    return api.post("rule-sets/", 201, name="r", source="share", routes=ROUTES)


def test_a_rule_set_comes_back_as_it_was_given_with_its_warnings(api, rules):
    assert rules["routes"] == ROUTES
    assert rules["warnings"][0].startswith("Route 'rest', type: No object type 'report'")
    assert api("PUT", rules["url"], rules) == rules
    assert api.get(rules["url"] + "check/")[0]["route"] == 1


def test_an_error_names_its_place(api, rules):
    fault = api.patch(rules["url"], 400, routes=[{"attributes": {"a": "nope"}}])
    assert "nope" in fault["errors"]["routes"]["0"]["attributes"]["a"][0]
    job = {"name": "j", "source": "shop", "target": "library", "rules": "r"}
    assert api.post("jobs/", 400, **job)["detail"].startswith("rules: Route 'pdf', when: ")


def test_a_list_in_use_keeps_its_name(api, rules):
    [url] = api.column("url", "mapping-lists/")
    assert "used by rule sets: r" in api.patch(url, 400, name="n")["detail"]
    api.delete(url, 409)
    assert api.get(url + "missing/") == [{"value": "b.pdf", "count": 1}]


@pytest.mark.parametrize("path", ["mapping-lists/", "object-types/"])
def test_no_file_of_the_server_can_be_named(api, path, tmp_path):
    (tmp_path / "a.csv").write_text("a,2")
    fault = api.post(path, 400, name="a", file=str(tmp_path / "a.csv"))
    assert "Only a project file" in fault["detail"]


def test_routes_are_tried_extended_moved_and_switched(api, rules):
    url = rules["url"]
    [sample] = api.post(url + "try/", route="pdf", count=1, items=["a.pdf"])
    assert sample["attributes"]["z"]["value"] == "A"
    api.post(url + "generate/", route="rest")
    api.post("object-types/", 201, name="report", attributes={"Creator": "text"})
    api.post(url + "associate/", route="rest")
    api.post(url + "move/", route="rest", direction="up")
    first, second = api.post(url + "switch/", route="pdf", enabled=False)["routes"]
    assert list(first["attributes"]) == ["extension", "size", "Creator"]
    assert second["enabled"] is False


def test_files_go_up_and_come_down(api, rules):
    loaded = upload(api, "mapping-lists", b"key;value\nb.pdf;B", name="m", add=True)
    assert "is the header" in loaded["detail"]
    assert api.get(loaded["url"])["entries"] == {"a.pdf": "A", "b.pdf": "B"}
    url = upload(api, "object-types", b"a,1,0,0,0,1", name="report")["url"]
    assert api.get(url + "export/").decode("utf-8-sig") == "a,1,0,0,0,1\r\n"
    assert "row 1" in upload(api, "object-types", b"a,9", 400, name="report")["detail"]
    exported = api.get(rules["url"] + "export/")
    assert upload(api, "rule-sets", exported, 201, name="again")["routes"] == ROUTES
    assert api.post(rules["url"] + "copy/", 201)["name"] == "Copy of r"
    read = api.post("object-types/read/", connector="shop", names=["Office"])
    assert read == {"types": {"Office": "created"}}


def test_a_clause_is_built_and_read_back(api):
    rows = [{"join": "and", "attribute": "name", "operator": "ends_with", "value": ".pdf"}]
    both = {"clause": "name LIKE '%.pdf'", "rows": rows}
    assert api.post("rule-sets/clause/", rows=rows) == both
    assert api.post("rule-sets/clause/", clause=both["clause"]) == both


def test_the_function_reference_can_be_read(api):
    assert api.get("functions/mapvalue/") in api.get("functions/")


def test_an_object_type_that_a_route_names_cannot_be_deleted_or_renamed(api, rules):
    used, unused = (api.post("object-types/", 201, name=name) for name in ("report", "other"))
    assert "is used by rule sets: r." in api.delete(used["url"], 409)["detail"]
    api.patch(used["url"], 400, name="renamed")
    api.delete(unused["url"])
