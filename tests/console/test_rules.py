import json
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from audit.roles import Role
from connectors.models import Connector
from jobs.console.rules.drafts import version_of
from jobs.models import Execution, Job, MappingList, ObjectType, RuleSet, Script
from tests.console.conftest import Console, work

PDFS = {"name": "pdfs", "when": "extension = 'pdf'", "attributes": [["title", "name"]]}
REST = {"name": "rest"}


@pytest.fixture
def rules(engine, folders):
    for name in ("a.pdf", "b.pdf", "c.txt"):
        (folders[0] / name).write_text(name)
    engine.compute()
    source = Connector.objects.get(name="source")
    return RuleSet.objects.create(name="tidy", source=source, routes=[PDFS, REST])


def ask(console, page, *pk, name="", version="", **fields):
    """As the editors' scripts do."""
    data = {key: json.dumps(v) if isinstance(v, dict | list) else v for key, v in fields.items()}
    url = f"{reverse(f'admin:jobs_{page}', args=pk)}?{urlencode({'name': name})}"
    return console.client.post(url, data | {"version": version}).json()


def save_route(console, rules, opened, draft):
    return ask(console, "ruleset_route", rules.pk, version=version_of(opened), draft=draft)


def arrange(console, rules, route, action):
    data = {"version": version_of(route), "action": action}
    return console.post("jobs_ruleset_arrange", rules.pk, data=data)


def preview(console, rules, *attributes, **route):
    draft = PDFS | {"attributes": attributes} | route
    return ask(console, "ruleset_preview", rules.pk, name="pdfs", draft=draft, item=["a.pdf"])


def stored(rules):
    rules.refresh_from_db()
    return rules.routes


def test_a_route_that_was_moved_meanwhile_is_saved_where_it_now_stands(console, rules):
    arrange(console, rules, PDFS, "down")
    assert "to" in save_route(console, rules, PDFS, PDFS | {"name": "reports"})
    assert stored(rules) == [REST, PDFS | {"name": "reports"}]


@pytest.mark.parametrize("newer", [[PDFS | {"when": ""}, REST], [REST]])
def test_a_route_that_was_changed_or_deleted_meanwhile_is_not_touched(console, rules, newer):
    RuleSet.objects.update(routes=newer)
    assert save_route(console, rules, PDFS, PDFS | {"name": "mine"})["stale"]
    assert "Someone has changed" in arrange(console, rules, PDFS, "switch")
    query = f"?version={version_of(PDFS)}"
    assert "Someone has changed" in console.post("jobs_ruleset_delete_route", rules.pk, query=query)
    assert stored(rules) == newer


def test_a_change_that_lands_while_a_route_is_checked_is_kept(console, rules, monkeypatch):
    def findings(_):
        RuleSet.objects.update(routes=[PDFS])
        return []

    monkeypatch.setattr("jobs.console.rules.routes.findings", findings)
    assert "Try again" in save_route(console, rules, PDFS, PDFS | {"name": "mine"})["error"]
    assert stored(rules) == [PDFS]


def test_routes_are_switched_copied_and_deleted(console, rules):
    arrange(console, rules, REST, "switch")
    arrange(console, rules, PDFS, "copy")
    console.post("jobs_ruleset_delete_route", rules.pk, query=f"?version={version_of(PDFS)}")
    assert stored(rules) == [PDFS | {"name": "pdfs (2)"}, REST | {"enabled": False}]


def test_only_a_routes_own_errors_refuse_it_and_the_others_are_marked(console, rules):
    RuleSet.objects.update(routes=[PDFS, REST | {"attributes": [["x", "extention"]]}])
    faulty = PDFS | {"attributes": [["title", "ToLowerCaes(name)"]]}
    assert "'ToLowerCase'" in save_route(console, rules, PDFS, faulty)["error"]
    assert "Another route" in save_route(console, rules, PDFS, PDFS | {"name": "rest"})["error"]
    assert "to" in save_route(console, rules, PDFS, PDFS | {"description": "Reports"})
    assert "Error in x" in console.text("jobs_ruleset_change", rules.pk)


def test_a_clause_keeps_its_wording_until_its_rows_change(console, rules):
    typed = PDFS | {"when": "extension in ('pdf', 'txt')"}
    rows = ask(console, "ruleset_clause", rules.pk, draft=typed)["conditions"]
    save_route(console, rules, PDFS, typed | {"conditions": rows})
    assert stored(rules)[0] == typed
    save_route(console, rules, typed, typed | {"conditions": rows[:1]})
    assert stored(rules)[0] == PDFS


