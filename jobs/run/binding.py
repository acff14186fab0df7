"""Links describe two particular stores. These checks stop a run that would use them on others."""

import shlex

from django.db.models import Exists, OuterRef

from connectors.adapter import Target
from connectors.description import Store
from connectors.errors import Stop
from connectors.text import escape, unescape
from jobs.models import Job, JobItem, Link, Pair
from jobs.restored.doubts import predates_restore

_SAMPLE = 100
# Fewer missing items than this are taken for somebody's deletions, and are simply written again.
_LEAST_FOR_A_RESTORE = 10


def check(pair: Pair, job: Job, source: Store, target_store: Store, target: Target) -> None:
    links = pair.all_links().filter(intended=False)
    ids = links.values_list("target_id", flat=True)
    sample = {*ids.order_by("pk")[:_SAMPLE], *ids.order_by("-pk")[:_SAMPLE]}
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

    executions = pair.executions.filter(pk__gt=pair.reset_after, actions__has_key="create")
    latest = executions.order_by("-requested_at").first()
    # Executions that a restore has lost may have deleted all that it created.
    if latest and latest.actions["create"] >= _LEAST_FOR_A_RESTORE and not predates_restore(latest):
        # Not among `links`: SQLite would search their whole range for each item.
        own = Link.objects.filter(
            pk=OuterRef("catalog_item") + pair.link_offset, execution_id=latest.pk, intended=False
        )
        created = latest.items_between().filter(
            Exists(own), status=JobItem.Status.IMPORTED, action=JobItem.Action.CREATE
        )
        newest = list(created.order_by("-pk").values_list("target_id", flat=True)[:_SAMPLE])
        if len(newest) >= _LEAST_FOR_A_RESTORE and not target.find([unescape(id) for id in newest]):
            raise _stop(
                job, f"{target_store.location} has lost what execution {latest.pk} created."
            )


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
