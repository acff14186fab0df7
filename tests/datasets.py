"""Databases made from the public data sets. Each function takes the `public_data` folder."""

import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

CHINOOK = "chinook/Chinook_Sqlite.sqlite"


def copy_chinook(public_data: Path, path: Path) -> str:
    """Make a writable copy of Chinook at `path`, and return its URL."""
    shutil.copyfile(public_data / CHINOOK, path)
    return f"sqlite:///{path}"


def empty_chinook(public_data: Path, path: Path) -> str:
    """Make Chinook's tables and indexes at `path`, without rows, and return its URL."""
    original = f"{(public_data / CHINOOK).as_uri()}?mode=ro"
    with closing(sqlite3.connect(original, uri=True)) as source:
        statements = source.execute(
            "SELECT sql FROM sqlite_master WHERE sql IS NOT NULL"
        ).fetchall()
    with closing(sqlite3.connect(path)) as target:
        target.executescript(f"BEGIN; {';'.join(sql for (sql,) in statements)}; COMMIT")
    return f"sqlite:///{path}"


def load_sakila(public_data: Path, url: str, *, data: bool = True) -> str:
    """Load Sakila into an empty PostgreSQL database, and return its URL."""
    import psycopg

    folder = public_data / "sakila"
    with psycopg.connect(url) as connection:
        connection.execute((folder / "postgres-sakila-schema.sql").read_text())
        if data:
            dump = (folder / "postgres-sakila-insert-data-using-copy.sql").read_text()
            # Statements, a COPY, its rows, statements, and so on.
            parts = re.split(r"^(COPY .* FROM stdin);\n((?:.*\n)*?)\\\.$", dump, flags=re.M)
            for start in range(0, len(parts) - 1, 3):
                statements, command, rows = parts[start : start + 3]
                connection.execute(statements)
                with connection.cursor().copy(command) as copy:
                    copy.write(rows)
            connection.execute(parts[-1])
    return url
