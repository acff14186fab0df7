"""Use a table as the engine does."""

from datetime import UTC, datetime

from connectors.adapters.table import TableAdapter
from connectors.description import Attribute, Description, ItemType, Store
from connectors.item import Item
from connectors.writing import Change, Transfer


def source(path, **settings):
    return TableAdapter(TableAdapter.Settings.read({"path": str(path), **settings}))


def scan(path, **settings):
    with source(path, **settings) as adapter:
        return {item.id: item for item in adapter.scan() if isinstance(item, Item)}


def row(id, **attributes):
    return Item(id, "row", id, "stamp", attributes={"id": id, **attributes})


def target(path, names=("id", "a", "b"), scripted=False, **settings):
    types = [ItemType("row", list(map(Attribute, names)))]
    description = Description(types, metadata={"id_columns": ["id"]})
    transfer = Transfer("1", datetime.now(UTC), description, Store("elsewhere"), scripted=scripted)
    settings = TableAdapter.Settings.read({"path": str(path), **settings})
    return TableAdapter(settings, transfer=transfer)


def change(adapter, item, **fields):
    id = adapter.place(Change(item))
    return Change(item, id, adapter.find([id]).get(id), **fields)


def write(path, *items, reshaped=False, **settings):
    with target(path, **settings) as adapter:
        adapter.begin()
        results = adapter.write(
            [change(adapter, item, unshaped=item if reshaped else None) for item in items]
        )
        adapter.commit()
        return results
