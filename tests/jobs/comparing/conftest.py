import sqlite3
from contextlib import closing

import pytest

from jobs.comparing.showing import side_by_side

SCHEMA = """
CREATE TABLE team (id INTEGER PRIMARY KEY, title TEXT);
CREATE TABLE person (
    id INTEGER PRIMARY KEY, team INTEGER NOT NULL REFERENCES team, email TEXT, age INTEGER
);
"""
ROWS = """
INSERT INTO team VALUES (1, 'Red'), (2, 'Blue');
INSERT INTO person VALUES (1, 1, 'ada@example.org', 36), (2, 2, 'bob@example.org', 41);
"""


class Database:
    def __init__(self, path, script):
        self.path, self.url = path, f"sqlite:///{path}"
        self.do(script)

    def do(self, script):
        with closing(sqlite3.connect(self.path)) as connection:
            connection.executescript(script)

    def rows(self, query):
        with closing(sqlite3.connect(self.path)) as connection:
            return connection.execute(query).fetchall()


@pytest.fixture
def databases(engine, tmp_path):
    """A source with rows, and a target with the same tables and none."""
    source = Database(tmp_path / "source.db", SCHEMA + ROWS)
    target = Database(tmp_path / "target.db", SCHEMA)
    engine.connect("source", "database", url=source.url)
    engine.connect("target", "database", url=target.url)
    return source, target


def shown(execution, id):
    """Both values by field name."""
    fields = side_by_side(execution.items.get(source_id=id)).fields
    return {field.name: (field.source, field.target) for field in fields}
