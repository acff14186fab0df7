"""An export's entries and outline, kept on disk until a file changes."""

import fcntl
import json
import os
import sqlite3
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path

from django.conf import settings as site_settings

from connectors.adapters.wxr.entries import SCHEMA, Entries
from connectors.adapters.wxr.outline import Outline
from connectors.adapters.wxr.split import Export
from connectors.adapters.wxr.surveying import Survey
from connectors.errors import Stop
from connectors.values import fingerprint

# Raise it when a survey would give other entries or another outline.
_EDITION = 2


class Index:
    def __init__(self, path: Path) -> None:
        self.export = Export(path)
        self._open(Path(site_settings.MOTION_HOME, "cache/wxr", fingerprint(str(path))))
        for file, opening in zip(self.export.files, self.outline.openings, strict=True):
            file.opening = opening

    def close(self) -> None:
        self.entries.database.close()

    def _open(self, folder: Path) -> None:
        file = folder / f"{fingerprint([_EDITION, SCHEMA, self.export.signature])}.sqlite3"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            # Runners that start together wait for the first one's survey.
            with open(folder / "lock", "w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not file.exists():
                    self._build(file)
                database = sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)
                [(outline,)] = database.execute("SELECT * FROM outline")
        except (OSError, sqlite3.DatabaseError) as error:
            raise Stop(
                f"Cannot index {self.export.path}: {error}. Make room in {folder}, or delete "
                "that folder."
            ) from None
        self.entries, self.outline = Entries(database), Outline(**json.loads(outline))

    def _build(self, file: Path) -> None:
        draft = file.with_name("draft.sqlite3")
        for earlier in file.parent.glob("*.sqlite3"):
            earlier.unlink()
        try:
            with closing(sqlite3.connect(draft)) as database, database:
                database.executescript(f"PRAGMA journal_mode = OFF; {SCHEMA}")
                outline = Survey(self.export, Entries(database)).run()
                database.execute("CREATE TABLE outline AS SELECT ?", [json.dumps(asdict(outline))])
            os.replace(draft, file)
        finally:
            with suppress(FileNotFoundError):
                draft.unlink()
