"""Before a reference is written: is the linked item still on the target, and still that item?

A sync holds only changed items, so nothing else looks at the ones that they refer to.
"""

from collections.abc import Iterable, Sequence

from connectors import sql, values
from connectors.errors import Conflict, ItemError
from connectors.item import Item
from connectors.models import CatalogItem
from connectors.text import unescape
from jobs.models import JobItem, Link, Resolution
from jobs.run.context import Run
from jobs.run.links import Links, LinkState
from jobs.run.resolutions import KEPT, keeps_source
from jobs.run.rows import Row

Status, Side = JobItem.Status, Resolution.Side


class Referents:
    """What one batch's items refer to."""

    def __init__(self, run: Run, links: Links) -> None:
        self.run, self.links = run, links
        self.unchecked = links.referred
        # By source id, what keeps others from referring to an item.
        self.faults: dict[str, ItemError] = {}
        # By source id, the ids of links that no longer hold, or may not.
        self.suspects: dict[str, int] = {}

    def vouch_for(self, decided: Iterable[Row]) -> None:
        """These have just been found on the target, or are about to be written."""
        for row in decided:
            going = row.status == Status.VALIDATED and not row.blocks
            if going or row.status in JobItem.ARRIVED or row.note == KEPT:
                for by_id in (self.unchecked, self.faults, self.suspects):
                    by_id.pop(row.item.id, None)

    def check(self, rows: list[Row], taken: Iterable[str]) -> list[Row]:
        """Returns those that may be written. The batch has put other items at `taken` places."""
        self.links.look_up_references(row.item for row in rows if row.newer_than_scan)
        wanted = {to for row in rows for _, to in row.item.references}
        due = {id: self.unchecked.pop(id) for id in wanted if id in self.unchecked}
        places = set(taken) if due else set()
        for id in [id for id, link in due.items() if link.place in places]:
            self._lost(id, due.pop(id))
        self._look({id: link for id, link in due.items() if not self._is_fresh(link)})
        for row in rows if self.faults else ():
            faults = (self.faults[to] for _, to in row.item.references if to in self.faults)
            if (fault := next(faults, None)) and not _is_overruled(row):
                existing = row.change.existing
                row.fail("decide", fault)
                # What is there already can still be referred to.
                row.blocks = existing is None
        return [row for row in rows if row.action]

    def queue_suspects(self) -> None:
        """They come up as items of their own, to be created again or reported as conflicts."""
        for chunk in sql.chunked(self.suspects.values()):
            Link.objects.filter(pk__in=chunk).update(stale=True)

    def _is_fresh(self, link: LinkState) -> bool:
        """So that a first run reads nothing twice."""
        written = not link.intended or link.id - self.links.offset in self.links.staged
        return written and bool(link.action) and link.execution_id == self.run.execution.pk

    def _look(self, links: dict[str, LinkState]) -> None:
        ids = {id: unescape(link.target_id) for id, link in links.items()}
        found = self.run.target.find(list(ids.values())) if ids else {}
        changed = {}
        for id, link in links.items():
            item = found.get(ids[id])
            if item is None:
                self._lost(id, link)
            elif isinstance(item, ItemError):
                self.faults[id] = ItemError(f"It refers to {id}, which cannot be read. {item}")
            elif item.stamp != link.target_stamp:
                changed[id] = item
        for chunk in sql.chunked(changed):
            self._recognise([(id, links[id], changed[id]) for id in chunk])

    def _recognise(self, changed: Sequence[tuple[str, LinkState, Item]]) -> None:
        run, offset = self.run, self.links.offset
        pks = [link.id - offset for _, link, _ in changed]
        data = dict(sql.fetch(CatalogItem, ("id", "data"), "id", pks))
        kept = run.resolutions.filter(catalog_item__in=pks, keep=Side.TARGET, leaves_out=False)
        settled = set(kept.values_list("catalog_item", flat=True))
        doubtful = [
            (id, link, found)
            for (id, link, found), pk in zip(changed, pks, strict=True)
            if pk not in settled
            and not run.target.is_still(found, Item.from_record(values.loads(data[pk])))
        ]
        digests = run.target.digest([found.id for _, _, found in doubtful]) if doubtful else {}
        for id, link, found in doubtful:
            if digests.get(found.id) not in (link.digest, link.digest_before):
                self.suspects[id] = link.id
                self.faults[id] = Conflict(
                    f"It refers to {id}, which was changed on the target, so that {found.id} may "
                    "now be another item. Resolve that one, or keep the source for this one to "
                    "refer to it as it is."
                )

    def _lost(self, id: str, link: LinkState) -> None:
        self.links.arrived.pop(id, None)
        self.suspects[id] = link.id


def _is_overruled(row: Row) -> bool:
    """Not by a resolution of a difference in the row itself."""
    own = row.resolution
    return bool(own and own.leaves_out and keeps_source(row, row.change.existing))
