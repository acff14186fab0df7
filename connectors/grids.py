from audit.grids import Column, Grid
from connectors.models import CatalogItem


class CatalogGrid(Grid):
    columns = [
        Column("name", "Name"),
        Column("id", "System ID", field="systemid"),
        Column("type", "Type", field="objecttypename"),
        Column("path", "Path", shown=False),
        Column("size", "Size", "size"),
        Column("modified", "Modified", "time", "lastmodificationtime"),
        Column("modifier", "Modifier", field="lastmodifier", shown=False),
        Column("created", "Created", "time", "creationtime", shown=False),
        Column("creator", "Creator", shown=False),
        Column("placement_path", "Placement path", field="placementpath", shown=False),
        Column("locale", "Locale", shown=False),
        Column("system", "System item", "flag", "systemitem", shown=False),
        Column("approval_status", "Approval status", field="approvalstatus", shown=False),
        Column("state", "State", "status", choices=CatalogItem.State.values),
        Column("update_number", "Update number", "number", shown=False),
    ]
