from connectors.models.catalog import Catalog, CatalogItem, CatalogReference, Scan
from connectors.models.clauses import IndexedValue, ListedValue, ValueIndex, ValueList
from connectors.models.connector import Connector

__all__ = [
    "Catalog",
    "CatalogItem",
    "CatalogReference",
    "Connector",
    "IndexedValue",
    "ListedValue",
    "Scan",
    "ValueIndex",
    "ValueList",
]
