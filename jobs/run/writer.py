"""Write a batch exactly once: stage it, record the intent, commit it, record the result.

A crash between the last two leaves an intended link. The next decision about that item finds the
intended content on the target, or does not, and so knows whether the write happened. A target
without transactions has nothing to stage, so its intents, or `clues`, come before each write too.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from operator import attrgetter

from django.utils import timezone

from connectors import sql, values
from connectors.errors import ItemError, Retry, Unsure
from connectors.text import escape
from connectors.writing import Written
from jobs.models import JobItem
from jobs.run import chaining, clues, open_versions, outcomes, readdressing, recording, retiring
from jobs.run import rows as job_rows
from jobs.run.blocking import Blockers
from jobs.run.completing import complete
from jobs.run.context import Run
from jobs.run.deciding import Decider, report_link
from jobs.run.intents import Intents, JournaledLinks, Staged
from jobs.run.leases import Lease
from jobs.run.links import LinkState
from jobs.run.referents import Referents
from jobs.run.rows import Row, Work
from jobs.run.transforming import transform
from jobs.run.versions import Versions
from jobs.run.waiting import back_off
from jobs.undo import journal

Status = JobItem.Status
# How many writes that show at once can be left unrecorded by a crash.
_SLICE = 100
MakeWriter = Callable[[Run, Lease, Sequence[Row]], "Writer"]


class Writer:
    def __init__(self, run: Run, lease: Lease, rows: Sequence[Row], *, late: bool = False) -> None:
        """`late` rows come again only for a reference, and may be other jobs' items."""
        self.run, self.lease, self.rows, self.late = run, lease, rows, late
        self.target = run.target
        # By row, the action and the target's stamp that a plan showed.
        self.planned: dict[int, tuple[str, str]] = {}
        if run.execution.from_plan and not late:
            decided = (row for row in rows if row.status == Status.VALIDATED)
            self.planned = {row.pk: (row.action, row.target_stamp) for row in decided}
        if self.target.capabilities.chooses_ids:
            clues.follow(run, lease)
        self.valid = transform(run, rows)
        self.decider = self._decider()
        # By place, the items that this batch creates.
        self.claimed: dict[str, str] = {}
        self.links = self.decider.links
        self.intents = Intents(run, lease, self.links)
        self.referents = Referents(self.run, self.links)
        self.versions = None
        if self.target.capabilities.versions:
            self.versions = Versions(run, lease, self.links, rows)
        self.staged: list[Staged] = []
        # Rows whose write may have happened.
        self.unsure: list[tuple[Row, Unsure]] = []

    def _decider(self) -> Decider:
        return Decider(self.run, self.valid, JournaledLinks(self.run), late=self.late)

    def write(self) -> Work:
        started, blockers = timezone.now(), Blockers(self.run, self.rows)
        # An invalid item may be in a cycle, and so on the level of those that require it.
        blockers.add(self.rows)
        if not self._write_chain(blockers):
            self._write_levels(blockers)
        if self.staged:
            self.intents.record(self.staged)
        done = self._commit()
        with recording.recorded(self.run, self.lease, self.rows, started):
            self._store([link for _, link in done])
            self.referents.queue_suspects()
        first = [row for row, _ in done if not row.was_written]
        return Work.on(self.rows, len(first), sum(row.item.size for row in first))

    def _write_levels(self, blockers: Blockers) -> None:
        going = {row.pk for row in self.valid}
        for _, group in groupby(self.rows, attrgetter("level")):
            level = list(group)
            valid = [row for row in level if row.pk in going]
            self._write_level(blockers.hold_back(valid), blockers)
            self._make_sure(blockers)
            blockers.add(level)

    def _write_chain(self, blockers: Blockers) -> bool:
        """Create all at once, or else none. Going level by level then finds who is at fault."""
        rows = self.valid
        if blockers or not chaining.is_new_chain(self.run, rows, self.links):
            return False
        self.decider.decide(rows)
        due = [row for row in rows if row.action == JobItem.Action.CREATE and not row.blocks]
        due = [row for row in due if not self._strays(row)]
        if len(self.referents.check(self._complete(due), ())) < len(rows):
            self.valid = [row for row in rows if row.status in JobItem.WAITING]
            return False
        results = self.target.write_cycle([row.change for row in rows])
        written = [result for result in results if isinstance(result, Written)]
        if len(written) < len(rows):
            return False
        for row, result in zip(rows, written, strict=True):
            self._staged(row, result)
        return True

    def _commit(self) -> list[tuple[Row, LinkState]]:
        errors = self.target.commit()
        done = []
        for row, written, link in self.staged:
            if written.id in errors:
                row.fail("write", errors[written.id])
            else:
                link.target_stamp = written.stamp
                report_link(self.run, row, link)
                done.append((row, link))
        if self.run.job.read_back:
            self._read_back(done)
        return done

    def _store(self, written: Sequence[LinkState]) -> None:
        self.links.store()
        self.links.confirm(written)

    def _write_level(self, rows: list[Row], blockers: Blockers) -> None:
        # Decided again, since the target may have changed and what they require has now arrived.
        self.decider.decide(rows)
        if self.run.error_handler:
            self._keep_apart(rows)
        if self.planned:
            for row in rows:
                if row.status == Status.VALIDATED and row.action and self._strays(row):
                    row.hold_back("on the target")
        ready = [row for row in rows if row.status == Status.VALIDATED and not row.blocks]
        self._adopt([row for row in ready if not row.action])
        due = self._complete([row for row in ready if row.action])
        self.decider.reconsider(due)
        due = [row for row in due if row.action]
        if self.target.capabilities.references:
            self.referents.vouch_for(rows)
            due = self.referents.check(due, (row.place for row, _, _ in self.staged))
            retiring.name_retired(due)
        if self.versions:
            self._adopt(self.versions.already_held(due))
            due = self.versions.announce(due)
            open_versions.offer(self.run, self.links, due)
        due = self._keep_originals(due)
        if self.run.reshapes:
            # Rules may have put any item inside any container.
            containers = self.run.containers
            first = [row for row in due if row.source.type in containers and row.cycle is None]
            others = [r for r in due if r.source.type not in containers or r.cycle is not None]
            due = sorted(first, key=attrgetter("target_id")) + others

        cycles = self.target.capabilities.cycles
        self._write([row for row in due if row.cycle is None or not cycles])
        if cycles and (members := [row for row in due if row.cycle is not None]):
            blockers.add(rows)
            for _, cycle in groupby(blockers.hold_back(members), attrgetter("cycle")):
                self._write(list(cycle), as_cycle=True)

    def _make_sure(self, blockers: Blockers) -> None:
        """Look at the target for what has become of lost replies, and go on from there."""
        for attempt in range(self.run.job.retries + 1):
            if not self.unsure:
                return
            unsure, self.unsure = self.unsure, []
            back_off(attempt, [error for _, error in unsure])
            clues.follow(self.run, self.lease)
            links = self.links.of(row.catalog_item for row, _ in unsure)
            for row, error in unsure:
                row.link = links.get(row.catalog_item)
                if attempt == self.run.job.retries:
                    row.fail("write", error)
            self._write_level([row for row, _ in unsure if row.action], blockers)

    def _write(self, rows: list[Row], *, as_cycle: bool = False) -> None:
        if self.target.capabilities.transactions:
            self.intents.announce([row for row in rows if row.source.type in self.run.containers])
            return self._stage(rows, as_cycle=as_cycle)
        for some in sql.chunked(rows, len(rows) if as_cycle else _SLICE):
            start, nameless = len(self.staged), [row for row in some if not row.target_id]
            self.intents.announce(some, clues.make(self.run, nameless))
            self._stage(some, as_cycle=as_cycle)
            unsure, offset = {row.pk for row, _ in self.unsure}, self.links.offset
            settled = [row.catalog_item + offset for row in nameless if row.pk not in unsure]
            self.intents.record(self.staged[start:], settled)
            if self.versions:
                self.versions.follow([row for row, _, _ in self.staged[start:]])
        return None

    def _strays(self, row: Row) -> bool:
        """Whether it would now take another write than the plan showed."""
        if row.pk not in self.planned:
            return False
        action, stamp = self.planned[row.pk]
        if row.overwrites:
            return stamp != row.target_stamp
        own = row.link and row.link.execution_id == self.run.execution.pk
        return action != row.action and not (own or row.side_created)

    def _complete(self, rows: list[Row]) -> list[Row]:
        rows = complete(self.run, [row for row in rows if row.status == Status.VALIDATED])
        for row in rows if self.planned else ():
            if row.newer_than_scan and row.pk in self.planned:
                row.hold_back("at the source")
        return [row for row in rows if row.action]

    def _keep_originals(self, rows: list[Row]) -> list[Row]:
        replaced = [
            journal.Replaced(row, item)
            for row in rows
            if (item := row.change.existing or row.change.former)
        ]
        errors = journal.keep_originals(self.run, self.lease, replaced) if replaced else {}
        for row, _ in replaced:
            if row.pk in errors:
                row.fail("save", errors[row.pk])
        return [row for row in rows if row.action] if errors else rows

    def _keep_apart(self, rows: list[Row]) -> None:
        """A repair comes after the check for collisions."""
        for row in rows:
            if row.action and row.place:
                first = self.claimed.setdefault(row.place, row.item.id)
                if first != row.item.id:
                    error = f"Its place on the target belongs to {first}."
                    row.end(Status.CONFLICT, error=error, blocks=True)

    def _adopt(self, rows: list[Row]) -> None:
        digests = self.target.digest([row.target_id for row in rows]) if rows else {}
        own = self.versions.in_own_documents(rows) if self.versions else ()
        for row in rows:
            digest = digests.get(row.target_id) or ItemError("It has just left the target.")
            if isinstance(digest, ItemError):
                row.fail("decide", digest)
                continue
            created = row.side_created or row.pk in own or bool(row.link and row.link.created)
            link = LinkState(
                row.catalog_item + self.links.offset,
                escape(row.target_id),
                row.place,
                created,
                row.revision,
                row.item.stamp,
                row.target_stamp,
                digest,
                execution_id=self.run.execution.pk,
                addresses=readdressing.baseline(row, row.change.existing),
            )
            self._adopted(row, link)

    def _adopted(self, row: Row, link: LinkState) -> None:
        self.links.settled.append(link)
        self.links.arrived[row.item.id] = row.target_id
        report_link(self.run, row, link)
        if not (row.link or row.note.startswith(recording.ADOPTION)):
            row.note = recording.ADOPTED

    def _stage(self, rows: list[Row], *, as_cycle: bool = False) -> None:
        retries = self.run.job.retries
        write = self.target.write_cycle if as_cycle and len(rows) > 1 else self.target.write
        for attempt in range(retries + 1):
            if not rows:
                return
            if self.target.capabilities.references:
                self.links.look_up_references(row.item for row in rows if row.newer_than_scan)
            results = write([row.change for row in rows])
            passing = [r for r in results if isinstance(r, Retry) and not isinstance(r, Unsure)]
            again = []
            for row, result in zip(rows, results, strict=True):
                if isinstance(result, Unsure):
                    self.unsure.append((row, result))
                elif passing and attempt < retries and (as_cycle or isinstance(result, Retry)):
                    again.append(row)
                elif isinstance(result, ItemError):
                    self._rejected(row, result)
                else:
                    self._staged(row, result)
            if again:
                back_off(attempt, passing)
            rows = self._complete(again)

    def _rejected(self, row: Row, error: ItemError) -> None:
        row.fail("write", error)

    def _staged(self, row: Row, written: Written) -> None:
        if written.id != row.target_id:
            row.target_id, row.place = written.id, self.run.place_of(written.id)
        link = self.intents.link_for(row, written.digest)
        link.addresses = readdressing.baseline(row, written)
        if row.item.attachments:
            link.checksums = job_rows.checksums_of(row.item)
        outcomes.describe(self.run, row, written, link)
        if written.attributes is not None:
            row.target_attributes = values.dumps(written.attributes)
        self.links.arrived[row.item.id] = written.id
        self.decider.made.update(map(self.run.place_of, written.also_created))
        self.staged.append((row, written, link))

    def _read_back(self, done: list[tuple[Row, LinkState]]) -> None:
        digests = self.target.digest([row.target_id for row, _ in done])
        for row, link in done:
            digest = digests.get(row.target_id)
            if digest != link.digest:
                # Still Motion's own, and due to be written again.
                link.stale = True
                fault = ItemError("What was read back differs from what was written.")
                row.fail("verify", digest if isinstance(digest, ItemError) else fault)
