import re

import pytest
from django.db import connection

from tests.console.conftest import console  # noqa: F401 (a fixture)
from tests.scale import WHOLE, site
from tests.scale.walk import walk

ITEMS = 20_000
# Reading past a row takes SQLite three steps or more.
MOST_STEPS = 2.75 * ITEMS
ABOUT_ITEMS = (
    r"(execution|item|catalog|batch|syncs|links|status|metrics|tree|/admin/ ).*of a sync"
    r"|job/N/(change|reset|forget)/"
    r"|(/plan/|/items/|/change/).*of a plan|/findings/.*of a reconciliation"
)


@pytest.mark.skipif(connection.vendor != "sqlite", reason="It counts SQLite's steps.")
def test_no_page_or_indexed_filter_reads_all_items(console, tmp_path, monkeypatch):  # noqa: F811
    monkeypatch.setattr("audit.console.paging.MOST_COUNTED", 100)
    monkeypatch.setattr("audit.sampling.SAMPLE", 100)
    site.build(tmp_path, 100, batch_size=10)
    site.multiply(ITEMS // 100)

    def steps_of(url):
        thousands = []
        connection.connection.set_progress_handler(lambda: thousands.append(1), 1000)
        try:
            console.client.get(url).getvalue()
        finally:
            connection.connection.set_progress_handler(None, 0)
        return 1000 * len(thousands)

    urls = walk()
    names = [name for name in urls if re.search(ABOUT_ITEMS, name) and not re.search(WHOLE, name)]
    steps = {name: steps_of(urls[name]) for name in names}
    assert {name: number for name, number in steps.items() if number > MOST_STEPS} == {}
    assert len(steps) > 100
    # One item in 100 is unsettled, so reading just those would pass above.
    about_few = [name for name in names if re.search("metrics|syncs/(N/)? ", name)]
    assert max(steps[name] for name in about_few) <= 1000
    assert steps_of("/api/v1/audit/items/?name=absent") > MOST_STEPS
