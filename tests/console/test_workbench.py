from io import BytesIO

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from lxml import html

from audit.roles import Role
from jobs.models import JobItem
from jobs.workbench import corrections
from tests.console.conftest import Console, work
from tests.jobs.conftest import by_id
from tests.jobs.rulesets import rules
from tests.jobs.workbooks import Owner, put, validated


@pytest.fixture
def failed(engine):
    put(engine, "a", tags=["x", "y"], text="\none\r\ntwo ", odd="a\0\udce9", count=1)
    put(engine, "b", "good")
    return validated(engine)


def cells(page, path):
    return [" ".join(" ".join(e.itertext()).split()) for e in html.fromstring(page).xpath(path)]


def form_on(page):
    """The edit form as a browser would send it, and its inputs' names by label."""
    [form] = html.fromstring(page).xpath("//form[.//*[starts-with(@name, 'was-')]]")
    data = dict(form.form_values())
    for area in form.xpath(".//textarea"):
        data[area.name] = area.value.removeprefix("\n").replace("\r\n", "\n").replace("\n", "\r\n")
    return data, {label.text: label.get("for") for label in form.xpath(".//label")}


def test_each_view_has_its_items_with_attributes_as_columns(console, failed):
    source, processed, errors = (
        console.text(f"jobs_execution_{view}", failed.pk)
        for view in ("source", "processed", "errors")
    )
    assert [cells(page, "//tbody//a") for page in (source, processed, errors)] == [
        ["a", "b"],
        ["b"],
        ["a"],
    ]
    assert cells(errors, "//thead//th")[4:6] == ["value", "tags"]
    assert cells(errors, "//td[@class='m-faulty']") == ["bad"]
    assert cells(errors, "//div[@class='m-problem']") == [
        "value : 'bad' is not one of: good, fine."
    ]


def test_a_view_pages_and_searches_with_as_many_queries_as_a_small_one(console, engine):
    for number in range(52):
        put(engine, f"item{number:02}")
    pk, queries = validated(engine).pk, set()
    after = JobItem.objects.get(execution=pk, source_id="item49").pk
    for page, last in ((1, "item49"), (f"2&after={after}", "item51")):
        console.text("jobs_execution_errors", pk)
        with CaptureQueriesContext(connection) as captured:
            text = console.client.get(
                f"/admin/jobs/execution/{pk}/errors/?q=&status=&page={page}"
            ).text
        assert cells(text, "//tbody//a")[-1] == last
        queries.add(len(captured))
    assert len(queries) == 1
    assert "1 to 2 of 2" in console.text("jobs_execution_errors", pk, q="item5")


def test_only_the_fields_that_were_typed_over_become_edits(console, failed):
    item = failed.items.get(source_id="a")
    data, names = form_on(console.text("jobs_jobitem_edit_attributes", item.pk))
    corrections.edit_attributes(failed, {item.pk: {"count": 2}})
    data |= {names["value"]: "good", names["tags"]: "x\r\nz\r\n"}
    page = console.post("jobs_jobitem_edit_attributes", item.pk, data=data)
    assert corrections.edited_attributes(item) == {"count": 2, "value": "good", "tags": ["x", "z"]}
    assert (page.count("set by hand"), by_id(failed)["a"]) == (3, "transformed")
    assert "set by hand" not in console.post("jobs_jobitem_forget_edits", item.pk)


def test_the_buttons_offer_the_steps_that_are_left(console, engine):
    put(engine, "a", "good")
    pk, offered = validated(engine, until="compute").pk, []
    for until in ("transform", "validate", ""):
        buttons = cells(console.text("jobs_execution_change", pk), "//form/button")
        offered.append([b for b in buttons if b in ("Transform", "Validate", "Execute")])
        assert engine.target.items == {}
        console.post("jobs_execution_resume", pk, data={"until": until})
        work()
    assert offered == [["Transform", "Validate", "Execute"], ["Validate", "Execute"], ["Execute"]]
    assert engine.target.values() == {"a": "good"}


def test_revised_rules_are_offered_for_the_failed_items(console, engine, failed):
    assert "Apply them" not in console.text("jobs_execution_errors", failed.pk)
    rules(value="'fine'")
    assert "Apply them" in console.text("jobs_execution_errors", failed.pk)
    console.post("jobs_execution_retry", failed.pk, data={"revised": "yes"})
    work()
    assert engine.target.values() == {"a": "fine", "b": "good"}


@pytest.mark.parametrize("value", ["one\ntwo", "a\0\udce9", None])
def test_any_value_is_excluded_and_included_again(console, engine, value):
    put(engine, "a", value)
    execution = engine.run(until="compute")
    page = html.fromstring(console.text("jobs_execution_values", execution.pk, attribute="value"))
    data = {"attribute": "value", "value": page.xpath("//input[@name='value']/@value")}
    assert "1 item excluded" in console.post(
        "jobs_execution_exclude_values", execution.pk, data=data
    )
    assert "1 item included" in console.post(
        "jobs_execution_include_values", execution.pk, data=data
    )


def test_imported_items_are_reset_only_with_their_own_tick(console, failed):
    def reset(**data):
        return console.post("jobs_execution_reset_items", failed.pk, data={"all": ""} | data)

    assert "Also reset the 1 imported item" in reset()
    assert by_id(failed) == {"a": "failed", "b": "imported"}
    reset(confirmed="")
    assert by_id(failed) == {"a": "computed", "b": "imported"}
    reset(confirmed="", imported="on")
    assert by_id(failed) == {"a": "computed", "b": "computed"}


def test_an_action_on_chosen_items_leads_back_only_within_the_console(console, failed):
    data = {"item": failed.items.first().pk, "back": "//elsewhere.invalid/"}
    response = console.client.post(f"/admin/jobs/execution/{failed.pk}/items/exclude/", data)
    assert response.url == f"/admin/jobs/execution/{failed.pk}/change/"
    assert by_id(failed)["a"] == "excluded"
    assert "Choose some items" in console.post("jobs_execution_exclude_items", failed.pk)


def test_an_upload_says_what_it_did_and_what_comes_next(console, failed):
    def upload(data):
        return console.post("jobs_execution_upload", failed.pk, data={"workbook": BytesIO(data)})

    owner = Owner(console.get("jobs_execution_errors", failed.pk, workbook=1).getvalue())
    assert "has no column" in upload(b"a,b\n1,2")
    page = upload(owner.type("a", "value", "good").saved())
    assert ("1 item corrected." in page, "Execute validates" in page) == (True, True)


def test_a_viewer_is_offered_no_change(db, failed):
    page = Console("vic", Role.VIEWER).text("jobs_execution_errors", failed.pk)
    assert [word for word in ("Upload", "Reset", "Export the workbook") if word in page] == [
        "Export the workbook"
    ]
