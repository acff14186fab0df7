"""Which job items their job leaves out: by hand, with a folder, by value, or as duplicates."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import F, QuerySet

from connectors import sql, values
from connectors.item import COLUMNS
from connectors.models import CatalogItem
from connectors.text import escape
from jobs.models import Correction, Exclusion, Execution, JobItem, Link
from jobs.models.execution import JobItemQuerySet
from jobs.run.context import rulebook_of

Status = JobItem.Status


def apply(execution: Execution, items: JobItemQuerySet, *, ended: bool = False) -> tuple[int, int]:
    """Bring unwritten items in line with the job. Returns how many went out, and came back.

    Until the execution has `ended`, an original that has failed may yet be repaired. The caller
    counts the execution's items again.
    """
    open_items = items.filter(status__in=[*JobItem.UNWRITTEN, Status.EXCLUDED])
    reasons = _reasons(execution, open_items, ended)
    excluded = set(open_items.filter(status=Status.EXCLUDED).values_list("pk", flat=True))
    cleared = JobItem.CLEARED | {"action": "", "status": Status.EXCLUDED.value}
    del cleared["note"]
    leaving = [(*cleared.values(), why, pk) for pk, why in reasons.items() if pk not in excluded]
    sql.update(JobItem, [*cleared, "note"], leaving)
    returning = excluded - reasons.keys()
    for pks in sql.chunked(returning):
        JobItem.objects.filter(pk__in=pks).restart()
    return len(leaving), len(returning)


def take_up_duplicates(execution: Execution) -> bool:
    """After the last task: whether some have to be written after all, for want of their originals.

    Needs a transaction.
    """
    if execution.type not in Execution.MOVING or not execution.counts.get(Status.EXCLUDED):
        return False
    copies = _copies(execution).filter(status=Status.EXCLUDED)
    if not apply(execution, copies, ended=True)[1]:
        return False
    execution.recount()
    execution.tasks.reopen()
    note = "Excluded duplicates were taken up again, since their originals did not arrive."
    execution.change(notes=list(dict.fromkeys([*execution.notes, note])))
    return True


def reconsider_duplicates(execution: Execution) -> None:
    """For a retry, which gives the originals another turn. Needs a transaction."""
    if execution.type in Execution.MOVING and not execution.writes_snapshot:
        copies = _copies(execution).filter(status__in=JobItem.UNTRANSFORMED)
        if apply(execution, copies)[0]:
            execution.recount()


def folders(execution: Execution) -> dict[str, bool]:
    """By path, the containers that were excluded or included by hand."""
    decided = Correction.objects.filter(
        job=execution.job_id, excluded__isnull=False, catalog_item__catalog=execution.catalog_id
    )
    if not decided.filter(excluded=True).exists():
        return {}
    kinds = [
        escape(kind.name) for kind in execution.catalog.description.item_types if kind.container
    ]
    found = decided.filter(catalog_item__objecttypename__in=kinds, catalog_item__path__isnull=False)
    living = found.exclude(catalog_item__state=CatalogItem.State.DELETED).order_by("catalog_item")
    paths: Any = living.values_list("catalog_item__path", "excluded")
    return {path.rstrip("/"): excluded for path, excluded in paths}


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


def _reasons(execution: Execution, items: JobItemQuerySet, ended: bool) -> dict[int, str]:
    """By job item, why it is left out."""
    corrections, unwanted = Correction.objects.filter(job=execution.job_id), defaultdict(set)
    for exclusion in Exclusion.objects.filter(job=execution.job_id):
        unwanted[exclusion.attribute].add(exclusion.value)
    if not (unwanted or corrections.exists()):
        return {}
    decided = folders(execution)

    def left_out(some: JobItemQuerySet) -> Iterator[tuple[int, str]]:
        overruled = corrections.filter(excluded=False).values("catalog_item")
        undecided = some.exclude(catalog_item__in=overruled)
        for pk, record in records(undecided) if unwanted else ():
            for attribute, texts in unwanted.items():
                if found := texts.intersection(texts_of(record, attribute)):
                    yield pk, f"The job leaves out items whose {attribute} is {min(found)!r}."
        yield from _contents(undecided, decided) if any(decided.values()) else ()
        by_hand = corrections.filter(excluded=True).values("catalog_item")
        chosen = some.filter(catalog_item__in=by_hand) if by_hand.exists() else some.none()
        for pk in chosen.values_list("pk", flat=True):
            yield pk, "It was excluded by hand."

    duplicates = corrections.filter(
        catalog_item__revision=F("own_revision"),
        duplicate_of__revision=F("original_revision"),
        duplicate_of__state=CatalogItem.State.PRESENT,
    )
    reasons = {}
    if duplicates.exists():
        # The content must not be lost by leaving out both.
        originals = execution.items_between().filter(
            catalog_item__in=duplicates.values("duplicate_of")
        )
        due = originals.filter(status__in=[*JobItem.UNWRITTEN, Status.EXCLUDED], removal="")
        gone = dict(left_out(due))
        coming = {item for pk, item in _coming(execution, due, ended) if pk not in gone}
        safe = coming | _on_target(execution, originals, duplicates)
        copies = items.filter(catalog_item__in=duplicates.values("catalog_item"), removal="")
        hollow = _without_content(execution, originals) | _without_content(execution, copies)
        named = duplicates.values_list("catalog_item", "duplicate_of", "duplicate_of__systemid")
        notes = {
            item: f"It is a duplicate of {id}."
            for item, original, id in named
            if original in safe and (original not in hollow or item in hollow)
        }
        pairs = copies.values_list("pk", "catalog_item")
        reasons = {pk: notes[item] for pk, item in pairs if item in notes}
    return reasons | dict(left_out(items))


def _contents(items: JobItemQuerySet, decided: Mapping[str, bool]) -> Iterator[tuple[int, str]]:
    """The nearest folder that was decided about counts."""
    for pk, path in items.filter(removal="").values_list("pk", "catalog_item__path").iterator():
        while path and (path := path.rpartition("/")[0]) not in decided:
            pass
        if path is not None and decided.get(path):
            yield pk, f"It is in {path or '/'}, which was excluded by hand."


def _copies(execution: Execution) -> JobItemQuerySet:
    duplicates = Correction.objects.filter(job=execution.job_id, duplicate_of__isnull=False)
    return execution.items_between().filter(catalog_item__in=duplicates.values("catalog_item"))


def is_routed(execution: Execution, route: int | None) -> bool:
    """Whether an item with that route can be written. Its status tells only once rules have run."""
    rules = execution.frozen.get("rules")
    return route is not None or not rules or rules.get("unmatched", "copy") == "copy"


def _coming(execution: Execution, due: JobItemQuerySet, ended: bool) -> Iterator[tuple[int, int]]:
    for pk, item, route in () if ended else due.values_list("pk", "catalog_item", "route"):
        if is_routed(execution, route):
            yield pk, item


def _on_target(
    execution: Execution, originals: JobItemQuerySet, duplicates: QuerySet[Correction]
) -> set[int]:
    """Those that have arrived as they are now, and that the execution does not remove."""
    arrived = originals.filter(status__in=JobItem.ARRIVED, removal="")
    found = set(arrived.values_list("catalog_item", flat=True))
    if pair := execution.pair:
        revisions = dict(duplicates.values_list("duplicate_of", "original_revision"))
        fields = ("id", "revision", "source_stamp", "intended")
        links = sql.fetch(Link, fields, "id", (item + pair.link_offset for item in revisions))
        for pk, revision, source_stamp, intended in links:
            if source_stamp and not intended and revision == revisions[pk - pair.link_offset]:
                found.add(pk - pair.link_offset)
    leaving = originals.filter(removal=JobItem.Removal.LINKED)
    return found.difference(leaving.values_list("catalog_item", flat=True))


def _without_content(execution: Execution, items: JobItemQuerySet) -> set[int]:
    routes = rulebook_of(execution).routes
    dropping = [number for number, route in enumerate(routes) if route.content == "drop"]
    return set(items.filter(route__in=dropping).values_list("catalog_item", flat=True))
