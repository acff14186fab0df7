"""Finds a snapshot's entries by id, in flat memory."""

import json
import sqlite3
from collections import OrderedDict
from collections.abc import Iterator, Mapping
from contextlib import closing
from pathlib import Path
from typing import IO

from connectors.adapters.offline.entries import Entry
from connectors.adapters.offline.ledger import Damage, reading
from connectors.adapters.offline.parts import Part, Seal
from connectors.errors import Stop

# Opening a ZIP file reads its whole directory, so the last few stay open.
_OPEN_PARTS = 32


class Index:
    """The parts' indexes, merged in a temporary database that vanishes with the process."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # Of the first part that could not be loaded. The others are loaded all the same.
        self.damage: Damage | None = None
        self._seals: dict[str, Seal] = {}
        self._paths: dict[str, Path] = {}
        self._open: OrderedDict[Path, Part] = OrderedDict()
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE entry (id BLOB PRIMARY KEY, part TEXT, line BLOB)")

    def load(self, parts: Mapping[str, Seal | None]) -> None:
        """Add the parts that are new, in order, so that a later entry replaces an earlier one."""
        for name, seal in parts.items():
            if name not in self._paths:
                try:
                    self._seals[name] = self._load(Part(self.folder / name), seal)
                except Damage as damage:
                    self.damage = self.damage or damage
                self._paths[name] = self.folder / name

    def _load(self, part: Part, seal: Seal | None) -> Seal:
        name = part.path.name
        rows = ((_key(json.loads(line)["id"]), name, line) for line in part.lines(seal))
        try:
            with closing(part), reading(part.index_path), self._database:
                self._database.executemany("REPLACE INTO entry VALUES (?, ?, ?)", rows)
        except sqlite3.OperationalError as error:
            raise Stop(
                f"{self.folder} cannot be indexed: {error}. Make room in the folder for "
                "temporary files, or set TMPDIR to another."
            ) from error
        return part.seal

    def recheck(self, path: Path) -> None:
        """Raise Damage unless the part's index on disk is still the one that was loaded."""
        if stale := self._open.pop(path, None):
            stale.close()
        Part(path).verify(self._seals[path.name])

    def get(self, id: str) -> Entry | None:
        query = "SELECT line, part FROM entry WHERE id = ?"
        row = self._database.execute(query, [_key(id)]).fetchone()
        return self._entry(*row) if row else None

    def __iter__(self) -> Iterator[Entry]:
        for row in self._database.execute("SELECT line, part FROM entry ORDER BY rowid"):
            yield self._entry(*row)

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
        self._database.close()

    def _entry(self, line: bytes, part: str) -> Entry:
        return Entry(line, self._paths[part], self._open_blob)

    def _open_blob(self, path: Path, name: str) -> IO[bytes]:
        self._open[path] = part = self._open.pop(path, None) or Part(path)
        if len(self._open) > _OPEN_PARTS:
            self._open.popitem(last=False)[1].close()
        return part.open(name)


def _key(id: str) -> bytes:
    return str.encode(id, errors="surrogatepass")
