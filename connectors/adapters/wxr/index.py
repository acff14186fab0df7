"""An export's entries and outline, kept on disk until a file changes."""

import json
import sqlite3
from dataclasses import asdict
from pathlib import Path

from connectors.adapters.wxr.entries import SCHEMA, Entries
from connectors.adapters.wxr.outline import Outline
from connectors.adapters.wxr.split import Export
from connectors.adapters.wxr.surveying import Survey
from connectors.indexes import open_index
from connectors.values import fingerprint

# Raise it when a survey would give other entries or another outline.
_EDITION = 2


class Index:
    def __init__(self, path: Path) -> None:
        self.export = Export(path)
        signature = fingerprint([_EDITION, SCHEMA, self.export.signature])
        name = f"wxr/{fingerprint(str(path))}"
        database, outline = open_index(name, signature, SCHEMA, self._survey)
        self.entries, self.outline = Entries(database), Outline(**json.loads(outline))
        for file, opening in zip(self.export.files, self.outline.openings, strict=True):
            file.opening = opening

    def close(self) -> None:
        self.entries.database.close()

    def _survey(self, database: sqlite3.Connection) -> str:
        return json.dumps(asdict(Survey(self.export, Entries(database)).run()))
