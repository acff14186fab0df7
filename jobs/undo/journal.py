"""What an execution saves before it changes the target or its links."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from typing import NamedTuple

from connectors import sql
from connectors.errors import ItemError
from connectors.item import Item
from jobs.models import FormerLink
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import Row
from jobs.undo import saved_links
from jobs.undo.saving import Candidate, Saver


class Replaced(NamedTuple):
    row: Row
    # As `find` gave it. It is about to be overwritten, deleted, or moved to `row.target_id`.
    item: Item


def keep_originals(run: Run, lease: Lease, replaced: Sequence[Replaced]) -> Mapping[int, ItemError]:
    """Save them durably. Gives, by row, why one could not be; that item is then left alone."""
    candidates = [Candidate(item, run.place_of(item.id), row) for row, item in replaced]
    Saver(run, lease, candidates).save()
    return {each.row.pk: each.error for each in candidates if each.row and each.error}


def before_pruning(
    run: Run, lease: Lease, containers: Sequence[Item]
) -> Callable[[Container[str]], None]:
    """For side creations, most of which will prove not to be empty. Call the result with the ids
    of those that have gone. One that is not saved is made again for its contents' sake."""
    kept = containers if run.job.keep_originals else ()
    originals = list(run.target.originals(kept)) if kept else []

    def keep(gone: Container[str]) -> None:
        candidates = [
            Candidate(item, run.place_of(item.id), None, full=full)
            for item, full in zip(kept, originals, strict=True)
            if item.id in gone and isinstance(full, Item)
        ]
        if candidates:
            Saver(run, lease, candidates).save()

    return keep


def keep_links(run: Run, ids: Collection[int]) -> None:
    """In the transaction that goes on to replace or forget these links, or drop a hold on them."""
    execution = run.execution.pk
    # What came before the execution's own write has been kept already.
    links = [e for e in saved_links.by_id(ids) if not (e.execution_id == execution and e.action)]
    places = {link.place for link in links}
    kept = set(sql.fetch(FormerLink, ("link_id", "place"), "place", places, execution=execution))
    rows = [
        (execution, each.link.id, each.link.place, each.link.target_id, each.dumps())
        for each in saved_links.take([link for link in links if (link.id, link.place) not in kept])
    ]
    sql.insert(FormerLink, ("execution", "link_id", "place", "target_id", "state"), rows)
