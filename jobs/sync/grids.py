from audit.grids import Column, Grid
from jobs.models import Token
from jobs.sync.batches import State


class BatchGrid(Grid):
    """For `batches.batches()`."""

    order = "-pk"
    columns = [
        Column("id", "Batch", "number"),
        Column("job", "Job", field="execution__job__name"),
        Column("job_id", "Job ID", "number", "execution__job_id", shown=False),
        Column("execution", "Execution", "number", "execution_id"),
        Column("started_at", "Started", "time"),
        Column("launched_by", "Launched by"),
        Column("state", "State", "status", choices=State.values),
        Column("size", "Size", "number"),
        Column("updated", "Updated", "number"),
        Column("no_rule", "No rule", "number"),
        Column("errors", "Errors", "number"),
    ]


class TokenGrid(Grid):
    order = "-pk"
    columns = [
        Column("token", "Token", field="value"),
        Column("recorded_at", "Recorded", "time"),
        Column("reason", "Reason", "status", choices=Token.Reason.values),
        Column("execution", "Execution", "number", "execution_id"),
        Column("username", "Username"),
    ]


class OrphanGrid(Grid):
    columns = [
        Column("target_id", "Target ID"),
        Column("source_id", "System ID"),
        Column("found_at", "Since", "time", "since"),
        Column("remark", "Remark"),
    ]
