from django.db.models import Case, Q, QuerySet, TextField, Value, When

from audit.grids import Column, Grid
from jobs.models import JobItem
from jobs.sync.grids import BatchGrid


class JobItemGrid(Grid):
    columns = [
        Column("level", "Level", "number"),
        Column("name", "Name"),
        Column("id", "System ID", field="source_id"),
        Column("type", "Type"),
        Column("status", "Status", "status"),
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


class JobBatchGrid(BatchGrid):
    """The batches of one job."""

    columns = [column for column in BatchGrid.columns if not column.name.startswith("job")]


class BatchItemGrid(Grid):
    columns = [
        Column("name", "Name"),
        Column("id", "System ID", field="source_id"),
        Column("type", "Type"),
        Column("status", "Status", "status"),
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
