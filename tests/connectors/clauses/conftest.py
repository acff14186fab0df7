import sqlite3
from datetime import UTC

import pytest

from connectors import values
from connectors.adapter import Adapter
from connectors.clauses import Clause
from connectors.description import Attribute, Description, ItemType, Store
from connectors.item import Item
from connectors.models import Connector
from connectors.scanning import catalog_of, scan


def item(id, columns=None, **attributes):
    fields = {"type": "page", "name": id} | (columns or {})
    stamp = values.fingerprint([fields, attributes])
    return Item(id=id, stamp=stamp, attributes=attributes, **fields)


class Source(Adapter):
    """Items from a list, with sub-selects on an in-memory SQLite."""

    def __init__(self):
        super().__init__({})
        self.items = []
        self.database = sqlite3.connect(":memory:")

    def check(self):
        return "A list"

    def describe(self):
        names = sorted({name for item in self.items for name in item.attributes})
        return Description([ItemType("page", [Attribute(name) for name in names])])

    def store(self):
        return Store("memory")

    def scan(self):
        return iter(self.items)

    def read(self, items):
        return items

    def select(self, sql):
        return (value for (value,) in self.database.execute(sql))

    def close(self):
        self.database.close()


class Site:
    """A source and its catalog."""

    def __init__(self, source):
        self.source = source
        connector = Connector.objects.create(name="site", adapter="filesystem")
        self.catalog = catalog_of(connector, "default")

    def holds(self, *items):
        self.source.items = items
        scan(self.catalog, self.source)

    def matching(self, text, timezone=UTC):
        return Clause(text).matching(self.catalog, self.source, timezone=timezone)

    def ids(self, text, timezone=UTC):
        with self.matching(text, timezone) as found:
            return {row.item.id for row in found}


@pytest.fixture
def site(db):
    with Source() as source:
        yield Site(source)
