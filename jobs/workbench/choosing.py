"""Several items at once, chosen by id or in a view."""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from audit import sampling
from audit.errors import Refused
from connectors.text import escape, index_key
from jobs.models import Execution, JobItem
from jobs.models.execution import JobItemQuerySet
from jobs.run import exclusions
from jobs.workbench import excluding
from jobs.workbench.changing import (
    audit_item,
    changing,
    correct,
    require_open_selection,
    require_status,
)

Status = JobItem.Status


class ValueCount(NamedTuple):
    value: str
    # Unknown in a sample.
    items: int | None
    percent: float
    excluded: bool


class ValueCounts(NamedTuple):
    values: list[ValueCount]
    # How many items were read, where that is not all.
    sample: int | None


def by_id(execution: Execution, ids: Collection[str]) -> JobItemQuerySet:
    known = execution.catalog.items.filter(key__in=list(map(index_key, ids))).values("pk")
    items = execution.items_between().filter(catalog_item__in=known)
    found = set(items.values_list("catalog_item__key", flat=True))
    for id in ids:
        if index_key(id) not in found:
            raise Refused(
                f"Execution {execution.pk} has no item {id!r}. "
                f"`motion items {execution.pk}` lists the ids."
            )
    return items


def by_pk(execution: Execution, pks: Collection[int]) -> JobItemQuerySet:
    items = execution.items_between().filter(pk__in=pks)
    if not pks:
        raise Refused("Choose some items first.")
    if items.count() < len(set(pks)):
        raise Refused(f"Execution {execution.pk} does not have all of these items.")
    return items


def values_of(execution: Execution, attribute: str, *, all: bool = True) -> ValueCounts:
    """With those that the job excludes and no item here has, so that they can be included.

    Without `all`, many items are only sampled.
    """
    items, sample = execution.items_between(), None
    if not all and sampling.is_many(execution.total):
        items = JobItem.objects.filter(pk__in=sampling.sample(execution.base, execution.total))
        sample = items.count()
    numbers = dict(excluding.values_of(execution, attribute, items))
    known = execution.job.exclusions.values_list("attribute", "value")
    folded = escape(attribute).strip().casefold()
    excluded = {value for name, value in known if name.casefold() == folded}
    numbers |= dict.fromkeys(sorted(excluded - numbers.keys()), 0)
    read = sample or execution.total or 1
    counts = [
        ValueCount(value, None if sample else number, 100 * number / read, value in excluded)
        for value, number in numbers.items()
    ]
    return ValueCounts(counts, sample)


def exclude_all(execution: Execution, items: Iterable[JobItem]) -> int:
    return _decide(execution, items, excluded=True)


def include_all(execution: Execution, items: Iterable[JobItem]) -> int:
    return _decide(execution, items, excluded=False)


def _decide(execution: Execution, items: Iterable[JobItem], *, excluded: bool) -> int:
    """All or nothing, in one pass over the execution. Counts what goes along with a folder too."""
    verb = "excluded" if excluded else "included"
    with changing(execution, verb):
        require_open_selection(execution)
        for item in items:
            item.execution = execution
            require_status(item, JobItem.UNWRITTEN if excluded else (Status.EXCLUDED,), verb)
            correct(item, excluded=excluded, duplicate_of=None)
            status = Status.EXCLUDED if excluded else Status.COMPUTED
            audit_item(item, {"status": [item.status, status]})
        left, returned = exclusions.apply(execution, execution.items_between())
    return left if excluded else returned


def forgetting(arrived: int) -> str:
    """What there is to confirm before imported items are reset."""
    return (
        f"Motion would forget that it wrote {counted(arrived)}. What it wrote stays on the "
        "target, where the next import meets it as somebody else's: it may conflict, or be "
        "written a second time."
    )


def counted(number: int) -> str:
    return f"{number:,} {'item' if number == 1 else 'items'}"
