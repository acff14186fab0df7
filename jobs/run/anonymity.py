"""Keep from the target the ids and paths that hold a value which the rules anonymise."""

from collections.abc import Iterator, Mapping

from connectors import sql
from connectors.errors import ItemError
from connectors.item import Unseen
from connectors.writing import Change
from jobs.models.execution import JobItemQuerySet
from jobs.run import rows as job_rows
from jobs.run.context import Run

_OTHER_IDS = "ids that are made of something else, with a table's `id` or an `items` query"
_FAULTS = {
    "id": "its id holds the real value, and the target would store that. Give the source "
    f"{_OTHER_IDS}. For a table as the target, the rule `systemid: Hash(systemid)` does too.",
    "references": "the id that it refers to holds the real value, and the target would store "
    f"that. Give the source {_OTHER_IDS}.",
    "path": "its path holds the real value, and the target would store that. "
    "Give `path` a rule that leaves it out.",
    "placement_path": "its placementpath holds the real value, and the target would store that. "
    "Give `placementpath` a rule that leaves it out.",
}


def require_unexposed(run: Run, change: Change, exposes: Mapping[str, str]) -> None:
    """`exposes` is that of the item's result."""
    for part, attribute in exposes.items():
        if run.target.stores(change, part):
            raise ItemError(f"{attribute} is anonymised, but {_FAULTS[part]}")


def applies(run: Run) -> bool:
    return bool(run.job.rules_id) and any(way.anonymity for way in run.reshaper.ways.values())


def missing(run: Run, failed: JobItemQuerySet) -> Iterator[Unseen]:
    """A target may record what did not arrive, and an error may quote any value."""
    reason = f"It did not arrive. Execution {run.execution.pk} has the reason."
    for pks in sql.chunked(list(failed.values_list("pk", flat=True))):
        for row in job_rows.load(failed.filter(pk__in=pks)):
            way = run.reshaper.ways.get(row.route)
            telling = way and way.anonymity and way.anonymity.is_in_id(row.source)
            number = row.pk - run.execution.base + 1
            yield Unseen(f"(anonymised item {number})" if telling else row.source.id, reason)
