from connectors.models.catalog import (
    Catalog,
    CatalogAddress,
    CatalogItem,
    CatalogReference,
    CatalogRevision,
    Scan,
)
from connectors.models.clauses import IndexedValue, ListedValue, ValueIndex, ValueList
from connectors.models.connector import Connector
from connectors.models.navigator import Navigator
from connectors.models.selftest import SelfTest

__all__ = [
    "Catalog",
    "CatalogAddress",
    "CatalogItem",
    "CatalogReference",
    "CatalogRevision",
    "Connector",
    "IndexedValue",
    "ListedValue",
    "Navigator",
    "Scan",
    "SelfTest",
    "ValueIndex",
    "ValueList",
]
