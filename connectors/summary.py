"""What a catalog holds, by type, size and age."""

from collections import Counter
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, NamedTuple

from django.core.cache import cache
from django.db.models import Case, Count, Q, Sum, Value, When
from django.utils import timezone

from audit import sampling
from connectors.models import Catalog, CatalogItem

_SIZES = [
    ("No content", 1),
    ("Under 10 KB", 10 * 2**10),
    ("10 KB to 1 MB", 2**20),
    ("1 to 100 MB", 100 * 2**20),
    ("100 MB to 1 GB", 2**30),
]
_AGES = [
    ("Last 30 days", 30),
    ("1 to 12 months", 365),
    ("1 to 3 years", 3 * 365),
    ("3 to 10 years", 10 * 365),
]
_LARGEST, _UNDATED = "1 GB and more", "No date"


class Share(NamedTuple):
    label: str
    # A sample tells neither.
    items: int | None
    bytes: int | None
    percent: float


class Summary(NamedTuple):
    # The commonest first.
    types: list[Share]
    sizes: list[Share]
    # By the last modification.
    ages: list[Share]
    # How many items were read, where that is not all.
    sample: int | None


def summarise(catalog: Catalog, *, all: bool = True) -> Summary:
    """Without `all`, many items are only sampled."""
    sampled = not all and sampling.is_many(catalog.length)
    # It is kept until a scan finds a change, or the ages are an hour old.
    key = f"summary-{catalog.uid}-{catalog.update_number}-{catalog.shows_deleted}-{sampled}"
    return cache.get_or_set(key, lambda: _summary(catalog, sampled), 3600)  # type: ignore[return-value]


def _summary(catalog: Catalog, sampled: bool) -> Summary:
    items, now = catalog.present_items(), timezone.now()
    if sampled:
        keys = sampling.sample(catalog.base, catalog.length)
        items = CatalogItem.objects.filter(catalog.presence(), pk__in=keys)
    sizes = {label: Q(size__lt=limit) for label, limit in _SIZES}
    ages = {label: Q(lastmodificationtime__gt=now - timedelta(days)) for label, days in _AGES}
    ages["Older"] = Q(lastmodificationtime__isnull=False)
    cells = items.order_by().values_list(
        "objecttypename", _band(sizes, _LARGEST), _band(ages, _UNDATED)
    )
    rows = list(cells.annotate(items=Count("pk"), bytes=Sum("size")))
    read = sum(row[3] for row in rows)

    def shares(column: int, labels: Iterable[str] = ()) -> list[Share]:
        numbers, weights = Counter[str](), Counter[str]()
        for row in rows:
            numbers[row[column]] += row[3]
            weights[row[column]] += int(row[4])
        found = [
            Share(label, numbers[label], weights[label], 100 * numbers[label] / (read or 1))
            for label in labels or sorted(numbers, key=lambda name: (-numbers[name], name))
        ]
        return [each._replace(items=None, bytes=None) for each in found] if sampled else found

    by_size, by_age = shares(1, [*sizes, _LARGEST]), shares(2, [*ages, _UNDATED])
    return Summary(shares(0), by_size, by_age, read if sampled else None)


def _band(tests: dict[str, Q], rest: str) -> Any:
    return Case(*(When(test, Value(label)) for label, test in tests.items()), default=Value(rest))
