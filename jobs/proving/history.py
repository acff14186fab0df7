"""What a job's executions did, from the rows that outlive them."""

from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from typing import Any

from django.db.models import Max

from audit.models import ItemRecord
from connectors import sql
from connectors.models import Catalog, CatalogItem
from connectors.text import index_key, unescape
from jobs.models import Execution, JobItem, Proof

# These bring source items to the target, or link them to what it holds.
LINKING = (*Execution.MOVING, Execution.Type.ADOPTION)
_DELETED = "-"


@dataclass
class Past:
    """An execution, as it stood when a reconciliation began."""

    execution: int
    type: str
    status: str
    revision: int
    # Who launched it, and then whoever resumed or retried it.
    people: list[str]
    started_at: datetime
    stopped_at: datetime | None
    counts: dict[str, int]
    actions: dict[str, int]
    deleted: bool


def rows_of(job_id: int) -> Any:
    return Execution.history.filter(job_id=job_id)


def last_row() -> int:
    return Execution.history.aggregate(last=Max("history_id"))["last"]


def executions_before(proof: Proof) -> Iterator[Past]:
    """All other executions of the job, the latest first. Later history does not alter them."""
    rows = rows_of(proof.execution.job_id).filter(history_id__lte=proof.history_id)
    rows = rows.exclude(id=proof.execution_id).order_by("-id", "history_id")
    for number, group in groupby(rows.iterator(), attrgetter("id")):
        states: list[Any] = list(group)
        last = next(row for row in reversed(states) if row.history_type != _DELETED)
        yield Past(
            number,
            last.type,
            last.status,
            last.revision,
            list(dict.fromkeys(f"{row.launched_by} ({row.channel})" for row in states)),
            states[0].history_date,
            None if last.status in Execution.ACTIVE else last.history_date,
            states[-1].counts,
            states[-1].actions,
            states[-1].history_type == _DELETED,
        )


def linking_executions(execution: Execution) -> list[int]:
    """Those of its job between the same connectors, deleted ones too, in order."""
    rows = rows_of(execution.job_id).filter(
        type__in=LINKING, source_id=execution.source_id, target_id=execution.target_id
    )
    return list(rows.order_by("id").values_list("id", flat=True).distinct())


def handled(execution: Execution, ids: Mapping[int, str]) -> set[int]:
    """Of catalog items, given with their stored ids, those that the job has had to do with."""
    own = rows_of(execution.job_id).filter(type__in=LINKING, source_id=execution.source_id)
    numbers = own.values("id")
    items = JobItem.objects.filter(execution__in=numbers, catalog_item__in=ids)
    records = ItemRecord.objects.filter(execution_id__in=numbers, source_id__in=ids.values())
    recorded = set(records.values_list("source_id", flat=True).distinct())
    listed = items.order_by().values_list("catalog_item", flat=True).distinct()
    return {*listed, *(pk for pk, id in ids.items() if id in recorded)}


def last_snapshot(execution: Execution) -> str | None:
    rows = rows_of(execution.job_id).filter(
        type=Execution.Type.MIGRATION, status__in=Execution.ENDED, target_id=execution.target_id
    )
    return rows.order_by("-id").values_list("target_pin", flat=True).first()


def last_failures(execution: Execution) -> Iterator[tuple[int, str, int, str]]:
    """Node, status, execution and error of each item that last ended unsettled."""
    catalog = execution.catalog
    kept = set(Execution.objects.filter(job=execution.job_id).values_list("pk", flat=True))
    # By node: the job item that tells of its failure, or the audit row's id negated.
    telling, unsettled = array("q", [0]) * catalog.length, 0
    for number in linking_executions(execution):
        outcomes = _job_items if number in kept else _audit_rows
        for node, status, pk in outcomes(catalog, number, bool(unsettled)):
            failed = status in JobItem.UNSETTLED
            unsettled += failed - bool(telling[node])
            telling[node] = pk * failed
    for model, column, sign in ((JobItem, "execution", 1), (ItemRecord, "execution_id", -1)):
        told = ((pk * sign, node) for node, pk in enumerate(telling) if pk * sign > 0)
        for nodes in map(dict, sql.chunked(told)):
            for pk, *facts in sql.fetch(model, ("id", "status", column, "error"), "id", nodes):
                yield nodes[pk], *facts


def _job_items(catalog: Catalog, number: int, settled_too: bool) -> Iterator[tuple[int, str, int]]:
    base = catalog.base
    items = JobItem.objects.filter(execution=number, removal="").exclude(status__in=JobItem.WAITING)
    if not settled_too:
        items = items.filter(status__in=JobItem.UNSETTLED)
    for item, status, pk in items.order_by().values_list("catalog_item", "status", "pk").iterator():
        if 0 <= item - base < catalog.length:
            yield item - base, status, pk


def _audit_rows(catalog: Catalog, number: int, settled_too: bool) -> Iterator[tuple[int, str, int]]:
    records = ItemRecord.objects.filter(execution_id=number).order_by("pk")
    # A retry adds rows, so a failure may be settled within the execution.
    if not (settled_too or records.filter(status__in=JobItem.UNSETTLED).exists()):
        return
    for chunk in sql.chunked(records.values_list("source_id", "status", "pk").iterator()):
        keys = [index_key(unescape(id)) for id, _, _ in chunk]
        found = sql.fetch(CatalogItem, ("key", "id", "state"), "key", keys, catalog=catalog.pk)
        living = {key: pk for key, pk, state in found if state != CatalogItem.State.DELETED}
        for key, (_, status, pk) in zip(keys, chunk, strict=True):
            if key in living:
                yield living[key] - catalog.base, status, -pk


def is_overtaken(proof: Proof) -> bool:
    """Whether the job has written since the scan, so that two states of the target would mix."""
    later = Execution.objects.filter(job=proof.execution.job_id, finished_at__gt=proof.scanned_at)
    return later.exclude(actions={}).exists()
