"""What was settled for a version: by a resolution of its document, or else by its own."""

from collections.abc import Sequence

from connectors import values
from connectors.item import Item
from connectors.models import CatalogItem
from jobs.models import Execution, JobItem, Resolution
from jobs.run.context import Run
from jobs.run.deciding import DIFFERS
from jobs.run.links import Links
from jobs.run.resolutions import keeps_source, keeps_target
from jobs.run.rows import Row

Side = Resolution.Side


def on(run: Run, row: Row, document: int, held: Item) -> str | None:
    """The side that wins, given the document's catalog item and what the target holds for it."""
    found = run.resolutions.filter(catalog_item=document).first()
    if found and found.keep == Side.SOURCE and found.overruled_stamp == held.stamp:
        return Side.SOURCE
    if found and found.keep == Side.TARGET:
        if not _has_lapsed(found):
            return Side.TARGET
        # The versions that were passed over with it are at issue again too.
        return Side.SOURCE if keeps_source(row, held) else None
    return Side.TARGET if keeps_target(row) else Side.SOURCE if keeps_source(row, held) else None


def ask(row: Row, held: Item, error: str, *, blocks: bool = True) -> None:
    """End the row in a conflict whose resolution `on` will find."""
    row.end(JobItem.Status.CONFLICT, error=error, blocks=blocks)
    row.step, row.target_stamp = DIFFERS, held.stamp


def forget_lapsed(execution: Execution, rows: Sequence[Row]) -> None:
    """Of these versions' documents, so that what has just been settled for them counts."""
    ids = {row.source.version_of for row in rows if row.source.version_of}
    if ids and execution.pair:
        documents = Links(execution.pair).catalog_items(ids).values()
        kept = Resolution.objects.filter(job=execution.job_id, keep=Side.TARGET)
        for found in filter(_has_lapsed, kept.filter(catalog_item__in=documents)):
            found.delete()


def _has_lapsed(kept: Resolution) -> bool:
    """The target is kept until the source's item changes."""
    data = CatalogItem.objects.values_list("data", flat=True).get(pk=kept.catalog_item_id)
    return kept.overruled_stamp != Item.from_record(values.loads(data)).stamp
