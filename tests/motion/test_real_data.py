"""Whole migrations of data that Motion's authors did not make, checked with other code."""

import os
import shutil
import sqlite3
from contextlib import closing
from datetime import datetime
from decimal import Decimal

import psycopg

from tests import datasets
from tests.trees import snapshot, traces


def sqlite_rows(path, sql):
    with closing(sqlite3.connect(path)) as connection:
        return connection.execute(sql).fetchall()


def sqlite_tables(path):
    names = sqlite_rows(path, "SELECT name FROM sqlite_master WHERE type = 'table'")
    return {name: set(sqlite_rows(path, f'SELECT * FROM "{name}"')) for (name,) in names}


def postgres_tables(url, select="*"):
    with psycopg.connect(url) as connection:
        names = connection.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'")
        return {
            name: connection.execute(f'SELECT {select} FROM ONLY "{name}" t').fetchall()
            for (name,) in names.fetchall()
        }


def test_one_chinook_customer_arrives_with_exactly_the_rows_it_needs(motion, public_data, tmp_path):
    full, part = tmp_path / "full.db", tmp_path / "part.db"
    motion.apply(f"""
        connectors:
          full: {{adapter: database, url: "{datasets.copy_chinook(public_data, full)}"}}
          part: {{adapter: database, url: "{datasets.empty_chinook(public_data, part)}"}}
        jobs:
          subset:
            source: full
            target: part
            root_ids: ["Customer:1"]
            references: ["Invoice.CustomerId:reverse", "InvoiceLine.InvoiceId:reverse"]
    """)
    result = motion.json("run", "subset")

    needed = {
        "Customer": "CustomerId = 1",
        "Invoice": "CustomerId = 1",
        "InvoiceLine": "InvoiceId IN (SELECT InvoiceId FROM Invoice WHERE CustomerId = 1)",
        "Employee": """EmployeeId IN (
            WITH RECURSIVE up(id) AS (
                SELECT SupportRepId FROM Customer WHERE CustomerId = 1
                UNION SELECT ReportsTo FROM Employee JOIN up ON id = EmployeeId
            ) SELECT id FROM up)""",
    }
    chain = [("Track", "InvoiceLine"), ("Album", "Track"), ("Artist", "Album")]
    for table, by in [*chain, ("Genre", "Track"), ("MediaType", "Track")]:
        needed[table] = f"{table}Id IN (SELECT {table}Id FROM {by} WHERE {needed[by]})"
    expected = {
        table: set(sqlite_rows(full, f"SELECT * FROM {table} WHERE {needed.get(table, 0)}"))
        for table in sqlite_tables(full)
    }
    assert sqlite_tables(part) == expected
    assert sqlite_rows(part, "PRAGMA foreign_key_check") == []
    assert result["counts"] == {"imported": sum(map(len, expected.values()))}
    assert motion.json("run", "subset")["actions"] == {}


def test_chinook_goes_through_an_archive_to_postgresql_with_every_value_equal(
    motion, public_data, tmp_path, new_postgres
):
    target = new_postgres()
    motion("copy", datasets.copy_chinook(public_data, tmp_path / "chinook.db"), "offline:archive")
    (tmp_path / "archive").rename(tmp_path / "moved")
    motion.env["TZ"] = "Pacific/Auckland"
    result = motion.json("copy", "offline:moved", target)
    assert result["counts"] == {"imported": 15_607}

    def as_sqlite_holds_it(value):
        if isinstance(value, datetime):
            return value.isoformat(" ")
        return float(value) if isinstance(value, Decimal) else value

    arrived = {
        name: {tuple(map(as_sqlite_holds_it, row)) for row in rows}
        for name, rows in postgres_tables(target).items()
    }
    assert arrived == sqlite_tables(tmp_path / "chinook.db")
    assert motion.json("verify", result["execution"])["counts"] == {"equal": 15_607}


def test_sakila_arrives_with_its_constraints_on(motion, public_data, new_postgres):
    source = datasets.load_sakila(public_data, new_postgres())
    target = datasets.load_sakila(public_data, new_postgres(), data=False)
    assert motion.json("copy", source, target)["counts"] == {"imported": 46_273}
    before, after = (postgres_tables(url, "t::text") for url in (source, target))
    assert {n: sorted(rows) for n, rows in after.items()} == {
        n: sorted(r) for n, r in before.items()
    }
    assert motion.json("copy", source, target)["counts"] == {"unchanged": 46_273}
    with psycopg.connect(target) as connection:
        insert = "INSERT INTO actor (first_name, last_name) VALUES ('A', 'B') RETURNING actor_id"
        assert connection.execute(insert).fetchone() == (201,)


def test_the_standard_library_arrives_identical_and_then_only_an_edit_moves(motion, tmp_path):
    source, target = tmp_path / "library", tmp_path / "copy"
    leave = shutil.ignore_patterns("site-packages", "dist-packages", "__pycache__")
    shutil.copytree(os.path.dirname(os.__file__), source, symlinks=True, ignore=leave)
    original = snapshot(source)

    assert motion.json("copy", source, target)["counts"] == {"imported": len(original)}
    assert snapshot(target) == original

    before = traces(target)
    assert motion.json("copy", source, target)["counts"] == {"unchanged": len(original)}
    assert traces(target) == before

    (source / "json/draft").write_text("# saved as editors do")
    (source / "json/draft").replace(source / "json/tool.py")
    assert motion.json("copy", source, target)["actions"] == {"update": 1}
    assert snapshot(target) == snapshot(source)
    assert {name for name, _ in traces(target).items() - before.items()} == {"json", "json/tool.py"}
