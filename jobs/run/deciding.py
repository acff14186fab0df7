"""Decide what each item needs, by looking at the target. Nothing here writes to it."""

from collections.abc import Mapping, Sequence

from connectors.documents import narrowing
from connectors.errors import ItemError
from connectors.item import Item
from connectors.text import escape
from jobs.models import Job, JobItem
from jobs.restored import doubts
from jobs.rules.reshaped import MARKED
from jobs.run import recording
from jobs.run import rows as job_rows
from jobs.run.completing import complete
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.placing import Placer, create_instead
from jobs.run.resolutions import KEPT, keeps_source, keeps_target
from jobs.run.rows import Row, Work
from jobs.run.transforming import transform

Status, Action, Policy = JobItem.Status, JobItem.Action, Job.Conflict
# The step of a conflict in which the target holds something else.
DIFFERS = "compare"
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


class Decider(Placer):
    """Leaves each row with a final status, or `validated`: with an action, or to be adopted."""

    def __init__(self, run: Run, rows: Sequence[Row], links: Links, *, late: bool = False) -> None:
        super().__init__(run, rows, links, late=late)
        # The places of the folders and the like that this batch has made on the side.
        self.made: set[str] = set()
        # By place, the item of this batch to which the target first offered what is there.
        self.offered: dict[str, str] = {}

    def decide(self, rows: Sequence[Row]) -> None:
        placed = self.place(rows)
        found = self.target.find([row.target_id for row in placed if row.target_id])
        self._foresee(placed, found)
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
        self._hold_back_doubted(rows)

    def reconsider(self, rows: Sequence[Row]) -> None:
        super().reconsider(rows)
        self._hold_back_doubted(rows)

    def _hold_back_doubted(self, rows: Sequence[Row]) -> None:
        doubts.hold_back(self.run, rows)

    def _foresee(self, rows: list[Row], found: Mapping[str, Item | ItemError]) -> None:
        """Tell the target what a kind of execution is about to ask of each row."""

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
            elif row.interrupted and self._is_half_updated(row, digest):
                self._update(row)
            elif not link and claimants.get(row.place, row.item.id) != row.item.id:
                if offers and not self._adopts(row):
                    create_instead(row)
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
        others = complete(self.run, others)
        for method in ("compare", "adopts"):
            self.target.foresee(method, ((row.change,) for row in others))
        for row in others:
            self._compare(row)
        return void

    def _is_half_updated(self, row: Row, digest: str | ItemError | None) -> bool:
        if self.target.wrote_last(_existing(row)):
            return True
        if not (row.link and isinstance(digest, str)):
            return False
        # If Motion had no reason to take access away, somebody else has, and that is an edit.
        restricted, source = not row.link.source_stamp.partition(MARKED)[0], self.run.description
        reason = restricted or narrowing.may_have_narrowed(row.item, row.source, source)
        return reason and self.target.same_but_for_access(row.link.digest, digest)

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
            return create_instead(row)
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


def _existing(row: Row) -> Item:
    assert row.change.existing is not None
    return row.change.existing


def _intent_came_to_nothing(link: LinkState) -> None:
    link.digest, link.intended, link.stale = link.digest_before, False, True
