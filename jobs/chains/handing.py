"""The roots that an execution was handed. They are read from the job items that have them."""

from array import array
from collections.abc import Iterator

from django.db.models import F, QuerySet

from connectors import sql
from connectors.errors import Refused
from connectors.models import Catalog, CatalogItem
from connectors.models.catalog import BLOCK
from connectors.models.connector import DELETED
from connectors.text import index_key, unescape
from jobs.graph.edges import numbers
from jobs.models import Execution, JobItem
from jobs.run.context import Run


def handed_roots(run: Run, catalog: Catalog) -> "array[int]":
    """As nodes of the execution's catalog, whose lock the caller holds."""
    execution, handed_on = run.execution, run.execution.frozen["handed_on"]
    if (giver := execution.triggered_by) is None:
        raise Refused(
            f"Its roots were the items of execution {handed_on['execution']}, which has been "
            "deleted. Run that job again."
        )
    items = giver.items_between().filter(status__in=handed_on["statuses"])
    same = items.filter(catalog_item__gte=catalog.base, catalog_item__lt=catalog.base + BLOCK)
    if execution.type == Execution.Type.DELETION:
        pks, reason = _to_delete(execution, catalog, same), "have changed or returned since"
    else:
        pks = _among(catalog, same) if same.exists() else _by_id(giver, catalog, items)
        reason = f"are not in {catalog.connector.name!r}"
    roots = numbers()
    roots.extend(sorted({pk - catalog.base for pk in pks}))
    if left := items.count() - len(roots):
        run.note(f"Of the items of execution {giver.pk}, {left:,} {reason}, and are left out.")
    return roots


def _to_delete(execution: Execution, catalog: Catalog, items: QuerySet[JobItem]) -> Iterator[int]:
    """Only what still is as the giver saw it: a file edited since its copy was made must stay."""
    unchanged = items.filter(revision=F("catalog_item__revision"))
    yield from _among(catalog, unchanged)
    if not execution.is_in_place:
        yield from _among(catalog.as_seen_by(DELETED), unchanged)


def _among(catalog: Catalog, items: QuerySet[JobItem]) -> Iterator[int]:
    present = catalog.present_items().filter(pk__in=items.values("catalog_item"))
    return present.values_list("pk", flat=True).iterator()


def _by_id(giver: Execution, catalog: Catalog, items: QuerySet[JobItem]) -> Iterator[int]:
    """Where it reads the giver's target, their copies there. Elsewhere, items of the same ids."""
    copies = giver.target_id == catalog.connector_id
    ids = items.values_list("target_id" if copies else "source_id", flat=True)
    for chunk in sql.chunked(ids.iterator()):
        keys = [index_key(unescape(id)) for id in chunk]
        found = CatalogItem.objects.filter(catalog.presence(), catalog=catalog, key__in=keys)
        yield from found.values_list("pk", flat=True)
