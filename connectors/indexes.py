"""An index of a source's files, built once and kept in Motion's home until they change."""

import fcntl
import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from django.conf import settings

from connectors.errors import Stop

# Fills the tables, and returns an outline of the whole as text.
Survey = Callable[[sqlite3.Connection], str]


def open_index(
    name: str, signature: str, schema: str, survey: Survey
) -> tuple[sqlite3.Connection, str]:
    """The database and the outline. A new `signature` replaces the index of that `name`."""
    folder = Path(settings.MOTION_HOME, "cache", name)
    file = folder / f"{signature}.sqlite3"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        # Runners that start together wait for the first one's survey.
        with open(folder / "lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not file.exists():
                _build(file, schema, survey)
            database = sqlite3.connect(f"{file.as_uri()}?immutable=1", uri=True)
            [(outline,)] = database.execute("SELECT * FROM outline")
    except (OSError, sqlite3.DatabaseError) as error:
        raise Stop(
            f"Cannot index the source: {error}. Make room in {folder}, or delete that folder."
        ) from None
    return database, outline


def _build(file: Path, schema: str, survey: Survey) -> None:
    draft = file.with_name("draft.sqlite3")
    for earlier in file.parent.glob("*.sqlite3"):
        earlier.unlink()
    try:
        with closing(sqlite3.connect(draft)) as database, database:
            database.executescript(f"PRAGMA journal_mode = OFF; {schema}")
            database.execute("CREATE TABLE outline AS SELECT ?", [survey(database)])
        os.replace(draft, file)
    finally:
        draft.unlink(missing_ok=True)
