"""Delete rows, and nothing with them: referrers first, and the rows of a cycle together."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING

from connectors.adapters.database import ids
from connectors.adapters.database.annotations import annotated
from connectors.adapters.database.dialects import Rejected
from connectors.adapters.database.generations import generations
from connectors.adapters.database.holdings import Holdings
from connectors.adapters.database.referrers import Keys, Referrers
from connectors.adapters.database.schema import Table
from connectors.errors import Conflict, ItemError, Orphaned
from connectors.item import Item

if TYPE_CHECKING:
    from connectors.adapters.database.dialects.generic import Database


class Deletion:
    def __init__(self, database: "Database", holdings: Holdings) -> None:
        self.database, self.holdings = database, holdings
        self.errors: dict[str, ItemError] = {}
        self.doomed: set[str] = set()
        self.referrers = Referrers(database, holdings.rows, self.doomed)

    def delete(self, items: Sequence[Item]) -> list[ItemError | None]:
        # All are looked up first, because deleting one of identical rows renumbers the others.
        self._look_up({item.id: item.stamp for item in items})
        doomed = [item.id for item in items if item.id in self.doomed]
        for units in generations({id: self.referrers.inside.get(id, ()) for id in doomed}):
            free = [unit for unit in units if self._is_free(unit)]
            self._isolating([unit[0] for unit in free if len(unit) == 1])
            for cycle in (unit for unit in free if len(unit) > 1):
                if error := self._attempt(cycle, together=True):
                    self.errors |= dict.fromkeys(cycle, error)
        return [self.errors.get(item.id) for item in items]

    def _look_up(self, stamps: dict[str, str]) -> None:
        groups = self.holdings.rows.by_table(stamps)
        for table, wanted in groups.items():
            try:
                with self.database.savepoint():
                    found = self.holdings.find(table, wanted, full=True)
                    theirs = annotated(self.database, table, self.holdings.unfilled(table), found)
            except Rejected as error:
                self.errors |= dict.fromkeys(wanted, ItemError(f"Table {table.name}: {error}"))
                continue
            for id, item in found.items():
                if item.stamp != stamps[id]:
                    self.errors[id] = Conflict(f"{id} was changed on the target meanwhile.")
                elif id in theirs:
                    self.errors[id] = Orphaned(
                        f"{id} has values in columns that the job does not fill: "
                        f"{', '.join(theirs[id])}. Clear those, or delete the row."
                    )
                else:
                    self.doomed.add(id)
        for table, wanted in groups.items():
            keys = _keys(table, [id for id in wanted if id in self.doomed])
            try:
                with self.database.savepoint():
                    self.referrers.look_for(table, keys)
            except Rejected as error:
                unknown = ItemError(f"Motion cannot tell what refers to it: {error}")
                self.errors |= dict.fromkeys(keys, unknown)
        self.referrers.look_in_side_table(list(self.doomed))

    def _is_free(self, unit: list[str]) -> bool:
        """Whatever its ON DELETE says, a referrer would be deleted, altered or left dangling."""
        referrers = self.referrers
        if not any(
            id in self.errors
            or referrers.counts[id]
            or not self.errors.keys().isdisjoint(referrers.inside[id])
            for id in unit
        ):
            return True
        staying = self.errors.keys() | unit
        for id in set(unit) - self.errors.keys():
            inside = sorted(referrers.inside[id] & staying)
            counts = referrers.counts[id] + Counter(map(ids.table_name, inside))
            told = " and ".join(f"{n} of the rows of {table}" for table, n in counts.items())
            message = f"{id} is still referred to by {told}."
            self.errors[id] = Orphaned(message, referrers.outside[id] + inside)
        return False

    def _isolating(self, rows: list[str]) -> None:
        """Delete all at once. If that fails, halve until the rows at fault stand alone."""
        if not rows or not (error := self._attempt(rows)):
            return
        if len(rows) == 1:
            self.errors[rows[0]] = error
        else:
            self._isolating(rows[: len(rows) // 2])
            self._isolating(rows[len(rows) // 2 :])

    def _attempt(self, rows: list[str], *, together: bool = False) -> ItemError | None:
        try:
            with self.database.savepoint():
                self._delete(rows, together)
        except (Rejected, Orphaned) as error:
            return error
        return None

    def _delete(self, rows: list[str], together: bool) -> None:
        database, holdings = self.database, self.holdings
        groups = holdings.rows.by_table(rows)
        keys = {table: _keys(table, wanted) for table, wanted in groups.items()}
        keyed = {table: list(each.values()) for table, each in keys.items() if each}
        with (
            database.checking_constraints(list(groups), updates=False),
            database.counting_altered(list(groups)) as altered,
        ):
            if together:
                database.delete_together(keyed)
            for table, wanted in groups.items():
                if not together:
                    database.delete(table, table.key, keyed.get(table, ()))
                for id in (id for id in wanted if id not in keys[table]):
                    holdings.census(table).remove(id)
            for table, each in keyed.items():
                for id in holdings.rows[table].by_key(each):
                    raise Rejected(f"A trigger or rule kept {id} from being deleted.")
            if altered() > len(rows):
                raise Orphaned(
                    f"Deleting {rows[0]} would delete or alter other rows too, through a trigger "
                    "or a foreign key. To accept that, delete it in the database."
                )
        for table, wanted in groups.items():
            if table.name not in holdings.layout.row_tables:
                holdings.sides.clear(wanted)


def _keys(table: Table, wanted: Sequence[str]) -> Keys:
    return {id: key for id in wanted if (key := ids.key_of(table, id))}
