"""What a sync has to look at: changed and unsettled items, and those that have left."""

from collections.abc import Iterable, Iterator
from typing import Any

from django.db.models import F, Q

from connectors import sql, values
from connectors.documents.vocabulary import PREVIOUS_VERSION
from connectors.errors import ItemError
from connectors.item import Item
from connectors.models import CatalogItem
from connectors.text import unescape
from jobs.models import Correction, Exclusion, Hold, JobItem, Link, SyncState
from jobs.run import exclusions, histories
from jobs.run.context import Run
from jobs.run.links import Links
from jobs.run.selecting import nodes_in
from jobs.sync.standings import ARRIVED, DUE, LEFT_OUT, OUT, Standings

State = CatalogItem.State
_DECISIVE = ("conflict", "mirror", "system_item_overwrite_allowed", "target_options")


def fingerprint(run: Run) -> str:
    frozen = run.execution.frozen
    excluded = Exclusion.objects.filter(job=run.execution.job_id)
    return values.fingerprint(
        [
            [frozen["rules"], run.script_mark, frozen["source"]["settings"].get("timezone")],
            run.execution.source.learnt.get("notation"),
            [getattr(run.job, name) for name in _DECISIVE],
            [list(pair) for pair in excluded.values_list("attribute", "value")],
            list(map(list, exclusions.folders(run.execution).items())),
        ]
    )


class Chooser:
    def __init__(self, run: Run, state: SyncState) -> None:
        self.run, self.state, self.catalog = run, state, run.execution.catalog
        self.standings = Standings(bytearray(self.catalog.length), fingerprint(run), state.version)
        self.held = bytearray(self.catalog.length)
        self.out_of_scope = 0
        first = run.pair.base
        holds = Hold.objects.filter(link__gte=first, link__lt=first + self.catalog.length)
        for link in holds.filter(job=state.job_id).values_list("link", flat=True).iterator():
            self.held[link - first] = True

    def due(self, selected: bytearray) -> bytearray:
        now, before = self.standings.of, Standings.unpack(self.state.standings, len(selected))
        same_rules = before.fingerprint == self.standings.fingerprint
        for node in nodes_in(selected):
            was = before.of[node] if same_rules else OUT
            now[node] = was if was == LEFT_OUT or (was == ARRIVED and self.held[node]) else DUE
        if same_rules:
            self._unsettle(self._changed())
            self._unsettle(self._unfinished())
            self._unsettle(self._corrected())
            if self.run.job.mirror:
                self._unsettle(self._edited_on_target())
            self._unsettle(self._unbacked_duplicates())
            self._unsettle(self._passed_over_versions())
        return bytearray(standing == DUE for standing in now)

    def _unsettle(self, catalog_items: Iterable[int]) -> None:
        now, base = self.standings.of, self.catalog.base
        for pk in catalog_items:
            if 0 <= pk - base < len(now) and now[pk - base] != OUT:
                now[pk - base] = DUE

    def _changed(self) -> Iterator[int]:
        """But for containers of which only the time has moved, with their contents."""
        changed = self.catalog.items.filter(update_number__gt=self.state.position)
        containers = () if self.run.job.rules_id else self.run.containers
        for chunk in sql.chunked(changed.values_list("pk", "objecttypename", "stamp").iterator()):
            links = Links(self.run.pair).of(pk for pk, kind, _ in chunk if kind in containers)
            yield from (
                pk for pk, _, stamp in chunk if pk not in links or links[pk].source_stamp != stamp
            )

    def _unfinished(self) -> Iterator[int]:
        links = self.run.pair.all_links().filter(Q(stale=True) | Q(intended=True))
        return links.values_list(F("pk") - self.run.pair.link_offset, flat=True).iterator()

    def _corrected(self) -> Iterator[int]:
        since = Q(changed_at__gte=self.state.computed_at) if self.state.computed_at else Q()
        original_changed = Q(duplicate_of__update_number__gt=self.state.position)
        corrections = Correction.objects.filter(since | original_changed, job=self.state.job_id)
        return corrections.values_list("catalog_item", flat=True).iterator()

    def _unbacked_duplicates(self) -> Iterator[int]:
        """Those left out for an original that is not, or not for certain, on the target."""
        now, base = self.standings.of, self.catalog.base
        duplicates = Correction.objects.filter(
            job=self.state.job_id, duplicate_of__catalog=self.catalog.pk
        )
        for copy, original in duplicates.values_list("catalog_item", "duplicate_of").iterator():
            if now[copy - base] == LEFT_OUT and now[original - base] != ARRIVED:
                yield copy

    def _passed_over_versions(self) -> Iterator[int]:
        """Those left out when the target's document was kept, now that it is at issue again."""
        run, now, base = self.run, self.standings.of, self.catalog.base
        if PREVIOUS_VERSION not in {kind.name for kind in run.description.reference_types}:
            return
        resolved = run.resolutions.values_list("catalog_item", flat=True).iterator()
        due = [pk for pk in resolved if 0 <= pk - base < len(now) and now[pk - base] == DUE]
        for (data,) in sql.fetch(CatalogItem, ("data",), "id", due):
            if not (item := Item.from_record(values.loads(data))).version_of:
                ids = [each.id for each in histories.earlier(run, item)]
                versions = Links(run.pair).catalog_items(ids).values()
                yield from (pk for pk in versions if now[pk - base] == LEFT_OUT)

    def _edited_on_target(self) -> Iterator[int]:
        pair, now = self.run.pair, self.standings.of
        settled = (pair.base + node for node in range(len(now)) if now[node] == ARRIVED)
        for chunk in sql.chunked(settled):
            links = list(sql.fetch(Link, ("id", "target_id", "target_stamp"), "id", chunk))
            found = self.run.target.find([unescape(id) for _, id, _ in links])
            for pk, id, stamp in links:
                item = found.get(unescape(id))
                if item is None or isinstance(item, ItemError) or item.stamp != stamp:
                    yield pk - pair.link_offset

    def departures(self) -> bytearray:
        """What the job holds and no longer selects, unless a scan merely could not see it."""
        base, now = self.catalog.base, self.standings.of
        unselected = (base + node for node in nodes_in(self.held) if now[node] == OUT)
        # An item that is there may be out of reach only because one before it was not seen.
        gone = [State.DELETED] if self.run.execution.unseen else [State.DELETED, State.PRESENT]
        leaving = bytearray(self.catalog.length)
        for pk, state in sql.fetch(CatalogItem, ("id", "state"), "id", unselected):
            leaving[pk - base] = state in gone
            self.out_of_scope += state == State.OUT_OF_SCOPE
        return leaving


