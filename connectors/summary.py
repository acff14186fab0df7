"""What a catalog holds, by type, size and age."""

from datetime import timedelta
from typing import Any, NamedTuple

from django.core.cache import cache
from django.db.models import Case, Count, Q, Sum, Value, When
from django.utils import timezone

from connectors.models import Catalog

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


class Share(NamedTuple):
    label: str
    items: int
    bytes: int


def summarise(catalog: Catalog) -> dict[str, list[Share]]:
    """Types come with the commonest first. Age is by the last modification."""
    # It reads every item, so is kept until a scan finds a change, or the ages are an hour old.
    key = f"summary-{catalog.uid}-{catalog.update_number}-{catalog.shows_deleted}"
    return cache.get_or_set(key, lambda: _summary(catalog), 3600)  # type: ignore[return-value]


def _summary(catalog: Catalog) -> dict[str, list[Share]]:
    now = timezone.now()
    items = catalog.present_items().order_by()
    totals = {"items": Count("pk"), "bytes": Sum("size")}

    def banded(bands: list[tuple[str, Q]], rest: str) -> list[Share]:
        band: Any = Case(*(When(test, Value(label)) for label, test in bands), default=Value(rest))
        found = {row[0]: row[1:] for row in items.values_list(band).annotate(**totals)}
        labels = [*(label for label, _ in bands), rest]
        return [Share(label, *map(int, found.get(label, (0, 0)))) for label in labels]

    types = (
        items.values_list("objecttypename").annotate(**totals).order_by("-items", "objecttypename")
    )
    ages = [(label, Q(lastmodificationtime__gt=now - timedelta(days))) for label, days in _AGES]
    return {
        "types": [Share(name, count, int(size)) for name, count, size in types],
        "sizes": banded([(label, Q(size__lt=limit)) for label, limit in _SIZES], "1 GB and more"),
        "ages": banded([*ages, ("Older", Q(lastmodificationtime__isnull=False))], "No date"),
    }
