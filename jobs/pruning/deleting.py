"""Delete executions and catalog revisions in sets. Each step is safe to cut short."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from django.db import models, transaction
from django.db.models import QuerySet

from audit import revisions
from audit.errors import Refused
from audit.models import Revision
from connectors import sql
from connectors.models import Catalog, CatalogRevision
from connectors.models.catalog import BLOCK
from jobs.models import Clue, Execution, FormerLink, Job, JobItem, Pair
from jobs.pruning.choosing import old_executions
from jobs.run import links
from jobs.run.log import log_deleter
from jobs.undo import packs
from jobs.undo.saved_links import SavedLink

# For one transaction, which on SQLite holds up every other writer.
_MOST_EXECUTIONS, _MOST_ITEMS = 2000, 100_000


def delete_executions(pks: Iterable[int], days: int) -> None:
    for chunk in _chunks(pks):
        old = old_executions(days).filter(pk__in=chunk)
        # First, since nothing would lead to the files once the rows have gone.
        for execution in old.only("uid"):
            log_deleter(execution)()
            packs.deleter(execution)()
        with transaction.atomic():
            # Somebody may have resumed, verified or undone one just now.
            still = set(old.select_for_update().values_list("pk", flat=True))
            for field in ("verifies", "undoes"):
                others = Execution.objects.filter(**{f"{field}__in": still}).exclude(pk__in=still)
                still.difference_update(others.values_list(field, flat=True))
            _delete(Execution.objects.filter(pk__in=still))


def _chunks(pks: Iterable[int]) -> Iterator[list[int]]:
    """The newest first, so that a verification or an undo goes before its subject."""
    chunk: list[int] = []
    items = 0
    for some in sql.chunked(sorted(pks, reverse=True)):
        for pk, total in sorted(sql.fetch(Execution, ("id", "total"), "id", some), reverse=True):
            if chunk and (len(chunk) >= _MOST_EXECUTIONS or items + total > _MOST_ITEMS):
                yield chunk
                chunk, items = [], 0
            chunk.append(pk)
            items += total
    if chunk:
        yield chunk


def _delete(executions: QuerySet[Execution]) -> None:
    """Django's own delete would make a history row and an audit row for each."""
    _account_for(executions)
    pairs = list(executions.order_by().values_list("pair", flat=True).distinct())
    for relation in Execution._meta.get_fields(include_hidden=True):
        if not isinstance(relation, models.ForeignObjectRel):
            continue
        name, model = relation.field.name, relation.field.model
        rows = model._default_manager.filter(**{f"{name}__in": executions})
        if relation.on_delete is models.SET_NULL:
            rows.update(**{name: None})
        elif relation.on_delete is models.CASCADE and model is not Execution:
            rows.delete()
    sql.delete(executions)
    for pair in Pair.objects.filter(pk__in=pairs, executions=None).select_related("target"):
        # Its links were only for one snapshot. An adapter that is no longer installed cannot tell.
        with suppress(Refused):
            if pair.target.traits.snapshots:
                links.forget(pair.all_links())
                pair.delete()


def _account_for(executions: QuerySet[Execution]) -> None:
    """One more audit row for each job."""
    by_job = defaultdict(list)
    for job_id, pk in executions.order_by("pk").values_list("job", "pk"):
        by_job[job_id].append(pk)
    for job in Job.objects.filter(pk__in=by_job):
        pks = by_job[job.pk]
        changes = {
            "executions": [None, len(pks)],
            "numbers": [None, f"from {pks[0]} to {pks[-1]}"],
        }
        revisions.record(job, job.name, Revision.Type.DELETED, changes, entity="pruning")


def delete_revisions(catalog: Catalog) -> int:
    """Those that no job item and no link names. A catalog that is in use is left out."""
    stored = CatalogRevision.objects.filter(pk__gte=catalog.base, pk__lt=catalog.base + BLOCK)
    if not stored.exists():
        return 0
    with suppress(Refused), catalog.locked(patience=0):
        needed = bytearray(catalog.update_number + 1)
        for revision in _named(catalog, stored):
            if 0 <= revision - catalog.base < len(needed):
                needed[revision - catalog.base] = True
        deleted = last = 0
        while page := list(stored.filter(pk__gt=last).order_by("pk").values_list("pk")[:10_000]):
            [last] = page[-1]
            unneeded = [pk for (pk,) in page if not needed[pk - catalog.base]]
            deleted += CatalogRevision.objects.filter(pk__in=unneeded).delete()[0]
        return deleted
    return 0


def _named(catalog: Catalog, stored: QuerySet[CatalogRevision]) -> Iterator[int]:
    # A mirror lists items of its target's catalog.
    executions = Execution.objects.filter(
        models.Q(catalog=catalog) | models.Q(target=catalog.connector_id)
    )
    holders = [
        JobItem.objects.filter(execution__in=executions),
        Clue.objects.filter(pair__catalog=catalog),
        *(pair.all_links() for pair in catalog.pairs.all()),
    ]
    named = (each.filter(revision__in=stored.values("pk")).order_by() for each in holders)
    yield from chain.from_iterable(e.values_list("revision", flat=True).iterator() for e in named)
    former = FormerLink.objects.filter(execution__catalog=catalog).values_list("state", flat=True)
    yield from (SavedLink.loads(state).link.revision for state in former.iterator())
