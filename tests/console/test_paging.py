import html
import re

import pytest
from django.urls import reverse

from connectors import operations
from connectors.models import Connector
from jobs.comparing import planning
from jobs.workbench.excluding import exclude


@pytest.fixture
def execution(engine):
    """Of 130 items, every third is in conflict."""
    for number in range(130):
        engine.source.put(f"item{number:03}", "new")
        if number % 3 == 0:
            engine.target.put(f"item{number:03}", "foreign")
    return engine.run()


def follow(console, execution, query, label):
    """The query, the items and the caption of each page, for as long as there is such a link."""
    url = reverse("admin:jobs_execution_items", args=[execution.pk])
    while query:
        text = console.client.get(url + query).content.decode()
        items = re.findall(r'class="m-link">(item\d+)<', text)
        yield query, items, re.search(r"\d+ to \d+ of \d+", text)[0]
        link = re.search(rf'href="([^"]*)" class="m-button">{label}<', text)
        query = link and html.unescape(link[1])


@pytest.mark.parametrize("query", ["?q=", "?status=imported&status=conflict", "?sort=-name"])
def test_pages_give_each_row_once_in_both_directions(console, execution, query):
    queries, items, captions = zip(*follow(console, execution, query, "Next"), strict=True)
    order = "-name" if "sort" in query else "pk"
    names = execution.items.order_by(order).values_list("name", flat=True)
    assert [name for page in items for name in page] == list(names)
    assert captions == ("1 to 50 of 130", "51 to 100 of 130", "101 to 130 of 130")
    back = [page[1:] for page in follow(console, execution, queries[-1], "Previous")]
    assert back[::-1] == list(zip(items, captions, strict=True))


def test_a_search_is_counted_only_so_far_unless_asked(console, execution, monkeypatch):
    monkeypatch.setattr("audit.console.paging.MOST_COUNTED", 60)
    page = ("jobs_execution_items", execution.pk)
    assert 'count=all" class="m-link" title="Count them all">more than 60' in console.text(
        *page, q="item"
    )
    assert "1 to 50 of 130" in console.text(*page, q="item", count="all")
    assert "1 to 50 of 86" in console.text(*page, status="imported")
    for odd in (f"?page={10**30}", "?page=x", f"?page=2&after={10**30}"):
        assert next(follow(console, execution, odd, "Next"))[2] == "1 to 50 of 130"


def test_a_plans_numbers_follow_a_change_by_hand(engine):
    engine.source.put("one")
    engine.source.put("two")
    plan = engine.run(until="check")
    assert planning.summary(plan).creates == 2
    exclude(plan.items.first())
    plan.refresh_from_db()
    assert planning.summary(plan).creates == plan.plan["creates"] == 1


def test_a_catalogs_summary_follows_its_scans(engine, console):
    source = Connector.objects.get(name="source")
    for number in (1, 2):
        engine.source.put(f"item{number}")
        operations.scan(source)
        text = console.text("connectors_connector_catalog", source.pk, summary=1)
        assert f"<strong>{number}</strong> item" in text
