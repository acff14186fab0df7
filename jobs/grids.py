from audit.grids import Column, Grid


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
        Column("target_id", "Target ID", shown=False),
        Column("path", "Path", field="catalog_item__path", shown=False),
        Column("size", "Size", "size", shown=False),
        Column("modified", "Modified", "time", "catalog_item__lastmodificationtime", shown=False),
        Column("via", "Came in through", field="via__systemid", shown=False),
        Column("via_reference", "By reference", shown=False),
        Column("checksums", "Checksums", shown=False),
    ]
