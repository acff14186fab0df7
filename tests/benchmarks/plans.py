"""How many rows PostgreSQL reads for each console page and API list, with 200,000 job items.

Run it as `tests/servers/with-servers .venv/bin/python -m tests.benchmarks.plans`.
"""

import logging
import os
import re
import sys
import tempfile
from pathlib import Path

import django

ITEMS, MOST_ROWS = 200_000, 10_000


def main(home):
    os.environ["DATABASE_URL"] = f"{os.environ['MOTION_TEST_POSTGRES']}/postgres"
    os.environ |= {"MOTION_HOME": home, "DJANGO_SETTINGS_MODULE": "motion.settings"}
    django.setup()
    logging.disable(logging.WARNING)

    from django.conf import settings

    from motion.startup import prepare_database
    from tests.console.conftest import Console
    from tests.scale import WHOLE, site
    from tests.scale.walk import walk

    settings.ALLOWED_HOSTS = ["testserver"]
    prepare_database()
    site.build(Path(home, "files"), 1000)
    site.multiply(ITEMS // 1000)
    client, heavy = Console("visitor", "administrator").client, 0
    urls = {name: url for name, url in walk().items() if not re.search(WHOLE, name)}
    for name, url in urls.items():
        for query, plan in plans(client, url):
            if (rows := max(rows_read(plan))) > MOST_ROWS:
                heavy += 1
                print(f"{name}: {rows:,.0f} rows\n  {query[:2000]}", flush=True)
    print(f"{len(urls)} URLs. {heavy} of their queries read more than {MOST_ROWS:,} rows.")
    return bool(heavy)


def plans(client, url):
    from django.db import connection

    asked = []

    def record(execute, query, parameters, *rest):
        asked.append((query, parameters))
        return execute(query, parameters, *rest)

    with connection.execute_wrapper(record):
        client.get(url).getvalue()
    with connection.cursor() as cursor:
        for query, parameters in asked:
            if query.startswith(("SELECT", "WITH")) and " FROM " in query:
                cursor.execute(f"EXPLAIN (ANALYZE, TIMING OFF, FORMAT JSON) {query}", parameters)
                yield query, cursor.fetchone()[0][0]["Plan"]


def rows_read(node):
    """By each step of a plan, including those that it passes over."""
    removed = sum(number for name, number in node.items() if name.startswith("Rows Removed"))
    yield (node["Actual Rows"] + removed) * node["Actual Loops"]
    for child in node.get("Plans", ()):
        yield from rows_read(child)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(main(folder))
