"""Delete rows, and nothing with them."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from connectors.adapters.database import ids
from connectors.adapters.database.dialects import Rejected
from connectors.adapters.database.holdings import Holdings
from connectors.adapters.database.schema import Table
from connectors.errors import Conflict, ItemError, Orphaned
from connectors.item import Item

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database


def delete(
    database: "Database", holdings: Holdings, items: Sequence[Item]
) -> list[ItemError | None]:
    # All are looked up first, because deleting one of identical rows renumbers the others.
    present: dict[str, Item] = {}
    for table, wanted in holdings.rows.by_table(item.id for item in items).items():
        present |= holdings.find(table, wanted, full=True)
    outcomes: list[ItemError | None] = []
    for item in items:
        try:
            if found := present.pop(item.id, None):
                if found.stamp != item.stamp:
                    raise Conflict(f"{item.id} was changed on the target meanwhile.")
                with database.savepoint():
                    _delete(database, holdings, database.tables[found.type], item.id)
            outcomes.append(None)
        except (Conflict, Rejected) as error:
            outcomes.append(error)
    return outcomes


def _delete(database: "Database", holdings: Holdings, table: Table, id: str) -> None:
    with database.checking_constraints([table], updates=False):
        if key := ids.key_of(table, id):
            _refuse_if_referred_to(database, table, id, key)
            database.delete(table, table.key, [key])
            if holdings.rows[table].by_key([key]):
                raise Rejected(f"A trigger or rule kept {id} from being deleted.")
        else:
            holdings.census(table).remove(id)
    if table.name not in holdings.layout.row_tables:
        holdings.sides.clear([id])


def _refuse_if_referred_to(
    database: "Database", table: Table, id: str, key: tuple[Any, ...]
) -> None:
    """Whatever its ON DELETE says, such a row would be deleted, altered or left dangling."""
    quote = database.quote
    for referrer in database.referrers(table):
        parameters: list[Any] = []
        conditions = [
            database.refers(f"t.{quote(referred)}", f"c.{quote(name)}")
            for name, referred in zip(referrer.columns, referrer.referred, strict=True)
        ]
        conditions.append(database.equal([f"t.{quote(n)}" for n in table.key], key, parameters))
        if (referrer.schema, referrer.table) == (database.schema, table.name):
            itself = " AND ".join(f"c.{quote(name)} = t.{quote(name)}" for name in table.key)
            conditions.append(f"CASE WHEN {itself} THEN 1 ELSE 0 END = 0")
        child = database.qualify(referrer.table, referrer.schema)
        [(count,)] = database.run(
            f"SELECT count(*) FROM {database.relation(table)} t, {child} c "
            f"WHERE {' AND '.join(conditions)}",
            parameters,
        )
        if count:
            raise Orphaned(f"{id} is still referred to by {count} of the rows of {referrer.table}.")