def test_the_samples_are_those_that_no_earlier_route_takes(console, rules):
    draft = {"when": "objecttypename = 'file'"}
    reply = ask(console, "ruleset_matches", rules.pk, name="rest", draft=draft, position=0)
    assert reply["text"] == "3 items match. Earlier routes take 2, which leaves 1."
    assert reply["ids"] == ["c.txt"]


def test_a_half_written_rule_leaves_the_others_their_results(console, rules):
    steps = ["ToUpperCase(name)", "Concatenate(step1, '!')"]
    rows = [["a", steps], ["b", "Length("], ["c", ""], ["", "extension"], ["A", {"value": "x"}]]
    reply = preview(console, rules, *rows, when="extension =")
    results = [[step["text"] for step in row["steps"]] for row in reply["rules"]]
    assert results == [["A.PDF", "A.PDF!"], [], [], ["pdf"], ["x"]]
    tones = [[note["tone"] for note in row["notes"]] for row in reply["rules"]]
    assert tones == [[], ["bad"], ["warn"], ["warn"], ["warn"]]


def test_the_preview_validates_the_sample(console, rules):
    wanted = [{"name": "title", "max_length": 3}, {"name": "owner", "required": True}]
    ObjectType.objects.create(name="report", attributes=wanted)
    reply = preview(console, rules, ["title", "name"], type="report")
    assert "This sample fails" in reply["rules"][0]["notes"][0]["text"]
    assert "'owner' is required" in reply["notes"][0]["text"]


def test_the_preview_hides_sensitive_values(console, engine, tmp_path):
    (tmp_path / "staff.csv").write_text("Id,Salary\n1,98765\n")
    staff = engine.connect("source", "table", path=tmp_path / "staff.csv", id="Id")
    Connector.objects.filter(pk=staff.pk).update(sensitive=["Salary"])
    engine.compute()
    rules = RuleSet.objects.create(name="pay", source=staff)
    draft = {"attributes": [["pay", ["Concatenate(Salary, '')", "Trim(step1)"]]]}
    reply = ask(console, "ruleset_preview", rules.pk, draft=draft, item=["1"])
    assert reply["rules"][0]["steps"][0]["text"] == "(hidden)"
    assert "98765" not in json.dumps(reply)


def test_a_viewer_previews_only_the_stored_route_and_saves_nothing(rules):
    viewer = Console("vi", Role.VIEWER)
    reply = preview(viewer, rules, ["title", "ToUpperCase(name)"])
    assert reply["rules"][0]["steps"][0]["text"] == "a.pdf"
    assert "m-saving" not in viewer.text("jobs_ruleset_route", rules.pk, name="pdfs")
    assert "Move up" not in viewer.text("jobs_ruleset_change", rules.pk)


@pytest.mark.parametrize(
    "draft",
    ["", "[", [], {"when": []}, {"conditions": [1]}, {"attributes": 7}, {"attributes": [[1, {}]]}],
)
def test_a_malformed_draft_gets_a_message(console, rules, draft):
    for page in ("add_route", "add_list"):
        assert ask(console, f"ruleset_{page}", rules.pk, draft=draft)["error"]
    for page in ("preview", "matches", "generate", "clause"):
        assert ask(console, f"ruleset_{page}", rules.pk, draft=draft, item=[], position=0)
    assert stored(rules) == [PDFS, REST]


def test_settings_leave_newer_routes_alone_and_yield_to_newer_settings(console, rules):
    version = version_of(["tidy", rules.source_id, "skip", "", "", ""])
    form = {"name": "tidy", "source": rules.source_id, "unmatched": "fail", "version": version}
    arrange(console, rules, PDFS, "down")
    console.post("jobs_ruleset_edit", rules.pk, data=form)
    page = console.post("jobs_ruleset_edit", rules.pk, data=form | {"name": "typed"})
    assert "Someone has changed" in page
    assert 'value="typed"' in page
    assert (stored(rules), rules.name, rules.unmatched) == ([REST, PDFS], "tidy", "fail")


