"""What the searches for lost executions' work share. None writes to the target."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from connectors import sql
from connectors.errors import ItemError
from connectors.item import Item
from connectors.text import escape
from jobs.run import readdressing
from jobs.run.context import Run
from jobs.run.deciding import Decider
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.rows import Row


class Finder(Decider):
    def __init__(self, run: Run, rows: Sequence[Row]) -> None:
        super().__init__(run, rows, Links(run.pair))
        self.rows = rows
        # By target id, the row whose copy it is.
        self.found: dict[str, tuple[Row, Item]] = {}

    def _hold_back_doubted(self, rows: Sequence[Row]) -> None:
        """Not yet: they are what this looks for."""

    def _as_copy(self, row: Row, id: str) -> Item | None:
        """The target's item, if it is the same as the row's."""
        held = self.target.find([id]).get(id)
        with suppress(ItemError):
            if isinstance(held, Item):
                same = not self.target.compare(replace(row.change, target_id=id, existing=held))
                return held if same else None
        return None

    def _take(self, row: Row, copy: Item) -> None:
        self.found[copy.id], self.links.arrived[row.item.id] = (row, copy), copy.id

    def _is_own(self, row: Row, copy: Item) -> bool:
        """Otherwise it is adopted, since anybody may have made the like."""
        return False

    def _store(self, lease: Lease) -> list[Row]:
        """Returns the rows that it has linked. No execution's undo drops these links."""
        links, rows = [], []
        for ids in sql.chunked(self.found):
            digests = self.target.digest(ids)
            for row, copy in map(self.found.__getitem__, ids):
                if isinstance(digest := digests.get(copy.id), str):
                    links.append(self._link(row, copy, digest))
                    rows.append(row)
                    self.run.log.write(logging.INFO, f"{row.item.id} is on the target as {copy.id}")
        with lease.holding():
            self.links.store(links)
            self.links.mark_referrers_stale(row.item.id for row in rows if row.former_link)
        if self.run.script:
            self.run.script.release()
        return rows

    def _link(self, row: Row, copy: Item, digest: str) -> LinkState:
        return LinkState(
            id=row.catalog_item + self.links.offset,
            target_id=escape(copy.id),
            place=self.run.place_of(copy.id),
            created=self._is_own(row, copy),
            revision=row.revision,
            source_stamp=row.item.stamp,
            target_stamp=copy.stamp,
            digest=digest,
            addresses=readdressing.fingerprint(copy.addresses),
        )
