from connectors.models.catalog import Catalog, CatalogItem, CatalogReference, Scan
from connectors.models.connector import Connector

__all__ = ["Catalog", "CatalogItem", "CatalogReference", "Connector", "Scan"]
