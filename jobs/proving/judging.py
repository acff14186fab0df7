"""Read a batch on both sides, and give each item its class. Stamps only tell who changed it."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from connectors import sql
from connectors.errors import ItemError, Stop
from connectors.item import Item
from connectors.text import escape, unescape
from connectors.writing import Change
from jobs.comparing.differences import TIMES, foresee_comparing, other_type
from jobs.models import Finding, JobItem
from jobs.proving import checksums
from jobs.proving.accounting import finding_offset
from jobs.rules.reshaped import MARKED
from jobs.run import rows as job_rows
from jobs.run.completing import complete
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.links import Links, LinkState
from jobs.run.resolutions import KEPT, keeps_target
from jobs.run.rows import Row, Work
from jobs.run.transforming import transform
from jobs.run.writing import keep_to_rate

Kind, Status = Finding.Kind, JobItem.Status
_STATUSES: dict[str, str] = {
    Kind.VERIFIED: Status.EQUAL,
    Kind.SOURCE_CHANGED: Status.DIFFERENT,
    Kind.TARGET_CHANGED: Status.DIFFERENT,
    Kind.MISSING: Status.MISSING,
    Kind.FAILED: Status.FAILED,
    Kind.CONFLICT: Status.CONFLICT,
    Kind.PARTIAL: Status.PARTIALLY_IMPORTED,
    Kind.NOT_MATCHED: Status.NOT_MATCHED,
    Kind.KEPT: Status.SKIPPED,
    Kind.UNSUPPORTED: Status.SKIPPED,
    Kind.LEFT: Status.EXTRA,
    Kind.ORPHANED: Status.ORPHANED,
    Kind.EXTRA: Status.EXTRA,
    Kind.UNREACHED: Status.SKIPPED,
    Kind.TARGET_ONLY: Status.SKIPPED,
}
_OTHER_FORM = (
    "The target keeps it in another form, so the checksums differ. Compared value by value."
)
_UNSETTLED = "No difference shows, but no execution has settled it. Run the job again."
# What a target's `compare` names that cannot be an attribute which holds a time.
_NO_TIME = ("content", "attachments", "body", "references")
_MOVING = "A container's time moves with its contents."
_SAVED = ("kind", "target_id", "size", "source_checksum", "target_checksum", "last_execution")


@dataclass(slots=True)
class _Case:
    row: Row
    # The kind, execution and error of its last turn, if that left it unsettled.
    failure: tuple[str, int, str] | None
    kind: str = ""
    execution: int | None = None
    source_checksum: str = ""
    target_checksum: str = ""
    target_has_attachments: bool = False
    # Where it belongs now, if that is not where its link says.
    new_id: str = ""
    differences: Sequence[str] = ()


def judge_batch(run: Run, lease: Lease) -> Work:
    started = time.monotonic()
    batch = run.execution.items_between(lease.task.first, lease.task.end)
    rows = job_rows.load(batch.filter(status=Status.COMPUTED))
    cases = _Judge(run, rows).judge()
    if run.script:
        run.script.release()
    offset = finding_offset(run.execution)
    with lease.holding():
        # First, since it takes sensitive values out of the rows' texts.
        job_rows.save(run, rows)
        findings = [(*_values(case), case.row.catalog_item + offset) for case in cases]
        sql.update(Finding, (*_SAVED, "remark"), findings)
    keep_to_rate(run, len(rows), started)
    return Work.on(rows, bytes=sum(case.row.source.size for case in cases if case.source_checksum))


def end(row: Row, kind: str, remark: str) -> None:
    error, row.note = (remark, "") if kind in Finding.EXCEPTIONS else ("", remark)
    row.end(_STATUSES[kind], error=error)


def _values(case: _Case) -> tuple[object, ...]:
    row = case.row
    both = (case.source_checksum, case.target_checksum)
    remark = escape(row.error or row.note)
    return str(case.kind), escape(row.target_id), row.source.size, *both, case.execution, remark


def _in_type(case: _Case) -> bool:
    return any(name.startswith("type (") for name in case.differences)


class _Judge:
    def __init__(self, run: Run, rows: Sequence[Row]) -> None:
        self.run, self.target, self.links = run, run.target, Links(run.pair)
        offset = finding_offset(run.execution)
        fields = ("id", "kind", "last_execution", "remark")
        found = sql.fetch(Finding, fields, "id", (row.catalog_item + offset for row in rows))
        failures = {pk - offset: (kind, n, unescape(error)) for pk, kind, n, error in found if kind}
        links = self.links.of(row.catalog_item for row in rows)
        self.cases = [_Case(row, failures.get(row.catalog_item)) for row in rows]
        transform(run, rows)
        for case in self.cases:
            row = case.row
            link = row.link = links.get(row.catalog_item)
            if link:
                row.target_id, row.place = unescape(link.target_id), link.place
                case.execution = link.execution_id or None
            if link and case.failure and link.execution_id > case.failure[1]:
                case.failure = None

    def judge(self) -> list[_Case]:
        self._look_up_references()
        for case in self._open():
            self._place(case)
        complete(self.run, [case.row for case in self._open()])
        self._look_up_references()
        for case in self._open():
            self._read_source(case)
        self._read_target(self._open())
        cases = self._open()
        doubtful = [case.row.target_id for case in cases if self._needs_digest(case)]
        digests = self.target.digest(doubtful) if doubtful else {}
        claimants = self.links.claimants(case.row.place for case in cases if not case.row.link)
        for case in cases:
            if link := case.row.link:
                self._judge_linked(case, link, digests.get(case.row.target_id) == link.digest)
            else:
                self._judge_unlinked(case, claimants.get(case.row.place))
        for case in self.cases:
            self._protect(case)
        return self.cases

    def _open(self) -> list[_Case]:
        """Those without a class, once the ones that the engine's own steps have ended have one."""
        for case in self.cases:
            row = case.row
            if case.kind or row.status in JobItem.WAITING:
                continue
            if row.status == Status.NOT_MATCHED:
                name = self.run.book.name
                self._end(case, Kind.NOT_MATCHED, f"No route of rule set {name!r} matches it.")
            elif row.status == Status.SKIPPED:
                self._end(case, Kind.KEPT if row.note == KEPT else Kind.UNSUPPORTED, row.note)
            else:
                self._end(case, Kind.FAILED, row.error)
        return [case for case in self.cases if not case.kind]

    def _end(self, case: _Case, kind: str, remark: str = "") -> None:
        if case.failure and kind in Finding.EXCEPTIONS:
            now = remark if case.row.link or kind == Kind.FAILED else ""
            kind, case.execution, remark = case.failure
            if now not in ("", remark):
                remark = f"{remark} Now: {now}"
        case.kind = kind
        end(case.row, kind, remark)

    def _look_up_references(self) -> None:
        if self.target.capabilities.references:
            self.links.look_up_references(case.row.item for case in self.cases)

    def _place(self, case: _Case) -> None:
        row, link = case.row, case.row.link
        unshaped = row.source if row.result else None
        row.change = Change(row.item, links=self.links.arrived, unshaped=unshaped)
        may_move = not self.target.capabilities.chooses_ids
        if link is None or (may_move and link.source_stamp != row.item.stamp):
            try:
                id = self.target.place(row.change) or ""
            except ItemError as error:
                return row.fail("decide", error)
            place = id and self.run.place_of(id)
            if link is None:
                row.target_id, row.place = id, place
            elif place not in ("", link.place):
                case.new_id = id
        row.change.target_id = row.target_id or None
        return None

    def _read_source(self, case: _Case) -> None:
        item = case.row.item
        try:
            case.source_checksum = checksums.of_attachments(item)
        except ItemError as error:
            return case.row.fail("read", error)
        if item.attachments:
            case.row.checksums = job_rows.checksums_of(item)
        elif not self._is_container(case):
            case.source_checksum = checksums.of_source(item)
        return None

    def _is_container(self, case: _Case) -> bool:
        return case.row.source.type in self.run.containers

    def _read_target(self, cases: list[_Case]) -> None:
        ids = [case.row.target_id for case in cases if case.row.target_id]
        found: Mapping[str, Item | ItemError]
        try:
            found = self.target.find(ids)
        except Stop as damage:
            if not self.target.capabilities.snapshots:
                raise
            found = dict.fromkeys(ids, ItemError(str(damage)))
        there = {id: item for id, item in found.items() if isinstance(item, Item)}
        unread = {id: item for id, item in there.items() if not item.whole}
        read = self.target.read(list(unread.values())) if unread else []
        full = dict(zip(unread, read, strict=True))
        rows = (case.row for case in cases if case.row.target_id in there)
        foresee_comparing(self.run, [replace(r.change, existing=there[r.target_id]) for r in rows])
        for case in cases:
            existing = found.get(case.row.target_id)
            try:
                if isinstance(existing, ItemError):
                    raise existing
                if existing:
                    self._compare(case, existing, full.get(case.row.target_id, existing))
                else:
                    self._end(case, Kind.MISSING, self._why_missing(case.row.link))
            except ItemError as error:
                self._end(case, Kind.TARGET_CHANGED, f"The target's copy cannot be read. {error}")

    def _why_missing(self, link: LinkState | None) -> str:
        if link and link.target_stamp:
            return "It arrived, and is no longer on the target."
        return "It is new, or no execution has brought it, or that was undone."

    def _compare(self, case: _Case, existing: Item, held: Item | ItemError) -> None:
        row = case.row
        if row.item.attachments and isinstance(held, Item) and not held.attachments:
            # A target may keep them apart from the item, as a database does.
            [held] = self.target.originals([existing])
        if isinstance(held, ItemError):
            raise held
        case.target_checksum = checksums.of_attachments(held)
        case.target_has_attachments = bool(held.attachments)
        # So that no adapter's idea of "the same" can pass other bytes.
        unlike = row.item.attachments and case.target_checksum not in ("", case.source_checksum)
        if not (held.attachments or self._is_container(case)):
            case.target_checksum = checksums.of_target(held, row.item)
        row.change.existing = existing
        names = other_type(self.run, row.change) or self.target.compare(row.change)
        if self._is_container(case):
            # Its time moves with its contents, and no sync keeps that in step.
            names = [name for name in names if name.casefold() not in TIMES]
        case.differences = names or (["content"] if unlike else [])

    def _needs_digest(self, case: _Case) -> bool:
        link = case.row.link
        return bool(link and (case.differences or link.shortfall))

    def _judge_linked(self, case: _Case, link: LinkState, as_written: bool) -> None:
        """`as_written` says that the target, read back, holds what Motion last wrote."""
        row, differences = case.row, case.differences
        what = f"Different: {', '.join(differences)}."
        edited = link.source_stamp.partition(MARKED)[0] != row.source.stamp
        other_content = link.checksums not in ("", row.checksums)
        same_input = link.source_stamp == row.item.stamp and not other_content
        if differences and keeps_target(row):
            self._end(case, Kind.KEPT, f"{KEPT} {what}")
        elif differences and not link.created and self.target.adopts(row.change):
            self._end(case, Kind.KEPT, f"The target had it already, and it stays as it is. {what}")
        elif differences and not as_written:
            both = " The source has changed too." * edited
            self._end(case, Kind.TARGET_CHANGED, f"It is not what Motion wrote. {what}{both}")
        elif case.new_id:
            self._end(case, Kind.SOURCE_CHANGED, f"It now belongs at {case.new_id}.")
        elif link.shortfall and as_written and (same_input or not differences):
            self._end(case, Kind.PARTIAL, unescape(link.shortfall))
        elif not differences:
            self._verified(case)
        elif same_input and not link.stale and self._may_be_its_time(case):
            self._end(case, Kind.VERIFIED, f"Checked against what was written. {_MOVING} {what}")
        elif same_input and not link.stale and self._varies(row) and not _in_type(case):
            remark = f"Checked against what was written, since each run gives other values. {what}"
            self._end(case, Kind.VERIFIED, remark)
        elif edited or link.source_stamp == row.item.stamp:
            self._end(case, Kind.SOURCE_CHANGED, f"The target holds what was written. {what}")
        else:
            remark = f"The rules, script or corrections now make something else of it. {what}"
            self._end(case, Kind.SOURCE_CHANGED, remark)

    def _may_be_its_time(self, case: _Case) -> bool:
        """A source may give that in any attribute, and leaves it out of a container's stamp."""
        # A remark in brackets is the target's own objection, as to a type or to permissions.
        plain = all(name not in _NO_TIME and " (" not in name for name in case.differences)
        return plain and self._is_container(case)

    def _varies(self, row: Row) -> bool:
        """Whether the same item may give another result each time, as with `Sysdate`."""
        run = self.run
        return bool(run.script or (row.result and run.reshaper.ways[row.route].volatile))

    def _judge_unlinked(self, case: _Case, claimant: str | None) -> None:
        what = f"Different: {', '.join(case.differences)}."
        if claimant:
            remark = f"Its place on the target belongs to {unescape(claimant)}."
            self._end(case, Kind.CONFLICT, remark)
        elif not case.differences:
            self._verified(case)
        elif keeps_target(case.row):
            self._end(case, Kind.KEPT, f"{KEPT} {what}")
        elif self.target.capabilities.snapshots:
            self._end(case, Kind.SOURCE_CHANGED, f"The snapshot is intact. {what}")
        else:
            self._end(case, Kind.CONFLICT, f"Motion did not write what is at its place. {what}")

    def _verified(self, case: _Case) -> None:
        row, link = case.row, case.row.link
        in_step = link and link.source_stamp == row.item.stamp and not (link.intended or link.stale)
        if case.failure and not (in_step or keeps_target(row)):
            # The execution may have met what a comparison does not see.
            return self._end(case, Kind.FAILED, _UNSETTLED)
        same = case.source_checksum == case.target_checksum
        return self._end(case, Kind.VERIFIED, "" if same else _OTHER_FORM)

    def _protect(self, case: _Case) -> None:
        row, target = case.row, self.run.execution.target
        sensitive = self.run.sensitive.names(row.source.type) or (target and target.sensitive)
        if sensitive and not (row.item.attachments and case.target_has_attachments):
            case.source_checksum = checksums.keyed(case.source_checksum)
            case.target_checksum = checksums.keyed(case.target_checksum)
