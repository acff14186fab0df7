"""What differs between databases. Only this package imports SQLAlchemy and the drivers."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from connectors.adapters.database import urls
from connectors.errors import ItemError

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database


class Rejected(ItemError):
    """The database refused a statement, and can still be used."""


def open_database(settings: Mapping[str, Any], schema: str | None, writable: bool) -> "Database":
    """Contacts nothing yet. The imports are here because `motion copy` loads every adapter."""
    scheme = settings["url"].partition(":")[0].lower()
    if urls.backend(settings["url"]) == "sqlite":
        from connectors.adapters.database.dialects.sqlite import SQLite

        return SQLite(settings, schema, writable)
    if scheme in ("postgres", "postgresql", "postgresql+psycopg"):
        from connectors.adapters.database.dialects.postgresql import PostgreSQL

        return PostgreSQL(settings, schema, writable)
    from connectors.adapters.database.dialects.generic import Database

    return Database(settings, schema, writable)
