from collections.abc import Collection

from django.db.models import Case, Q, QuerySet, TextField, Value, When

from audit.grids import ITEM_STATUS, Column, Grid
from audit.paging import Listing
from jobs.models import Execution, JobItem
from jobs.sync.grids import BatchGrid


class JobItemGrid(Grid):
    columns = [
        Column("level", "Level", "number"),
        Column("name", "Name"),
        Column("id", "System ID", field="source_id"),
        Column("type", "Type"),
        ITEM_STATUS,
        Column("action", "Action"),
        Column("error", "Error"),
        Column("step", "Failed step", shown=False),
        Column("cause", "Cause", shown=False),
        Column("note", "Note", shown=False),
        Column("removal", "Removal", shown=False),
        Column("target_id", "Target ID", shown=False),
        Column("path", "Path", field="catalog_item__path", shown=False),
        Column("size", "Size", "size", shown=False),
        Column("modified", "Modified", "time", "catalog_item__lastmodificationtime", shown=False),
        Column("via", "Came in through", field="via__systemid", shown=False),
        Column("via_reference", "By reference", shown=False),
        Column("checksums", "Checksums", shown=False),
    ]

    def listing(self, execution: Execution, statuses: Collection[str] | None = None) -> Listing:
        """For all of the execution's items, or all that have one of `statuses`."""
        wanted = set(self.parameters.getlist("status")) or statuses
        if wanted is None:
            return Listing(self.rows, total=execution.total if self.only_filters("") else None)
        offered = JobItem.Status.values if statuses is None else statuses
        known = [status for status in offered if status in wanted]
        total = sum(execution.counts.get(status, 0) for status in known)
        parts = [self.rows.filter(execution=execution, status=status) for status in known]
        return Listing(
            self.rows.filter(status__in=known),
            parts,
            total if self.only_filters("status") else None,
        )

    def listing_of_plan(self, execution: Execution, category: str) -> Listing:
        """For `planning.items_in`. Each category lies within one status."""
        total = execution.plan.get(category) if self.only_filters("") else None
        rows = self.rows.none() if total == 0 else self.rows
        return Listing(rows, [rows.filter(execution=execution)], total)


class JobBatchGrid(BatchGrid):
    """The batches of one job."""

    columns = [column for column in BatchGrid.columns if not column.name.startswith("job")]


class BatchItemGrid(Grid):
    columns = [
        Column("name", "Name"),
        Column("id", "System ID", field="source_id"),
        Column("type", "Type"),
        ITEM_STATUS,
        Column("remark", "Remark"),
        Column("target_id", "Target ID", shown=False),
    ]

    @staticmethod
    def with_remarks(items: QuerySet[JobItem]) -> QuerySet[JobItem]:
        """Its error, or else its note, or else what was done."""
        remark = Case(
            When(~Q(error=""), then="error"),
            When(~Q(note=""), then="note"),
            When(status__in=JobItem.WAITING, then=Value("It waits for its turn.")),
            *(When(action=each, then=Value(f"{each.label}d.")) for each in JobItem.Action),
            When(status=JobItem.Status.UNCHANGED, then=Value("The target has it already.")),
            When(status=JobItem.Status.NOT_MATCHED, then=Value("No route matches it.")),
            default=Value(""),
            output_field=TextField(),
        )
        return items.annotate(remark=remark)
