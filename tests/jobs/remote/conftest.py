import sqlite3
from contextlib import ExitStack, closing

import pytest

from connectors.models import Connector
from motion.serving.scripts import allowing_scripts
from tests.console.conftest import console
from tests.jobs.chains.conftest import project
from tests.jobs.websites import sites
from tests.servers.connector import ServedConnector

__all__ = ["console", "project", "sites"]


def named(name):
    return Connector.objects.get(name=name)


@pytest.fixture
def relay(engine):
    """Serves what the engine has under a name, and puts a remote connector in its place."""
    with ExitStack() as stack:

        def relay(name, *, scripts=False, **offer):
            own = named(name)
            if scripts:
                offer["extensions"] = allowing_scripts(own, read_only=False)
            server = stack.enter_context(ServedConnector(own.adapter, own.settings, **offer))
            engine.connect(name, "remote", **server.settings)
            return server

        yield relay


@pytest.fixture
def people(engine, tmp_path):
    """Makes `source` a database, and gives a way to query it."""

    def sql(statement):
        with closing(sqlite3.connect(tmp_path / "people.db")) as database, database:
            return database.execute(statement).fetchall()

    sql("CREATE TABLE person (id INTEGER PRIMARY KEY, value TEXT, age INTEGER)")
    sql("INSERT INTO person VALUES (1, 'Ann', 30), (2, 'Bob', 40), (3, 'Cy', 50)")
    engine.connect("source", "database", url=f"sqlite:///{tmp_path}/people.db")
    return sql
