"""Links describe two particular stores. These checks stop a run that would use them on others."""

import shlex
from typing import Any

from django.db.models import Exists, OuterRef, QuerySet

from audit import prepared
from connectors.adapter import Target
from connectors.description import Store
from connectors.errors import Stop
from connectors.models.catalog import BLOCK
from connectors.text import escape, unescape
from jobs.models import Execution, Job, JobItem, Link, Pair
from jobs.restored.doubts import predates_restore

_SAMPLE = 100
# Fewer missing items than this are taken for somebody's deletions, and are simply written again.
_LEAST_FOR_A_RESTORE = 10


def check(pair: Pair, job: Job, source: Store, target_store: Store, target: Target) -> None:
    ends = (_outermost(pair.base, pair.base + BLOCK, order=order) for order in ("pk", "-pk"))
    sample = {id for ids in ends for (id,) in ids}
    if not sample or target.capabilities.snapshots:
        return
    if pair.source_location != escape(source.location):
        raise _stop(
            job, f"Its links are for items from {pair.source_location}, not {source.location}."
        )
    if pair.source_instance != source.instance:
        raise _stop(
            job, f"The source, {source.location}, is not the store that its links describe."
        )
    check_target(pair, job, target_store)
    if not target.find([unescape(id) for id in sample]):
        raise _stop(job, f"{target_store.location} holds none of the items that Motion put there.")

    for latest in _last_to_create(pair.pk, pair.reset_after):
        created = _created(latest.pk, latest.base, latest.base + BLOCK, pair.link_offset)
        newest = [unescape(id) for (id,) in created]
        # Executions that a restore has lost may have deleted all that it created.
        is_telling = len(newest) >= _LEAST_FOR_A_RESTORE and not predates_restore(latest)
        if is_telling and not target.find(newest):
            raise _stop(
                job, f"{target_store.location} has lost what execution {latest.pk} created."
            )


@prepared.rows
def _outermost(first: int, end: int, *, order: str) -> QuerySet[Link, Any]:
    links = Link.objects.filter(pk__gte=first, pk__lt=end, intended=False)
    return links.order_by(order).values_list("target_id")[:_SAMPLE]


@prepared.rows
def _last_to_create(pair: int, after: int) -> QuerySet[Execution]:
    executions = Execution.objects.filter(pair=pair, pk__gt=after, actions__has_key="create")
    return executions.only("pk").order_by("-requested_at")[:1]


@prepared.rows
def _created(execution: int, first: int, end: int, link_offset: int) -> QuerySet[JobItem, Any]:
    # Not among the pair's links: SQLite would search their whole range for each item.
    own = Link.objects.filter(
        pk=OuterRef("catalog_item") + link_offset, execution_id=execution, intended=False
    )
    created = JobItem.objects.filter(pk__gte=first, pk__lt=end).filter(
        Exists(own), status=JobItem.Status.IMPORTED, action=JobItem.Action.CREATE
    )
    return created.order_by("-pk").values_list("target_id")[:_SAMPLE]


def check_target(pair: Pair, job: Job, store: Store) -> None:
    if pair.target_location != escape(store.location):
        raise _stop(job, f"Its links are for {pair.target_location}, not {store.location}.")
    if pair.target_instance not in ("", store.instance):
        raise _stop(job, f"{store.location} is gone, or is not the store that Motion wrote to.")


def _stop(job: Job, cause: str) -> Stop:
    return Stop(
        f"{cause} If it was moved, unmounted, wiped or restored by mistake, put that right. "
        f"Otherwise run `motion reset {shlex.quote(job.name)}`, or Reset links in the console."
    )
