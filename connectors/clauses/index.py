"""The value index. Scans write no row per attribute, so it is built when a clause asks for it."""

import math
from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from typing import Any

from django.db import transaction

from connectors import sql, values
from connectors.clauses.kinds import Kind, key_of, kind_of
from connectors.clauses.tree import FUNCTIONS, Term
from connectors.item import COLUMNS
from connectors.models import Catalog, CatalogItem, IndexedValue, ValueIndex
from connectors.text import escape
from connectors.values import Value

BATCH = 2000
_TEXT = Kind.TEXT.value
# What a text function makes of another kind of value: something that compares with nothing.
_NO_RESULT = math.nan


def current_indexes(
    catalog: Catalog, terms: Iterable[Term], zone: tzinfo
) -> dict[Term, ValueIndex]:
    """An index for each term, brought up to date in one pass over the items that changed."""
    view = [str(zone), catalog.shown_state.value]
    indexes = {
        term: catalog.value_indexes.get_or_create(
            signature=values.fingerprint([term.name, term.standard, term.functions, *view])
        )[0]
        for term in set(terms)
    }
    if indexes:
        # An item comes up once in this pass, so a new index has no entry of it yet.
        new = {term for term, index in indexes.items() if not index.update_number}
        for done, records in _changes(
            catalog, min(each.update_number for each in indexes.values())
        ):
            for term, index in indexes.items():
                if index.update_number < done:
                    # The rows and the position move together, so a crash loses one batch at most.
                    with transaction.atomic():
                        if term not in new:
                            index.entries.filter(item__in=list(records)).delete()
                        _advance(index, term, records, done, zone)
    return indexes


def _changes(catalog: Catalog, done: int) -> Iterator[tuple[int, dict[int, Any]]]:
    """Batches of records, each with its last update number. An item that is not shown has None."""
    shown = catalog.shown_state.value
    changes = catalog.items.order_by("update_number")
    fields = changes.values_list("update_number", "pk", "state", "data")
    while batch := list(fields.filter(update_number__gt=done)[:BATCH]):
        done = batch[-1][0]
        loaded = zip(batch, values.load_all(data for *_, data in batch), strict=True)
        records: dict[int, Any] = {
            pk: record if state == shown else None for (_, pk, state, _), record in loaded
        }
        if shown == CatalogItem.State.DELETED:
            # A tombstone's column has the time of its deletion.
            gone = changes.filter(pk__in=list(records), state=shown)
            for pk, at in gone.values_list("pk", "lastmodificationtime"):
                records[pk]["modified"] = at
        yield done, records


def _advance(
    index: ValueIndex, term: Term, records: Mapping[int, Any], update_number: int, zone: tzinfo
) -> None:
    owner = index.pk
    rows = [
        (owner, pk, _TEXT, escape(value))
        if type(value) is str
        else (owner, pk, kind_of(value).value, key_of(value, zone))
        for pk, record in records.items()
        if record is not None
        for value in _values(term, record)
    ]
    index.kinds = "".join(sorted({*index.kinds, *(row[2] for row in rows)}))
    index.update_number = update_number
    sql.insert(IndexedValue, ("index", "item", "kind", "key"), rows)
    index.save(update_fields=["kinds", "update_number"])


def _values(term: Term, record: Mapping[str, Any]) -> list[Value]:
    if term.standard:
        found = [record.get(COLUMNS[term.name])]
    else:
        found = [
            value
            for name, held in record["attributes"].items()
            if name.casefold() == term.name
            for value in (held if isinstance(held, list) else [held])
        ]
    found = [value for value in found if value is not None]
    for function in term.functions:
        found = [
            FUNCTIONS[function](str(value)) if kind_of(value) is Kind.TEXT else _NO_RESULT
            for value in found
        ]
    return found
