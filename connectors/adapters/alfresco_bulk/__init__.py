from connectors.adapters.alfresco_bulk.target import AlfrescoBulkAdapter

__all__ = ["AlfrescoBulkAdapter"]
