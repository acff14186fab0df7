from datetime import UTC, datetime
from io import BytesIO

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from openpyxl import load_workbook

from audit.api import paging
from connectors.errors import ItemError
from connectors.models import Navigator
from jobs.operations import PLAN_ONLY
from jobs.proving.operations import reconcile
from jobs.run import foreground
from jobs.sync.batches import batches
from tests.api.conftest import Api


@pytest.mark.parametrize("sort", ["", "type", "-type", "modified", "-modified", "via"])
def test_pages_hold_each_row_once_however_many_cells_are_equal_or_empty(api, engine, sort):
    for number in range(11):
        modified = datetime(2020, 1, number % 3, tzinfo=UTC) if number % 3 else None
        engine.source.put(f"item {number}", type="ab"[number % 2], modified=modified)
    items = f"executions/{engine.compute().pk}/items/"
    whole = [row["id"] for row in api.get(items, sort=sort)["results"]]
    assert len(whole) == 11
    assert api.column("id", items, sort=sort, page_size=2) == whole


@pytest.mark.parametrize(
    ("path", "sort"), [("audit/", ""), ("audit/", "name"), ("navigators/", "")]
)
def test_rows_added_between_pages_cause_no_repeat_or_skip(api, path, sort):
    for name in "mnopq":
        Navigator.objects.create(name=name)
    seen = []
    for row in api.rows(path, sort=sort, page_size=2):
        seen.append(row["name"])
        if row["name"] in set("mnopq"):
            Navigator.objects.create(name=f"added at {row['name']}")
    assert len(seen) == len(set(seen))
    assert set("mnopq") <= set(seen)


def test_the_page_size_is_capped(api, monkeypatch):
    monkeypatch.setattr(paging, "LARGEST_PAGE", 2)
    Navigator.objects.bulk_create(Navigator(name=name) for name in "abc")
    assert len(api.get("navigators/", page_size=50)["results"]) == 2


def test_an_export_has_the_lists_filters_and_no_formula(api, engine):
    for id, type in (("=1+1", "sum"), ("plain", "sum"), ("left out", "other")):
        engine.source.put(id, type=type)
    items = f"executions/{engine.compute().pk}/items/"
    query = {"type": "sum", "sort": "-name", "columns": "name,type", "page_size": 1}
    text = api.get(items, export="csv", separator="semicolon", **query).decode("utf-8-sig")
    assert text.splitlines() == ["Name;Type", "plain;sum", "'=1+1;sum"]
    sheet = load_workbook(BytesIO(api.get(items, export="xlsx", **query))).active
    assert (sheet.max_row, sheet["A3"].value, sheet["A3"].data_type) == (3, "=1+1", "s")


def queries_for(api, path):
    with CaptureQueriesContext(connection) as queries:
        api("GET", path)
    return len(queries)


def test_no_query_count_grows_with_the_rows(api, engine):
    navigator = Navigator.objects.create(name="all", references=["neededBy"])

    def count_queries(numbers):
        for number in numbers:
            engine.source.put(f"root {number}")
            engine.source.put(f"leaf {number}", needs=f"root {number}")
            engine.target.faults[f"leaf {number}"] = [ItemError("x" * number)] * 9
            engine.connect(f"connector {number}", "memory", system="other")
            Navigator.objects.create(name=f"navigator {number}")
            Api(f"user {number}", "viewer")
            execution = engine.run(name=f"job {number}", roots="name LIKE 'leaf%'")
        source = f"connectors/{execution.source_id}"
        paths = [
            *("connectors/", "navigators/", "jobs/", "executions/", "users/", "status/"),
            *("audit/", "audit/items/", f"{source}/items/", f"{source}/scans/"),
            *(f"executions/{execution.pk}/{part}/" for part in ("items", "failures")),
            f"navigators/{navigator.pk}/tree/?connector=source",
        ]
        return [queries_for(api, path) for path in paths]

    assert count_queries([1]) == count_queries([2, 3, 4])


def test_no_query_count_grows_with_the_syncs_and_their_rows(api, engine):
    def count_queries(numbers):
        for number in numbers:
            engine.source.put(f"item {number}")
            engine.source.put(f"faulty {number}")
            engine.target.faults[f"faulty {number}"] = [ItemError("Too long")] * 9
            job = engine.job(f"job {number}", type="sync", schedule={"cron": "0 2 * * *"})
            run = engine.run(name=job.name)
            follower = engine.run(name=f"next {number}", type="computation")
            follower.change(triggered_by=run)
            job.deliveries.create(summary={})
            for place in numbers:
                job.orphans.create(place=place, update_number=1)
                job.tokens.create(position=0, previous=0)
        proof = foreground.run(reconcile(job))
        plan = engine.run(name="plan", target="other", until=PLAN_ONLY)
        paths = [
            *("syncs/", "schedules/", "deliveries/", "batches/", "executions/"),
            *(f"syncs/{job.pk}/tokens/", f"jobs/{job.pk}/orphans/"),
            f"batches/{batches().first().pk}/items/",
            *(f"executions/{proof.pk}/{part}/" for part in ("findings", "proof")),
            *(f"executions/{plan.pk}/{part}" for part in ("plan/", "items/?plan=creates")),
        ]
        return [queries_for(api, path) for path in paths]

    engine.connect("other", "memory", system="other")
    assert count_queries([1]) == count_queries([2, 3, 4])


@pytest.mark.parametrize(
    "path",
    [
        *(
            "audit/",
            "audit/items/",
            "jobs/{0.job_id}/revisions/",
            "connectors/{0.source_id}/items/",
        ),
        *("batches/", "syncs/{0.job_id}/tokens/"),
    ],
)
def test_every_grid_exports_as_many_rows_as_it_lists(api, pages, path):
    url = path.format(pages.run(type="sync"))
    assert len(api.get(url, export="csv").splitlines()) - 1 == len(list(api.rows(url))) > 0
