import time

import pytest

from connectors.adapters.webcenter_sites import writer
from connectors.adapters.webcenter_sites.target import SitesAdapter
from connectors.errors import Stop
from jobs.models import Link, Orphan
from jobs.undo.operations import undo
from tests.connectors.adapters.webcenter.conftest import documents
from tests.doubles.server import json_reply
from tests.doubles.webcenter.content import failure
from tests.jobs.conftest import Crash, by_id


@pytest.mark.parametrize("flow", ["cas", "satellite"])
def test_a_ticket_is_renewed_and_no_message_shows_one(sites, flow):
    def opened(**more):
        return SitesAdapter(SitesAdapter.Settings.read(sites.settings | {"sign_in": flow} | more))

    id = sites.add("Media_C", "Image", "logo")
    with opened() as adapter:
        adapter.check()
        sites.tickets.clear()
        assert adapter.find([id])[id].name == "logo"
        sites.watchers.append(lambda request: sites.tickets.clear())
        sites.tickets.clear()
        assert "The ticket (hidden) is not valid" in str(adapter.find([id])[id])
    sites.watchers.clear()
    for more, message in [
        ({"password": "wrong"}, f"no ticket by {flow}"),
        ({"sites": ["nowhere"]}, "Site nowhere does not exist"),
        ({"types": ["Document"]}, "Did you mean 'Document_"),
    ]:
        with opened(**more) as adapter, pytest.raises(Stop, match=message):
            adapter.check()


def test_each_asset_is_made_once_though_the_index_lags(sync, content, sites, monkeypatch):
    """A reply is lost, a ticket expires before a write, and the process dies after one."""
    for name in "abcd":
        content.check_in(name)
    waited, write, doomed = [], writer.write, ["c"]

    def sleep(seconds):
        waited.append(seconds)
        if sum(waited) > 20:
            waited.clear()
            sites.reindex()

    def dying(assets, draft):
        written = write(assets, draft)
        if draft.key in doomed:
            doomed.clear()
            raise Crash
        return written

    monkeypatch.setattr(time, "sleep", sleep)
    monkeypatch.setattr(writer, "write", dying)
    lagging = {"search_engine": "lucene", "index_lag": 30}
    sites.drop("PUT")
    with pytest.raises(Crash):
        sync(target=lagging)
    sites.fail("PUT", json_reply({"message": "The ticket is not valid."}, 500))
    sites.fail(lambda request: sites.log[-2].startswith("PUT"), 500)
    assert sync(target=lagging).counts == {"imported": 4}
    assert sites.names() == list("abcd")
    assert Link.objects.filter(created=True).count() == 4
    assert sum(line.startswith("PUT") for line in sites.log) == 5


def test_assets_are_adopted_by_their_key(sync, content, sites):
    for name in ("same", "other", "twice", "new"):
        content.check_in(name)
    file = ("report.docx", b"text")
    same = sites.add("Document_C", "Document", "same", title="Title of same", file=file)
    sites.edit(same, contentId="same")
    other = sites.add("Document_C", "Document", "Theirs", contentId="other", title="?", pages=3)
    for key in ("twice", "twice", "NEW"):
        sites.add("Document_C", "Document", "Theirs too", contentId=key, title="?")
    sites.reindex()
    keyed = {"key_field": "contentId"}
    statuses = {"same": "unchanged", "other": "conflict", "twice": "failed", "new": "imported"}
    assert by_id(sync(target=keyed)) == statuses
    assert sites["new"]["values"]["contentId"] == "new"
    assert by_id(sync(target=keyed, conflict="overwrite"), "target_id")["other"] == other
    assert sites["other"]["values"]["pages"] == 3


def test_a_restricted_item_needs_a_rule_or_the_jobs_word(sync, content, sites):
    content.check_in("secret", dSecurityGroup="Secure")
    content.check_in("payroll", dDocAccount="hr")
    execution = sync(documents(acl="Replace(acl, 'group:wcc:Secure', 'everyone:')"))
    assert "any visitor" in by_id(execution, "error")["payroll"]
    assert sites.names() == ["secret"]
    sync(permissions="target")
    assert sites.names() == ["payroll", "secret"]


