from collections.abc import Callable
from typing import Any

from django.db import models

from connectors.text import escape, unescape


class RowKeyField(models.BigIntegerField):
    """A primary key that Motion works out itself."""

    def db_type(self, connection: Any) -> str | None:
        # Only by this name does SQLite keep the rows in its order. A `bigint` needs an index.
        return "integer" if connection.vendor == "sqlite" else super().db_type(connection)


class AnyTextJSONField(models.JSONField):
    """JSON whose texts may hold what PostgreSQL's cannot, such as a path that is not UTF-8."""

    def get_prep_value(self, value: Any) -> Any:
        return super().get_prep_value(_each_text(value, escape))

    def from_db_value(self, value: Any, expression: Any, connection: Any) -> Any:
        return _each_text(super().from_db_value(value, expression, connection), unescape)


def _each_text(value: Any, convert: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {convert(key): _each_text(inner, convert) for key, inner in value.items()}
    if isinstance(value, list):
        return [_each_text(inner, convert) for inner in value]
    return convert(value) if isinstance(value, str) else value
