"""Leave items out of a job, one by one or by value. What requires them is still written."""

from collections import Counter
from collections.abc import Iterable

from audit.errors import did_you_mean
from connectors.errors import Refused
from connectors.item import COLUMNS
from connectors.text import escape
from jobs.models import Exclusion, Execution, JobItem
from jobs.models.execution import JobItemQuerySet
from jobs.run import exclusions
from jobs.run.context import Run
from jobs.workbench.changing import (
    audit_execution,
    changing,
    changing_item,
    correct,
    require_open_selection,
)

Status = JobItem.Status


def exclude(item: JobItem) -> None:
    with changing_item(item, JobItem.UNWRITTEN, "excluded") as changes:
        changes["status"] = [item.status, Status.EXCLUDED]
        _decide(item, excluded=True)


def include(item: JobItem) -> None:
    """Also where its value, or its being a duplicate, left it out."""
    with changing_item(item, (Status.EXCLUDED,), "included") as changes:
        changes["status"] = [item.status, Status.COMPUTED]
        _decide(item, excluded=False)


def values_of(
    execution: Execution, attribute: str, among: JobItemQuerySet | None = None
) -> list[tuple[str, int]]:
    """The source's values with their numbers of items, the commonest first."""
    attribute = _known(execution, attribute)
    records = exclusions.records(execution.items_between() if among is None else among)
    counts = Counter(
        text for _, record in records for text in {*exclusions.texts_of(record, attribute)}
    )
    return sorted(counts.items(), key=lambda pair: (-pair[1], pair[0]))


def exclude_values(execution: Execution, attribute: str, values: Iterable[str]) -> int:
    """Returns how many items that left out. The empty text stands for having no value."""
    attribute, texts = _known(execution, attribute), sorted(set(map(_escaped, values)))
    with changing(execution, "excluded"):
        require_open_selection(execution)
        for text in texts:
            Exclusion.objects.get_or_create(
                job_id=execution.job_id, attribute=attribute, value=text
            )
        audit_execution(execution, {f"excluded by {attribute}": [None, texts]})
        return exclusions.apply(execution, execution.items_between())[0]


def include_values(execution: Execution, attribute: str, values: Iterable[str]) -> int:
    """Returns how many items came back."""
    texts = sorted(set(map(_escaped, values)))
    with changing(execution, "included"):
        require_open_selection(execution)
        known = Exclusion.objects.filter(job=execution.job_id, attribute__iexact=attribute)
        if unknown := set(texts) - set(known.values_list("value", flat=True)):
            raise Refused(
                f"The job does not leave out items whose {attribute} is {min(unknown)!r}."
            )
        known.filter(value__in=texts).delete()
        audit_execution(execution, {f"excluded by {attribute}": [texts, None]})
        return exclusions.apply(execution, execution.items_between())[1]


def _escaped(text: str) -> str:
    """`values_of` gives escaped text, and a command line gives it raw."""
    return text if "\ufffd" in text else escape(text)


def _decide(item: JobItem, *, excluded: bool) -> None:
    execution = item.execution
    require_open_selection(execution)
    correct(item, excluded=excluded, duplicate_of=None)
    exclusions.apply(execution, execution.items_between())


def _known(execution: Execution, attribute: str) -> str:
    """The attribute as the source spells it."""
    if not execution.encoded_source:
        raise Refused(f"Execution {execution.pk} has no items yet.")
    run, folded = Run(execution.pk), attribute.strip().casefold()
    kinds = run.description.item_types
    names = {each.name.casefold(): each.name for kind in kinds for each in kind.attributes}
    names |= {name: name for name in COLUMNS}
    if folded not in names:
        raise Refused(f"Unknown attribute {attribute!r}. {did_you_mean(attribute, names.values())}")
    if any(folded in run.sensitive.names(kind.name) for kind in kinds):
        raise Refused(f"{names[folded]} is sensitive, so its values are not known here.")
    return escape(names[folded])
