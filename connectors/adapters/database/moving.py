"""An item moves by giving its row the new key."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

from connectors.adapters.database import ids
from connectors.adapters.database.dialects import Rejected
from connectors.adapters.database.drafts import Draft
from connectors.adapters.database.referrers import Referrers
from connectors.adapters.database.rows import Rows
from connectors.adapters.database.schema import Table


def movable(rows: Rows, drafts: Sequence[Draft]) -> Iterator[Draft]:
    """Not where anything refers to the former row: that would be altered, or left dangling."""
    formers: dict[Table, dict[str, Draft]] = defaultdict(dict)
    for draft in drafts:
        if (former := draft.change.former) and former.type == draft.table.name and draft.key:
            formers[draft.table][former.id] = draft
    for table, group in formers.items():
        keys = {id: key for id in group if (key := ids.key_of(table, id))}
        referrers, free = Referrers(rows.database, rows), []
        with suppress(Rejected), rows.database.savepoint():
            referrers.look_for(table, keys)
            referrers.look_in_side_table(list(keys))
            free = [group[id] for id in keys if id not in referrers.counts]
        yield from free
