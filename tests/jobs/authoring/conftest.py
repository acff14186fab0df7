import sqlite3
from contextlib import closing
from textwrap import dedent

import pytest

from connectors import operations
from connectors.models import Connector
from jobs.models import RuleSet
from motion.projects import applying

CONNECTORS = """
connectors:
  share: {adapter: filesystem, path: share}
  library: {adapter: filesystem, path: library}
  shop: {adapter: database, url: "sqlite:///shop.db", sensitive: [Customer.Email]}
"""


@pytest.fixture
def apply(db, tmp_path):
    def apply(text):
        (tmp_path / "project.yml").write_text(dedent(text))
        return applying.apply(tmp_path / "project.yml")

    return apply


@pytest.fixture
def sources(apply, tmp_path):
    """The scanned connectors `share` and `shop`, and the empty `library`."""
    (tmp_path / "share").mkdir()
    for name in ("a.pdf", "b.pdf", "c.docx", "d.txt"):
        (tmp_path / "share" / name).write_text(name)
    with closing(sqlite3.connect(tmp_path / "shop.db")) as shop:
        shop.executescript("""
            CREATE TABLE Customer (
                Id INTEGER PRIMARY KEY, "First Name" VARCHAR(20) NOT NULL, Email TEXT, Name TEXT
            );
            CREATE TABLE Office (Id INTEGER PRIMARY KEY, Email TEXT);
            INSERT INTO Customer VALUES (1, 'First', 'secret@example.org', 'Last');
            INSERT INTO Office VALUES (1, 'office@example.org');
        """)
    apply(CONNECTORS)
    for name in ("share", "shop"):
        operations.scan(Connector.objects.get(name=name))


@pytest.fixture
def rule_set(sources, apply):
    """Makes the rule set `r` from its routes in YAML."""

    def make(routes, source="share", more=""):
        lines = "".join(f"      {line}\n" for line in dedent(routes).strip().splitlines())
        apply(f"{more}\nrule_sets:\n  r:\n    source: {source}\n    routes:\n{lines}")
        return RuleSet.objects.get(name="r")

    return make
