"""Fetch from the source what its scan left out, with bounded retries."""

import socket
from collections.abc import Sequence

from connectors import values
from connectors.description import Store
from connectors.errors import ItemError, Retry, Stop
from jobs.run.context import Run
from jobs.run.rows import Row
from jobs.run.waiting import back_off


def fetch(run: Run, rows: Sequence[Row]) -> list[Row]:
    """Make each row's `source` the full item. Returns the rows that have not failed."""
    waiting = [row for row in rows if not row.source.whole]
    failed = set()
    if waiting and run.execution.background:
        _require_same_source(run)
    for attempt in range(run.job.retries + 1):
        if not waiting:
            break
        again = {}
        for row, item in zip(waiting, run.source.read([r.source for r in waiting]), strict=True):
            if isinstance(item, Retry) and attempt < run.job.retries:
                again[row.pk] = item
                continue
            if not isinstance(item, ItemError) and item.path != row.source.path:
                item = ItemError("It has moved since the scan. Retry the execution.")
            if isinstance(item, ItemError):
                row.fail("read", item)
                failed.add(row.pk)
            else:
                row.newer_than_scan |= item.stamp != row.source.stamp
                row.source = item
        if waiting := [row for row in waiting if row.pk in again]:
            back_off(attempt, again.values())
    return [row for row in rows if row.pk not in failed]


def _require_same_source(run: Run) -> None:
    """Another machine may have scanned it, and this one have other files under that path."""
    if run.source_checked:
        return
    scanned = Store(**values.loads(run.execution.encoded_source)[1])
    if scanned.path and run.source.store().instance != scanned.instance:
        raise Stop(
            f"On {socket.gethostname()}, {scanned.location} is not the store that was scanned. "
            f"Mount that one on every machine, and run `motion resume {run.execution.pk}`."
        )
    run.source_checked = True
