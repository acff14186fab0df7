"""Look for the rows that foreign keys point at, before the database does.

That names the missing row, lets an optional reference wait, and covers deferred constraints.
"""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from connectors.adapters.database import ids
from connectors.adapters.database.drafts import Draft
from connectors.adapters.database.schema import ForeignKey, Names, Table
from connectors.errors import ItemError
from connectors.item import Reference

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database


def settle(
    database: "Database", table: Table, drafts: Sequence[Draft], cycle: Sequence[Draft]
) -> dict[Draft, ItemError]:
    """Set optional references to absent rows to NULL. Give the drafts that require such a row."""
    absent: list[tuple[Draft, Names, Reference | None, str]] = [
        (draft, draft.references[reference], reference, reference.to)
        for draft in drafts
        for reference in draft.unlinked
    ]
    for key in table.foreign_keys:
        for draft, parent in _orphans(database, key, drafts, cycle):
            held = [r for r, columns in draft.references.items() if {*columns} == {*key.columns}]
            absent += [(draft, key.columns, r, r.to) for r in held]
            if not held:
                absent.append((draft, key.columns, None, parent))
    errors = {}
    for draft, columns, reference, parent in absent:
        optional = table.optional(columns)
        if reference and optional and draft.key:
            draft.values |= dict.fromkeys(optional)
            if reference not in draft.unresolved:
                draft.unresolved.append(reference)
        else:
            why = " A row without a key cannot get it later." if reference and optional else ""
            errors[draft] = ItemError(
                f"{table.name}.{','.join(columns)} requires {parent}, which is not on the "
                f"target.{why}"
            )
    return errors


def _orphans(
    database: "Database", key: ForeignKey, drafts: Sequence[Draft], cycle: Sequence[Draft]
) -> Iterator[tuple[Draft, str]]:
    parent = database.tables[key.parent]
    columns = [parent.columns[name] for name in key.referred]

    def held(draft: Draft, names: Names) -> tuple[Any, ...]:
        return tuple(map(draft.values.get, names))

    def present(keys: Sequence[tuple[Any, ...]]) -> set[str]:
        names = ", ".join(f"t.{database.quote(name)}" for name in key.referred)
        head = f"SELECT {names} FROM {database.relation(parent)} t"
        return {
            ids.key_text(columns, row)
            for where, parameters in database.matching(key.referred, keys)
            for row in database.run(f"{head} WHERE {where}", parameters)
        }

    wanted = {
        draft: (ids.key_text(columns, values), values)
        for draft in drafts
        if None not in (values := held(draft, key.columns))
        and not (draft.table is parent and values == held(draft, key.referred))
    }
    distinct = dict(wanted.values())
    found = present(list(distinct.values()))
    found |= {ids.key_text(columns, held(d, key.referred)) for d in cycle if d.table is parent}
    for text, values in distinct.items():
        # The database may take another spelling as equal, by collation or affinity.
        certain = all(type(v) is int for v in values) and all(c.kind == "integer" for c in columns)
        if text not in found and not certain and present([values]):
            found.add(text)
    for draft, (text, _) in wanted.items():
        if text not in found:
            yield draft, ids.prefix(parent.name) + text
