"""Failed by reference: an item is held back when one that it requires cannot arrive."""

from collections import defaultdict
from collections.abc import Sequence

from connectors import sql
from connectors.item import Item
from connectors.text import escape
from jobs.models import JobItem
from jobs.run.context import Run
from jobs.run.rows import Row


class Blockers:
    """The blocking items that a batch requires or holds, by position."""

    def __init__(self, run: Run, rows: Sequence[Row]) -> None:
        self.enabled = run.job.mark_failed_by_reference
        self.base = run.execution.base
        # None where every strong reference binds.
        self.binding = run.binding_references if run.dispensable_references else None
        if not run.target.capabilities.references:
            for row in rows:
                if row.result and _folder_of(row.item) != _folder_of(row.source):
                    # Rules have taken it out of the folder that it required.
                    row.requires = ""
        required = {self.base + int(position) for row in rows for position in row.requires.split()}
        required.difference_update(row.pk for row in rows)
        found = sql.fetch(JobItem, ("id", "source_id", "status", "blocks"), "id", required)
        self.ids: dict[str, str] = {}
        self.postponed: set[str] = set()
        for pk, id, status, blocks in found:
            if blocks:
                self._add(pk, id, status)

    def __bool__(self) -> bool:
        return bool(self.ids or self.postponed)

    def add(self, rows: Sequence[Row]) -> None:
        for row in rows:
            if row.blocks:
                self._add(row.pk, row.item.id, row.status)

    def _add(self, pk: int, id: str, status: str) -> None:
        if status in JobItem.WAITING:
            self.postponed.add(str(pk - self.base))
        elif self.enabled:
            self.ids[str(pk - self.base)] = id

    def hold_back(self, rows: Sequence[Row]) -> list[Row]:
        """Fail or postpone those rows of one level that require a blocker. Returns the others."""
        if not self:
            return list(rows)
        units = defaultdict(list)
        for row in rows:
            units[row.pk if row.cycle is None else row.cycle].append(row)
        for unit in units.values():
            required = [position for row in unit for position in row.requires.split()]
            missing = (self.ids[p] for p in required if p in self.ids)
            if blocker := next((id for id in missing if self._needs(unit, id)), None):
                error = f"It requires {blocker}, which did not arrive."
                for row in unit:
                    row.end(JobItem.Status.FAILED_BY_REFERENCE, error=error, blocks=True)
            elif not self.postponed.isdisjoint(required):
                for row in unit:
                    row.postpone()
            self.add(unit)
        return [row for row in rows if not row.blocks]

    def _needs(self, unit: Sequence[Row], id: str) -> bool:
        return self.binding is None or any(
            kind in self.binding and id in (to, escape(to))
            for row in unit
            for kind, to in row.item.references
        )


def _folder_of(item: Item) -> str:
    return (item.path or "").rpartition("/")[0]
