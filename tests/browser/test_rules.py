"""A consultant builds a rule set, seeing each result before anything runs."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import add_connector

pytestmark = pytest.mark.server

FILES = ["Annual Report 2023.pdf", "Board Minutes.docx", "Budget.xlsx", "Price List.pdf"]


def test_a_rule_set_is_built_with_a_live_preview_and_then_run(visitor, tmp_path):
    (tmp_path / "share").mkdir()
    for name in FILES:
        (tmp_path / "share" / name).write_text(name)
    visitor.sign_in()
    add_connector(visitor, "Filesystem", "Library", {"Path": str(tmp_path / "library")})
    add_connector(visitor, "Filesystem", "Share", {"Path": str(tmp_path / "share")})
    visitor.press("Scan")
    visitor.sees("completed")
    define_a_type(visitor)
    paste_a_list(visitor)
    start_a_rule_set(visitor)
    choose_the_items(visitor)
    write_the_rules(visitor)
    try_other_kinds_and_cancel(visitor)
    fill_in_what_the_list_lacks(visitor)
    arrange_the_routes(visitor)
    keep_a_local_list(visitor)
    export_and_import(visitor)
    run_it(visitor)
    assert sorted(
        path.relative_to(tmp_path).as_posix() for path in tmp_path.glob("library/*/*")
    ) == [
        "library/Drafts/board minutes.docx",
        "library/Reports/annual report 2023.pdf",
        "library/Reports/price list.pdf",
    ]


def define_a_type(visitor):
    visitor.go("Rules")
    visitor.look("rule-sets-empty")
    visitor.press("Object types")
    visitor.press("New object type")
    csv = {"name": "report.csv", "mimeType": "text/csv", "buffer": b"path;2;0;400;0;1\n"}
    visitor.field("Import a CSV file").set_input_files(csv)
    expect(visitor.field("Name")).to_have_value("report")
    visitor.sees("Read 1 attribute from report.csv.")
    for name in ("title", "extension", "status"):
        visitor.press("Add an attribute")
        expect(visitor.field("Attribute").last).to_be_focused()
        visitor.page.keyboard.type(name)
    visitor.field("title is required").check()
    visitor.fill({"Longest title": "twelve", "Allowed values of status": "Draft\nFinal"})
    visitor.press("Save")
    visitor.sees("A valid integer is required")
    visitor.fill({"Longest title": "20"})
    visitor.choose("Connector", "Share")
    expect(visitor.field("Its type")).to_contain_text("folder")
    visitor.look("object-type-form")
    visitor.press("Save")
    visitor.sees("Saved report.")
    visitor.look("object-type")


def paste_a_list(visitor):
    visitor.go("Rules")
    visitor.press("Mapping lists")
    visitor.press("New mapping list")
    visitor.fill({"Name": "folders"})
    visitor.press("Paste or upload")
    visitor.fill({"Cells from a spreadsheet": "From\tTo\npdf\tReports\n007\tAgents\n"})
    visitor.look("mapping-list-paste")
    visitor.press("Save")
    visitor.sees("The pasted cells are not in the list yet.")
    visitor.press("Take these")
    expect(visitor.field("Value for 007")).to_have_value("Agents")
    visitor.press("Save")
    visitor.sees("Saved folders.")
    visitor.look("mapping-list")


def start_a_rule_set(visitor):
    visitor.go("Rules")
    visitor.press("New rule set")
    visitor.fill({"Name": "Refile the share"})
    visitor.choose("Samples from", "Share")
    visitor.look("rule-set-form")
    visitor.press("Save")
    visitor.press("New route")
    visitor.fill({"Name": "Documents"})
    visitor.look("route-new")


def choose_the_items(visitor):
    for number, extension in enumerate(("pdf", "docx"), 1):
        visitor.press("Add a condition")
        visitor.fill({f"Attribute {number}": "extension", f"Value {number}": extension})
    visitor.sees("0 items match.")
    visitor.choose("Join 2", "or")
    visitor.sees("3 items match.")
    visitor.look("route-conditions")
    visitor.press("Type the clause")
    expect(visitor.field("Clause")).to_have_value("extension = 'pdf' OR extension = 'docx'")
    visitor.fill({"Clause": "extention IN ('pdf', 'docx')"})
    visitor.sees("Did you mean 'extension'?")
    visitor.fill({"Clause": "extension IN ('pdf', 'docx')"})
    visitor.sees("3 items match.")


def rule(visitor, attribute):
    return visitor.page.get_by_role("group", name=attribute, exact=True)


def write_the_rules(visitor):
    visitor.choose("Target type", "A fixed type")
    visitor.fill({"Type name": "report", "Find a sample": "annual"})
    visitor.press("path (required)")
    expect(visitor.field("Rule for path")).to_be_focused()
    visitor.page.keyboard.type("MapValue(extension, 'foldres'")
    expect(visitor.page.locator("#help code").first).to_contain_text("MapValue(")
    visitor.page.keyboard.type(")\nConcatenate('/', step1, '/', ToLowerCase(name))")
    expect(rule(visitor, "path")).to_contain_text("Did you mean 'folders'?")
    visitor.press("Save")
    expect(visitor.page.get_by_role("alert")).to_contain_text("foldres")
    visitor.look("route-refused")
    typed = visitor.field("Rule for path").input_value()
    visitor.fill({"Rule for path": typed.replace("foldres", "folders")})
    results = rule(visitor, "path").locator("dd")
    expect(results).to_have_text(["Reports", "/Reports/annual report 2023.pdf"])

    visitor.press("title (required)")
    rule(visitor, "title").get_by_label("Kind of rule").select_option("Attribute")
    visitor.choose("Attribute for title", "name")
    expect(rule(visitor, "title")).to_contain_text("This sample fails")
    rule(visitor, "title").get_by_label("Kind of rule").select_option("Steps")
    visitor.field("Rule for title").select_text()
    visitor.fill({"Search the functions": "substring"})
    visitor.choose("Functions", "Substring")
    visitor.press("Insert Substring")
    visitor.page.keyboard.type(", 1, 13")
    expect(rule(visitor, "title").locator("dd")).to_have_text(["Annual Report"])

    visitor.press("status")
    rule(visitor, "status").get_by_label("Kind of rule").select_option("Literal")
    visitor.fill({"Text for status": "Final"})
    visitor.press("Auto-associate")
    expect(rule(visitor, "extension").locator("dd")).to_have_text(["pdf"])

    with visitor.page.expect_response("**/preview/*") as reply:
        visitor.fill({"Find a sample": ".pdf"})
    visitor.sees("1 of 2")
    first = reply.value.json()["rules"][0]["steps"][1]["text"]
    expect(results.last).to_have_text(first)
    expect(visitor.page.get_by_role("alert")).to_be_hidden()
    visitor.field("Next sample").click()
    expect(results.last).not_to_have_text(first)
    visitor.look("route")
    visitor.press("Save")
    visitor.sees("Saved Documents.")


def try_other_kinds_and_cancel(visitor):
    visitor.press("Documents")
    expect(visitor.field("Value 2")).to_have_value("docx")
    expect(visitor.field("Text for status")).to_have_value("Final")
    visitor.choose("Target type", "From a rule")
    visitor.fill({"Rule for the type": "ToUpperCase(extension)", "Find a sample": "minutes"})
    visitor.sees(re.compile("^DOCX$"))
    rule(visitor, "status").get_by_label("Kind of rule").select_option("Reference")
    visitor.choose("Reference for status", "parent")
    rule(visitor, "title").get_by_label("Kind of rule").select_option("Rendition")
    offered = visitor.page.locator("#renditions option")
    expect(offered).to_have_count(1)
    visitor.fill({"Rendition for title": offered.get_attribute("value")})
    expect(rule(visitor, "title").locator("dd")).to_contain_text("rendition")
    visitor.look("route-kinds")
    rule(visitor, "status").get_by_label("Kind of rule").select_option("Steps")
    expect(visitor.field("Rule for status")).to_have_value("Reference('parent')")
    asked = []
    visitor.page.once("dialog", lambda dialog: (asked.append(dialog.type), dialog.accept()))
    visitor.press("Cancel")
    visitor.sees("Jobs that use it")
    assert asked == ["beforeunload"]


def fill_in_what_the_list_lacks(visitor):
    visitor.go("Rules")
    visitor.press("Mapping lists")
    visitor.look("mapping-lists")
    visitor.press("folders")
    visitor.press("Values without an entry")
    visitor.fill({"Value for docx": "Drafts"})
    visitor.look("mapping-list-missing")
    visitor.press("Save")
    visitor.sees("Saved folders.")


def arrange_the_routes(visitor):
    visitor.go("Rules")
    visitor.press("Refile the share")
    visitor.press("New route")
    visitor.fill({"Name": "The rest"})
    visitor.sees("Earlier routes take 3")
    visitor.press("One-to-one rules")
    expect(visitor.field("Attribute for extension")).to_have_value("extension")
    visitor.press("Save")
    visitor.field("Move up: The rest").press("Enter")
    visitor.sees("It can never match")
    visitor.look("rule-set")
    visitor.field("Switch off: The rest").press("Enter")
    expect(visitor.field("Switch on: The rest")).to_be_focused()


def keep_a_local_list(visitor):
    visitor.press("Local mapping lists")
    visitor.press("New local list")
    visitor.fill({"Name": "folders"})
    visitor.press("Add an entry")
    visitor.fill({"Key": "xlsx", "Value for xlsx": "Sheets"})
    visitor.press("Save")
    visitor.sees("hides the global list")
    visitor.look("local-lists")
    visitor.press("folders")
    visitor.look("local-list")
    visitor.press("Delete")
    visitor.press("Delete the list")
    visitor.sees("Deleted folders.")


def export_and_import(visitor):
    with visitor.page.expect_download() as download:
        visitor.press("Export")
    visitor.go("Rules")
    visitor.look("rule-sets")
    visitor.press("Import")
    visitor.field("File").set_input_files(download.value.path())
    expect(visitor.field("Name")).to_be_empty()
    visitor.fill({"Name": "Second try"})
    visitor.look("rule-set-import")
    visitor.press("Import")
    visitor.sees("Imported Second try.")


def run_it(visitor):
    visitor.go("Jobs")
    visitor.press("New job")
    visitor.fill({"Name": "Refile"})
    visitor.choose("Source", "Share")
    visitor.choose("Target", "Library")
    visitor.press("Rules")
    visitor.choose("Rule set", "Refile the share")
    visitor.look("job-form-rules")
    visitor.press("Save")
    visitor.press("Try the rules")
    visitor.look("job-with-rules")
    visitor.press("Pause after validating")
    visitor.waits_for("validated")
    visitor.go("Jobs")
    visitor.press("Refile")
    visitor.press("Compute and execute")
    visitor.waits_for("completed")


def test_a_big_list_is_edited_and_a_save_over_a_newer_one_loses_neither(visitor):
    visitor.sign_in()
    visitor.go("Rules")
    visitor.press("Mapping lists")
    visitor.press("New mapping list")
    visitor.fill({"Name": "codes"})
    visitor.press("Paste or upload")
    rows = "".join(f"{number:05};Office {number}\r\n" for number in range(20_000))
    file = {"name": "codes.csv", "mimeType": "text/csv", "buffer": rows.encode("utf-16")}
    visitor.field("Or a CSV or XLSX file").set_input_files(file)
    visitor.sees("1 to 50 of 20,000")
    visitor.press("Save")
    visitor.sees("Saved codes.")
    visitor.look("mapping-list-big")

    newer = "ask(location.href, {draft: {...PAGE_STATE().list, exact: false}, version})"
    assert "to" in visitor.page.evaluate(f"(version = PAGE_STATE().version, {newer})")
    visitor.fill({"Search the entries": "19999", "Value for 19999": "Lisbon"})
    visitor.press("Save")
    visitor.sees("Someone has changed or deleted this list")
    visitor.fill({"Name": "my codes"})
    visitor.press("Save as a new list")
    visitor.sees("Saved my codes.")
    visitor.fill({"Search the entries": "lisbon"})
    visitor.sees("1 to 1 of 1")
    expect(visitor.field("Key")).to_have_value("19999")
    visitor.go("Rules")
    visitor.press("Mapping lists")
    visitor.sees("Contains, any case")


def test_saving_a_type_keeps_the_allowed_values_that_were_not_touched(visitor):
    text = "name\ttype\tallowed\n" + "".join(f'{n}\t2\t[" a", "b\\nc"]\n' for n in ("kept", "more"))
    visitor.sign_in()
    visitor.go("Rules")
    visitor.press("Object types")
    visitor.press("New object type")
    file = {"name": "odd.tsv", "mimeType": "text/csv", "buffer": text.encode()}
    visitor.field("Import a CSV file").set_input_files(file)
    visitor.fill({"Allowed values of more": " a\nb\nc\n d "})
    visitor.press("Save")
    visitor.sees("Saved odd.")
    reply = visitor.page.request.get(f"{visitor.url.rstrip('/')}/api/v1/object-types/?name=odd")
    saved = reply.json()["results"][0]["attributes"]
    assert saved["kept"]["allowed"] == [" a", "b\nc"]
    assert saved["more"]["allowed"] == [" a", "b\nc", "d"]
