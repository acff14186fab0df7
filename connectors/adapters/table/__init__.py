from connectors.adapters.table.source import TableSource as TableAdapter

__all__ = ["TableAdapter"]
