"""Which batches can be created in one write, where a write for each level would take too long."""

from collections.abc import Sequence

from connectors.errors import ItemError
from connectors.writing import Change
from jobs.run.context import Run
from jobs.run.links import Links
from jobs.run.rows import Row

LEAST_LEVELS = 20


def is_new_chain(run: Run, rows: Sequence[Row], links: Links) -> bool:
    """Whether the rows span many levels, and no decision about one depends on another's write."""
    if not run.target.capabilities.chains or len({row.level for row in rows}) < LEAST_LEVELS:
        return False
    if run.script or run.translator or run.error_handler:
        return False
    later = {row.item.id for row in rows}
    for row in rows:
        later.discard(row.item.id)
        if row.link or row.partner or row.cycle is not None or row.source.type in run.containers:
            return False
        if any(to in later for _, to in (*row.item.references, *row.source.references)):
            return False
    changes = (
        Change(row.item, links=links.arrived, unshaped=row.source if row.result else None)
        for row in rows
    )
    try:
        places = [id for id in map(run.target.place, changes) if id]
    except ItemError:
        return False
    return not run.target.find(places)
