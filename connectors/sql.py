"""Set-based writes for the tables with a row per item. Whole statements are raw only here.

They are about ten times faster than `bulk_create` and `bulk_update`. Values must be ready for the
driver: pass times through `timestamp` and users' text through `text.escape`.
"""

import json
from array import array
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from datetime import UTC, datetime
from itertools import chain, count, islice
from typing import Any, TypeVar

from django.db import connection
from django.db.models import F, Func, IntegerField, Model, QuerySet, Subquery

T = TypeVar("T")
Rows = Sequence[Sequence[Any]]
_ROWS_PER_INSERT = 50
_LITERALS = {None: "NULL", "": "''", False: "FALSE", True: "TRUE"}


def chunked(things: Iterable[T], size: int = 1000) -> Iterator[list[T]]:
    iterator = iter(things)
    while chunk := list(islice(iterator, size)):
        yield chunk


def count_of(rows: QuerySet[Any]) -> Subquery:
    """For an annotation: how many rows a query with an OuterRef finds."""
    number = Func("pk", function="COUNT", output_field=IntegerField())
    return Subquery(rows.order_by().values(number=number))


def timestamp(moment: datetime | None) -> str | None:
    """An instant as Django stores it on SQLite. On PostgreSQL the connection's zone is UTC too."""
    return None if moment is None else moment.astimezone(UTC).isoformat(" ")[:-6]


def flushing(always: bool) -> AbstractContextManager[None]:
    """Say whether commits in this block wait for the disk, which SQLite's do by default.

    One that does not may be lost in a power cut, but only together with all later ones.
    """
    if connection.in_atomic_block:
        return nullcontext()
    return _pragma("synchronous", "FULL" if always else "NORMAL")


def caching(megabytes: int) -> AbstractContextManager[None]:
    """Let SQLite keep so much in memory, for a block that goes all over a large index."""
    return _pragma("cache_size", -1000 * megabytes)


@contextmanager
def _pragma(name: str, value: str | int) -> Iterator[None]:
    if connection.vendor != "sqlite":
        yield
        return
    with connection.cursor() as cursor:
        [before] = cursor.execute(f"PRAGMA {name}").fetchone()
        cursor.execute(f"PRAGMA {name} = {value}")
    try:
        yield
    finally:
        with connection.cursor() as cursor:
            cursor.execute(f"PRAGMA {name} = {int(before)}")


def insert(
    model: type[Model],
    fields: Sequence[str],
    rows: Rows,
    *,
    replace: bool = False,
    if_new: bool = False,
) -> None:
    """With `replace`, the id comes first, and a row overwrites the one that has it. With `if_new`,
    rows that a unique constraint already holds are left out."""
    if replace:
        # PostgreSQL lets a statement write a row only once.
        rows = list({row[0]: row for row in rows}.values())
    columns = _columns(model, fields)
    start = f"INSERT INTO {_table(model)} ({', '.join(columns)}) VALUES "
    changes = ", ".join(f"{name} = excluded.{name}" for name in columns if name != '"id"')
    end = f" ON CONFLICT (id) DO UPDATE SET {changes}" if replace else ""
    end = " ON CONFLICT DO NOTHING" if if_new else end
    marks, rows = _bound(rows)
    _execute_grouped(start, f"({', '.join(marks)})", end, rows)


def update(model: type[Model], fields: Sequence[str], rows: Rows) -> None:
    """Set `fields` of each row, whose last value is its id."""
    marks, rows = _bound(rows)
    changes = ", ".join(map("{} = {}".format, _columns(model, fields), marks))
    _execute_many(f"UPDATE {_table(model)} SET {changes} WHERE id = %s", rows)


def insert_copies(
    model: type[Model],
    fields: Sequence[str],
    rows: Rows,
    origin: type[Model],
    copied: Mapping[str, str],
) -> None:
    """Insert rows that take the `copied` fields from the `origin` row whose id they end with."""
    if not rows:
        return
    marks, rows = _bound(rows)
    kinds = {field.name: field.db_type(connection) for field in model._meta.fields}
    bound = [name for name, mark in zip([*fields, "id"], marks, strict=True) if mark == "%s"]
    names = (f"given.column{number}" for number in count(1))
    *own, id = [next(names) if mark == "%s" else mark for mark in marks]
    taken = (f"origin.{name}" for name in _columns(origin, copied.values()))
    # A first row that joins nothing tells PostgreSQL the types.
    types = ", ".join(f"CAST(NULL AS {kinds[name]})" for name in bound)
    _execute_grouped(
        f"INSERT INTO {_table(model)} ({', '.join(_columns(model, [*fields, *copied]))}) "
        f"SELECT {', '.join([*own, *taken])} FROM (VALUES ({types}), ",
        f"({_marks(bound)})",
        f") given JOIN {_table(origin)} origin ON origin.id = {id}",
        rows,
    )


