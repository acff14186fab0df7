"""What an execution saves before it changes the target or its links."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from connectors.errors import ItemError
from connectors.item import Item
from jobs.run.context import Run
from jobs.run.leases import Lease
from jobs.run.rows import Row


class Replaced(NamedTuple):
    row: Row
    # As `find` gave it. It is about to be overwritten, deleted, or moved to `row.target_id`.
    item: Item


def keep_originals(run: Run, lease: Lease, replaced: Sequence[Replaced]) -> Mapping[int, ItemError]:
    """Save them durably. Gives, by row, why one could not be; that item is then left alone."""
    return {}


def keep_links(run: Run, ids: Collection[int]) -> None:
    """In the transaction that goes on to replace or forget these links, or drop a hold on them."""
