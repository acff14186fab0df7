"""Two databases: what is in them at first, how the source changes, and how they are read."""

import itertools
import sqlite3
from contextlib import closing, contextmanager

import psycopg

# A label names its row whatever the key. No constraint holds it, so a second copy would show.
_SCHEMA = [
    "author (id {key}, label text, about text, mentor integer REFERENCES author (id))",
    "book (id {key}, label text, about text, author integer NOT NULL REFERENCES author (id))",
    "tag (book integer NOT NULL REFERENCES book (id), word text, PRIMARY KEY (book, word))",
    "visit (page text)",
]
_TABLES = [table.split()[0] for table in _SCHEMA]


@contextmanager
def connected(url):
    """Gives a function that runs a statement and returns its rows."""
    if url.startswith("sqlite"):
        path = url.removeprefix("sqlite:///")
        connection = sqlite3.connect(path, timeout=1, isolation_level=None)
    else:
        connection = psycopg.connect(url, autocommit=True)

    def ask(statement, *values):
        marked = statement if url.startswith("sqlite") else statement.replace("?", "%s")
        cursor = connection.execute(marked, values)
        return cursor.fetchall() if cursor.description else []

    with closing(connection):
        yield ask


class Databases:
    """Each end is a pair of URLs: for this module, and for Motion."""

    def __init__(self, random, source, target, keys):
        self.random, self.keys, self._numbers = random, keys, itertools.count(1)
        (self.source, self._source), (self.target, self._target) = source, target
        for url in (self.source, self.target):
            key = "integer" if url.startswith("sqlite") else "serial"
            with connected(url) as ask:
                for table in _SCHEMA:
                    ask(f"CREATE TABLE {table.format(key=f'{key} PRIMARY KEY')}")
        with connected(self.target) as ask:
            # With new keys they take those that the source's first rows have.
            for number in range(3):
                if keys == "new":
                    ask("INSERT INTO author (label) VALUES (?)", f"stranger {number}")
                else:
                    ask("INSERT INTO author (id, label) VALUES (?, 'stranger')", 9000 + number)
        self._strangers = self.found()
        with connected(self.source) as ask:
            self._add(ask, 14)
            ask("UPDATE author SET mentor = 3 - id WHERE id IN (1, 2)")

    def connectors(self):
        return {
            "source": {"adapter": "database", "url": self._source},
            "target": {"adapter": "database", "url": self._target, "keys": self.keys},
        }

    def change(self, *, removing):
        with connected(self.source) as ask:
            self._add(ask, 4)
            for table in ("author", "book"):
                for id in self._some(ask, table, 6):
                    ask(f"UPDATE {table} SET about = ? WHERE id = ?", self._text(), id)
            for id in self._some(ask, "book", 4):
                ask("UPDATE book SET author = ? WHERE id = ?", *self._some(ask, "author", 1), id)
            for id in self._some(ask, "author", 3) if removing else ():
                ask("DELETE FROM tag WHERE book IN (SELECT id FROM book WHERE author = ?)", id)
                ask("DELETE FROM book WHERE author = ?", id)
                ask("UPDATE author SET mentor = NULL WHERE mentor = ?", id)
                ask("DELETE FROM author WHERE id = ?", id)
                ask("DELETE FROM visit WHERE page = ?", f"page {id % 9}")

    def expected(self):
        return self._read(self.source) + self._strangers

    def found(self):
        return self._read(self.target)

    def exact(self):
        return read(self.target)

    def _read(self, url):
        return read_by_label(url) if self.keys == "new" else read(url)

    def _add(self, ask, authors):
        for _ in range(authors):
            mentor = self.random.choice([None, None, *self._some(ask, "author", 1)])
            self._insert(ask, "author", mentor)
        for _ in range(authors * 2):
            book = self._insert(ask, "book", *self._some(ask, "author", 1))
            for word in self.random.sample(["old", "rare, signed", "né"], self.random.randrange(3)):
                ask("INSERT INTO tag VALUES (?, ?)", book, word)
        for _ in range(authors):
            ask("INSERT INTO visit VALUES (?)", f"page {self.random.randrange(9)}")

    def _insert(self, ask, table, parent):
        id = next(self._numbers)
        ask(f"INSERT INTO {table} VALUES (?, ?, ?, ?)", id, f"{table} {id}", self._text(), parent)
        return id

    def _text(self):
        return self.random.choice([None, "", "l'été", *[self.random.randbytes(800).hex()] * 3])

    def _some(self, ask, table, count):
        ids = [id for (id,) in ask(f"SELECT id FROM {table} ORDER BY id")]
        return self.random.sample(ids, min(count, len(ids)))


def read(url):
    with connected(url) as ask:
        return [(f"{t} {row[0]}", row[1:]) for t in _TABLES for row in ask(f"SELECT * FROM {t}")]


def read_by_label(url):
    """Without keys. A foreign key is replaced by the label of the row that it leads to."""
    with connected(url) as ask:
        authors, books, tags, visits = (ask(f"SELECT * FROM {table}") for table in _TABLES)
    author, book = ({row[0]: row[1] for row in rows} for rows in (authors, books))
    return [
        *((label, (author.get(to, to), about)) for _, label, about, to in authors + books),
        *((f"tag {word} of {book.get(to, to)}", ()) for to, word in tags),
        *((f"visit {page}", ()) for (page,) in visits),
    ]
