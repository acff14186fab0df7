"""A sync from its form to its proof, with a hold and an undo on the way."""

import pytest
from playwright.sync_api import expect

from tests.browser.test_walk import add_connector
from tests.trees import make_tree

pytestmark = pytest.mark.server


def test_a_scheduled_sync_is_planned_held_confirmed_undone_compared_and_proved(visitor, tmp_path):
    share, library = tmp_path / "share", tmp_path / "library"
    make_tree(share, {f"news/{n:02}.txt": f"Story {n}" for n in range(12)} | {"about.txt": "Us"})
    visitor.sign_in()
    add_connector(visitor, "File", "share", {"Path": str(share)})
    add_connector(visitor, "File", "library", {"Path": str(library)})
    make_the_sync(visitor)

    visitor.press("Plan")
    visitor.waits_for("planned")
    visitor.press("14 Creates")
    visitor.sees("news/00.txt")
    visitor.look("plan")
    visitor.press("Execute")
    visitor.waits_for("completed")

    for story in list(share.glob("news/*")):
        story.unlink()
    confirm_the_deletes(visitor)
    assert list(library.glob("news/*")) == []
    visitor.press("Undo")
    visitor.sees("It restores 12 items")
    visitor.look("undo-confirm")
    visitor.press("Undo")
    visitor.waits_for("completed")
    visitor.look("undo")
    assert len(list(library.glob("news/*"))) == 12

    (library / "about.txt").write_text("Them")
    compare(visitor)
    prove(visitor)
    look_around(visitor)


def new_job(visitor, name, type):
    visitor.go("Jobs")
    visitor.press("New job")
    visitor.fill({"Name": name})
    for label, option in {"Type": type, "Source": "share", "Target": "library"}.items():
        visitor.choose(label, option)


def open_job(visitor, name):
    visitor.go("Jobs")
    visitor.press(name)


def make_the_sync(visitor):
    new_job(visitor, "nightly", "Sync")
    expect(visitor.field("Mirror")).to_be_visible()
    expect(visitor.field("Attachments")).to_have_count(0)
    visitor.look("sync-form")
    visitor.press("Schedule")
    # On leap days, so that it does not fire during the test.
    visitor.fill({"When": "30 2 29 2 *", "Time zone": "Asia/Tokyo"})
    expect(visitor.page.locator("#preview li")).to_contain_text(["02:30 JST"] * 5)
    visitor.look("sync-form-schedule")
    visitor.press("Save")
    visitor.sees("Saved nightly.")


def confirm_the_deletes(visitor):
    open_job(visitor, "nightly")
    visitor.press("Sync now")
    visitor.waits_for("held")
    visitor.look("held")
    visitor.press("Review the deletes")
    visitor.sees("news/11.txt")
    visitor.look("held-confirm")
    visitor.press("Delete 12 items and go on")
    visitor.waits_for("completed")


def compare(visitor):
    new_job(visitor, "check", "Comparison")
    expect(visitor.field("Mirror")).to_have_count(0)
    visitor.field("Attachments").check()
    visitor.press("Save")
    visitor.press("Compare")
    visitor.waits_for("completed with errors")
    visitor.press("Differences")
    expect(visitor.page.locator(".m-ours")).to_contain_text("2 bytes")
    expect(visitor.page.locator(".m-theirs")).to_contain_text("4 bytes")
    visitor.look("differences")


def prove(visitor):
    open_job(visitor, "nightly")
    visitor.look("sync")
    visitor.press("Prove")
    visitor.waits_for("completed with errors")
    visitor.sees("Not reconciled: 13 exceptions")
    visitor.look("proof")
    with visitor.page.expect_download() as download:
        visitor.press("Download the report")
    assert "about.txt" in download.value.path().read_text()


def look_around(visitor):
    for section, text in (("Syncs", "share → library"), ("Schedules", "was undone")):
        visitor.go(section)
        visitor.sees(text)
        visitor.look(section.lower())
    visitor.press("nightly")
    for tab in ("Batches", "Tokens", "Orphans", "Filled target"):
        visitor.press(tab)
        visitor.look(f"sync-{tab.split()[0].lower()}")
