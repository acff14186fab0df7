"""Decide what each item needs, by looking at the target. Nothing here writes to it."""

from collections.abc import Sequence

from connectors.documents.vocabulary import split_version
from connectors.errors import ItemError
from connectors.item import Item
from connectors.text import escape, unescape
from connectors.writing import Change
from jobs.models import Job, JobItem
from jobs.rules.reshaped import mark_of
from jobs.run import anonymity, histories, recording, rivals
from jobs.run import rows as job_rows
from jobs.run.completing import complete
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.resolutions import KEPT, keeps_source, keeps_target
from jobs.run.rows import Row, Work
from jobs.run.transforming import transform

Status, Action, Policy = JobItem.Status, JobItem.Action, Job.Conflict
# The step of a conflict in which the target holds something else.
DIFFERS = "compare"
# How the note starts of an item whose place has changed.
EARLIER_COPY = "Its earlier copy, "
_NOT_OURS = "-"


def decide_batch(run: Run, lease: Lease, kind: "type[Decider] | None" = None) -> Work:
    batch = run.execution.items_between(lease.task.first, lease.task.end)
    rows = job_rows.load(batch.filter(status__in=JobItem.WAITING, action=""))
    valid = transform(run, rows)
    decider = (kind or Decider)(run, valid, Links(run.pair))
    decider.decide(valid)
    if run.script and run.execution.until:
        # A plan shows the script's faults too.
        complete(run, [row for row in valid if row.status == Status.VALIDATED and row.action])
        run.script.release()
    if run.execution.until:
        from jobs.comparing.planning import annotate

        annotate(run, valid)
    with recording.recorded(run, lease, rows):
        decider.links.store()
    return Work.on(rows)


def report_link(run: Run, row: Row, link: LinkState) -> None:
    """Give an item that is in step with the target its final status."""
    row.digest, row.checksums, row.target_stamp = link.digest, link.checksums, link.target_stamp
    if link.action and link.execution_id == run.execution.pk:
        row.status = Status.PARTIALLY_IMPORTED if link.shortfall else Status.IMPORTED
        row.action, row.error = link.action, link.shortfall
    elif link.incomplete:
        row.end(Status.PARTIALLY_IMPORTED, error=link.shortfall)
    else:
        row.end(Status.UNCHANGED, note=link.shortfall)


