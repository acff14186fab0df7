"""Scratch tables on disk, for what would otherwise grow in memory with the number of rows."""

import sqlite3


def open_spool(schema: str) -> sqlite3.Connection:
    # With no name, SQLite makes a private file that is gone once it is closed or the process dies.
    spool = sqlite3.connect("", check_same_thread=False)
    spool.executescript(f"PRAGMA journal_mode = OFF; {schema}")
    return spool
