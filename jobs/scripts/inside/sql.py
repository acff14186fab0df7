"""`datasource`: a SQLAlchemy connection, set up as the connector's own are."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from jobs.scripts.ends import End
from jobs.scripts.inside.scope import Misuse

# For the whole session, so that it outlasts a commit by the script.
_READ_ONLY = {
    "sqlite": "PRAGMA query_only = ON",
    "postgresql": "SET SESSION CHARACTERISTICS AS TRANSACTION READ ONLY",
    "mysql": "SET SESSION TRANSACTION READ ONLY",
    "mariadb": "SET SESSION TRANSACTION READ ONLY",
}


@contextmanager
def connection(adapter: Any, end: End) -> Iterator[Any]:
    if end.adapter != "database":
        raise Misuse(f"Connector {end.name!r} is not a database, so it has no datasource.")
    from sqlalchemy import event

    with adapter._open(writable=not end.read_only) as database:
        opened = database.connection
        if end.read_only:
            if database.dialect not in _READ_ONLY:
                raise Misuse(
                    f"Connector {end.name!r} is read-only here, and a {database.dialect} session "
                    "cannot be held to that. So it has no datasource."
                )
            opened.exec_driver_sql(_READ_ONLY[database.dialect])
            opened.commit()
        event.listen(opened, "begin", lambda _: database.open_transaction(not end.read_only))
        yield opened
