from audit.grids import Column, Grid


class FindingGrid(Grid):
    columns = [
        Column("kind", "Class", "status"),
        Column("source_id", "System ID"),
        Column("target_id", "Target ID"),
        Column("type", "Type"),
        Column("size", "Size", "size"),
        Column("source_checksum", "Source checksum", shown=False),
        Column("target_checksum", "Target checksum", shown=False),
        Column("last_execution", "Execution", "number"),
        Column("remark", "Remark"),
    ]
