"""What the target holds besides the source's items, and what the scan could not list."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

from connectors import sql
from connectors.errors import Refused, Stop
from connectors.item import Item
from connectors.models import CatalogItem
from connectors.text import escape, index_key, unescape
from jobs.comparing.hiding import unmarked_on_target
from jobs.models import Finding, Hold, Job, JobItem, Link, Orphan
from jobs.proving import history
from jobs.proving.accounting import finding_offset, moved_by_job
from jobs.proving.judging import end
from jobs.removing.listing import next_id
from jobs.run import extras
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.resolutions import KEPT, attach_resolutions, keeps_target
from jobs.run.rows import COPIED_FROM_CATALOG
from jobs.run.selecting import nodes_in, takes_everything

Kind, Removal, State = Finding.Kind, JobItem.Removal, CatalogItem.State
_FIELDS = ("kind", "source_id", "target_id", "type", "size", "last_execution", "remark")
_REASONS: dict[str, str] = {
    State.DELETED: "It was deleted at the source.",
    State.PRESENT: "The job no longer selects it.",
    State.OUT_OF_SCOPE: "The source's scans no longer reach it.",
}


def require_marks(run: Run) -> None:
    """Without the scan nothing could be said about a mirror's extras, so there is no proof."""
    if run.job.mirror and (unmarked := unmarked_on_target(run)):
        raise Refused(
            "A mirror's proof scans its target, and would so store sensitive values. Add these to "
            f"`sensitive` of connector {str(run.execution.target)!r}: {', '.join(unmarked)}."
        )


class _Leftover(NamedTuple):
    kind: str
    removal: str
    target_id: str
    place: str
    catalog_item: int
    execution: int | None
    remark: str


