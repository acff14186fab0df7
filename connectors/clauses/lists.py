"""The right sides of IN. They can be a million values, so they wait in a table."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import tzinfo
from typing import NamedTuple

from django.db import DatabaseError, transaction

from connectors import sql
from connectors.clauses.kinds import Kind, key_of, read_as
from connectors.clauses.tree import Literal
from connectors.models import Catalog, ListedValue

# The lists that this process has open. Whoever holds a catalog's lock is the only one using its
# lists, so any other list of that catalog was left by a crash.
_in_use: set[int] = set()


class Listed(NamedTuple):
    pk: int
    empty: bool
    has_null: bool


class Lists:
    def __init__(self, catalog: Catalog) -> None:
        self.catalog = catalog
        self.own: set[int] = set()

    def store(self, literals: Iterable[Literal], kinds: Collection[Kind], zone: tzinfo) -> Listed:
        """Keep each literal in each of `kinds` that it can be read in."""
        pk = self.catalog.value_lists.create().pk
        self.own.add(pk)
        _in_use.add(pk)
        empty, has_null = True, False
        for batch in sql.chunked(literals, 5000):
            empty = False
            has_null = has_null or any(literal.value is None for literal in batch)
            keys = {
                (kind.value, key_of(value, zone))
                for literal in batch
                for kind in kinds
                if (value := read_as(kind, literal)) is not None
            }
            rows = [(pk, kind, key[: ListedValue.PREFIX_LENGTH], key) for kind, key in keys]
            with transaction.atomic():
                sql.insert(ListedValue, ("list", "kind", "prefix", "key"), rows)
        return Listed(pk, empty, has_null)


@contextmanager
def open_lists(catalog: Catalog) -> Iterator[Lists]:
    _sweep(catalog)
    lists = Lists(catalog)
    try:
        yield lists
    finally:
        _in_use.difference_update(lists.own)
        # A failure here must not hide the one that ended the block. The next sweep catches up.
        with suppress(DatabaseError):
            _sweep(catalog)


def _sweep(catalog: Catalog) -> None:
    for unused in catalog.value_lists.exclude(pk__in=list(_in_use)):
        unused.delete()
