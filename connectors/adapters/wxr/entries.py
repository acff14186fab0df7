"""An entry for each item of an export: its id and its place, but none of its content."""

import sqlite3
from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote

from django.utils.text import slugify

from connectors.adapters.wordpress.vocabulary import Family
from connectors.adapters.wxr.export import Place
from connectors.adapters.wxr.records import Named

SCHEMA = """
CREATE TABLE entries (
    family, kind, number, key, label, mark, age, menu, start, end, ordinal, part, holder, status,
    id, is_first
);
CREATE INDEX by_number ON entries (family, number);
CREATE INDEX by_key ON entries (kind, key) WHERE key <> '';
CREATE INDEX by_label ON entries (kind, label) WHERE label <> '';
CREATE INDEX by_id ON entries (id) WHERE id <> '';
CREATE TABLE repeats (entry, start, end, ordinal);
CREATE INDEX by_entry ON repeats (entry);
CREATE TABLE left_out (number PRIMARY KEY) WITHOUT ROWID;
"""


class Entry(NamedTuple):
    family: Family
    # WordPress's own name for the post type or taxonomy.
    kind: str
    # WordPress's id, which may be missing or repeated.
    number: str
    # The slug or login, and a term's name, as `fold` gives them.
    key: str = ""
    label: str = ""
    # What tells it from others of its number, in any export of the site. The oldest comes first.
    mark: str = ""
    age: str = ""
    menu: str = ""
    start: int = 0
    end: int = 0
    ordinal: int = 0
    # For what a post holds or only names: which of its comments or terms. 0 for its author.
    part: int | None = None
    # The row of a comment's post.
    holder: int | None = None
    # A post's.
    status: str = ""
    id: str = ""
    # Of all in its family with its number, this is the one that bodies mean.
    is_first: bool = False
    row: int | None = None

    @property
    def place(self) -> Place:
        return Place(self.start, self.end, self.ordinal)


def fold(name: str) -> str:
    return unquote(name).casefold()


def number_of(text: str) -> str:
    """Empty for anything but an id."""
    return text.lstrip("0") if text.isascii() and text.isdecimal() else ""


def slug_of(term: Named) -> str:
    return term.slug or slugify(term.name, allow_unicode=True) or term.name


class Entries:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def __iter__(self) -> Iterator[Entry]:
        return self.where("1 ORDER BY rowid")

    def where(self, clause: str, *parameters: Any) -> Iterator[Entry]:
        rows = self.database.execute(f"SELECT *, rowid FROM entries WHERE {clause}", parameters)
        return map(Entry._make, rows)

    def get(self, id: str) -> Entry | None:
        return next(self.where("id = ? AND id <> ''", id), None)

    def numbered(self, family: str, number: str) -> list[Entry]:
        """The one that bodies mean comes first."""
        clause = "family = ? AND number = ? ORDER BY is_first DESC, id"
        return list(self.where(clause, family, number)) if number else []

    def keyed(self, family: str, kind: str, key: str) -> Entry | None:
        # The plus keeps SQLite from choosing the index that starts with the family.
        clause = "+family = ? AND kind = ? AND key = ? AND key <> '' ORDER BY rowid LIMIT 1"
        return next(self.where(clause, family, kind, fold(key)), None)

    def term(self, term: Named) -> Entry | None:
        if not term.slug:
            clause = "kind = ? AND label = ? AND label <> '' ORDER BY rowid LIMIT 1"
            if found := next(self.where(clause, term.taxonomy, fold(term.name)), None):
                return found
        return self.keyed("term", term.taxonomy, slug_of(term))

    def user(self, login: str) -> Entry | None:
        """A login cannot have characters such as `>`, so strays do not make another user."""
        allowed = "".join(c for c in login if c.isalnum() or c in " _.@-")
        return self.keyed("user", "user", login) or self.keyed("user", "user", allowed)

    def holder_of(self, comment: Entry) -> Entry:
        return next(self.where("rowid = ?", comment.holder))

    def repeats(self, entry: Entry) -> list[Place]:
        """Where else the same term or author is declared."""
        query = "SELECT start, end, ordinal FROM repeats WHERE entry = ? ORDER BY rowid"
        return list(map(Place._make, self.database.execute(query, [entry.row])))

    def is_left_out(self, number: str) -> bool:
        query = "SELECT 1 FROM left_out WHERE number = ?"
        return bool(self.database.execute(query, [number]).fetchone())

    def counts(self) -> dict[Family, int]:
        return dict(self.database.execute("SELECT family, count(*) FROM entries GROUP BY family"))

    def add(self, entry: Entry) -> Entry:
        *columns, _ = entry
        statement = f"INSERT INTO entries VALUES ({', '.join('?' * len(columns))})"
        return entry._replace(row=self.database.execute(statement, columns).lastrowid)

    def remove(self, entry: Entry) -> None:
        self.database.execute("DELETE FROM entries WHERE rowid = ?", [entry.row])

    def add_repeat(self, entry: Entry, place: Place) -> None:
        self.database.execute("INSERT INTO repeats VALUES (?, ?, ?, ?)", [entry.row, *place])

    def leave_out(self, number: str) -> None:
        self.database.execute("INSERT OR IGNORE INTO left_out VALUES (?)", [number])
