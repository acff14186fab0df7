"""Find each item's place on the target: by its link, or by asking the target."""

from collections.abc import Sequence

from connectors.documents.vocabulary import split_version
from connectors.errors import ItemError
from connectors.text import escape, unescape
from connectors.writing import Change
from jobs.models import Job, JobItem
from jobs.rules.reshaped import mark_of
from jobs.run import anonymity, histories, rivals
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.links import Links, LinkState
from jobs.run.resolutions import keeps_source
from jobs.run.rows import Row

Status, Action, Policy = JobItem.Status, JobItem.Action, Job.Conflict
# How the note starts of an item whose place has changed.
EARLIER_COPY = "Its earlier copy, "


class Placer:
    def __init__(self, run: Run, rows: Sequence[Row], links: Links, *, late: bool = False) -> None:
        """`late` rows may be other jobs' items, which this job's policy does not cover."""
        self.run, self.late = run, late
        self.policy = Policy.PROTECT if late else run.job.conflict
        self.target = run.target
        self.links = links
        known = self.links.of(row.catalog_item for row in rows)
        for row in rows:
            row.link = known.get(row.catalog_item)
        if self.target.capabilities.versions:
            histories.take_back_links(links, rows)
        self.contested = rivals.contested(run, rows)
        if self.target.capabilities.references or self.target.capabilities.versions:
            self.links.look_up_references(row.item for row in rows)

    def place(self, rows: Sequence[Row]) -> list[Row]:
        """Give each its change. Returns those that have not ended."""
        unplaced = [row for row in rows if self._needs_place(row)]
        self.target.expect([row.item for row in unplaced])
        self.target.foresee("place", ((self._change(row),) for row in unplaced))
        linked = ((row, row.link) for row in rows if row.link and not _is_as_written(row))
        stays = ((self._change(row), unescape(link.target_id)) for row, link in linked)
        self.target.foresee("could_place", stays)
        placed = [row for row in rows if self._place(row)]
        if self.target.capabilities.versions and self.target.capabilities.chooses_ids:
            placed = self._keep_out_of_other_documents(placed)
        return placed

    def reconsider(self, rows: Sequence[Row]) -> None:
        """Only a full item shows that its file has changed, which a target may not allow."""
        for row in rows if self.target.capabilities.chooses_ids else ():
            link = row.link
            if not (link and row.item.attachments):
                continue
            stays = self.target.could_place(row.change, row.target_id)
            # Where the source's file is as it was, the target has altered it, and would again.
            if not stays and link.checksums != job_rows.checksums_of(row.item):
                row.former_link, row.link = link, None
                self._leaves(row, link)
                create_instead(row)

    def _place(self, row: Row) -> bool:
        link, target = row.link, self.target
        if link and link.source_stamp != row.item.stamp and self._yields(row, link):
            row.target_id = unescape(link.target_id)
            return False
        change = row.change = self._change(row)
        if not _is_as_written(row):
            try:
                if row.result and row.result.exposes:
                    anonymity.require_unexposed(self.run, change, row.result.exposes)
                change.target_id = target.place(change) if self._needs_place(row) else None
            except ItemError as error:
                row.fail("decide", error)
                return False
            row.place = self.run.place_of(change.target_id) if change.target_id else ""
            if link and not self._stays(row, link):
                row.former_link, row.link = link, None
                self._leaves(row, link)
        if row.link:
            change.target_id, row.place = unescape(row.link.target_id), row.link.place
        row.target_id = change.target_id or ""
        return True

    def _change(self, row: Row) -> Change:
        unshaped = row.source if row.result else None
        change = Change(row.item, links=self.links.arrived, unshaped=unshaped)
        if (last := row.link or row.former_link) and not _is_as_written(row):
            change.linked = unescape(last.target_id)
        return change

    def _keep_out_of_other_documents(self, rows: list[Row]) -> list[Row]:
        """A name offers the document that has it now, which may be about to move or leave."""
        places = {
            row.pk: self.run.place_of(split_version(row.target_id)[0])
            for row in rows
            if row.target_id and not row.link and row.source.type not in self.run.containers
        }
        occupants, names = self.links.at(places.values()), self.links.claimants(places.values())
        free = []
        for row in rows:
            link, name = occupants.get(place := places.get(row.pk, "")), names.get(place)
            is_own = escape(row.source.version_of or row.source.id) == name
            if link and link.target_stamp and not is_own and self._gives_way(row, link, name):
                # Or it would collide with the occupant, and keep that from moving.
                row.target_id = row.place = ""
            else:
                free.append(row)
        return free

    def _gives_way(self, row: Row, occupant: LinkState, name: str | None) -> bool:
        """`name` is the occupant's id at the source, unless it was deleted there."""
        if name:
            error = f"Its place on the target belongs to {name}. If that is moving, run it again."
            row.end(Status.CONFLICT, error=error, blocks=True)
        return bool(name)

    def _needs_place(self, row: Row) -> bool:
        return not (row.link if self.target.capabilities.chooses_ids else _is_as_written(row))

    def _stays(self, row: Row, link: LinkState) -> bool:
        if row.place:
            return row.place == link.place
        return self.target.could_place(row.change, unescape(link.target_id))

    def _leaves(self, row: Row, link: LinkState) -> None:
        """It belongs at another place than its link's."""
        row.note = f"{EARLIER_COPY}{unescape(link.target_id)}, is still on the target."

    def _yields(self, row: Row, link: LinkState) -> bool:
        """End a row whose target item is as somebody else, or some later run, wanted it."""
        rival = None if keeps_source(row) else self.contested.get(row.pk)
        if (link.revision, link.execution_id) > (row.revision, self.run.execution.pk):
            row.end(Status.SKIPPED, note="A later execution has moved a newer version of it.")
        elif self.late and mark_of(link.source_stamp) != mark_of(row.item.stamp):
            row.end(Status.SKIPPED, note="Its own job's next run fills in its reference.")
        elif rival and self.policy == Policy.IGNORE:
            row.end(Status.SKIPPED, note=f"Job {rival!r} wrote it with other values.")
        elif rival and self.policy == Policy.PROTECT:
            error = (
                f"Job {rival!r} wrote it with other values. Give both jobs the same rules, leave "
                "it out of one, or run this one with another conflict policy."
            )
            row.end(Status.CONFLICT, error=error)
        return row.status not in JobItem.WAITING and row.status not in JobItem.ARRIVED


def create_instead(row: Row) -> None:
    """What the target offered is another item."""
    row.change.existing = row.change.target_id = None
    row.target_id = row.place = row.target_stamp = ""
    row.status, row.action = Status.VALIDATED, Action.CREATE


def _is_as_written(row: Row) -> bool:
    link = row.link
    return link is not None and not link.stale and link.source_stamp == row.item.stamp
