"""Give each job item the first route that matches it, and tell the target what will arrive."""

from collections.abc import Iterable

from connectors import values
from connectors.browsing import matching
from jobs.models import JobItem
from jobs.models.execution import JobItemQuerySet
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.preflight import about

# A route's number, and the source type of items that took it.
Taken = tuple[int | None, str]


def assign(run: Run, lease: Lease, items: JobItemQuerySet) -> None:
    """Hold the catalog's lock."""
    waiting = items.filter(route=None)
    with lease.holding():
        items.exclude(route=None).update(route=None)
    for number, route in enumerate(run.book.routes):
        if not route.enabled:
            continue
        if not route.when:
            with lease.holding():
                waiting.update(route=number)
            return
        with (
            about(f"Route {route.name!r}"),
            matching(route.when, run.execution.catalog, run.source) as matched,
            lease.holding(),
        ):
            waiting.filter(catalog_item__in=matched).update(route=number)


def routes_taken(run: Run) -> list[Taken]:
    items = run.execution.items_between().filter(removal="").order_by()
    present = items.exclude(status=JobItem.Status.NOT_PRESENT)
    return list(present.values_list("route", "type").distinct())


def announce_shape(run: Run, lease: Lease, also: Iterable[Taken] = ()) -> None:
    """`also` has those that items outside the execution took."""
    from jobs.rules import shapes

    execution, source = run.execution, run.description
    taken = sorted({*routes_taken(run), *also}, key=str)
    shape = values.dumps(shapes.describe(run.book, source, taken).record())
    execution.encoded_shape = shape
    run.forget_target()
    with about(f"Connector {execution.target}"):
        notes = run.target.review()
    dropped = shapes.dropped(run.book, source, taken, run.target.keeps_anyway())
    with lease.holding():
        run.update(encoded_shape=shape, dropped=dropped)
        run.note(*notes)
