"""Attributes that the source has dropped. What Motion wrote for them does not stay behind."""

from collections.abc import Sequence

from connectors import sql, values
from connectors.description import Description
from connectors.item import Item
from connectors.models import CatalogRevision
from jobs.rules.reshaped import mark_of
from jobs.run.context import Run
from jobs.run.rows import Row


def name_retired(rows: Sequence[Row]) -> None:
    """Not where rules wrote the item, then or now: a column of that name may be anybody's."""
    updates = {
        link.revision: row
        for row in rows
        if (link := row.link or row.former_link)
        and (row.change.existing or row.change.former)
        and not (row.result or mark_of(link.source_stamp))
    }
    for revision, data in sql.fetch(CatalogRevision, ("id", "data"), "id", updates):
        before, row = Item.from_record(values.loads(data)), updates[revision]
        held = [name for name, value in before.attributes.items() if value is not None]
        names = dict.fromkeys([*held, *(before.deferred or ())])
        row.change.retired = [name for name in names if name not in row.item.attributes]


def remarks(run: Run) -> list[str]:
    """For the job's first run to find an attribute gone."""
    execution, capabilities = run.execution, run.target.capabilities
    if capabilities.snapshots or not capabilities.references:
        return []
    earlier = run.pair.executions.filter(
        job=execution.job_id, type=execution.type, status__in=execution.ENDED, pk__lt=execution.pk
    ).exclude(encoded_source="")
    if not (encoded := earlier.order_by("pk").values_list("encoded_source", flat=True).last()):
        return []
    now = {kind.name: {a.name for a in kind.attributes} for kind in run.description.item_types}
    fate = "stays on the target" if run.reshapes else "is emptied where the target allows that"
    return [
        f"The source's {kind.name} no longer has {', '.join(gone)}. What was written for it {fate}."
        for kind in Description.from_record(values.loads(encoded)[0]).item_types
        if kind.name in now
        and (gone := [a.name for a in kind.attributes if a.name not in now[kind.name]])
    ]
