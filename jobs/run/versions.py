"""An earlier version goes into its document's target item, so it is a write to that item too."""

from collections.abc import Iterable, Sequence

from connectors import sql
from connectors.documents.vocabulary import PREVIOUS_VERSION, referred
from connectors.errors import Conflict, ItemError
from connectors.item import Item
from connectors.models import CatalogItem
from connectors.text import index_key, unescape
from jobs.models import Job, JobItem, Resolution
from jobs.run import histories
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.rows import Row
from jobs.undo import journal

Side = Resolution.Side
_EDITED = "Its document, {}, was changed on the target."
_FOREIGN = (
    "The target already has this document with fewer versions, and Motion did not create it. "
    "Rename or remove it there, or give `path` a rule."
)


class Versions:
    """The documents that one batch's earlier versions belong to."""

    def __init__(self, run: Run, lease: Lease, links: Links, batch: Sequence[Row]) -> None:
        self.run, self.lease, self.links, self.batch = run, lease, links, batch

    def in_own_documents(self, rows: Sequence[Row]) -> set[int]:
        """Those that Motion once wrote as the newest of a document that it created."""
        documents = self._links_of(row.source.version_of for row in rows)
        own = {id for id, link in documents.items() if link.created}
        return {row.pk for row in rows if row.source.version_of in own}

    def announce(self, due: list[Row]) -> list[Row]:
        """Where the document has arrived before, check that it is as Motion left it, save it, and
        record the intent to change it. Returns the rows that may be written."""
        histories.keep_in_order(self.run, self.links, due)
        due = [row for row in due if row.action]
        documents = self._links_of(row.source.version_of for row in due)
        self._spare_strangers([row for row in due if row.source.version_of not in documents])
        versions = {row.pk: id for row in due if (id := row.source.version_of) in documents and id}
        found = self._find(documents.values())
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
        documents = self._links_of(row.source.version_of for row in written)
        announced = {id: link for id, link in documents.items() if link.intended}
        found = self._find(announced.values())
        self._intend(
            {
                id: (link, held)
                for id, link in announced.items()
                if isinstance(held := found.get(unescape(link.target_id)), Item)
            }
        )

    def _spare_strangers(self, rows: list[Row]) -> None:
        """A document that has no link, and whose last version was adopted, is somebody else's."""
        new = [row for row in rows if row.change.existing is None]
        links = self._links_of(referred(row.source, PREVIOUS_VERSION) for row in new)
        for row in new:
            previous = links.get(referred(row.source, PREVIOUS_VERSION) or "")
            if previous and not previous.created:
                row.fail("decide", Conflict(_FOREIGN))

    def _may_change(self, row: Row, link: LinkState, held: Item) -> bool:
        """If not, it ends the row."""
        run, job = self.run, self.run.job
        if held.stamp == link.target_stamp or (link.intended and run.target.wrote_last(held)):
            return True
        settled = run.resolutions.filter(catalog_item=link.id - self.links.offset)
        left = job.conflict == Job.Conflict.IGNORE or settled.filter(keep=Side.TARGET).exists()
        if not left and (job.conflict == Job.Conflict.OVERWRITE or job.mirror):
            return True
        digest = link.digest_before if link.intended else link.digest
        overruled = settled.filter(keep=Side.SOURCE, overruled_stamp=held.stamp)
        if overruled.exists() or run.target.digest([held.id]).get(held.id) == digest:
            return True
        story = _EDITED.format(row.source.version_of)
        if left:
            row.end(JobItem.Status.SKIPPED, note=story)
        else:
            row.fail("decide", Conflict(f"{story} Resolve that one."))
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

    def _links_of(self, ids: Iterable[str | None]) -> dict[str, LinkState]:
        """By source id, for those that have arrived."""
        keys, catalog = {index_key(id): id for id in ids if id}, self.run.pair.catalog_id
        rows = sql.fetch(CatalogItem, ("id", "key", "state"), "key", keys, catalog=catalog)
        living = {pk: keys[key] for pk, key, state in rows if state != CatalogItem.State.DELETED}
        adopted = {link.id - self.links.offset: link for link in self.links.settled}
        known = self.links.of(living) | adopted
        return {
            id: known[pk] for pk, id in living.items() if pk in known and known[pk].target_stamp
        }
