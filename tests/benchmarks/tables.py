"""SQLite databases, generated from a seed, and a comparison of two of them."""

import sqlite3
import sys
from contextlib import closing
from datetime import datetime, timedelta
from random import Random

import sqlalchemy as sa

SHOP = """
CREATE TABLE customer (
    id INTEGER PRIMARY KEY, name VARCHAR(80) NOT NULL, email VARCHAR(80) NOT NULL, city TEXT
);
CREATE TABLE purchase (
    id INTEGER PRIMARY KEY, customer INTEGER NOT NULL REFERENCES customer,
    placed TIMESTAMP NOT NULL, total NUMERIC(10, 2) NOT NULL, paid BOOLEAN NOT NULL, note TEXT
);
"""
NOTES = "CREATE TABLE note (id INTEGER PRIMARY KEY, previous INTEGER REFERENCES note, text TEXT)"
NODES = """
CREATE TABLE node (
    id INTEGER PRIMARY KEY,
    a INTEGER NOT NULL REFERENCES node,
    b INTEGER NOT NULL REFERENCES node,
    c INTEGER NOT NULL REFERENCES node
)
"""


def shop(path, count):
    """A tenth of the rows are customers. Each purchase is of any one of them."""
    chance, customers = Random(5), range(1, count // 10 + 1)

    def purchase(number):
        placed = datetime(2020, 1, 1) + timedelta(seconds=97 * number, microseconds=1)
        total, note = chance.randrange(100_000) / 100, f"Leave parcel {number} at the door."
        return number, chance.choice(customers), str(placed), total, number % 2, note

    write(
        path,
        SHOP,
        customer=((n, f"Customer {n}", f"{n}@example.com", f"City {n % 500}") for n in customers),
        purchase=map(purchase, range(1, count - len(customers) + 1)),
    )


def notes(path, count, chained):
    previous = (n - 1 if chained and n else None for n in range(count))
    write(path, NOTES, note=((n, before, f"Note {n}") for n, before in enumerate(previous)))


def nodes(path, count):
    """Each refers to three that come before it in a hidden order. The first refers to itself."""
    chance = Random(6)
    hidden = chance.sample(range(count), count)
    rows = (
        (id, *(hidden[chance.randrange(place or 1)] for _ in range(3)))
        for place, id in enumerate(hidden)
    )
    write(path, NODES, node=sorted(rows))


def write(path, schema, **tables):
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(schema)
        for name, rows in tables.items():
            marks = ", ".join("?" for _ in database.execute(f"SELECT * FROM {name}").description)
            database.executemany(f"INSERT INTO {name} VALUES ({marks})", rows)


def require_same_rows(source, copy):
    """Takes two SQLAlchemy URLs, and compares the drivers' own values."""
    engines = (sa.create_engine(url, poolclass=sa.NullPool) for url in (source, copy))
    with next(engines).connect() as ours, next(engines).connect() as theirs:
        for name in sa.inspect(ours).get_table_names():
            query = f"SELECT * FROM {name} ORDER BY id"
            sides = (side.exec_driver_sql(query) for side in (ours, theirs))
            if any(a != b for a, b in zip(*sides, strict=True)):
                sys.exit(f"The copy of table {name} differs from the source's.")
