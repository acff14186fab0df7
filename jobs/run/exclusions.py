"""Which job items their job leaves out: by hand, by value, or as duplicates."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import F

from connectors import sql, values
from connectors.item import COLUMNS
from connectors.models import CatalogItem
from connectors.text import escape
from jobs.models import Correction, Exclusion, Execution, JobItem
from jobs.models.execution import JobItemQuerySet

Status = JobItem.Status


def apply(execution: Execution, items: JobItemQuerySet) -> tuple[int, int]:
    """Bring unwritten items in line with the job. Returns how many went out, and came back.

    The caller counts the execution's items again.
    """
    open_items = items.filter(status__in=[*JobItem.UNWRITTEN, Status.EXCLUDED])
    reasons = _reasons(execution, open_items)
    excluded = set(open_items.filter(status=Status.EXCLUDED).values_list("pk", flat=True))
    cleared = JobItem.CLEARED | {"action": "", "status": Status.EXCLUDED.value}
    del cleared["note"]
    leaving = [(*cleared.values(), why, pk) for pk, why in reasons.items() if pk not in excluded]
    sql.update(JobItem, [*cleared, "note"], leaving)
    returning = excluded - reasons.keys()
    for pks in sql.chunked(returning):
        JobItem.objects.filter(pk__in=pks).restart()
    return len(leaving), len(returning)


def records(items: JobItemQuerySet) -> Iterator[tuple[int, dict[str, Any]]]:
    stored: Any = items.with_data()
    for chunk in sql.chunked(stored.values_list("pk", "data").iterator()):
        yield from zip((pk for pk, _ in chunk), values.load_all(d for _, d in chunk), strict=True)


def texts_of(record: Mapping[str, Any], attribute: str) -> list[str]:
    """An item's values of an attribute or standard column. Having none is the empty text."""
    from jobs.rules.casting import text_of

    folded = attribute.casefold()
    held = [value for name, value in record["attributes"].items() if name.casefold() == folded]
    value = record.get(COLUMNS[folded]) if folded in COLUMNS else next(iter(held), None)
    several = value if isinstance(value, list) else [value]
    return [escape(text_of(each)) for each in several if each is not None] or [""]


def _reasons(execution: Execution, items: JobItemQuerySet) -> dict[int, str]:
    """By job item, why it is left out."""
    corrections = Correction.objects.filter(job=execution.job_id)
    everything, reasons = execution.items_between(), {}
    unwanted = defaultdict(set)
    for exclusion in Exclusion.objects.filter(job=execution.job_id):
        unwanted[exclusion.attribute].add(exclusion.value)

    def left_out(some: JobItemQuerySet) -> Iterator[tuple[int, str]]:
        overruled = corrections.filter(excluded=False).values("catalog_item")
        for pk, record in records(some.exclude(catalog_item__in=overruled)) if unwanted else ():
            for attribute, texts in unwanted.items():
                if found := texts.intersection(texts_of(record, attribute)):
                    yield pk, f"The job leaves out items whose {attribute} is {min(found)!r}."
        by_hand = corrections.filter(excluded=True).values("catalog_item")
        for pk in some.filter(catalog_item__in=by_hand).values_list("pk", flat=True):
            yield pk, "It was excluded by hand."

    duplicates = corrections.filter(
        catalog_item__revision=F("own_revision"),
        duplicate_of__revision=F("original_revision"),
        duplicate_of__state=CatalogItem.State.PRESENT,
    )
    if duplicates.exists():
        # The content must not be lost by leaving out both.
        originals = everything.filter(catalog_item__in=duplicates.values("duplicate_of"))
        gone = set(dict(left_out(originals.exclude(status__in=JobItem.ARRIVED))))
        lost = {item for pk, item in originals.values_list("pk", "catalog_item") if pk in gone}
        named = duplicates.values_list("catalog_item", "duplicate_of", "duplicate_of__systemid")
        notes = {item: f"It is a duplicate of {id}." for item, of, id in named if of not in lost}
        copies = items.filter(catalog_item__in=duplicates.values("catalog_item"))
        pairs = copies.values_list("pk", "catalog_item")
        reasons = {pk: notes[item] for pk, item in pairs if item in notes}
    return reasons | dict(left_out(items))