def test_what_sites_cannot_take_fails_one_item_and_says_why(sync, content, sites):
    content.check_in("large", bytes(2**20 + 1))
    content.check_in("untitled", dDocTitle="")
    content.check_in("n" * 65)
    content.check_in("wordy", xComments="many")
    content.check_in("elsewhere", xKeywords="other")
    content.check_in("parented", xPages=1)
    content.check_in("restricted", dSecurityGroup="Secure")
    rules = documents(
        pages="xComments",
        Publist="If(xKeywords == 'other', xKeywords, 'www')",
        **{"parent:Shelf": "If(xPages == 1, 'Document_P:1')"},
    )
    execution = sync(rules, target={"max_size": 1})
    errors = by_id(execution, "error")
    for name, message in {
        "restricted": "Sites would show it to any visitor",
        "large": "Raise `max_size`",
        "untitled": "It needs a value for title",
        "n" * 65: "name has 65 characters; the most is 64",
        "wordy": "pages takes a whole number",
        "elsewhere": "must name one or more of: www",
        "parented": "Sites did not keep parent:Shelf as given",
    }.items():
        assert message in errors[name]
    assert sites.names() == ["parented"]
    assert not any("GET_FILE&IsJson=1&dID=1&" in line for line in content.log)


def test_a_failed_or_empty_listing_deletes_nothing(sync, content, sites):
    for name in "abcd":
        content.check_in(name)
    sync()
    content.fail("dID\\+%3E%3D\\+%604", json_reply(failure(-32, "The index is damaged.")))
    assert "The index is damaged" in sync().error
    content.index = []
    assert sync().counts == {}
    assert sites.names() == list("abcd")


def test_an_undo_brings_back_all_of_an_asset(engine, sync, content, sites):
    sites.links_blobs = True
    for name in ("updated", "deleted", "referrer"):
        content.check_in(name, xComments="deleted" * (name == "referrer"))
    rules = documents(related="ReferenceTo(xComments)")
    sync(rules)
    for name in ("updated", "deleted"):
        sites.edit(
            sites[name]["id"], pdf=("own.pdf", b"theirs"), SegRating=[{"item": []}], price=1.5
        )

    def held():
        unknown = dict.fromkeys(["id", "fw_uid", "related"])
        return {a["name"]: ([*a["publist"]], a["values"] | unknown) for a in sites.living()}

    before = held()
    content.check_in("updated", b"second")
    content.check_in("created")
    del content.released["deleted"], content.released["referrer"]
    execution = sync(rules, conflict="overwrite")
    assert sites.names() == ["created", "updated"]
    assert sites["updated"]["values"]["pdf"] == ("own.pdf", b"theirs")
    assert engine.then(undo, execution).status == "completed"
    assert held() == before
    assert sites["referrer"]["values"]["related"] == [sites["deleted"]["id"]]


def test_an_orphan_is_kept_by_either_side_and_is_found_again(sync, content, sites):
    content.check_in("a")
    sync()
    id = sites["a"]["id"]
    sites.add("Page", "Home", "home", features=[id])
    content.update("a", xSync="")
    assert sync().counts == {"orphaned": 1}
    sites.guards_references = False
    assert sync(target={"referring_types": ["Page"]}).counts == {"orphaned": 1}
    assert sites.names() == ["a", "home"]

    content.update("a", xSync="1", dDocTitle="Back")
    assert sync().status == "completed"
    sync()
    assert (sites["a"]["id"], sites["a"]["values"]["title"]) == (id, "Back")
    assert not Orphan.objects.exists()


def test_new_rules_move_an_asset_to_other_sites_or_replace_it_by_another_subtype(
    sync, content, sites
):
    content.check_in("a")
    sync(on=(both := ["www", "partners"]))
    sites["a"]["publist"].append("other")
    assert sync(documents(Publist="'partners'"), on=both, conflict="overwrite").actions
    assert sites["a"]["publist"] == ["other", "partners"]
    sites["a"]["publist"].remove("other")
    assert sync(documents("Document_C/Memo"), on=both, conflict="overwrite").status == "completed"
    assert sites["a"]["subtype"] == "Memo"
