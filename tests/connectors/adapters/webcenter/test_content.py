from datetime import UTC, datetime
from decimal import Decimal

import pytest

from connectors.adapters.webcenter_content.source import ContentAdapter
from connectors.errors import ItemError, Refused, Stop
from connectors.item import Unseen
from tests.doubles.server import Response, json_reply
from tests.doubles.webcenter.content import RELEASED, failure


@pytest.fixture
def opened(content):
    adapters = []

    def opened(**settings):
        adapters.append(ContentAdapter(ContentAdapter.Settings.read(content.settings | settings)))
        return adapters[-1]

    yield opened
    for adapter in adapters:
        adapter.close()


def scanned(adapter):
    return {item.id: item for item in adapter.scan()}


def test_metadata_is_typed_and_renditions_are_attachments(content, opened):
    files = {"Web": b"pdf", "Preview": b"png", "Large": b"unasked"}
    content.check_in("A", b"word", renditions=files, xPages=7, xPrice="1.50", xReviewed=RELEASED)
    content.check_in("B", renditions={})
    adapter = opened(renditions=["primary", "Web", "preview"])
    a, b = adapter.read(list(adapter.scan()))
    names = ("xPages", "xPrice", "xReviewed", "xComments", "title", "preview_file_name")
    expected = [7, Decimal("1.50"), RELEASED, None, "Title of A", "report-preview.png"]
    assert [a.attributes[name] for name in names] == expected
    held = {each.name: b"".join(each.chunks()) for each in a.attachments}
    assert held == {"content": b"word", "web": b"pdf", "preview": b"png"}
    assert (a.path, b.attributes["renditions"]) == ("/A.docx", ["content"])

    del content.released["A"].files["Preview"]
    assert scanned(adapter)["A"].stamp != a.stamp
    with pytest.raises(ItemError, match="rendition Preview with -16: Unable to download"):
        list(a.attachments[2].chunks())


@pytest.mark.pitfall("Paging over moving data")
def test_paging_loses_nothing_while_content_changes(content, opened):
    for name in "abcdefgh":
        content.check_in(name)
    listing = opened().scan()
    seen = [next(listing).id for _ in range(3)]
    del content.released["a"], content.released["b"]
    content.check_in("c")
    content.check_in("e")
    assert sorted(seen + [item.id for item in listing]) == list("abcdefgh")


def test_the_flag_expiry_and_query_choose_the_items(content, opened):
    content.check_in("flagged")
    content.check_in("image", dDocType="Image")
    content.check_in("unflagged", xSync="FALSE")
    content.check_in("expired", dOutDate=datetime(2019, 1, 1, tzinfo=UTC))
    content.check_in("distant", dOutDate=(distant := datetime(2099, 1, 1, tzinfo=UTC)))
    content.freeze_index()
    content.check_in("flagged", b"newer than the index")
    items = scanned(opened(sync_field="xSync", query="dDocType <matches> `Document`"))
    assert items.keys() == {"flagged", "distant"}
    assert items["distant"].attributes["dOutDate"] == distant
    assert items["flagged"].attributes["dRevLabel"] == "2"
    assert scanned(opened(sync_field="xSync", sync_values=["false"])).keys() == {"unflagged"}


def test_times_follow_the_format_and_zone(content, opened):
    content.check_in("a")
    content.spell = lambda value: "18.08.2009 23:14" if value == RELEASED else str(value)
    with pytest.raises(Stop, match=r"'18.08.2009 23:14', does not fit the `date_format`"):
        opened().check()
    german = opened(date_format="%d.%m.%Y %H:%M", timezone="Europe/Berlin")
    assert scanned(german)["a"].modified == RELEASED
    content.spell = lambda value: (
        "{ts '2009-08-18 16:14:00.000'}" if value == RELEASED else str(value)
    )
    assert scanned(opened())["a"].modified == RELEASED


def test_only_a_named_group_without_account_or_list_is_public(content, opened):
    content.check_in("open")
    content.check_in("account", dDocAccount="hr/pay")
    content.check_in("secure", dSecurityGroup="Secure")
    content.check_in("listed", xClbraUserList="&ann(RW)")
    items = scanned(opened(public_groups=["Public"]))
    assert {id: item.attributes["acl"] for id, item in items.items()} == {
        "open": ["allow:everyone::read"],
        "account": ["allow:group:wcc:Public+hr/pay:read"],
        "secure": ["allow:group:wcc:Secure:read"],
        "listed": None,
    }
    assert scanned(opened())["open"].attributes["acl"] == ["allow:group:wcc:Public:read"]


def test_an_item_has_gone_only_if_search_and_database_agree(content, opened):
    content.check_in("a")
    content.fail("DOC_INFO", json_reply(failure(-1, "The database is down.")), times=2)
    adapter = opened()
    assert [type(each) for each in (*adapter.scan(), *adapter.rescan(["A"]))] == [Unseen] * 2
    content.fail("DOC_INFO", json_reply(failure(-20, "No access."), 403))
    assert [type(each) for each in opened().rescan(["a", "gone"])] == [Unseen]


def test_faulty_settings_and_replies_are_named(content, opened):
    content.check_in("a")
    for settings, message in [
        ({"password": "wrong"}, "credentials"),
        ({"sync_field": "xSynk"}, "Did you mean 'xSync'"),
        ({"query": "nonsense"}, "Unable to parse the query"),
        ({"renditions": ["media:flash8"]}, "no alternate, video or conversion"),
        ({"date_format": "M/d/yy"}, "Expected a pattern"),
    ]:
        with pytest.raises(Refused, match=message):
            opened(**settings).check()
    rows = {"fields": [{"name": "dID"}], "rows": [["2"], ["1"]]}
    for reply, message in [
        (Response("<html>Sign in</html>"), "sign-in page"),
        (json_reply({"LocalData": {"dUser": "anonymous"}, "ResultSets": {}}), "guest"),
        (json_reply({"LocalData": {}, "ResultSets": {"SearchResults": rows}}), "order of dID"),
    ]:
        content.fail("SEARCH", reply)
        with pytest.raises(Stop, match=message):
            scanned(opened())
