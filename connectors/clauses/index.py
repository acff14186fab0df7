"""The value index. Scans write no row per attribute, so it is built when a clause asks for it."""

import math
from collections.abc import Iterable, Mapping
from datetime import tzinfo
from typing import Any

from django.db import transaction

from connectors import sql, values
from connectors.clauses.kinds import Kind, key_of, kind_of
from connectors.clauses.tree import FUNCTIONS, Term
from connectors.item import COLUMNS
from connectors.models import Catalog, IndexedValue, ValueIndex
from connectors.values import Value

BATCH = 500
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
        done = min(index.update_number for index in indexes.values())
        changes = catalog.items.order_by("update_number").values_list(
            "update_number", "pk", "state", "data", "lastmodificationtime"
        )
        while batch := list(changes.filter(update_number__gt=done)[:BATCH]):
            done = batch[-1][0]
            records = {
                # A tombstone's column has the time of its deletion.
                pk: values.loads(data) | {"modified": at} if state == catalog.shown_state else None
                for _, pk, state, data, at in batch
            }
            for term, index in indexes.items():
                if index.update_number < done:
                    _advance(index, term, records, done, zone)
    return indexes


def _advance(
    index: ValueIndex, term: Term, records: Mapping[int, Any], update_number: int, zone: tzinfo
) -> None:
    rows = [
        (index.pk, pk, kind_of(value).value, key_of(value, zone))
        for pk, record in records.items()
        if record is not None
        for value in _values(term, record)
    ]
    index.kinds = "".join(sorted({*index.kinds, *(row[2] for row in rows)}))
    index.update_number = update_number
    # The rows and the position move together, so a crash loses one batch of work at most.
    with transaction.atomic():
        index.entries.filter(item__in=list(records)).delete()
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
