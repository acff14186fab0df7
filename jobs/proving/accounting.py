"""Give every item of the source a finding, and a job item to those that have to be read."""

from django.db.models import Case, Exists, F, OuterRef, Q, Value, When

from connectors import sql
from connectors.models import CatalogItem
from jobs.models import Execution, Finding, Hold, Job, JobItem, Phase, Task
from jobs.proving import history
from jobs.run import exclusions
from jobs.run.batches import TaskList, cut_by_size
from jobs.run.computing import Computation, start_over
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import COPIED_FROM_CATALOG, Work
from jobs.run.selecting import nodes_in, select

Kind, State, Status = Finding.Kind, CatalogItem.State, JobItem.Status


def account(run: Run, lease: Lease) -> Work:
    execution, catalog = run.execution, run.execution.catalog
    with catalog.locked():
        start_over(run, lease)
        with lease.holding():
            execution.findings.all().delete()
        selected = select(run).expansion.selected
        if run.job.type != Job.Type.SYNC:
            # What earlier executions moved counts too, whatever their roots were.
            for node in nodes_in(moved_by_job(run)):
                selected[node] = True
        tasks = _list_items(run, lease, selected)
        Computation(run, lease).route()
        _list_findings(run, lease)
    _attach_failures(run, lease, selected)
    with lease.holding():
        exclusions.apply(execution, execution.items_between())
        excluded = execution.items.filter(status=Status.EXCLUDED)
        notes = excluded.values_list("note", F("catalog_item") + finding_offset(execution))
        for chunk in sql.chunked(notes.iterator()):
            rows = [(Kind.EXCLUDED.value, *row) for row in chunk]
            sql.update(Finding, ("kind", "remark"), rows)
        Task.objects.bulk_create(tasks.tasks)
        execution.recount()
        run.update(update_number=catalog.update_number)
    return Work(execution.total)


def finding_offset(execution: Execution) -> int:
    """A finding's id is its catalog item's plus this."""
    return execution.base - execution.catalog.base


def moved_by_job(run: Run) -> bytearray:
    """By node, whether its link is the job's. An execution that broke off has left no holds."""
    flags, own = bytearray(run.execution.catalog.length), history.linking_executions(run.execution)
    holds, writers = Hold.objects.filter(link=OuterRef("pk")), set(own)
    links = run.pair.all_links().annotate(ours=Exists(holds.filter(job=run.execution.job_id)))
    links = links.filter(Q(ours=True) | ~Exists(holds), pk__lt=run.pair.base + len(flags))
    for pk, ours, writer in links.values_list("pk", "ours", "execution_id").iterator():
        flags[pk - run.pair.base] = ours or writer in writers
    return flags


def _list_items(run: Run, lease: Lease, selected: bytearray) -> TaskList:
    execution, catalog = run.execution, run.execution.catalog
    present = catalog.present_items().order_by("pk").values_list("pk", "size").iterator()
    base = catalog.base
    pks, batches = cut_by_size((row for row in present if selected[row[0] - base]), run.rate_limit)
    rows = ((execution.base + position, execution.pk, pk) for position, pk in enumerate(pks))
    for chunk in sql.chunked(rows, 20_000):
        with lease.holding():
            sql.insert_copies(JobItem, ("id", "execution"), chunk, CatalogItem, COPIED_FROM_CATALOG)
    tasks = TaskList(lease.task)
    tasks.add_independent(Phase.VERIFY, batches)
    tasks.add(Phase.FINISH)
    return tasks


def _list_findings(run: Run, lease: Lease) -> None:
    execution, offset = run.execution, finding_offset(run.execution)
    with lease.holding():
        sql.insert_from(
            Finding,
            execution.catalog.all_items().exclude(state=State.DELETED),
            id=F("pk") + offset,
            execution=Value(execution.pk),
            kind=Case(
                When(state=State.UNSEEN, then=Value(Kind.UNSEEN.value)),
                When(state=State.OUT_OF_SCOPE, then=Value(Kind.OUT_OF_SCOPE.value)),
                default=Value(Kind.OUTSIDE.value),
            ),
            source_id="systemid",
            type="objecttypename",
            size="size",
        )
        to_read = execution.items_between().order_by().values(finding=F("catalog_item") + offset)
        Finding.objects.filter(pk__in=to_read).update(kind="")
        execution.findings.filter(kind=Kind.UNSEEN).update(
            remark="The scan failed where it is, so it may have changed or gone."
        )
        execution.findings.filter(kind=Kind.OUT_OF_SCOPE).update(
            remark="The connector's settings, account or mounts have changed since it was seen."
        )


def _attach_failures(run: Run, lease: Lease, selected: bytearray) -> None:
    """They stand unless a link vouches for the item, and the target holds it."""
    base = run.execution.base
    for chunk in sql.chunked(history.last_failures(run.execution)):
        failures = {
            base + node: (str(Kind.CONFLICT if status == Status.CONFLICT else Kind.FAILED), *facts)
            for node, status, *facts in chunk
            if selected[node]
        }
        unread = Finding.objects.filter(pk__in=failures, kind="").values_list("pk", flat=True)
        rows = [(*failures[pk], pk) for pk in unread]
        with lease.holding():
            sql.update(Finding, ("kind", "last_execution", "remark"), rows)
