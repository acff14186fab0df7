"""After the last batch: fill in late references, tidy the target and close the transfer."""

from collections.abc import Iterator
from functools import partial

from django.db.models import Exists, F, OuterRef, Q, QuerySet, Value

from connectors import sql
from connectors.item import Unseen
from connectors.models import CatalogItem
from connectors.text import unescape
from connectors.writing import Change
from jobs.linking import report
from jobs.models import AwaitedReference, Hold, JobItem, Link, Pair
from jobs.models.execution import JobItemQuerySet
from jobs.run import anonymity, readdressing, restricting, retiring, rivals, routing
from jobs.run import rows as job_rows
from jobs.run.batches import cut_by_size
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.placing import EARLIER_COPY
from jobs.run.rows import COPIED_FROM_CATALOG, Work
from jobs.run.writer import MakeWriter, Writer
from jobs.run.writing import require_same_target, write_rows

Status = JobItem.Status
LATE = "(late reference)"
_MOST_TURNS = 3


def finish(run: Run, lease: Lease) -> Work:
    require_same_target(run)
    work = fill_in_references(run, lease, partial(Writer, late=True))
    close(run, lease)
    return work


def close(run: Run, lease: Lease) -> None:
    restricting.restrict_copies(run, lease)
    sweep(run)
    _seal(run)
    remarks = [*run.target.end(_missing(run)), *_earlier_copies(run), *retiring.remarks(run)]
    remarks += report.remarks(run.execution) if run.description.has_bodies else []
    with lease.holding():
        hold_arrived(run)
        run.update(closing_notes=remarks)


def hold_arrived(run: Run) -> None:
    selected = _links_of(run, _arrived(run).exclude(via_reference=LATE))
    sql.insert_from(Hold, selected, link="pk", job=Value(run.execution.job_id))


def sweep(run: Run) -> None:
    unswept = Pair.objects.filter(pk=run.pair.pk, unswept=True)
    if unswept.exists():
        run.target.sweep()
        with run.holding():
            unswept.update(unswept=False)


def _arrived(run: Run) -> JobItemQuerySet:
    return run.execution.items_between().filter(status__in=JobItem.ARRIVED)


def _links_of(run: Run, items: QuerySet[JobItem]) -> QuerySet[Link]:
    ids = items.order_by().values(link=F("catalog_item") + run.pair.link_offset)
    return Link.objects.filter(pk__in=ids)


def fill_in_references(run: Run, lease: Lease, writer: MakeWriter) -> Work:
    """Write again, as ordinary updates, the items whose references can now be completed."""
    if not run.target.capabilities.references:
        return Work()
    readdressing.queue_referrers(run, lease)
    total = _fill_in(run, lease, writer)
    # Such an update can change a URL in turn, as a medium's page moves to below its post.
    for _ in range(_MOST_TURNS):
        if not readdressing.queue_referrers(run, lease):
            break
        total += _fill_in(run, lease, writer)
    return total


def _fill_in(run: Run, lease: Lease, writer: MakeWriter) -> Work:
    execution, pair = run.execution, run.pair
    own_intent, staging = Q(intended=True, execution_id=execution.pk), run.staged is not None
    there = Q(intended=False) | own_intent if staging else Q(intended=False)
    if (awaited := AwaitedReference.objects.filter(link__pair=pair)).exists():
        linked = Link.objects.filter(there, pk=OuterRef("pk") + pair.link_offset)
        arrived = CatalogItem.objects.filter(
            Exists(linked), catalog=pair.catalog_id, key=OuterRef("to_key")
        ).exclude(state=CatalogItem.State.DELETED)
        ready = awaited.filter(Exists(arrived))
        with lease.holding():
            Link.objects.filter(pk__in=ready.values("link")).update(stale=True)

    # An intended link may be such an update that a crash cut short.
    due = pair.all_links().filter(Q(stale=True) if staging else Q(stale=True) | own_intent)
    items = execution.items_between()
    # These are in no batch, so nothing else takes them up after a correction.
    late = items.filter(status__in=JobItem.UNVALIDATED, removal="")
    if not (due.exists() or late.exists()):
        return Work()
    referrers = due.values(item=F("pk") - pair.link_offset)
    strangers = execution.catalog.present_items().filter(pk__in=referrers)
    strangers = strangers.exclude(pk__in=items.values("catalog_item"))
    # Only its own job can write an item that went through other rules.
    theirs = Hold.objects.filter(job__in=rivals.unlike(run), link__in=due)
    held = theirs.values(item=F("link") - pair.link_offset)
    if strangers.filter(pk__in=held).exists():
        names = ", ".join(sorted(set(theirs.values_list("job__name", flat=True))))
        run.note(
            f"Items of other jobs refer to what has now arrived. To fill that in, run: {names}."
        )
        strangers = strangers.exclude(pk__in=held)
    for chunk in sql.chunked(list(strangers.values_list("pk", flat=True))):
        start = execution.base + execution.total
        rows = [(start + n, execution.pk, LATE, pk) for n, pk in enumerate(chunk)]
        with lease.holding():
            fields = ("id", "execution", "via_reference")
            sql.insert_copies(JobItem, fields, rows, CatalogItem, COPIED_FROM_CATALOG)
            execution.tally({(Status.COMPUTED.value, ""): len(chunk)})

    if run.job.rules_id and late.exists():
        with execution.catalog.locked():
            routing.assign(run, lease, late)
    staged = Q(status=Status.VALIDATED, removal="", blocks=False) if staging else Q()
    written = items.filter(Q(status__in=JobItem.ARRIVED) | staged)
    waiting = written.filter(catalog_item__in=referrers) | late
    total = Work()
    pks, batches = cut_by_size(waiting.values_list("pk", "size").iterator(), run.rate_limit)
    for first, end in batches.ranges():
        batch = JobItem.objects.filter(pk__in=pks[first:end])
        total += write_rows(run, lease, writer, job_rows.load(batch))
    return total


def _seal(run: Run) -> None:
    if not run.containers:
        return
    ours = Link.objects.filter(pk=OuterRef("catalog_item") + run.pair.link_offset, created=True)
    containers = _arrived(run).filter(Exists(ours), type__in=run.containers).order_by("-pk")
    for pks in sql.chunked(list(containers.values_list("pk", flat=True))):
        rows = job_rows.load(JobItem.objects.filter(pk__in=pks).order_by("-pk"))
        run.target.seal(
            [Change(r.item, r.target_id, unshaped=r.source if r.result else None) for r in rows]
        )


def _earlier_copies(run: Run) -> list[str]:
    execution = run.execution
    if not (number := _arrived(run).filter(note__startswith=EARLIER_COPY).count()):
        return []
    remark = (
        f"Items that are on the target twice, since their place has changed: {number:,}. "
        "Their notes name the earlier copies."
    )
    if execution.type == execution.Type.MIGRATION:
        remark += (
            f" A migration never deletes. To have them moved, take this run back with "
            f"`motion undo {execution.pk}`, and run the job with `type: sync`."
        )
    return [remark]


def _missing(run: Run) -> Iterator[Unseen]:
    for id, reason, prefix in run.execution.unseen:
        yield Unseen(unescape(id), unescape(reason), prefix)
    failed = run.execution.items.filter(status__in=JobItem.UNSETTLED)
    if failed.exists() and anonymity.applies(run):
        yield from anonymity.missing(run, failed)
        return
    for id, error in failed.values_list("source_id", "error").iterator():
        yield Unseen(unescape(id), unescape(error))
