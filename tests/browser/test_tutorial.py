"""The last section of docs/tutorial.md."""

import pytest

from tests.tutorial import Reader, blocks, correct_cells, corrections_in, files_in, section

pytestmark = pytest.mark.server


@pytest.fixture
def motion(motion):
    Reader(motion).follow(section("The share and its index") + section("The project"))
    motion("apply", "project.yml")
    return motion


def test_the_share_is_refiled_through_the_workbook(motion, visitor):
    page = visitor.page
    visitor.sign_in()
    visitor.go("Jobs")
    visitor.press("refile")
    visitor.press("Compute only")
    visitor.waits_for("computed")
    visitor.press("Source")
    visitor.sees("Office lease")
    visitor.look("workbench-source")
    visitor.press("Validate")
    visitor.waits_for("validated")

    visitor.press("Exclusions")
    visitor.choose("Attribute", "extension")
    visitor.press("Show its values")
    visitor.field("Choose db").check()
    visitor.press("Exclude chosen")
    visitor.sees("1 item excluded.")
    visitor.look("workbench-exclusions")

    visitor.press("Duplicates")
    visitor.press("Find duplicates")
    visitor.press("Exclude the duplicates")
    visitor.sees("1 item excluded.")
    visitor.look("workbench-duplicates")

    Reader(motion).follow(section("Revise the rules").partition("```sh")[0])
    motion("apply", "project.yml")
    visitor.press("Errors")
    visitor.look("workbench-errors")
    visitor.press("Apply them to the failed items")
    visitor.sees("3 validated")
    visitor.waits_for("validated")

    look_at_an_item(visitor)
    visitor.press("Errors")
    workbook = motion.cwd / "errors.xlsx"
    with page.expect_download() as download:
        visitor.press("Export the workbook")
    download.value.save_as(workbook)
    correct_cells(workbook, corrections_in(section("Correct the rest in a workbook")))
    visitor.field("Corrected workbook").set_input_files(workbook)
    visitor.press("Upload")
    visitor.sees("3 items corrected, 1 left out.")
    visitor.look("workbench-uploaded")

    visitor.press("Execute")
    visitor.waits_for("completed")
    assert files_in(motion.cwd) == blocks(section("Import"), "text")[0].splitlines()
    visitor.press("Processed")
    visitor.look("workbench-processed")
    visitor.field("Choose all on this page").check()
    visitor.press("Reset chosen")
    visitor.sees("Also reset the 6 imported items")
    visitor.look("workbench-reset")


def look_at_an_item(visitor):
    """An edit by hand is made, and then forgotten."""
    visitor.press("Errors")
    visitor.press("scan0019.pdf")
    visitor.sees("'ten years' is not one of")
    visitor.look("workbench-item")
    visitor.press("Edit attributes")
    visitor.look("workbench-edit")
    visitor.fill({"retention": "permanent"})
    visitor.press("Save")
    visitor.sees("Saved retention.")
    visitor.press("Forget the edits")
    visitor.sees("The edits are forgotten.")
    visitor.page.get_by_role("link", name="Execution 1").click()
    visitor.press("Validate")
    visitor.sees("4 failed")
    visitor.waits_for("validated")