class Decider:
    """Leaves each row with a final status, or `validated`: with an action, or to be adopted."""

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
        # The places of the folders and the like that this batch has made on the side.
        self.made: set[str] = set()
        # By place, the item of this batch to which the target first offered what is there.
        self.offered: dict[str, str] = {}
        if self.target.capabilities.references or self.target.capabilities.versions:
            self.links.look_up_references(row.item for row in rows)

    def decide(self, rows: Sequence[Row]) -> None:
        self.target.expect([row.item for row in rows if self._needs_place(row)])
        placed = [row for row in rows if self._place(row)]
        if self.target.capabilities.versions and self.target.capabilities.chooses_ids:
            placed = self._keep_out_of_other_documents(placed)
        found = self.target.find([row.target_id for row in placed if row.target_id])
        doubtful, unlinked = [], []
        for row in placed:
            existing = found.get(row.target_id)
            if isinstance(existing, ItemError):
                row.fail("decide", existing)
                continue
            row.change.existing = existing
            if existing is None and row.link:
                unlinked.append(row)
            elif existing is None:
                row.status, row.action, row.target_stamp = Status.VALIDATED, Action.CREATE, ""
                if self.target.capabilities.chooses_ids:
                    # The place stays, so that two items with one name are both reported.
                    row.change.target_id, row.target_id = None, ""
            elif row.link and row.catalog_item in self.links.staged:
                self._ours(row, row.link)
            elif row.link and existing.stamp == row.link.target_stamp and not self._shared(row):
                if row.link.intended:
                    _intent_came_to_nothing(row.link)
                self._ours(row, row.link)
            else:
                doubtful.append(row)
        if unlinked:
            unlinked = self._undiscarded(unlinked)
        if doubtful:
            unlinked += self._examine(doubtful)
        for row in unlinked:
            row.former_link, row.link = row.link, None
            self.links.arrived.pop(row.item.id, None)
        if unlinked:
            self.decide(unlinked)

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
                _create_instead(row)

    def _undiscarded(self, rows: list[Row]) -> list[Row]:
        """Of rows whose linked item has gone, those that are to be created again."""
        # An intended link may be Motion's own delete.
        settled = [row.target_id for row in rows if row.link and not row.link.intended]
        discarded, again = self.target.discarded(settled), []
        for row in rows:
            if item := discarded.get(row.target_id):
                row.change.existing = item
                self._conflict(row, ["status (it is in the trash)"])
            if row.action or not item:
                again.append(row)
        return again

    def _place(self, row: Row) -> bool:
        link, target = row.link, self.target
        if link and link.source_stamp != row.item.stamp and self._yields(row, link):
            row.target_id = unescape(link.target_id)
            return False
        unshaped = row.source if row.result else None
        change = row.change = Change(row.item, links=self.links.arrived, unshaped=unshaped)
        if not _is_as_written(row):
            last = link or row.former_link
            change.linked = unescape(last.target_id) if last else None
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

    def _examine(self, rows: list[Row]) -> list[Row]:
        """Go by content where the stamp is not Motion's. Returns rows whose link proved void."""
        digests = self.target.digest([row.target_id for row in rows if row.link])
        places = [row.place for row in rows if not row.link]
        claimants, made = self._claimants(places), self.links.side_creations(places)
        made |= self.made
        offers = self.target.capabilities.only_offers
        if offers:
            claimants = self._first_offered([row for row in rows if not row.link]) | claimants
        void, others = [], []
        for row in rows:
            link, digest = row.link, digests.get(row.target_id)
            if link and link.intended and link.digest != digest:
                if link.target_stamp:
                    _intent_came_to_nothing(link)
                    row.interrupted = True
                elif link.digest:
                    void.append(row)
                    continue
            if link and link.digest == digest and not self._shared(row):
                link.target_stamp, link.intended = _existing(row).stamp, False
                if not row.borrowed:
                    self.links.settled.append(link)
                self._ours(row, link)
            elif row.interrupted and self.target.wrote_last(_existing(row)):
                self._update(row)
            elif not link and claimants.get(row.place, row.item.id) != row.item.id:
                if offers and not self._adopts(row):
                    _create_instead(row)
                    continue
                error = f"Its place on the target belongs to {claimants[row.place]}."
                row.end(Status.CONFLICT, error=error, blocks=True)
            elif not link and row.place in made and row.source.type in self.run.containers:
                row.side_created = True
                self._update(row)
            elif not (link or offers) and self._adoption_stands(row):
                continue
            else:
                others.append(row)
        for row in complete(self.run, others):
            self._compare(row)
        return void

    def _first_offered(self, rows: list[Row]) -> dict[str, str]:
        """By place, the item that has it: this batch's links are not all stored yet."""
        self.offered |= {self.run.place_of(to): id for id, to in self.links.arrived.items()}
        return {row.place: self.offered.setdefault(row.place, row.item.id) for row in rows}

    def _claimants(self, places: list[str]) -> dict[str, str]:
        return self.links.claimants(places)

    def _shared(self, row: Row) -> bool:
        """An adopted container may hold others' items, so a change at the source is compared."""
        link = row.link
        if link is None or link.created or row.source.type not in self.run.containers:
            return False
        return link.source_stamp != row.item.stamp

    def _adoption_stands(self, row: Row) -> bool:
        adopting = row.status == Status.VALIDATED and not row.action
        return adopting and row.target_stamp == _existing(row).stamp

    def _compare(self, row: Row) -> None:
        try:
            differences = self.target.compare(row.change)
        except ItemError as error:
            return row.fail("decide", error)
        link = row.link
        if not (link and link.created) and self._adopts(row):
            kept = f", which keeps its own {', '.join(differences)}" * bool(differences)
            row.note = f"{recording.ADOPTION}the target already had {row.target_id}{kept}."
            differences = []
        elif differences and not link and self._can_go_beside(row):
            return _create_instead(row)
        elif link and link.stale and not (differences or self.target.capabilities.transactions):
            # It may be Motion's own update, whose outcome was never recorded.
            return self._update(row)
        elif link and not link.target_stamp:
            # Motion meant to create this, and was stopped before it could record how that went.
            if not differences or self._is_container(row):
                return self._update(row)
            row.link = None
        if differences:
            return self._conflict(row, differences)
        row.status, row.action, row.target_stamp = Status.VALIDATED, "", _existing(row).stamp
        return None

    def _can_go_beside(self, row: Row) -> bool:
        """A version follows those that its document has."""
        can = self.target.capabilities
        return can.only_offers or (can.versions and row.item.version_of in self.links.arrived)

    def _adopts(self, row: Row) -> bool:
        return not row.side_created and self.target.adopts(row.change)

    def _ours(self, row: Row, link: LinkState) -> None:
        self.links.arrived[row.item.id] = row.target_id
        if not (link.stale or link.source_stamp != row.item.stamp):
            report_link(self.run, row, link)
        elif not link.created and self._adopts(row):
            row.status, row.action, row.target_stamp = Status.VALIDATED, "", _existing(row).stamp
            row.note = f"It adopted {row.target_id}, which stays as it is."
        else:
            self._update(row)

    def _update(self, row: Row) -> None:
        existing, link = _existing(row), row.link
        row.target_stamp = existing.stamp
        completing = link and link.stale and link.source_stamp == row.item.stamp
        protected = (existing.system or row.item.system) and not completing
        if protected and not self.run.job.system_item_overwrite_allowed:
            note = "It is a system item. To overwrite it, set system_item_overwrite_allowed."
            row.end(Status.SKIPPED, note=note)
        else:
            row.status, row.action = Status.VALIDATED, Action.UPDATE

    def _conflict(self, row: Row, differences: list[str]) -> None:
        existing = _existing(row)
        policy = Policy.OVERWRITE if keeps_source(row, existing) else self._conflict_policy()
        ours, theirs = row.item.modified, existing.modified
        row.target_stamp = existing.stamp
        edited = row.link and row.link.target_stamp != existing.stamp
        story = "It was changed on the target" if edited else "The target already has this item"
        story += f", with a different {', '.join(differences)}."
        if keeps_target(row):
            self._keep_target(row)
        elif policy == Policy.IGNORE:
            row.end(Status.SKIPPED, note=story)
        elif policy == Policy.OVERWRITE_IF_NEWER and ours and theirs and ours <= theirs:
            row.end(Status.SKIPPED, note=f"{story} The source's is not newer.")
        elif policy == Policy.OVERWRITE_IF_DIFFERS and ours and ours == theirs:
            row.end(Status.SKIPPED, note=f"{story} Their times are the same.")
        elif policy == Policy.PROTECT:
            self._leave(row, f"{story} Resolve it, or give the job another conflict policy.")
        elif policy == Policy.OVERWRITE_IF_NEWER and not (ours and theirs):
            self._leave(row, f"{story} Without times on both sides, neither is newer.")
        else:
            row.overwrites = True
            self._update(row)

    def _conflict_policy(self) -> str:
        return self.policy

    def _keep_target(self, row: Row) -> None:
        """References reach it through a link that vouches for nothing that the target holds."""
        row.end(Status.SKIPPED, note=KEPT)
        self.links.arrived[row.item.id] = row.target_id
        if row.borrowed or not row.link:
            own = (row.catalog_item + self.links.offset, escape(row.target_id), row.place)
            self.links.settled.append(
                LinkState(*own, False, row.revision, "", _NOT_OURS, _NOT_OURS)
            )

    def _leave(self, row: Row, error: str) -> None:
        row.step = DIFFERS
        # What requires it would otherwise be attached to a stranger. A folder is only a place.
        usable = self._is_container(row) if row.source.type in self.run.containers else row.link
        row.end(Status.CONFLICT, error=error, blocks=not usable)

    def _is_container(self, row: Row) -> bool:
        kinds = (row.source.type, row.item.type)
        return row.source.type in self.run.containers and _existing(row).type in kinds


def _create_instead(row: Row) -> None:
    """What the target offered is another item."""
    row.change.existing = row.change.target_id = None
    row.target_id = row.place = row.target_stamp = ""
    row.status, row.action = Status.VALIDATED, Action.CREATE


def _is_as_written(row: Row) -> bool:
    link = row.link
    return link is not None and not link.stale and link.source_stamp == row.item.stamp


def _existing(row: Row) -> Item:
    assert row.change.existing is not None
    return row.change.existing


def _intent_came_to_nothing(link: LinkState) -> None:
    link.digest, link.intended, link.stale = link.digest_before, False, True
