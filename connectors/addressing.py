"""The catalog's addresses: which item a mention names, now or did at an earlier scan."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from django.db import transaction

from connectors import sql
from connectors.mentions.addresses import Candidate
from connectors.models import CatalogAddress
from connectors.text import index_key, unescape

T = TypeVar("T")


class Named(NamedTuple):
    """The source's item that a mention names."""

    id: str
    role: str
    rest: str


def resolve(catalog_id: int, mentions: Mapping[T, Sequence[Candidate]]) -> dict[T, Named]:
    """For those that name an item, what their first candidate that does so names."""
    keys = {index_key(each.key) for candidates in mentions.values() for each in candidates}
    rows = sql.fetch(CatalogAddress, ("key", "systemid", "role"), "key", keys, catalog=catalog_id)
    known = {key: (unescape(id), role) for key, id, role in rows}
    named = {}
    for mention, candidates in mentions.items():
        for each in candidates:
            if found := known.get(index_key(each.key)):
                named[mention] = Named(found[0], each.role or found[1], each.rest)
                break
    return named


def record(catalog_id: int, addresses: Iterable[tuple[str, str, str, str]]) -> None:
    """Store key, address, id and role, all escaped. An address that no item has any more stays,
    since bodies still use it."""
    fields = ("key", "address", "systemid", "role")
    for chunk in sql.chunked(addresses):
        keys = [key for key, *_ in chunk]
        rows = sql.fetch(CatalogAddress, (*fields, "id"), "key", keys, catalog=catalog_id)
        stored = {row[0]: row for row in rows}
        with transaction.atomic():
            new = [(*row, catalog_id) for row in chunk if row[0] not in stored]
            sql.insert(CatalogAddress, (*fields, "catalog"), new)
            known = ((row, stored[row[0]]) for row in chunk if row[0] in stored)
            changed = [(*row, old[-1]) for row, old in known if row != tuple(old[:-1])]
            sql.update(CatalogAddress, fields, changed)
