"""What a sync decides differently: items move, and places change hands.

An item whose place is still taken by something that leaves is postponed. Only on its last turn,
as in a swap, does it write over what Motion left there.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property

from connectors import sql
from connectors.documents.vocabulary import PREVIOUS_VERSION, referred
from connectors.errors import ItemError
from connectors.item import Item
from connectors.text import escape, unescape
from connectors.writing import Change
from jobs.models import Hold, Job, JobItem, Orphan
from jobs.removing.deciding import as_link
from jobs.run.context import Run
from jobs.run.deciding import Decider
from jobs.run.links import Links, LinkState
from jobs.run.rows import Row
from jobs.sync.standings import DUE, OUT, Standings

Status, Action, Policy = JobItem.Status, JobItem.Action, Job.Conflict


class SyncDecider(Decider):
    def __init__(
        self, run: Run, rows: Sequence[Row], links: Links, *, late: bool = False, last: bool = False
    ) -> None:
        super().__init__(run, rows, links, late=late)
        self.last = last
        # By row, the link of Motion's own copy at a place that the item leaves.
        self.leaving: dict[int, LinkState] = {}
        # Rows whose target item has to go before they can be written.
        self.replacing: list[Row] = []
        # Places that are being vacated, and whether what is there will be deleted.
        self._vacated: dict[str, bool] = {}
        heirs = [row for row in rows if row.partner and not (row.link and row.link.target_stamp)]
        former = links.of(row.partner for row in heirs if row.partner)
        for row in heirs:
            link = former.get(row.partner or 0)
            if link and not row.link:
                self._borrow(row, link)
        if self.target.capabilities.chooses_ids:
            self._reclaim([row for row in rows if not row.link])

    def _reclaim(self, rows: list[Row]) -> None:
        """An id that returns while its copy is still an orphan gets that copy, and no second."""
        for chunk in sql.chunked(rows):
            by_id = {escape(row.source.id): row for row in chunk}
            orphans = Orphan.objects.filter(job=self.run.job.pk, source_id__in=by_id)
            ids = dict(orphans.values_list("place", "source_id"))
            for place, link in self.links.at(ids).items():
                self._borrow(by_id[ids[place]], link)

    def decide(self, rows: Sequence[Row]) -> None:
        super().decide(rows)
        if self.target.capabilities.moves and not self.last:
            self._move([row for row in rows if row.pk in self.leaving and row.action])

    def _borrow(self, row: Row, link: LinkState) -> None:
        own = row.catalog_item + self.links.offset
        row.link = replace(link, id=own, revision=0, source_stamp="", stale=True, action="")
        row.borrowed = True

    def _leaves(self, row: Row, link: LinkState) -> None:
        row.note = f"It moves from {unescape(link.target_id)}."
        if link.created or self.run.job.mirror:
            self.leaving[row.pk] = link
        else:
            super()._leaves(row, link)

    def _move(self, rows: list[Row]) -> None:
        rows = [row for row in rows if row.change.existing is None and not row.blocks]
        ids = {row.pk: unescape(self.leaving[row.pk].target_id) for row in rows}
        found = self.target.find(list(ids.values())) if rows else {}
        there = {pk: item for pk, id in ids.items() if isinstance(item := found.get(id), Item)}
        doubtful = [i.id for pk, i in there.items() if i.stamp != self.leaving[pk].target_stamp]
        digests = self.target.digest(doubtful) if doubtful else {}
        for row in rows:
            former, link = there.get(row.pk), self.leaving[row.pk]
            ours = former and digests.get(former.id, link.digest) == link.digest
            if ours and row.source.type not in self.run.containers:
                row.change.former, row.action = former, Action.UPDATE

    def _gives_way(self, row: Row, occupant: LinkState, name: str | None) -> bool:
        if not self.last and Hold.objects.filter(link=occupant.id, job=self.run.job.pk).exists():
            standing = self._standings[occupant.id - self.run.pair.base]
            # A document without a history can take over the copy of one that leaves.
            has_history = row.source.version_of or referred(row.source, PREVIOUS_VERSION)
            if standing == DUE or (standing == OUT and has_history and occupant.created):
                row.action = Action.CREATE
                row.postpone()
                return True
        return super()._gives_way(row, occupant, name)

    def _examine(self, rows: list[Row]) -> list[Row]:
        strangers = [row for row in rows if not row.link]
        if strangers and not self.late:
            self._meet_occupants(strangers)
        # These are placed again by their new links, so that the target sees both spellings.
        if respelt := {row.pk: row for row in strangers if self._is_respelt(row, row.link)}:
            super().decide(list(respelt.values()))
        return super()._examine([row for row in rows if not (row.blocks or row.pk in respelt)])

    def _is_respelt(self, row: Row, occupant: LinkState | None) -> bool:
        """Whether a file has the occupant's place under another name, such as `A` for `a`."""
        can = self.target.capabilities
        if occupant is None or row.former_link or can.references or can.chooses_ids:
            return False
        return unescape(occupant.target_id) != row.target_id

    def _meet_occupants(self, rows: list[Row]) -> None:
        occupants = self.links.at(row.place for row in rows)
        remnants: dict[str, LinkState] = {}
        held: set[int] = set()
        for chunk in sql.chunked(rows):
            found = self.run.pair.remnants.filter(place__in=[row.place for row in chunk])
            remnants |= {remnant.place: as_link(remnant) for remnant in found}
        for links in sql.chunked(link.id for link in occupants.values()):
            holds = list(Hold.objects.filter(link__in=links).values_list("link", "job"))
            shared = {link for link, job in holds if job != self.run.job.pk}
            held.update(link for link, _ in holds if link not in shared)
        for row in rows:
            link = occupants.get(row.place)
            if link and link.target_stamp:
                if link.id in held:
                    self._meet(row, link, self._standings[link.id - self.run.pair.base])
            elif remnant := remnants.get(row.place):
                self._meet(row, remnant, OUT)

    def _meet(self, row: Row, occupant: LinkState, standing: int) -> None:
        ours = occupant.created or self.run.job.mirror
        if standing == OUT:
            self._vacated[row.place], row.side_created = ours, occupant.created
            lingers = self.last and (not occupant.id or self._only_ours_refer_to(row.place))
            is_heir = lingers or self._is_container(row) or self._is_respelt(row, occupant)
            if ours and (is_heir or self.target.adopts(row.change)):
                self._borrow(row, occupant)
        elif standing == DUE and ours and not self.last:
            row.action = Action.UPDATE
            row.postpone()
        elif standing == DUE and ours and self._is_moving(occupant):
            self._borrow(row, occupant)

    def _only_ours_refer_to(self, place: str) -> bool:
        """They mean the new item. Anybody else's would come to refer to it unasked."""
        referrers = set(map(self.run.place_of, self.run.referrers.get(place, ())))
        return bool(referrers) and referrers <= self.links.at(referrers).keys()

    @cached_property
    def _standings(self) -> bytearray:
        execution = self.run.execution
        return Standings.unpack(execution.selection, execution.catalog.length).of

    def _is_moving(self, link: LinkState) -> bool:
        waiting = self.run.execution.items.filter(status=Status.VALIDATED, removal="")
        item = waiting.filter(catalog_item=link.id - self.links.offset)
        return item.exclude(place__in=["", link.place]).exists()

    def _claimants(self, places: list[str]) -> dict[str, str]:
        return super()._claimants([place for place in places if place not in self._vacated])

    def _conflict(self, row: Row, differences: list[str]) -> None:
        if self._vacated.get(row.place) and not (self.last or row.link):
            row.action = Action.CREATE
            row.postpone()
        else:
            super()._conflict(row, differences)

    def _conflict_policy(self) -> str:
        repairs = self.run.job.mirror and self.policy == Policy.PROTECT and not self.late
        return Policy.OVERWRITE if repairs else self.policy

    def _ours(self, row: Row, link: LinkState) -> None:
        committed = self.run.job.transactional and self.run.staged is None
        as_selected = (link.execution_id, link.revision) == (self.run.execution.pk, row.revision)
        if committed and link.action and as_selected:
            # It may have been read anew for that transaction, and is not written after it.
            link = replace(link, source_stamp=row.item.stamp) if not self.late else link
        super()._ours(row, link)

    def _foresee(self, rows: list[Row], found: Mapping[str, Item | ItemError]) -> None:
        def calls() -> Iterator[tuple[Change]]:
            held = [(r, item) for r in rows if isinstance(item := found.get(r.target_id), Item)]
            # They will count as arrived by the time that it is asked.
            links = self.links.arrived | {row.item.id: row.target_id for row, _ in held if row.link}
            yield from ((replace(row.change, existing=item, links=links),) for row, item in held)

        self.target.foresee("can_update", calls())

    def _update(self, row: Row) -> None:
        super()._update(row)
        if not row.action or self.target.can_update(row.change):
            return
        if self.last or not (row.overwrites or (row.link and row.link.created) or row.side_created):
            self._leave(row, "What is at its place is of another kind, and has to stay.")
            row.blocks = True
        else:
            self.replacing.append(row)
            row.action = Action.CREATE
            row.postpone()
