"""A sync's phases, where they are not a migration's."""

import shlex
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from django.db.models import Q

from connectors import sql
from connectors.errors import Refused
from connectors.models import CatalogItem, CatalogReference
from connectors.text import unescape
from connectors.writing import Change
from jobs.comparing.hiding import unmarked_on_target
from jobs.models import JobItem, Phase, Token
from jobs.removing import clearing, listing
from jobs.removing import phases as removing
from jobs.removing.deleting import delete_batch
from jobs.run import checking, computing, extras, finishing, routing, writing
from jobs.run.batches import Batches, TaskList
from jobs.run.context import Run
from jobs.run.deciding import decide_batch
from jobs.run.leases import Lease
from jobs.run.links import Links
from jobs.run.rows import COPIED_FROM_CATALOG, Work
from jobs.run.selecting import select
from jobs.sync import choosing, tokens
from jobs.sync.catching_up import catch_up
from jobs.sync.deciding import SyncDecider
from jobs.sync.standings import ARRIVED, LEFT_OUT, Standings
from jobs.sync.transaction import stage
from jobs.sync.writer import SyncWriter

Status, Action, Removal = JobItem.Status, JobItem.Action, JobItem.Removal
_LEFT_OUT = (Status.NOT_MATCHED, Status.EXCLUDED, Status.SKIPPED)


def _scan(run: Run, lease: Lease) -> Work:
    work = computing.scan(run, lease)
    if run.job.mirror:
        if exposed := unmarked_on_target(run):
            raise Refused(
                f"A mirror scans its target, and would so store sensitive values. Add these to "
                f"`sensitive` of connector {str(run.execution.target)!r}: {', '.join(exposed)}."
            )
        extras.scan_target(run)
    return work


class SyncComputation(computing.Computation):
    def __init__(self, run: Run, lease: Lease) -> None:
        super().__init__(run, lease)
        self.batches = Batches(run.rate_limit, run.job.batch_size)
        self.state = tokens.state_of(self.execution.job_id, run.pair)
        self.holds_items = False

    def list_items(self) -> None:
        run, chooser = self.run, choosing.Chooser(self.run, self.state)
        self.insert(select(run, chooser.due))
        leaving = chooser.departures()
        listing.add(run, self.lease, self.catalog, leaving, Removal.LINKED)
        partners = choosing.pair_moves(run) if any(leaving) else []
        self.holds_items = any(chooser.held)
        with self.lease.holding():
            if chooser.out_of_scope:
                run.note(
                    f"Items that stay on the target, since the source's scans no longer reach "
                    f"them: {chooser.out_of_scope:,}."
                )
            sql.update(JobItem, ["partner"], partners)
            run.update(selection=chooser.standings.pack())

    def route(self, also: Iterable[routing.Taken] = ()) -> None:
        """The target hears of the same types in each run, whichever of them have changed."""
        before = Standings.unpack(self.state.standings).fingerprint
        same_rules = before == choosing.fingerprint(self.run)
        super().route([(route, kind) for route, kind in self.state.routes if same_rules])

    def lay_out(self, tasks: TaskList) -> None:
        job = self.run.job
        if job.mirror and self.state.computed_at is None and not self.state.writer:
            self._require_known_target()
        # The guard has to know of every delete, and a changed item may need one too.
        needed = self.holds_items or job.mirror or job.transactional or self.decides_first()
        tasks.add_decisions(self.batches, self.execution.until, needed=needed)
        tasks.add(Phase.BEGIN)
        if job.transactional:
            tasks.add(Phase.STAGE)
        tasks.add_writes(self.batches, parallel=self.run.target.capabilities.parallel_writes)
        tasks.add_closing()

    def _require_known_target(self) -> None:
        catalog = extras.target_catalog(self.run)
        if catalog and (stranger := next(extras.strangers(self.run, catalog), None)):
            name = shlex.quote(self.run.job.name)
            raise Refused(
                f"The target is not empty (it has {stranger[1].id}), and this mirror has no state "
                f"for it. Adopt what matches with `motion sync adopt {name}`, or upload the state "
                f"that the target was copied at with `motion sync upload {name} FILE`."
            )


def _check(run: Run, lease: Lease) -> Work:
    execution = run.execution
    work, items = checking.check(run, lease), execution.items_between()
    writes, going = items.filter(removal=""), items.filter(removal=Removal.LINKED)
    if run.job.mirror:
        _list_extras(run, lease)
    with lease.holding():
        # An item that has moved to where the job does not write has simply left.
        unwritten = writes.filter(status__in=[*_LEFT_OUT, Status.NOT_PRESENT])
        going.filter(partner__in=unwritten.values("catalog_item")).update(partner=None)
    taking_over = writes.filter(status=Status.VALIDATED).exclude(action=Action.CREATE)
    adopted = extras.Places(taking_over) if going.exists() else ()
    work += removing.decide_removals(run, lease, adopted)
    with lease.holding():
        # What the target moves, or takes over by its link, needs no delete.
        moved = taking_over.filter(action=Action.UPDATE).values("catalog_item")
        going.filter(status=Status.VALIDATED, partner__in=moved).update(action="")
        _list_replaced(run)
        execution.recount()
    listing.add_tasks(run, lease, run.job.batch_size)
    removing.warn_of_hold(run)
    return replace(work, items=execution.total)


