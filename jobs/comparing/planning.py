"""What a plan shows of an item beyond its action."""

from collections.abc import Sequence

from jobs.run.context import Run
from jobs.run.rows import Row


def annotate(run: Run, rows: Sequence[Row]) -> None:
    """For rows that have been decided. One that ended before it was placed has no `change`."""
    for row in rows:
        if row.action and (replaced := row.change.existing or row.change.former):
            row.target_size = replaced.size
