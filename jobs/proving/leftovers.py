"""What the target holds besides the source's items, and what the scan could not list."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from typing import Any, NamedTuple

from connectors import sql
from connectors.errors import Stop
from connectors.item import Item
from connectors.models import CatalogItem
from connectors.text import escape, index_key, unescape
from jobs.models import Job, JobItem, Link, Orphan, Remnant, SideCreation
from jobs.models.proof import Finding
from jobs.proving.accounting import finding_offset, moved_by_job
from jobs.proving.judging import end
from jobs.removing.listing import next_id
from jobs.run import extras
from jobs.run import rows as job_rows
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.resolutions import KEPT, attach_resolutions, keeps_target
from jobs.run.rows import COPIED_FROM_CATALOG
from jobs.run.selecting import nodes_in

Kind, Removal, State = Finding.Kind, JobItem.Removal, CatalogItem.State
_FIELDS = ("kind", "source_id", "target_id", "type", "size", "last_execution", "remark")


class _Leftover(NamedTuple):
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
            else:
                self._add(self._strangers(taken))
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
        run, execution, catalog = self.run, self.execution, self.execution.catalog
        unread = moved_by_job(run)
        for pk in execution.items_between().values_list("catalog_item", flat=True).iterator():
            unread[pk - catalog.base] = False
        remarks = {State.DELETED: "It was deleted at the source."}
        # An item may be out of the selection only because one before it was not seen.
        if run.job.type == Job.Type.SYNC and not execution.unseen:
            remarks[State.PRESENT] = "The job no longer selects it."
        for pks in sql.chunked(catalog.base + node for node in nodes_in(unread)):
            states = dict(sql.fetch(CatalogItem, ("id", "state"), "id", pks))
            links = (pk + run.pair.link_offset for pk in pks if states[pk] in remarks)
            fields = ("id", "target_id", "place", "execution_id")
            for link, id, place, writer in sorted(sql.fetch(Link, fields, "id", links)):
                pk = link - run.pair.link_offset
                yield _Leftover(Removal.LINKED, id, place, pk, writer or None, remarks[states[pk]])

    def _remnants(self) -> Iterator[_Leftover]:
        remnants = self.run.pair.remnants.filter(job=self.execution.job_id).order_by("pk")
        fields = ("target_id", "place", "catalog_item_id", "execution_id")
        for pks in sql.chunked(remnants.values_list("pk", flat=True)):
            for id, place, item, writer in remnants.filter(pk__in=pks).values_list(*fields):
                remark = "It is a copy at a place that the item has left."
                yield _Leftover(Removal.COPY, id, place, item, writer, remark)

    def _extras(self) -> Iterator[_Leftover]:
        """Just those that the mirror would remove."""
        extras.scan_target(self.run)
        catalog = extras.target_catalog(self.run)
        assert catalog is not None
        with catalog.locked():
            flags = extras.extras(self.run, catalog)
        pks = (catalog.base + node for node in nodes_in(flags))
        for pk, id in sql.fetch(CatalogItem, ("id", "systemid"), "id", pks):
            place = self.run.place_of(unescape(id))
            yield _Leftover(Removal.OWN, id, place, pk, None, "The source has no such item.")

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
            kind, remark = Kind.EXTRA if own else Kind.LEFT, each.remark
            if keeps_target(row):
                kind, remark = Kind.TARGET_ONLY, f"{remark} {KEPT}"
            elif row.place in referred:
                kind, remark = Kind.ORPHANED, f"{remark} {unescape(referred[row.place])}"
            end(row, kind, remark)
            ids = ("" if own else escape(row.source.id), each.target_id)
            facts = (escape(row.source.type), row.source.size, each.execution, escape(remark))
            yield kind.value, *ids, *facts
        job_rows.save(run, rows)

    def _strangers(self, taken: extras.Places) -> Iterator[Sequence[Any]]:
        """They go into no catalog, where the source's marks would not hide their values."""
        run = self.run
        snapshot = run.target.capabilities.snapshots
        pairs = [run.pair.pk] if snapshot else extras.pairs_on_target(run)
        ours = extras.Places(
            *(model.objects.filter(pair__in=pairs) for model in (Link, SideCreation, Remnant))
        )
        unlisted = 0
        for chunk in sql.chunked(run.target.scan()):
            items = [each for each in chunk if isinstance(each, Item)]
            unlisted += len(chunk) - len(items)
            places = ((item, run.place_of(item.id)) for item in items)
            free = [item for item, place in places if place not in taken and place not in ours]
            unread = set() if run.job.rules_id else self._unread_at_source(free)
            for item in free:
                if item.id not in unread and run.target.could_write(item):
                    facts = (escape(item.id), escape(item.type), item.size)
                    yield Kind.TARGET_ONLY.value, "", *facts, None, ""
        if unlisted:
            run.note(f"{unlisted} parts of the target could not be listed, and may hold more.")

    def _unread_at_source(self, items: Sequence[Item]) -> set[str]:
        """The ids that the source has too, though the job does not bring them."""
        ids = {index_key(item.id): item.id for item in items}
        offset = finding_offset(self.execution)
        known = sql.fetch(CatalogItem, ("id", "key"), "key", ids, catalog=self.execution.catalog_id)
        keys = {pk + offset: key for pk, key in known}
        findings = sql.fetch(Finding, ("id", "target_id"), "id", keys)
        return {ids[keys[pk]] for pk, target_id in findings if not target_id}
