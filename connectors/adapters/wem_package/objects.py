"""The objects of the packages and the references between them, in an SQLite file."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from connectors import secrets
from connectors.adapters.wem_package.elements import Pointer
from connectors.item import Reference

SCHEMA = """
CREATE TABLE objects (id PRIMARY KEY, type, name, path, xml, package, place, site, file, size,
    sha256, fault);
CREATE INDEX by_name ON objects (name);
CREATE INDEX by_path ON objects (type, path);
CREATE TABLE aliases (alias, id, PRIMARY KEY (alias, id)) WITHOUT ROWID;
CREATE TABLE edges (id, type, target, UNIQUE (id, type, target));
"""


class Object(NamedTuple):
    id: str
    type: str
    name: str
    path: str | None = None
    # Encrypted, since its values may be sensitive.
    sealed_xml: str = ""
    # Which of the packages has it, and where in that.
    package: int = 0
    place: str = ""
    # For a channel that stands inside a site.
    site: str | None = None
    # A static file's content, or why it has none.
    file: str | None = None
    size: int = 0
    sha256: str | None = None
    fault: str | None = None

    @property
    def xml(self) -> str:
        return self.sealed_xml and secrets.decrypt(self.sealed_xml)["xml"]


class Objects:
    def __init__(self, database: sqlite3.Connection) -> None:
        self.database = database

    def __iter__(self) -> Iterator[Object]:
        """One query for each, so that they can be changed meanwhile."""
        query, last = "SELECT rowid, * FROM objects WHERE rowid > ? ORDER BY rowid LIMIT 1", 0
        while row := self.database.execute(query, [last]).fetchone():
            last = row[0]
            yield Object(*row[1:])

    def get(self, id: str) -> Object | None:
        row = self.database.execute("SELECT * FROM objects WHERE id = ?", [id]).fetchone()
        return row and Object(*row)

    def put(self, object: Object, *aliases: str) -> None:
        self.database.execute(f"REPLACE INTO objects VALUES (?{', ?' * 11})", object)
        rows = [(alias, object.id) for alias in (object.id, *aliases) if alias]
        self.database.executemany("REPLACE INTO aliases VALUES (?, ?)", rows)

    def change(self, object: Object) -> None:
        query = "UPDATE objects SET type = ?, path = ? WHERE id = ?"
        self.database.execute(query, [object.type, object.path, object.id])

    def remove(self, id: str) -> None:
        self.database.execute("DELETE FROM objects WHERE id = ?", [id])

    def resolve(self, pointer: Pointer, *types: str) -> str | None:
        """The one object of these types that has the vcmId or mgmtId, or else the name."""
        by_id = "SELECT id, type FROM aliases JOIN objects USING (id) WHERE alias = ?"
        by_name = "SELECT id, type FROM objects WHERE name = ?"
        for query, key, hint in ((by_id, pointer.id, ""), (by_name, pointer.name, pointer.type)):
            rows = self.database.execute(query, [key]) if key else ()
            found = {id: type for id, type in rows if not types or type in types}
            if key in found:
                return key
            if hint and not types:
                found = {id: type for id, type in found.items() if type.lower() == hint.lower()}
            if len(found) == 1:
                return next(iter(found))
        return None

    def at(self, type: str, path: str) -> str | None:
        query = "SELECT id FROM objects WHERE type = ? AND path = ?"
        return next((id for (id,) in self.database.execute(query, [type, path])), None)

    def link(self, id: str, type: str, to: str) -> None:
        if id != to:
            self.database.execute("INSERT OR IGNORE INTO edges VALUES (?, ?, ?)", [id, type, to])

    def references(self, id: str) -> list[Reference]:
        query = "SELECT type, target FROM edges WHERE id = ? ORDER BY type, rowid"
        return list(map(Reference._make, self.database.execute(query, [id])))

    def above(self, id: str, *types: str) -> Iterator[Object]:
        """Along the references of these types, nearest first. A loop ends it."""
        seen = {id}
        while (id := next((to for t, to in self.references(id) if t in types), id)) not in seen:
            seen.add(id)
            if found := self.get(id):
                yield found
