"""Read a catalog's references as edges between the numbers of its items."""

from collections.abc import Iterator, Mapping, Sequence

from django.db.models import Case, F, OuterRef, Q, Subquery, When

from connectors import sql
from connectors.models import Catalog, CatalogReference

_HOLDERS_PER_QUERY = 100_000


def edges_of(
    catalog: Catalog,
    present: bytearray,
    forwards: Mapping[str, int],
    backwards: Mapping[str, int],
    among: Sequence[int] | None = None,
) -> Iterator[tuple[int, int, int]]:
    """`forwards` and `backwards` give, by stored type, the type of edge that it is when read so.
    `among` has the keys of the items whose references are wanted. A self-reference is no edge."""
    names, base, step = list({**forwards, **backwards}), catalog.base, _HOLDERS_PER_QUERY
    if not names:
        return
    # Only an id's latest row can be present. The index gives that without reading the row.
    far_end = catalog.items.filter(key=OuterRef("to_key")).order_by("-pk").values("pk")[:1]
    ends = CatalogReference.objects.filter(type__in=names).values(
        near=F("item") - base,
        far=Subquery(far_end) - base,
        kind=Case(*(When(type=name, then=number) for number, name in enumerate(names))),
    )
    starts = range(base, base + catalog.length, step)
    holders = [Q(item__in=among)] if among else [Q(item__gte=n, item__lt=n + step) for n in starts]
    onward, back = list(map(forwards.get, names)), list(map(backwards.get, names))
    for numbers in map(iter, sql.integers([ends.filter(some) for some in holders])):
        for near, far, kind in zip(numbers, numbers, numbers, strict=True):
            if present[near] and present[far] and near != far:
                if (type := onward[kind]) is not None:
                    yield near, far, type
                if (type := back[kind]) is not None:
                    yield far, near, type
