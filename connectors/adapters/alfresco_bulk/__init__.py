"""The layout of Alfresco's bulk import: files, with sidecar metadata and numbered versions."""

from connectors.adapters.alfresco_bulk.source import AlfrescoBulkSource as AlfrescoBulkAdapter

__all__ = ["AlfrescoBulkAdapter"]