def _list_replaced(run: Run) -> None:
    """What has to make way for an item of another kind is a delete, to a plan and the guard."""
    items = run.execution.items_between()
    waiting = items.filter(removal="", status=Status.VALIDATED, action=Action.CREATE, blocks=True)
    replacing = waiting.exclude(target_stamp="")
    replacing = replacing.exclude(place__in=items.filter(removal=Removal.COPY).values("place"))
    fields = ("target_id", "place", "target_stamp", "target_size")
    own = (run.execution.pk, Removal.COPY.value, Status.VALIDATED.value, Action.DELETE.value)
    found = enumerate(replacing.values_list(*fields, "catalog_item"), listing.next_id(run))
    rows = [(pk, *own, *row) for pk, row in found]
    names = ("id", "execution", "removal", "status", "action", *fields)
    sql.insert_copies(JobItem, names, rows, CatalogItem, COPIED_FROM_CATALOG)


def _list_extras(run: Run, lease: Lease) -> None:
    items = run.execution.items_between()
    unplaced = items.filter(removal="", status=Status.FAILED, place="")
    if run.execution.unseen or (run.job.rules_id and unplaced.exists()):
        run.note("Extras on the target stay until all of the source's items have a known place.")
    elif other := extras.overlapping_target(run):
        run.note(
            f"Extras on the target stay, since jobs write there through connector {other.name!r} "
            "too. Give them one connector, or forget that one's links with `motion reset --forget`."
        )
    elif catalog := extras.target_catalog(run):
        with catalog.locked():
            leaving = extras.extras(run, catalog)
            listed = items.filter(removal=Removal.OWN).values_list("catalog_item", flat=True)
            for pk in listed.iterator():
                leaving[pk - catalog.base] = False
            listing.add(run, lease, catalog, leaving, Removal.OWN)
        with lease.holding():
            run.execution.recount()


def _begin(run: Run, lease: Lease) -> Work:
    removing.require_allowed(run, lease)
    with lease.holding():
        tokens.claim(run.execution)
    return writing.begin(run, lease)


def _delete_batch(run: Run, lease: Lease) -> Work:
    tokens.require_current(run.execution)
    return delete_batch(run, lease)


def _finish(run: Run, lease: Lease) -> Work:
    writing.require_same_target(run)
    finishing.sweep(run)
    _seal_settled_containers(run)
    finishing.close(run, lease)
    with lease.holding():
        clearing.forget_freed_orphans(run)
        advance(run, run.execution.update_number or 0, Token.Reason.SYNCED)
    return Work()


def advance(run: Run, position: int, reason: str) -> None:
    """Move the token past all that was looked at. What did not settle stays due."""
    execution = run.execution
    state, standings = tokens.claim(execution), Standings.unpack(execution.selection)
    items = execution.items_between().filter(removal="").exclude(via_reference=finishing.LATE)
    settled = dict.fromkeys(_LEFT_OUT, LEFT_OUT)
    settled |= dict.fromkeys([Status.IMPORTED, Status.UNCHANGED], ARRIVED)
    for pk, status in items.values_list("catalog_item", "status").iterator():
        node = pk - execution.catalog.base
        if status in settled and node < len(standings.of):
            standings.of[node] = settled[Status(status)]
    routes = routing.routes_taken(run) if run.job.rules_id else []
    if Standings.unpack(state.standings).fingerprint == standings.fingerprint:
        routes += map(tuple, state.routes)
    state.routes = sorted(set(routes), key=str)
    state.computed_at = execution.created_at
    tokens.set_standings(state, standings)
    tokens.move(state, position, reason, execution.pk)


def _seal_settled_containers(run: Run) -> None:
    """They have no job items, though writing into them has altered their times."""
    if run.job.rules_id or not run.containers:
        return
    execution, state = run.execution, tokens.state_of(run.execution.job_id, run.pair)
    items = execution.items_between()
    touched = items.filter(~Q(action="") | ~Q(removal="")).values("catalog_item")
    around = CatalogReference.objects.filter(item__in=touched).values("to_key")
    of_kind = execution.catalog.items.filter(objecttypename__in=run.containers)
    present = of_kind.filter(state=CatalogItem.State.PRESENT).values_list("pk", flat=True)
    pks = {*present.filter(key__in=around), *present.filter(update_number__gt=state.position)}
    pks.difference_update(items.values_list("catalog_item", flat=True).iterator())
    for chunk in sql.chunked(sorted(pks, reverse=True)):
        links = Links(run.pair).of(chunk)
        run.target.seal(
            [
                Change(each.item, unescape(link.target_id))
                for each in CatalogItem.objects.filter(pk__in=links).order_by("-pk")
                if (link := links[each.pk]).created and link.source_stamp.startswith(each.stamp)
            ]
        )


PHASES = {
    Phase.SCAN: _scan,
    Phase.COMPUTE: SyncComputation.phase,
    Phase.DECIDE: partial(decide_batch, kind=SyncDecider),
    Phase.CHECK: _check,
    Phase.BEGIN: _begin,
    Phase.STAGE: stage,
    Phase.WRITE: partial(writing.write_batch, writer=SyncWriter),
    Phase.DELETE: _delete_batch,
    Phase.CATCH_UP: catch_up,
    Phase.FINISH: _finish,
}
