from contextlib import nullcontext
from dataclasses import replace

import pytest

from connectors.adapters.database import DatabaseAdapter
from connectors.conformance import CHECKS, Samples, Status, Subject
from tests.connectors.adapters.database.driving import Db, scan

UNDECLARED = ("parallel_writes", "versions")
# The others are for archives, and for servers that give out ids or keep access lists.
OTHERS = {"snapshots", "chooses_ids", "unique_names", "lists"}
APPLICABLE = [check for check in CHECKS if OTHERS.isdisjoint((check.needs, check.given))]
SOURCE = """
CREATE TABLE shelf (id INTEGER PRIMARY KEY, label TEXT NOT NULL, seen DATETIME);
CREATE TABLE book (code TEXT PRIMARY KEY, shelf INTEGER REFERENCES shelf, price NUMERIC, scan BLOB);
CREATE TABLE log (line TEXT);
CREATE TABLE bird (id INTEGER PRIMARY KEY, parent INTEGER NOT NULL REFERENCES bird);
INSERT INTO shelf VALUES (1, 'top', '2020-02-29 23:59:58'), (2, '', NULL);
INSERT INTO book VALUES ('a,b:c %41', 1, 9.99, zeroblob(70000)), ('edit', 1, 1, x''),
    ('early', 2, 0, NULL);
INSERT INTO log VALUES ('twice'), ('twice');
INSERT INTO bird VALUES (1, 2), (2, 1);
"""


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    with Db(f"sqlite:///{tmp_path_factory.mktemp('samples')}/db").run(SOURCE).source() as source:
        description, items = source.describe(), scan(source)
    edited = items["book:edit"]
    apart = {id: items.pop(id) for id in ("bird:1", "bird:2", "book:early", "shelf:2")}
    return Samples(
        description,
        items=sorted(items.values(), key=lambda item: len(item.references)),
        edited=replace(edited, attributes=edited.attributes | {"scan": None}),
        cycle=[apart["bird:1"], apart["bird:2"]],
        late=(apart["book:early"], apart["shelf:2"]),
        moved=replace(edited, id="book:moved", attributes=edited.attributes | {"code": "moved"}),
    )


@pytest.mark.parametrize("check", APPLICABLE, ids=str)
def test_the_adapter_conforms(check, database, samples):
    settings = {"url": database().url, "create_tables": "true"}

    result = check.run(Subject(DatabaseAdapter, lambda: nullcontext(settings), samples))

    if result.error:
        raise result.error
    assert result.status == (Status.SKIPPED if check.needs in UNDECLARED else Status.PASSED)
