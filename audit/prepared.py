"""Queries that Django compiles once. That takes it ten times as long as a short one takes to run.
This leans on its private compiler, so it is only for those of every task and every history row.

A decorated function builds its query on the first call, with a placeholder for each positional
argument, of which none may be None. So it must only hand these to the ORM, and read nothing else
that changes. Keyword arguments come as they are, and each set of them gives a query of its own.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

from django.db import connection, transaction
from django.db.models import BigIntegerField, Expression, JSONField, QuerySet, Value
from django.db.models.query import get_related_populators  # type: ignore[attr-defined]
from django.db.models.sql import Query, UpdateQuery

Changes = tuple[QuerySet[Any, Any], dict[str, Any]]
_FIELDS: dict[type, Any] = {int: BigIntegerField(), dict: JSONField()}


def rows(build: Callable[..., QuerySet[Any, Any]]) -> Callable[..., list[Any]]:
    """For a `values_list`, which gives tuples, or for model instances with `select_related`."""
    return _once(build, lambda found: _Statement(found.query).rows)


def update(build: Callable[..., Changes]) -> Callable[..., int]:
    """For rows and their new values by field. A call returns how many it has changed."""

    def prepare(changes: Changes) -> Callable[[Sequence[Any]], int]:
        query: Any = changes[0].query.chain(UpdateQuery)
        query.add_update_values(changes[1])
        return _Statement(query).changed

    return _once(build, prepare)


def _once(build: Callable[..., Any], prepare: Callable[[Any], Any]) -> Callable[..., Any]:
    by_shape: dict[Any, Any] = {}

    @wraps(build)
    def call(*values: Any, **shape: Any) -> Any:
        if (key := tuple(shape.items())) not in by_shape:
            by_shape[key] = prepare(build(*map(_Placeholder, range(len(values)), values), **shape))
        return by_shape[key](values)

    return call


class _Placeholder(Expression):
    def __init__(self, position: int, example: Any) -> None:
        super().__init__(_FIELDS.get(type(example)) or Value(example).output_field)
        self.position = position

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, list[Any]]:
        return "%s", [self]

    def among(self, values: Sequence[Any], database: Any) -> Any:
        return self.output_field.get_db_prep_value(values[self.position], database)


class _Statement:
    def __init__(self, query: Query) -> None:
        self.compiler: Any = query.get_compiler(connection.alias)
        self.sql, self.parameters = self.compiler.as_sql()
        self.columns = [column for column, *_ in self.compiler.select or ()]
        self.converters = self.compiler.get_converters(self.columns)

    def _bound(self, values: Sequence[Any]) -> list[Any]:
        db = self.compiler.connection
        return [p.among(values, db) if isinstance(p, _Placeholder) else p for p in self.parameters]

    def changed(self, values: Sequence[Any]) -> int:
        with transaction.mark_for_rollback_on_error(), connection.cursor() as cursor:
            cursor.execute(self.sql, self._bound(values))
            return cursor.rowcount

    def rows(self, values: Sequence[Any]) -> list[Any]:
        with connection.cursor() as cursor:
            cursor.execute(self.sql, self._bound(values))
            found = list(map(tuple, self.compiler.apply_converters(cursor, self.converters)))
        return self._instances(found) if found and self.compiler.query.default_cols else found

    def _instances(self, found: list[Any]) -> list[Any]:
        kind, selected = self.compiler.klass_info, self.compiler.select
        names = [self.columns[position].target.attname for position in kind["select_fields"]]
        instances = [kind["model"].from_db(connection.alias, names, r[: len(names)]) for r in found]
        for related in get_related_populators(kind, selected, connection.alias):
            for row, instance in zip(found, instances, strict=True):
                related.populate(row, instance)
        return instances
