"""An earlier version goes into its document's target item, so it is a write to that item too."""

from collections.abc import Iterable, Sequence

from connectors import sql
from connectors.documents.vocabulary import PREVIOUS_VERSION, referred
from connectors.errors import ItemError
from connectors.item import Item
from connectors.text import unescape
from jobs.models import Job, JobItem, Resolution
from jobs.run import histories, strangers, verdicts
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.resolutions import KEPT, keeps_target
from jobs.run.rows import Row
from jobs.undo import journal

Side = Resolution.Side
_EDITED = "Its document, {}, was changed on the target."


class Versions:
    """The documents that one batch's earlier versions belong to."""

    def __init__(self, run: Run, lease: Lease, links: Links, batch: Sequence[Row]) -> None:
        self.run, self.lease, self.links, self.batch = run, lease, links, batch
        # The source ids of those that it has put last in their documents.
        self.added: set[str] = set()

    def in_own_documents(self, rows: Sequence[Row]) -> set[int]:
        """Those that Motion once wrote as the newest of a document that it created."""
        documents = self.links.arrived_of(row.source.version_of for row in rows)
        own = {id for id, link in documents.items() if link.created}
        return {row.pk for row in rows if row.source.version_of in own}

    def already_held(self, due: Sequence[Row]) -> list[Row]:
        """Those that need only a link, since somebody has done the same on the target."""
        documents = self.links.arrived_of(row.source.version_of for row in due)
        found, same = self._find(documents.values()), []
        for row in due:
            link = documents.get(row.source.version_of or "")
            if link and isinstance(held := found.get(unescape(link.target_id)), Item):
                try:
                    if self._is_held(row, link, held):
                        row.action = ""
                        same.append(row)
                except ItemError as error:
                    row.fail("decide", error)
        return same

    def _is_held(self, row: Row, link: LinkState, held: Item) -> bool:
        """A copy whose metadata differ is updated, and not added again."""
        target, change = self.run.target, row.change
        if change.existing is None:
            previous = referred(row.source, PREVIOUS_VERSION)
            untouched = held.stamp == link.target_stamp and not link.stale
            if untouched or row.former_link or previous in self.added:
                return False
            id = histories.copy_of(self.run, self.links, row, held.id)
            if not (id and isinstance(copy := target.find([id]).get(id), Item)):
                return False
            change.existing, change.target_id, row.action = copy, copy.id, JobItem.Action.UPDATE
            row.target_id, row.place = copy.id, self.run.place_of(copy.id)
            row.target_stamp = copy.stamp
        elif self._is_as_left(link, held):
            return False
        return not target.compare(change)

    def announce(self, due: list[Row]) -> list[Row]:
        """Where the document has arrived before, check that it is as Motion left it, save it, and
        record the intent to change it. Returns the rows that may be written."""
        self._pass_over([row for row in due if row.action and keeps_target(row)])
        histories.keep_in_order(self.run, self.links, [row for row in due if row.action])
        due = [row for row in due if row.action]
        documents = self.links.arrived_of(row.source.version_of for row in due)
        found = self._find(documents.values())
        there = {id for id, link in documents.items() if unescape(link.target_id) in found}
        new = [r for r in due if r.source.version_of not in there and not r.change.existing]
        adoptions = len(self.links.settled)
        strangers.spare(self.run, self.links, new)
        due = [row for row in due if row.action]
        if len(self.links.settled) > adoptions:
            documents = self.links.arrived_of(row.source.version_of for row in due)
            found = self._find(documents.values())
        versions = {row.pk: id for row in due if (id := row.source.version_of) in documents and id}
        touched: dict[str, journal.Replaced] = {}
        for row in (row for row in due if row.pk in versions):
            link = documents[id := versions[row.pk]]
            if isinstance(held := found.get(unescape(link.target_id)), ItemError):
                row.fail("decide", held)
            elif held and (id in touched or self._may_change(row, link, held)):
                touched.setdefault(id, journal.Replaced(row, held))
        saving = list(touched.values())
        errors = journal.keep_originals(self.run, self.lease, saving) if saving else {}
        unsaved = {id: errors[first.pk] for id, (first, _) in touched.items() if first.pk in errors}
        for row in due:
            if error := unsaved.get(row.source.version_of or ""):
                row.fail("save", error)
        self._intend({id: (documents[id], touched[id].item) for id in touched.keys() - unsaved})
        return [row for row in due if row.action]

    def follow(self, written: Sequence[Row]) -> None:
        """Record how these have left their documents, so that it does not pass for an edit."""
        self.added.update(row.source.id for row in written if not row.change.existing)
        documents = self.links.arrived_of(row.source.version_of for row in written)
        announced = {id: link for id, link in documents.items() if link.intended}
        found = self._find(announced.values())
        self._intend(
            {
                id: (link, held)
                for id, link in announced.items()
                if isinstance(held := found.get(unescape(link.target_id)), Item)
            }
        )

    def _pass_over(self, kept: Sequence[Row]) -> None:
        """A version that was settled for the target stays out of a document that is in step."""
        documents = self.links.arrived_of(row.source.version_of for row in kept)
        found = self._find(documents.values())
        for row in kept:
            if (link := documents.get(row.source.version_of or "")) and not link.intended:
                held = found.get(unescape(link.target_id))
                if isinstance(held, Item) and held.stamp == link.target_stamp:
                    row.end(JobItem.Status.SKIPPED, note=KEPT)

    def _is_as_left(self, link: LinkState, held: Item) -> bool:
        return held.stamp == link.target_stamp or (
            link.intended and self.run.target.wrote_last(held)
        )

    def _may_change(self, row: Row, link: LinkState, held: Item) -> bool:
        """If not, it ends the row."""
        run, job = self.run, self.run.job
        if self._is_as_left(link, held):
            return True
        side = verdicts.on(run, row, link.id - self.links.offset, held)
        left = side == Side.TARGET or (job.conflict == Job.Conflict.IGNORE and not side)
        if not left and (side or job.conflict == Job.Conflict.OVERWRITE or job.mirror):
            return True
        digest = link.digest_before if link.intended else link.digest
        if run.target.digest([held.id]).get(held.id) == digest:
            return True
        story = _EDITED.format(row.source.version_of)
        if left:
            row.end(JobItem.Status.SKIPPED, note=story)
        else:
            verdicts.ask(row, held, f"{story} Resolve that one, or this one if that is the same.")
        return False

    def _intend(self, documents: dict[str, tuple[LinkState, Item]]) -> None:
        """From here on the document is this execution's update, and an undo takes it back."""
        execution = self.run.execution.pk
        for link, held in documents.values():
            if not link.intended:
                link.digest_before, link.digest = link.digest, ""
            if not (link.execution_id == execution and link.action):
                link.execution_id, link.action = execution, JobItem.Action.UPDATE.value
            link.target_stamp, link.intended, link.stale = held.stamp, True, True
        for row in self.batch:
            if row.item.id in documents:
                row.link = documents[row.item.id][0]
        if documents:
            with sql.flushing(always=True), self.lease.holding():
                self.links.store([link for link, _ in documents.values()])

    def _find(self, links: Iterable[LinkState]) -> dict[str, Item | ItemError]:
        ids = [unescape(link.target_id) for link in links]
        return dict(self.run.target.find(ids)) if ids else {}
