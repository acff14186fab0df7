"""Find each item's copy on the target, and call the item equal, different or missing."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from connectors.errors import ItemError, Retry, Unsupported
from connectors.item import COLUMNS
from connectors.text import unescape
from connectors.writing import Change
from jobs.comparing import stored
from jobs.comparing.differences import Differ, foresee_comparing
from jobs.comparing.stored import Difference
from jobs.models import Job, JobItem
from jobs.run.completing import complete
from jobs.run.context import Run
from jobs.run.links import Links
from jobs.run.rows import Row

Status, Aspect = JobItem.Status, Job.Aspect
_MOST_NAMED = 10
_MISSING = "The target does not have it."


class Judge:
    def __init__(self, run: Run) -> None:
        self.run, self.target, self.script = run, run.target, run.own_script
        self.aspects = {Aspect.EXISTENCE, *(run.job.compare or Aspect)}
        self.links, self.differ = Links(run.pair), Differ(run)

    def judge(self, rows: Sequence[Row]) -> None:
        """The rows have been through the job's rules."""
        self._find(rows)
        rows = [row for row in rows if row.status not in (Status.FAILED, Status.SKIPPED)]
        if not self.script:
            rows = [row for row in rows if row.change.existing]
        for row in rows:
            if self._needs_full_item(row):
                # A script has the last word on a missing item too.
                row.status = Status.VALIDATED
            else:
                self._conclude(row, self.differ.at_a_glance(row))
        rows = complete(self.run, [row for row in rows if row.status == Status.VALIDATED])
        if not self.script:
            foresee_comparing(self.run, [row.change for row in rows])
        for row in rows:
            try:
                if self.script:
                    self._ask_script(row)
                else:
                    self._conclude(row, self.differ.between(row))
            except ItemError as error:
                row.fail("script" if self.script else "read", error)

    # Finding.

    def _find(self, rows: Sequence[Row]) -> None:
        """By link, or else by place. A row without a copy ends as missing."""
        links = self.links.of(row.catalog_item for row in rows)
        if self.target.capabilities.references:
            self.links.look_up_references(row.item for row in rows)
        for row in rows:
            unshaped = row.source if row.result else None
            row.change = Change(row.item, links=self.links.arrived, unshaped=unshaped)
            link = links.get(row.catalog_item)
            # A link without a stamp is a creation that may never have happened.
            row.target_id = unescape(link.target_id) if link and link.target_stamp else ""
        self._look([row for row in rows if row.target_id])
        unfound = [r for r in rows if not r.change.existing and r.status in JobItem.WAITING]
        self.target.foresee("place", ((replace(r.change, target_id=None),) for r in unfound))
        placed = [row for row in unfound if self._place(row)]
        self._look(placed)
        claimants = self.links.claimants(row.place for row in placed if row.change.existing)
        for row in placed:
            if row.change.existing and (other := claimants.get(row.place)):
                row.change.existing = None
                row.end(Status.MISSING, error=f"Its place on the target belongs to {other}.")
            elif not row.change.existing and row.status in JobItem.WAITING:
                row.end(Status.MISSING, error=_MISSING)

    def _place(self, row: Row) -> bool:
        try:
            place = self.target.place(replace(row.change, target_id=None))
        except (Unsupported, Retry) as error:
            row.fail("decide", error)
            return False
        except ItemError as error:
            row.end(Status.MISSING, error=f"It has no place on the target. {error}")
            return False
        if place is None:
            unlinked = "It has no link, and the target chooses its own ids."
            row.end(Status.MISSING, error=_MISSING if row.target_id else unlinked)
            return False
        row.target_id = place
        return True

    def _look(self, rows: list[Row]) -> None:
        found = self.target.find([row.target_id for row in rows]) if rows else {}
        for row in rows:
            row.place, row.change.target_id = self.run.place_of(row.target_id), row.target_id
            if isinstance(existing := found.get(row.target_id), ItemError):
                row.fail("decide", existing)
            else:
                row.change.existing = existing

    # Comparing.

    def _needs_full_item(self, row: Row) -> bool:
        if self.script or not self.aspects <= {Aspect.EXISTENCE, Aspect.TIME}:
            return True
        # A target may keep the time as one of its attributes.
        existing = row.change.existing
        return Aspect.TIME in self.aspects and not (existing and existing.modified)

    def _conclude(self, row: Row, found: list[Difference]) -> None:
        if not (found := self._counting(row, found)):
            return row.end(Status.EQUAL)
        names = ", ".join(difference.name for difference in found[:_MOST_NAMED])
        more = f" and {len(found) - _MOST_NAMED} more" * (len(found) > _MOST_NAMED)
        row.differences = stored.dumps(found)
        return row.end(Status.DIFFERENT, error=f"The target has a different {names}{more}.")

    def _counting(self, row: Row, found: list[Difference]) -> list[Difference]:
        # What `Sysdate` gives differs in every run.
        ruled = self.run.reshaper.ways[row.route].volatile if found and row.result else []
        volatile = {name.casefold() for name in ruled}
        volatile |= {COLUMNS[name] for name in volatile if name in COLUMNS}
        return [d for d in found if d.aspect in self.aspects and d.name.casefold() not in volatile]

    def _ask_script(self, row: Row) -> None:
        assert self.script is not None
        execution = self.run.execution
        held = self.differ.held(row) if row.change.existing else None
        sensitive, carrier = self.differ.secrets.carrier(row, held)
        try:
            with self.run.scripting(carrier):
                status, message = self.script.compare(
                    row.item, held, execution.source_pin, execution.target_pin
                )
        except ItemError as error:
            raise ItemError(sensitive.scrub(str(error), carrier)) from None
        message = sensitive.scrub(message, carrier)
        if status == Status.EQUAL:
            row.end(status, note=message)
        elif status == Status.MISSING:
            row.end(status, error=message or row.error or _MISSING)
        else:
            row.end(status, error=message or "The script calls it different.")
            # A script may compare what the target's own comparison cannot.
            with suppress(ItemError):
                found = self.differ.between(row) if held else []
                row.differences = stored.dumps(self._counting(row, found))