def insert_from(model: type[Model], query: QuerySet[Any], **fields: Any) -> None:
    """Insert a row for each of `query`, with a field name or expression per field.

    Rows that a unique constraint already holds are left out.
    """

    named = {
        f"new_{name}": F(value) if isinstance(value, str) else value
        for name, value in fields.items()
    }
    select, parameters = query.order_by().values(**named).query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(
            f"INSERT INTO {_table(model)} ({', '.join(_columns(model, fields))}) "
            f"{select} ON CONFLICT DO NOTHING",
            parameters,
        )


def delete(query: QuerySet[Any]) -> None:
    """Delete in one statement, where Django would first load the rows to look for dependents."""
    select, parameters = query.order_by().values("pk").query.sql_with_params()
    with connection.cursor() as cursor:
        cursor.execute(f"DELETE FROM {_table(query.model)} WHERE id IN ({select})", parameters)


def fetch(
    model: type[Model], fields: Sequence[str], where: str, among: Iterable[Any], **equal: Any
) -> Iterator[Any]:
    """Yield raw `fields` of the rows whose field `where` is `among` the values."""
    start = f"SELECT {', '.join(_columns(model, fields))} FROM {_table(model)} WHERE "
    start += "".join(f"{column} = %s AND " for column in _columns(model, equal))
    [column] = _columns(model, [where])
    for chunk in chunked(among):
        with connection.cursor() as cursor:
            cursor.execute(f"{start}{column} IN ({_marks(chunk)})", [*equal.values(), *chunk])
            yield from cursor.fetchall()


def integers(queries: Sequence[QuerySet[Any]]) -> Iterator[Sequence[int]]:
    """For each query, its annotations in one array, row after row. A row with NULL is left out.

    A result comes as one text, so two queries can run at once without waiting for Python's lock.
    """
    if len(queries) < 2 or connection.in_atomic_block:
        yield from map(_integers, queries)
        return

    def apart(query: QuerySet[Any]) -> Sequence[int]:
        with closing(connection), caching(megabytes=32):
            return _integers(query)

    with ThreadPoolExecutor(2) as threads:
        yield from threads.map(apart, queries)


def _integers(query: QuerySet[Any]) -> Sequence[int]:
    select, parameters = query.query.sql_with_params()
    row = " || ',' || ".join(map(connection.ops.quote_name, query.query.annotation_select))
    join = "group_concat" if connection.vendor == "sqlite" else "string_agg"
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {join}({row}, ',') FROM ({select}) found", parameters)
        return array("i", json.loads(f"[{cursor.fetchone()[0] or ''}]"))


def ancestors(model: type[Model], parent: str, pk: int, most: int) -> list[int]:
    """The id of a row, of its parent, of that row's parent, and so on."""
    table, [column] = _table(model), _columns(model, [parent])
    with connection.cursor() as cursor:
        cursor.execute(
            f"WITH RECURSIVE up (id, parent, steps) AS (SELECT id, {column}, 1 FROM {table} "
            f"WHERE id = %s UNION ALL SELECT t.id, t.{column}, steps + 1 FROM {table} t "
            "JOIN up ON t.id = up.parent WHERE steps < %s) SELECT id FROM up ORDER BY steps",
            [pk, most],
        )
        return [id for (id,) in cursor.fetchall()]


def _bound(rows: Rows) -> tuple[list[str], Rows]:
    """The SQL for each column, and the rows with just the values that it leaves to be bound.

    Binding takes as long as storing, and half of the columns are usually empty throughout.
    """
    marks, bound = [], []
    for column in zip(*rows, strict=True):
        first = column[0]
        is_plain = first is None or first == "" or isinstance(first, bool)
        if is_plain and column.count(first) == len(column):
            marks.append(_LITERALS[first])
        else:
            marks.append("%s")
            bound.append(column)
    return marks, list(zip(*bound, strict=True)) if bound else [()] * len(rows)


def _execute_grouped(start: str, one: str, end: str, rows: Rows) -> None:
    """Run a statement for many rows at a time. `one` is the SQL for a row."""
    size = _ROWS_PER_INSERT
    rest = len(rows) - len(rows) % size
    groups = [list(chain.from_iterable(rows[n : n + size])) for n in range(0, rest, size)]
    _execute_many(start + ", ".join([one] * size) + end, groups)
    _execute_many(start + one + end, rows[rest:])


def _execute_many(sql: str, rows: Rows) -> None:
    if rows:
        with connection.cursor() as cursor:
            cursor.executemany(sql, rows)


def _table(model: type[Model]) -> str:
    return connection.ops.quote_name(model._meta.db_table)


def _columns(model: type[Model], fields: Iterable[str]) -> list[str]:
    by_name = {field.name: field.column for field in model._meta.fields}
    return [connection.ops.quote_name(by_name[name]) for name in fields]


def _marks(things: Sequence[Any]) -> str:
    return ", ".join(["%s"] * len(things))
