"""Answers that take every item, where the items count as many."""

import pytest
from lxml import html

from audit.roles import Role
from connectors.item import Attachment
from connectors.models import Navigator
from jobs import operations
from tests.console.conftest import Console
from tests.jobs.workbooks import put


@pytest.fixture
def execution(engine, folders, monkeypatch):
    """Of six files, which are many. A sample has two."""
    monkeypatch.setattr("audit.sampling.READ_AT_ONCE", 5)
    monkeypatch.setattr("audit.sampling.SAMPLE", 2)
    for name in "abcdef":
        (folders[0] / f"{name}.txt").write_text(name)
    return engine.run()


@pytest.fixture
def console(db):
    return Console("bea", Role.ADMINISTRATOR)


def following(page):
    """The address that the page fetches once it has loaded."""
    [address] = html.fromstring(page).xpath("//*[@hx-trigger='load']/@hx-get")
    return address


def test_a_sample_gives_no_counts_and_says_so(api, execution):
    url, txt = f"executions/{execution.pk}/values/", {"value": "txt", "excluded": False}
    assert api.get(url, attribute="extension") == {
        "sample": 2,
        "values": [txt | {"items": None, "percent": 100}],
    }
    assert api.get(url, attribute="extension", all=True) == {
        "sample": None,
        "values": [txt | {"items": 6, "percent": 100}],
    }
    url = f"connectors/{execution.source_id}/catalog/"
    sampled, whole = api.get(url), api.get(url, all=True)
    assert (sampled["sample"], whole["sample"]) == (2, None)
    assert sampled["types"] == [{"label": "file", "items": None, "bytes": None, "percent": 100}]
    assert whole["types"] == [{"label": "file", "items": 6, "bytes": 6, "percent": 100}]


def test_the_console_labels_a_sample_and_searches_all_items(console, execution):
    def values(**query):
        return console.text("jobs_execution_values", execution.pk, attribute="name", **query)

    assert "2 of its 6 items" in values()
    for page in values(all=1), values(q=".txt"):
        assert "picked at random" not in page
        assert all(f"{name}.txt" in page for name in "abcdef")
    summary = console.get("connectors_connector_catalog", execution.source_id, summary=1)
    assert "2 items picked at random" in summary.text
    whole = console.client.get(summary.request["PATH_INFO"] + following(summary.text))
    assert "<strong>6</strong> items" in whole.text


@pytest.mark.parametrize(("roots", "names"), [("", "abcdef"), ("name > 'e'", "ef")])
def test_each_root_comes_once(api, console, execution, roots, names):
    navigator = Navigator.objects.create(name="all", roots=roots, references=["child"])
    expected = [f"{name}.txt" for name in names]
    nodes = api.rows(f"navigators/{navigator.pk}/tree/", connector=execution.source.name)
    assert sorted(node["item"]["name"] for node in nodes) == expected
    top = console.text(
        "connectors_navigator_tree", navigator=navigator.pk, source=execution.source_id
    )
    both = html.fromstring(top + console.client.get(following(top)).text)
    assert sorted(both.xpath("//button[@class='m-node-name']/text()")) == expected


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("jobs_execution_undo", "It deletes 6 items"),
        ("jobs_job_reset", "6 links are kept"),
        ("jobs_job_forget", "6 links are forgotten"),
    ],
)
def test_nothing_is_confirmed_before_its_consequences(console, execution, name, answer):
    first = console.get(name, execution.job_id if "job_" in name else execution.pk)
    assert 'name="confirmed"' not in first.text
    whole = console.client.get(first.request["PATH_INFO"] + following(first.text)).text
    assert answer in whole
    assert 'name="confirmed"' in whole


def test_a_refusal_takes_the_place_of_the_consequences(console, engine, execution):
    computed = engine.run(until="compute")
    reply = console.get("jobs_execution_undo", computed.pk, all=1, headers={"HX-Request": "true"})
    [page] = html.fromstring(reply.text).find_class("m-page")
    assert (reply.status_code, "nothing to undo" in page.text_content()) == (200, True)


def test_an_objects_history_follows_its_page(console, execution):
    first = console.get("audit_itemrecord_object", object="a.txt")
    whole = console.client.get(first.request["PATH_INFO"] + following(first.text))
    assert "1 to 1 of 1" in whole.text


def test_duplicates_are_found_across_batches_and_end_with_their_hashes(api, engine):
    for id, content in zip("abcde", [b"1", b"2", b"3", b"1", b"2"], strict=True):
        put(engine, id)
        engine.source.items[id].attachments = [Attachment("file", lambda c=content: [c])]
    engine.job(type="sync", batch_size=2)
    execution = engine.then(operations.checksum, engine.run(until="compute"))
    assert execution.tasks.filter(phase="checksum").count() == 3
    first = api.get(url := f"executions/{execution.pk}/duplicates/", page_size=1)
    groups = first["groups"] + api.get(first["next"])["groups"]
    assert [[each["id"] for each in group] for group in groups] == [["a", "d"], ["b", "e"]]

    execution.items.filter(source_id="d").update(content_hash="")
    execution.recount()
    left = api.get(url, page_size=1)
    assert (left["unread"], left["next"], left["groups"][0][0]["id"]) == (1, None, "b")
