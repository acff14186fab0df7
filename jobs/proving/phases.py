"""A reconciliation's phases. None writes to either side, or to a link or a token."""

import copy
import shlex
from collections.abc import Callable
from importlib.metadata import version

from django.db.models import Count, Sum
from django.utils import timezone

from connectors import scanning
from connectors.errors import Refused
from connectors.text import escape
from jobs.models import Pair, Phase, Proof
from jobs.proving import history
from jobs.proving.accounting import account
from jobs.proving.judging import judge_batch
from jobs.proving.leftovers import Leftovers, require_marks
from jobs.proving.listing import digest_of
from jobs.proving.summary import Totals
from jobs.run.context import Run, open_target
from jobs.run.leases import Lease
from jobs.run.preflight import about, survey
from jobs.run.rows import Work

Step = Callable[[Run, Lease], Work]


def _scan(run: Run, lease: Lease) -> Work:
    """A migration's stops at a target that has lost items. Here that is what is to be found."""
    execution, started = run.execution, timezone.now()
    alone = copy.copy(execution)
    alone.target = None
    source_store = survey(alone).source_store
    run.update(source_pin=alone.source_pin, encoded_source=alone.encoded_source)
    with about(f"Connector {str(execution.target)!r}"):
        tag = _pin_target(run)
        store = run.target.store()
        notes = [] if run.job.rules_id else run.target.review()
        pair = _pair(run, tag)
        if pair.all_links().exists() and not run.target.capabilities.snapshots:
            if pair.target_location != escape(store.location):
                raise Refused(
                    f"It points at {store.location}, but the job wrote to {pair.target_location}. "
                    f"Point it back, or run `motion reset {shlex.quote(run.job.name)}`."
                )
            if pair.target_instance not in ("", store.instance):
                notes.append(f"{store.location} is gone, or is not the store that Motion wrote to.")
    record = scanning.scan(execution.catalog, run.source, full=True, progress=run.scanned)
    require_marks(run)
    with lease.holding():
        run.update(unseen=record.unseen, notes=list(map(escape, notes)))
        facts = {
            "source_location": escape(source_store.location),
            "target_location": escape(store.location),
            "links_tag": tag,
            "history_id": history.last_row(),
            "scanned_at": started,
        }
        Proof.objects.update_or_create(execution=execution, defaults=facts)
    return Work(record.seen, len(record.unseen))


def _pin_target(run: Run) -> str:
    """Returns the tag that the links belong to."""
    connector, job = run.execution.target, run.job
    assert connector is not None
    with open_target(connector, job.target_tag, job, run.transfer) as target:
        if not target.capabilities.snapshots:
            run.update(target_pin=target.pin())
            return connector.tag_or_default(job.target_tag)
    if not (snapshot := history.last_snapshot(run.execution)):
        raise Refused("The job has not finished a snapshot there. Run it first.")
    run.update(target_pin=snapshot)
    return snapshot


def _pair(run: Run, tag: str) -> Pair:
    """Where there is none, one with an id that no link has."""
    ends = {"catalog": run.execution.catalog, "target": run.execution.target, "target_tag": tag}
    return Pair.objects.filter(**ends).first() or Pair(pk=0, **ends)


def _with_links(step: Step) -> Step:
    """The pair is not stored on the execution, so that no abort or deletion of it tidies there."""

    def phase(run: Run, lease: Lease) -> Work:
        proof = Proof.objects.get(execution=run.execution)
        if history.is_overtaken(proof):
            raise Refused(
                "The job has written to the target since this reconciliation began. "
                f"Start another with `motion verify --job {shlex.quote(run.job.name)}`."
            )
        run.execution.pair = _pair(run, proof.links_tag)
        return step(run, lease)

    return phase


def _finish(run: Run, lease: Lease) -> Work:
    execution = run.execution
    Leftovers(run, lease).list()
    sums = execution.findings.order_by().values_list("kind").annotate(Count("pk"), Sum("size"))
    totals = {kind: [items, int(size)] for kind, items, size in sums}
    assert "" not in totals, "An item has no class."
    digest = digest_of(execution)
    with lease.holding():
        execution.recount()
        Proof.objects.filter(execution=execution).update(
            totals=totals,
            digest=digest,
            sealed_at=timezone.now(),
            version=version("motion-migrate"),
        )
        hint = f"Its report: motion verify --report {execution.pk}"
        run.update(closing_notes=[Totals(totals).verdict, hint])
    return Work(sum(items for items, _ in totals.values()))


PHASES = {
    Phase.SCAN: _scan,
    Phase.COMPUTE: _with_links(account),
    Phase.VERIFY: _with_links(judge_batch),
    Phase.FINISH: _with_links(_finish),
}