def pair_moves(run: Run) -> list[tuple[int, int]]:
    """Find new items that are deleted ones under another id. Gives partners, and job item ids."""
    items = run.execution.items_between()
    theirs = Hold.objects.exclude(job=run.execution.job_id).filter(link__pair=run.pair)
    gone = items.filter(removal=JobItem.Removal.LINKED, catalog_item__state=State.DELETED).exclude(
        catalog_item__in=theirs.values(item=F("link") - run.pair.link_offset)
    )
    former = {identity: ids for identity, *ids in _identities(run, gone)}
    new = items.filter(removal="") if former else items.none()
    partners = []
    for chunk in sql.chunked(_identities(run, new)):
        links = Links(run.pair).of(item for _, _, item in chunk)
        for identity, pk, item in chunk:
            # One that is only meant to be there was cut short in this very move.
            if identity in former and (item not in links or links[item].intended):
                old_pk, old_item = former.pop(identity)
                partners += [(old_item, pk), (item, old_pk)]
    return partners


def _identities(run: Run, items: Any) -> Iterator[tuple[str, int, int]]:
    rows = items.values_list("pk", "catalog_item", "catalog_item__data").iterator()
    for chunk in sql.chunked(rows):
        scanned = [Item.from_record(values.loads(data)) for _, _, data in chunk]
        run.source.foresee("identity", zip(scanned))
        for (pk, item, _), each in zip(chunk, scanned, strict=True):
            if identity := run.source.identity(each):
                yield identity, pk, item
