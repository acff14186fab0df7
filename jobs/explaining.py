"""Why an item came in, what it refers to, and what went wrong in an execution."""

from typing import NamedTuple

from django.db.models import Count, Exists, Min, OuterRef

from connectors import sql
from connectors.item import Item
from connectors.models import CatalogItem, CatalogReference
from connectors.text import escape, index_key
from jobs.models import Execution, JobItem, Link
from jobs.models.execution import TROUBLED

MOST_STEPS = 50
MOST_NEIGHBOURS = 200


class Neighbour(NamedTuple):
    reference: str
    strong: bool
    id: str
    name: str
    # Its job item in the same execution, if it has one.
    item: JobItem | None
    # Its id on the target, once it has arrived there in any execution.
    target_id: str | None
    at_source: bool


class FailureGroup(NamedTuple):
    cause: str
    status: str
    items: int
    example: int
    # The example's, with the names and numbers that `cause` leaves out.
    error: str


def path_from_root(item: JobItem) -> list[JobItem]:
    """The job items through which it came in, ending with itself. A long path keeps its end."""
    pks = sql.ancestors(JobItem, "via_item", item.pk, MOST_STEPS)
    items = JobItem.objects.select_related("via").defer("via__data").in_bulk(pks)
    return [items[pk] for pk in reversed(pks)]


def references(item: JobItem, scanned: Item) -> list[Neighbour]:
    edges = [(escape(kind), index_key(to), escape(to)) for kind, to in scanned.references]
    return _neighbours(item.execution, edges[:MOST_NEIGHBOURS])


def referrers(item: JobItem) -> list[Neighbour]:
    """Those in the same execution."""
    selected = item.execution.items.filter(catalog_item=OuterRef("item"))
    edges = CatalogReference.objects.filter(Exists(selected), to_key=item.catalog_item.key)
    rows = edges.order_by("pk").values_list("type", "item__key", "item__systemid")
    return _neighbours(item.execution, list(rows[:MOST_NEIGHBOURS]))


def _neighbours(execution: Execution, edges: list[tuple[str, str, str]]) -> list[Neighbour]:
    catalog, pair = execution.catalog, execution.pair
    living = catalog.items.filter(key__in=[key for _, key, _ in edges])
    known = {row.key: row for row in living.exclude(state=CatalogItem.State.DELETED).defer("data")}
    pks = [row.pk for row in known.values()]
    items = {i.catalog_item_id: i for i in execution.items.filter(catalog_item__in=pks).order_by()}
    arrived: dict[int, str] = {}
    if pair:
        links = Link.objects.filter(pk__in=[pk + pair.link_offset for pk in pks])
        for pk, target_id in links.exclude(target_stamp="").values_list("pk", "target_id"):
            arrived[pk - pair.link_offset] = target_id
    strong = {escape(kind.name) for kind in catalog.description.reference_types if kind.strong}
    return [
        Neighbour(kind, kind in strong, id, row.name, items.get(row.pk), arrived.get(row.pk), True)
        if (row := known.get(key))
        else Neighbour(kind, kind in strong, id, id, None, None, False)
        for kind, key, id in edges
    ]


def failure_groups(execution: Execution, most: int = 50) -> list[FailureGroup]:
    """Items that need attention, by what their errors have in common. The largest groups first."""
    troubled = execution.items.filter(TROUBLED).values_list("status", "cause")
    groups = troubled.annotate(items=Count("pk"), example=Min("pk")).order_by("-items", "example")
    largest = list(groups[:most])
    examples = JobItem.objects.filter(pk__in=[pk for *_, pk in largest])
    errors = dict(examples.values_list("pk", "error"))
    return [
        FailureGroup(cause, status, items, pk, errors.get(pk, ""))
        for status, cause, items, pk in largest
    ]
