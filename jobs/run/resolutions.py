"""What somebody settled for an item: that the source's side wins, or the target's."""

from collections.abc import Sequence

from connectors import sql
from connectors.item import Item
from jobs.models import Resolution
from jobs.run.context import Run
from jobs.run.rows import Row

Side = Resolution.Side
KEPT = "It was settled that the target stays as it is."


def attach_resolutions(run: Run, rows: Sequence[Row]) -> None:
    if run.has_resolutions:
        by_item = {(row.catalog_item, row.removal): row for row in rows}
        for chunk in sql.chunked(rows):
            for found in run.resolutions.filter(catalog_item__in=[r.catalog_item for r in chunk]):
                if row := by_item.get((found.catalog_item_id, found.removal)):
                    row.resolution = found


def keeps_target(row: Row) -> bool:
    """Until the source's item changes."""
    found = row.resolution
    return bool(found and found.keep == Side.TARGET and found.overruled_stamp == row.source.stamp)


def keeps_source(row: Row, existing: Item | None = None) -> bool:
    """Until the target's item changes."""
    found = row.resolution
    if found is None or found.keep != Side.SOURCE:
        return False
    return existing is None or found.overruled_stamp == existing.stamp