class Leftovers:
    def __init__(self, run: Run, lease: Lease) -> None:
        self.run, self.lease, self.execution = run, lease, run.execution
        self.ids = count(self.execution.base + Finding.FIRST_BESIDES)

    def list(self) -> None:
        run, execution = self.run, self.execution
        with self.lease.holding():
            execution.findings.filter(kind__in=Finding.BESIDES).delete()
            execution.items_between().exclude(removal="").delete()
        self._add(
            (Kind.UNSCANNED.value, id + "…" * prefix, "", "", 0, None, reason)
            for id, reason, prefix in execution.unseen
        )
        if not run.target.store().instance:
            return
        try:
            taken = extras.Places(execution.items_between().exclude(place=""))
            self._examine(each for each in self._departed() if each.place not in taken)
            self._examine(each for each in self._remnants() if each.place not in taken)
            if run.job.mirror:
                self._examine(self._extras())
            self._add(self._strangers())
        except Stop as damage:
            # The items that a damaged snapshot should hold are exceptions already.
            if not (run.target.capabilities.snapshots and execution.needs_attention):
                raise
            run.note(f"What else the target holds is not known. {damage}")

    def _add(self, findings: Iterable[Sequence[Any]]) -> None:
        for chunk in sql.chunked(findings):
            rows = [(next(self.ids), self.execution.pk, *fields) for fields in chunk]
            with self.lease.holding():
                sql.insert(Finding, ("id", "execution", *_FIELDS), rows)

    def _departed(self) -> Iterator[_Leftover]:
        """Any job's links between the two ends, where this reconciliation read no source item."""
        run, execution, catalog = self.run, self.execution, self.execution.catalog
        unread, ours = bytearray(catalog.length), moved_by_job(run)
        links = run.pair.all_links().filter(pk__lt=run.pair.base + catalog.length)
        for pk in links.values_list("pk", flat=True).iterator():
            unread[pk - run.pair.base] = True
        for pk in execution.items_between().values_list("catalog_item", flat=True).iterator():
            unread[pk - catalog.base] = False
        # An item may be out of the selection only because one before it was not seen.
        unselects = run.job.type == Job.Type.SYNC and not execution.unseen
        for pks in sql.chunked(catalog.base + node for node in nodes_in(unread)):
            states: dict[int, str] = {}
            others: dict[int, str] = {}
            for pk, state, id in sql.fetch(CatalogItem, ("id", "state", "systemid"), "id", pks):
                own = ours[pk - catalog.base]
                if state in _REASONS and (state != State.PRESENT or (own and unselects)):
                    states[pk] = state
                    others |= {} if own else {pk: id}
            yield from self._of_links(states, self._never_ours(others))

    def _never_ours(self, ids: Mapping[int, str]) -> set[int]:
        """A sync lets go of an item that stays for another job, so its holds do not tell."""
        if not ids or takes_everything(self.run.job):
            return set()
        return ids.keys() - history.handled(self.execution, ids)

    def _of_links(self, states: Mapping[int, str], never_ours: set[int]) -> Iterator[_Leftover]:
        offset = self.run.pair.link_offset
        links = [pk + offset for pk in states]
        holds = Hold.objects.filter(link__in=links).exclude(job=self.execution.job_id)
        holders = dict(holds.order_by("-job").values_list("link", "job__name"))
        fields = ("id", "target_id", "place", "execution_id")
        for link, id, place, writer in sorted(sql.fetch(Link, fields, "id", links)):
            pk = link - offset
            remark = _REASONS[states[pk]]
            if link in holders:
                remark += f" Job {holders[link]!r} holds it, so it stays."
            if states[pk] == State.OUT_OF_SCOPE and (pk in never_ours or not self.run.job.mirror):
                kind = Kind.UNREACHED
            else:
                kind = Kind.TARGET_ONLY if pk in never_ours else Kind.LEFT
            yield _Leftover(kind, Removal.LINKED, id, place, pk, writer or None, remark)

    def _remnants(self) -> Iterator[_Leftover]:
        remnants = self.run.pair.remnants.filter(job=self.execution.job_id).order_by("pk")
        fields = ("target_id", "place", "catalog_item_id", "execution_id")
        for pks in sql.chunked(remnants.values_list("pk", flat=True)):
            for id, place, item, writer in remnants.filter(pk__in=pks).values_list(*fields):
                remark = "It is a copy at a place that the item has left."
                yield _Leftover(Kind.LEFT, Removal.COPY, id, place, item, writer, remark)

    def _extras(self) -> Iterator[_Leftover]:
        """Just those that the mirror would remove."""
        require_marks(self.run)
        extras.scan_target(self.run)
        catalog = extras.target_catalog(self.run)
        assert catalog is not None
        with catalog.locked():
            flags = extras.extras(self.run, catalog)
        pks = (catalog.base + node for node in nodes_in(flags))
        for pk, id in sql.fetch(CatalogItem, ("id", "systemid"), "id", pks):
            place = self.run.place_of(unescape(id))
            remark = "The source has no such item."
            yield _Leftover(Kind.EXTRA, Removal.OWN, id, place, pk, None, remark)

    def _examine(self, leftovers: Iterable[_Leftover]) -> None:
        for chunk in sql.chunked(leftovers):
            found = self.run.target.find([unescape(each.target_id) for each in chunk])
            if there := [each for each in chunk if unescape(each.target_id) in found]:
                with self.lease.holding():
                    self._add(self._as_job_items(there))

    def _as_job_items(self, leftovers: Sequence[_Leftover]) -> Iterator[Sequence[Any]]:
        """An execution's status goes by its job items, so each exception needs one."""
        run, execution, first = self.run, self.execution, next_id(self.run)
        fields = ("id", "execution", "removal", "target_id", "place")
        new = [
            (pk, execution.pk, str(each.removal), each.target_id, each.place, each.catalog_item)
            for pk, each in enumerate(leftovers, first)
        ]
        sql.insert_copies(JobItem, fields, new, CatalogItem, COPIED_FROM_CATALOG)
        rows = job_rows.load(execution.items_between(first - execution.base))
        attach_resolutions(run, rows)
        orphans = Orphan.objects.filter(job=execution.job_id, place__in=[r.place for r in rows])
        referred = dict(orphans.values_list("place", "remark"))
        for row, each in zip(rows, leftovers, strict=True):
            own = each.removal == Removal.OWN
            kind, remark = each.kind, each.remark
            if keeps_target(row):
                kind, remark = Kind.TARGET_ONLY, f"{remark} {KEPT}"
            elif row.place in referred:
                kind, remark = Kind.ORPHANED, f"{remark} {unescape(referred[row.place])}"
            end(row, kind, remark)
            ids = ("" if own else escape(row.source.id), each.target_id)
            facts = (escape(row.source.type), row.source.size, each.execution, escape(remark))
            yield str(kind), *ids, *facts
        job_rows.save(run, rows)

    def _strangers(self) -> Iterator[Sequence[Any]]:
        """All the rest. They go into no catalog, where the source's marks would hide nothing."""
        run = self.run
        # The item of a link has its class, or has been listed as having left.
        listed = extras.Places(self.execution.items_between(), run.pair.all_links())
        made = extras.Places(run.pair.side_creations.all())
        claimed = () if run.target.capabilities.snapshots else extras.claimed_places(run)
        unlisted, unwritten = 0, Counter[str]()
        for chunk in sql.chunked(run.target.scan()):
            items = [each for each in chunk if isinstance(each, Item)]
            unlisted += len(chunk) - len(items)
            run.target.foresee("fold", ((item.id,) for item in items))
            free = [item for item in items if run.place_of(item.id) not in listed]
            unread = set() if run.job.rules_id else self._unread_at_source(free)
            for item in (item for item in free if item.id not in unread):
                if (place := run.place_of(item.id)) in made:
                    remark = "Motion made it to hold other items."
                elif place in claimed:
                    remark = "Another job has brought it."
                elif run.target.could_write(item):
                    remark = ""
                else:
                    unwritten[item.type] += 1
                    continue
                facts = (escape(item.id), escape(item.type), item.size)
                yield Kind.TARGET_ONLY.value, "", *facts, None, remark
        if unlisted:
            run.note(f"{unlisted} parts of the target could not be listed, and may hold more.")
        if unwritten:
            counts = ", ".join(f"{type} ({n:,})" for type, n in sorted(unwritten.items()))
            run.note(f"Also on the target, but not compared or listed: {counts}.")

    def _unread_at_source(self, items: Sequence[Item]) -> set[str]:
        """The ids that the source has too, though the job does not bring them."""
        ids = {index_key(item.id): item.id for item in items}
        offset = finding_offset(self.execution)
        known = sql.fetch(CatalogItem, ("id", "key"), "key", ids, catalog=self.execution.catalog_id)
        keys = {pk + offset: key for pk, key in known}
        findings = sql.fetch(Finding, ("id", "target_id"), "id", keys)
        return {ids[keys[pk]] for pk, target_id in findings if not target_id}
