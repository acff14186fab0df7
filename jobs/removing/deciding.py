"""Decide what may be deleted, by looking at the target. Nothing here writes to it."""

from collections.abc import Sequence
from typing import NamedTuple

from connectors import sql
from connectors.errors import ItemError
from connectors.item import Item
from connectors.text import unescape
from jobs.models import Hold, Job, JobItem, Link, Remnant
from jobs.run.context import Run
from jobs.run.deciding import DIFFERS
from jobs.run.extras import pairs_on_target
from jobs.run.links import Links, LinkState
from jobs.run.resolutions import KEPT, attach_resolutions, keeps_source, keeps_target
from jobs.run.rows import Row

Status, Action, Removal, Policy = JobItem.Status, JobItem.Action, JobItem.Removal, Job.Conflict


class Ending(NamedTuple):
    """How an item ends that needs no delete."""

    status: str
    note: str
    # Only the job's hold goes, and the link stays for others.
    releases: bool = False


class RemovalDecider:
    """Leaves each row with a final status, or `validated`: in `doomed`, or else in `endings`."""

    def __init__(self, run: Run, rows: Sequence[Row]) -> None:
        self.run, self.rows, self.job = run, rows, run.job
        self.is_sync = self.job.type == Job.Type.SYNC
        self.overwrites = self.job.conflict == Policy.OVERWRITE or (
            self.job.mirror and self.job.conflict == Policy.PROTECT
        )
        self.doomed: dict[int, Item] = {}
        self.endings: dict[int, Ending] = {}
        self.remnants: dict[str, Remnant] = {}
        # The links that stay on a target item which Motion created for one that leaves.
        self.heirs: set[int] = set()

    def decide(self) -> None:
        attach_resolutions(self.run, self.rows)
        self._locate()
        holders, claimed = self._other_holders(), self._claimed_places()
        due = [row for row in self.rows if self._may_go(row, holders, claimed)]
        found = self.run.target.find([row.target_id for row in due])
        present = []
        for row in due:
            existing = found.get(row.target_id)
            if isinstance(existing, ItemError):
                row.fail("decide", existing)
            elif existing is None:
                self._gone(row)
            else:
                present.append((row, existing))
        doubtful = [
            r.target_id for r, item in present if r.link and r.link.target_stamp != item.stamp
        ]
        digests = self.run.target.digest(doubtful) if doubtful else {}
        for row, existing in present:
            row.target_stamp, row.target_size = existing.stamp, existing.size
            self._judge(row, existing, digests.get(row.target_id))

    def _locate(self) -> None:
        run, linked = self.run, [row for row in self.rows if row.removal == Removal.LINKED]
        links = Links(run.pair).of(row.catalog_item for row in linked) if linked else {}
        for row in self.rows:
            row.status = Status.VALIDATED
            if row.removal == Removal.OWN:
                row.target_id = row.source.id
            elif row.removal == Removal.LINKED and (link := links.get(row.catalog_item)):
                row.link, row.target_id = link, unescape(link.target_id)
        run.target.foresee("fold", ((row.target_id,) for row in self.rows if row.target_id))
        for row in self.rows:
            row.place = run.place_of(row.target_id) if row.target_id else ""
        copies = [row for row in self.rows if row.removal == Removal.COPY]
        for chunk in sql.chunked(copies):
            found = run.pair.remnants.filter(place__in=[row.place for row in chunk])
            self.remnants |= {remnant.place: remnant for remnant in found}
        for row in copies:
            if remnant := self.remnants.get(row.place):
                row.link = as_link(remnant)

    def _other_holders(self) -> dict[int, str]:
        """By link. A deletion job was told what to delete, so only a sync asks."""
        ids = [row.link.id for row in self.rows if row.link and row.removal == Removal.LINKED]
        holds = Hold.objects.exclude(job=self.job.pk).values_list("link", "job__name")
        chunks = sql.chunked(ids if self.is_sync else ())
        return {link: name for chunk in chunks for link, name in holds.filter(link__in=chunk)}

    def _claimed_places(self) -> dict[str, set[int]]:
        """By place, the links to it from any source."""
        claimed: dict[str, set[int]] = {}
        places = [row.place for row in self.rows]
        for pair in () if self.run.execution.is_in_place else pairs_on_target(self.run):
            rows = sql.fetch(Link, ("id", "place", "target_stamp"), "place", places, pair=pair.pk)
            for pk, place, stamp in rows:
                if stamp or pk - pair.link_offset in (self.run.staged or ()):
                    claimed.setdefault(place, set()).add(pk)
        return claimed

    def _may_go(self, row: Row, holders: dict[int, str], claimed: dict[str, set[int]]) -> bool:
        link = row.link
        others = claimed.get(row.place, set()) - {link.id if link else None}
        if link is None and row.removal == Removal.COPY:
            self._end(row, Status.NOT_PRESENT, "Its item has not come to replace it.")
        elif link is None and row.removal == Removal.LINKED:
            self._gone(row, "Motion has no link for it." if not self.is_sync else "")
        elif link and link.id in holders:
            note = f"Job {holders[link.id]!r} holds it too, so it stays."
            self._end(row, Status.SKIPPED, note, releases=True)
        elif others:
            self._end(row, Status.SKIPPED, "Another item is linked to its place, so that stays.")
            self.heirs |= others if link and link.created else set()
        elif keeps_target(row):
            self._end(row, Status.SKIPPED, KEPT)
        elif link and not (link.created or self.overwrites_adopted):
            self._end(row, Status.SKIPPED, "Motion did not create it, so only its link is dropped.")
        return row.pk not in self.endings

    @property
    def overwrites_adopted(self) -> bool:
        return self.job.mirror if self.is_sync else self.overwrites

    def _judge(self, row: Row, existing: Item, digest: str | ItemError | None) -> None:
        link = row.link
        if isinstance(digest, ItemError):
            return row.fail("decide", digest)
        edited = link and link.target_stamp != existing.stamp
        if link and edited and digest and digest in (link.digest, link.digest_before):
            edited = False
        if link and edited and digest and link.intended:
            edited = not self.run.target.same_but_for_access(link.digest_before, digest)
        if link and edited and not link.target_stamp:
            # Motion only meant to create it. A container is announced before it has a digest.
            if link.digest or row.source.type not in self.run.containers:
                return self._end(row, Status.NOT_PRESENT, "It never arrived.")
            edited = False
        row.overwrites = bool(edited or not link)
        if existing.system and not self.job.system_item_overwrite_allowed:
            note = "It is a system item. To delete it, set system_item_overwrite_allowed."
            self._end(row, Status.SKIPPED, note)
        elif not edited or self.overwrites or keeps_source(row, existing):
            row.action, self.doomed[row.pk] = Action.DELETE, existing
        elif self.job.conflict == Policy.IGNORE:
            self._end(row, Status.SKIPPED, "It was changed on the target, so stays.")
        else:
            error = (
                "It is due to leave the target, but was changed there. "
                "Resolve it, or give the job another conflict policy."
            )
            row.end(Status.CONFLICT, error=error)
            row.step = DIFFERS
        return None

    def _gone(self, row: Row, note: str = "") -> None:
        """Where a delete was due, it has happened, and only its record is missing."""
        if row.action:
            self.endings[row.pk] = Ending(Status.DELETED, "")
        elif row.partner:
            self._end(row, Status.NOT_PRESENT, "Its target item has moved on under its new id.")
        else:
            self._end(row, Status.NOT_PRESENT, note or "Nothing of it is left on the target.")

    def _end(self, row: Row, status: str, note: str, *, releases: bool = False) -> None:
        row.action, row.note = "", note
        self.endings[row.pk] = Ending(status, note, releases)


def as_link(remnant: Remnant) -> LinkState:
    """With an id that no link has."""
    held = (remnant.target_stamp, remnant.digest)
    return LinkState(0, remnant.target_id, remnant.place, True, 0, "", *held)