def test_an_exported_rule_set_is_imported_under_another_name(console, rules):
    text = console.text("jobs_ruleset_export", rules.pk).encode()
    pages = [
        console.post("jobs_ruleset_import", data={"file": SimpleUploadedFile("a", text), "name": n})
        for n in ("", "second")
    ]
    assert "exists already" in pages[0]
    assert RuleSet.objects.get(name="second").routes == rules.routes


def test_a_local_list_offers_missing_values_and_stays_while_a_rule_names_it(console, rules):
    draft = {"name": "kinds", "entries": [["txt", "Text"]]}
    assert "to" in ask(console, "ruleset_add_list", rules.pk, draft=draft)
    assert "Another local list" in ask(console, "ruleset_add_list", rules.pk, draft=draft)["error"]
    save_route(console, rules, PDFS, PDFS | {"attributes": [["k", "MapValue(extension, 'kinds')"]]})

    def missing(draft):
        return ask(console, "ruleset_missing", rules.pk, name="kinds", draft=draft)["values"]

    assert missing(draft) == [["pdf", 2]]
    assert missing({"entries": [["PDF", "Report"]]}) == []
    assert ask(console, "ruleset_list", rules.pk, name="kinds", draft=draft, version="old")["stale"]
    assert "Unknown" in console.post("jobs_ruleset_delete_list", rules.pk, query="?name=kinds")
    rules.refresh_from_db()
    assert rules.mapping_lists == {"kinds": {"entries": [["txt", "Text"]]}}


def test_an_uploaded_list_is_read_in_the_encoding_that_the_user_names(console):
    file = SimpleUploadedFile("towns.csv", "1;Łódź\n".encode("cp1250"))
    reply = ask(console, "mappinglist_read", file=file, encoding="cp1250")
    assert reply["entries"] == [["1", "Łódź"]]


def test_what_is_in_use_is_not_deleted(console, rules):
    kinds = MappingList.objects.create(name="kinds")
    save_route(console, rules, PDFS, PDFS | {"attributes": [["k", "MapValue(name, 'kinds')"]]})
    Job.objects.update(rules=rules)
    assert "used by rule sets: tidy" in console.post("jobs_mappinglist_delete", kinds.pk)
    assert "used by jobs: job" in console.post("jobs_ruleset_delete", rules.pk)


def test_a_type_is_read_from_a_connector_and_comes_back_from_its_csv(console, rules):
    described = ask(console, "objecttype_describe", connector=rules.source_id)["types"]
    file = next(kind for kind in described if kind["name"] == "file")
    assert "to" in ask(console, "objecttype_add", draft=file)
    text = console.text("jobs_objecttype_export", ObjectType.objects.get().pk)
    read = ask(console, "objecttype_read", file=SimpleUploadedFile("file.csv", text.encode()))
    assert "attributes from file.csv" in read.pop("note")
    assert read == file


def test_a_job_takes_rules_and_only_scripts_of_the_right_kind(console, rules):
    edit = Script.objects.create(name="edit", code="pass")
    repair = Script.objects.create(name="repair", kind="error_handling", code="pass")
    form = console.get("jobs_job_edit", job := Job.objects.get().pk).context["form"]
    data = {field.name: field.value() for field in form if field.value() not in (None, [])}
    data |= {"type": "migration", "rules": rules.pk, "error_script": repair.pk}
    wrong = console.post("jobs_job_edit", job, data=data | {"script": repair.pk})
    assert 'data-tab="rules"' in wrong
    console.post("jobs_job_edit", job, data=data | {"script": edit.pk})
    assert Job.objects.filter(rules=rules, script=edit, error_script=repair).exists()


@pytest.mark.parametrize(
    ("until", "status"), [("transform", "transformed"), ("validate", "validated")]
)
def test_a_launch_pauses_where_it_was_asked_to(console, engine, rules, folders, until, status):
    console.post("jobs_job_launch", engine.job("refile", rules=rules).pk, data={"until": until})
    work()
    execution = Execution.objects.latest("pk")
    assert (execution.status, folders[1].exists()) == (status, False)
    RuleSet.objects.update(name="renamed")
    assert ">tidy</a>" in console.text("jobs_execution_plan", execution.pk)


def test_an_object_type_that_a_route_names_is_not_deleted(console):
    kind = ObjectType.objects.create(name="report")
    RuleSet.objects.create(name="tidy", routes=[REST | {"categories": ["report"]}])
    assert "is used by rule sets: tidy" in console.post("jobs_objecttype_delete", kind.pk)
    assert ObjectType.objects.exists()
